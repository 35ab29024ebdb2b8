"""The short names of steps, and how one entry under `features` becomes a transformer."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

from harness.errors import ConfigError, suggest
from harness.features.components import argument_names, construct, find_factory, set_seed
from harness.model.estimators import make_estimator
from harness.settings.base import as_list
from harness.space.recipe import Context, Recipe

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
    "formula": (f"{OURS}.formula.Formula", {}),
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
# A score's function for classes, and for a numeric target.
SCORES = {
    "f_test": ("f_classif", "f_regression"),
    "f_classif": ("f_classif", None),
    "f_regression": ("f_regression", "f_regression"),
    "chi2": ("chi2", None),
}


def step_arguments(entry: Any, key: str) -> dict[str, Any] | None:
    """An entry as a mapping with a `step`, or None if it is switched off."""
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


def make_transformer(
    name: str, entry: dict[str, Any], recipe: Recipe, context: Context
) -> tuple[Any, list[str] | None]:
    """The unfitted transformer of the step called `name`, and the columns named for it."""
    key, step = f"features.{name}", str(entry["step"])
    if step not in STEPS and "." not in step:
        raise ConfigError(
            f"{key}.step: there is no step '{step}'. {suggest(step, STEPS)} "
            "An import path works too."
        )
    path, defaults = STEPS.get(step, (step, {}))
    factory = find_factory(path, f"{key}.step")
    known = argument_names(factory) or frozenset()

    given = {k: v for k, v in entry.items() if k not in ("step", "columns", "params", "on_table")}
    for argument in set(given) - known:
        if get_close_matches(argument, ["columns"], cutoff=0.8):
            raise ConfigError(f"{key}.{argument}: no such argument. Did you mean 'columns'?")
    arguments = defaults | given | (entry.get("params") or {})
    columns = entry.get("columns")
    columns = None if columns is None else [str(column) for column in as_list(columns)]
    if path.startswith(OURS):
        if "into" in known:
            arguments.setdefault("into", name)
        if columns is not None:
            arguments["columns"] = columns
    elif path.startswith("sklearn.feature_selection"):
        arguments |= _selection_arguments(arguments, known, recipe, context, key)

    transformer = construct(factory, arguments, key)
    if not hasattr(transformer, "transform"):
        raise ConfigError(f"{key}.step: '{step}' has no transform method, so it cannot be a step.")
    return set_seed(transformer, context.seed), columns


def _selection_arguments(
    arguments: dict[str, Any], known: frozenset[str], recipe: Recipe, context: Context, key: str
) -> dict[str, Any]:
    """Selectors judge columns by a score or an estimator, which must suit the task."""
    regression = context.task == "regression"
    score = str(arguments.get("score_func", "f_test")).removeprefix("sklearn.feature_selection.")
    if "score_func" in known and "." not in score:
        if score.startswith("mutual_info"):
            kind = "regression" if regression else "classif"
            function = f"sklearn.feature_selection.mutual_info_{kind}"
            seeded = {"_target_": f"{OURS}.catalogue.seeded", "func": function}
            return {"score_func": seeded | {"seed": context.seed}}
        if score not in SCORES:
            options = [*SCORES, "mutual_info"]
            raise ConfigError(f"{key}.score_func cannot be '{score}'. {suggest(score, options)}")
        for_classes, for_numbers = SCORES[score]
        if (chosen := for_numbers if regression else for_classes) is None:
            raise ConfigError(
                f"{key}.score_func: {score} compares classes, but the target is numeric. "
                "Use f_test or mutual_info."
            )
        return {"score_func": f"sklearn.feature_selection.{chosen}"}
    if arguments.get("estimator") == "model":
        return {"estimator": make_estimator(recipe, context)}
    if "estimator" in known and "estimator" not in arguments:
        forest = "RandomForestRegressor" if regression else "RandomForestClassifier"
        return {"estimator": {"_target_": f"sklearn.ensemble.{forest}", "n_estimators": 30}}
    return {}


def seeded(func: Any, seed: int) -> Any:
    return partial(func, random_state=seed)
