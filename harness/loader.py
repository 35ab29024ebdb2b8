"""The entry point through which MLflow loads a stored model."""

import sys
from pathlib import Path
from typing import Any

# The `loader_module` in every MLmodel file. It is a stored name, which this module answers to.
LOADER = "harness.pipeline.serving"
sys.modules[LOADER] = sys.modules[LOADER.rpartition(".")[0]] = sys.modules[__name__]


def _load_pyfunc(path: str) -> Any:
    from harness.model.model import unpack
    from harness.model.serving import Served

    return Served(unpack(Path(path).read_bytes()))
