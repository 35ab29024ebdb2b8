"""The pinned distributions that a stored model needs, from the modules that its pickle names."""

import sys
from functools import cache
from importlib import metadata

ALWAYS_NEEDED = (
    "cachetools",
    "cloudpickle",
    "mlflow",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "scipy",
    "sklearn",
)
# Distributions by module. Any other is found by reading every installed one, which is slow.
USUAL = {module: [module] for module in (*ALWAYS_NEEDED, "skrub")} | {
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost", "xgboost-cpu"],
}

_providers = cache(metadata.packages_distributions)


@cache
def requirements(modules: tuple[str, ...]) -> list[str]:
    names = {name for module in modules for name in _distributions(module)}
    return sorted(f"{name}=={metadata.version(name)}" for name in names)


def _distributions(module: str) -> list[str]:
    if module == "harness" or module in sys.stdlib_module_names:
        return []
    installed = [name for name in USUAL.get(module, ()) if any(metadata.distributions(name=name))]
    return installed or _providers().get(module, [])
