"""The part of harness that a stored model needs. This file is shipped as its `__init__.py`.

MLflow puts a model's code first on the import path, where it would hide an installed harness
for the rest of the process. So if there is a whole one, it takes this copy's place.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

if __name__ == "harness":
    whole = [folder for folder in sys.path if Path(folder, "harness", "__main__.py").exists()]
    if (spec := PathFinder.find_spec("harness", whole)) and spec.loader:
        sys.modules["harness"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["harness"])
    else:
        import harness.loader  # noqa: F401
