"""The short names of steps."""

from collections.abc import Mapping
from typing import Any

from harness.errors import ConfigError

OURS = "harness.features.steps"
# A short name's class, and the arguments it has unless the user says otherwise.
STEPS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": (f"{OURS}.auto.Auto", {}),
    "drop": (f"{OURS}.columns.Drop", {}),
    "keep": (f"{OURS}.columns.Keep", {}),
    "derive": (f"{OURS}.columns.Derive", {}),
    "extract": (f"{OURS}.columns.Extract", {}),
    "map": (f"{OURS}.levels.Map", {}),
    "rare": (f"{OURS}.levels.Rare", {}),
    "ordinal": (f"{OURS}.levels.Ordinal", {}),
    "one_hot": (f"{OURS}.encoding.OneHotEncode", {}),
    "target_encode": (f"{OURS}.encoding.TargetEncode", {}),
    "impute": (f"{OURS}.numbers.Impute", {}),
    "bins": (f"{OURS}.numbers.Bins", {}),
    "box_cox": (f"{OURS}.numbers.BoxCox", {}),
    "formula": (f"{OURS}.columns.Formula", {}),
    "bag_of_words": ("sklearn.feature_extraction.text.CountVectorizer", {}),
    "tfidf": ("sklearn.feature_extraction.text.TfidfVectorizer", {}),
    "standard_scale": ("sklearn.preprocessing.StandardScaler", {}),
    "min_max_scale": ("sklearn.preprocessing.MinMaxScaler", {}),
    "max_abs_scale": ("sklearn.preprocessing.MaxAbsScaler", {}),
    "robust_scale": ("sklearn.preprocessing.RobustScaler", {}),
    "quantile_scale": ("sklearn.preprocessing.QuantileTransformer", {}),
    "normalize": ("sklearn.preprocessing.Normalizer", {}),
    "yeo_johnson": ("sklearn.preprocessing.PowerTransformer", {}),
    "polynomial": ("sklearn.preprocessing.PolynomialFeatures", {"include_bias": False}),
    "pca": ("sklearn.decomposition.PCA", {}),
    "svd": ("sklearn.decomposition.TruncatedSVD", {}),
    "isomap": ("sklearn.manifold.Isomap", {"eigen_solver": "dense"}),  # ARPACK takes no seed here
    "kmeans": ("sklearn.cluster.KMeans", {}),
    "variance_threshold": ("sklearn.feature_selection.VarianceThreshold", {}),
    "select_k_best": ("sklearn.feature_selection.SelectKBest", {}),
    "rfe": ("sklearn.feature_selection.RFE", {}),
    "rfe_cv": ("sklearn.feature_selection.RFECV", {}),
}


def step_arguments(entry: Any, key: str) -> dict[str, Any] | None:
    """Return an entry as a mapping with a `step`, or None if it is switched off."""
    if isinstance(entry, str):
        entry = {"step": entry}
    if entry is None or entry == {}:
        return None
    if not isinstance(entry, Mapping) or "step" not in entry:
        raise ConfigError(
            f"{key} must name a step, as in {{step: pca, n_components: 5}}, or be null. "
            f"Got {entry}."
        )
    return None if entry["step"] in (None, "none", "passthrough") else dict(entry)
