"""The names under which stored models and configs refer to harness's classes and functions.

A stored name never changes, so the code behind it can move or be renamed: edit its row here.
Format 1 stored import paths, and the last part of such a path is the stored name.
"""

from pkgutil import resolve_name
from typing import Any

# By module. `Stored=Current` is a class that has been renamed since.
_HOMES = {
    "data.target": "Target",
    "features.columns.category": "Category",
    "features.columns.date": "Date",
    "features.columns.files": "Audio Image",
    "features.columns.numeric": "Numeric",
    "features.columns.profile": "ColumnProfile",
    "features.columns.text": "Text",
    "features.columns.time": "Time",
    "features.media.encoder": "Encoder",
    "features.schema": "Schema",
    "features.steps.adapters": "OnColumns OnMatrix",
    "features.steps.auto": "Auto",
    "features.steps.columns": "Derive Drop Extract Formula Keep",
    "features.steps.encoders": (
        "DateParts ForecastDateParts OneHot TargetMeans TextTopics TimeParts Words"
    ),
    "features.steps.encoding": "OneHotEncode TargetEncode Vectorize",
    "features.steps.levels": "Map Ordinal Rare",
    "features.steps.numbers": "Bins BoxCox Impute",
    "features.steps.splines": "Splines",
    "features.steps.vectors": "Vectors",
    "features.transformer": "Features",
    "model.binning": "Binning",
    "model.calibration": "Calibrated Scores",
    "model.conformal": "Conformal Term",
    "model.estimators": "penalised_regression",
    "model.kernel_ridge": "KernelRidgeClassifier KernelRidgeRegressor",
    "model.kernels": "Cell Halves Kernel",
    "model.model": "Model",
    "model.predictions": "Blend Blueprint Fitted Stack Vote",
    "model.profile": "Profile",
    "model.record": "Histogram LearntRows TrainingRecord",
    "model.rules": "RuleClassifier RuleRegressor",
    "model.trend": "Trend",
    "model.adapters.harness": "Renumbered Rescaled",
    "settings.objects": "StoredObject",
    "space.recipe": "Context Recipe",
}
PATHS = {
    entry.partition("=")[0]: f"harness.{module}:{entry.rpartition('=')[2]}"
    for module, entries in _HOMES.items()
    for entry in entries.split()
}
NAMES = {path: name for name, path in PATHS.items()}


def find(name: str) -> Any:
    """Return the class or function with this stored name. Stored models call this by its path."""
    return resolve_name(PATHS[name])


def current_path(path: str) -> str:
    """Return where `harness.NAME`, or format 1's path to NAME, is today; leave any other as is."""
    package, name = path.partition(".")[0], path.rpartition(".")[2]
    return PATHS.get(name, path) if package == "harness" else path
