"""The contract of an adapter. It runs on every shipped family that has one of its own."""

import ast
from copy import deepcopy
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.data.dataset import Dataset
from harness.errors import ConfigError
from harness.model.adapters import LIBRARIES, adapt, adapter_class
from harness.model.adapters.base import METHODS, Adapter
from harness.model.build import check
from harness.model.estimators import make_estimator
from harness.settings.importing import locate

ROOT = Path(__file__).parents[2]
NEW_ROWS = np.random.default_rng(1).normal(size=(500, 3))
ROLES = {"classifier": "multiclass", "regressor": "regression"}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def adapted_families():
    for path in sorted((ROOT / "conf/model").glob("*.yaml")):
        entry = OmegaConf.load(path).get(path.stem, {})
        for role in (role for role in ROLES if role in entry):
            if find_spec(entry[role].partition(".")[0]):
                adapter = adapter_class(locate(entry[role], role))
                if adapter is not Adapter:
                    yield path.stem, ROLES[role], adapter


FAMILIES = list(adapted_families())


@pytest.fixture(params=FAMILIES, ids=lambda case: "-".join(case[:2]))
def case(request, kit):
    """A function that builds the family's adapter, and rows for it."""
    family, task, _ = request.param
    X, y = kit.numbers(task, rows=160, columns=3)
    y = (y - 1000) / 100 if task == "regression" else y

    def build(**params):
        estimator = make_estimator(kit.recipe(family, **params), kit.context(X, y))
        caps = {"n_estimators": 12, "iterations": 12, "max_iter": 40}
        fewer = {name: caps[name] for name in estimator.get_params() if name in caps}
        estimator.set_params(**fewer)
        return adapt(estimator)

    return build, Dataset(X.to_numpy(copy=True), y)


def fit(adapter, data):
    if adapter.stops_early():
        adapter.fit_with_eval_set(data.take(np.arange(120)), data.take(np.arange(120, 160)))
    else:
        adapter.fit(data)
    return adapter


def answer(adapter, X):
    responses = adapter.responses(X)
    return responses.get("predict_proba", responses["predict"])


def test_every_adapter_of_an_installed_library_has_a_shipped_family():
    libraries = [name for name in LIBRARIES - {"harness"} if find_spec(name)]
    modules = [import_module(f"harness.model.adapters.{name}") for name in libraries]
    adapters = {adapter for module in modules for adapter in module.ADAPTERS.values()}
    wrappers = adapters - {adapter for _, _, adapter in FAMILIES}
    assert {adapter.__name__ for adapter in wrappers} == {"Pipeline", "TransformedTarget"}


def test_a_pipelines_last_step_gets_the_weights():
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(50, 3)), random.normal(size=50), random.random(50)
    adapter = adapt(make_pipeline(StandardScaler(), Ridge()))
    adapter.fit(Dataset(X, y, weights=weights))
    expected = Ridge().fit(StandardScaler().fit_transform(X), y, sample_weight=weights)
    assert adapter.takes_sample_weight()
    np.testing.assert_allclose(adapter.estimator[-1].coef_, expected.coef_)


def test_a_fit_is_seeded_and_silent_and_changes_nothing(case, capfd, tmp_path, monkeypatch):
    (build, data), before = case, deepcopy(case[1])
    monkeypatch.chdir(tmp_path)
    build().check_params("params")
    first, second = fit(build(), data), fit(build(), data)
    np.testing.assert_array_equal(answer(first, data.X), answer(second, data.X))
    np.testing.assert_array_equal(data.X, before.X)
    np.testing.assert_array_equal(data.y, before.y)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_responses_stages_and_importances_are_the_estimators_own(case):
    build, data = case
    adapter = fit(build(), data)
    estimator, X = adapter.estimator, data.X + 0.3
    responses = adapter.responses(X)
    assert set(responses) == {name for name in METHODS if hasattr(estimator, name)}
    for name, values in responses.items():
        np.testing.assert_array_equal(values, getattr(estimator, name)(X))
    if adapter.is_boosted or adapter.stage_count():
        sizes = [adapter.best_stage() or adapter.stage_count(), 1]
        whole, first = adapter.staged_responses(X, sizes)
        np.testing.assert_allclose(whole["predict"], responses["predict"].ravel())
        assert any(not np.allclose(first[name], whole[name]) for name in whole)
    if adapter.importances() is not None:
        assert adapter.importances().shape == (3,)
        assert adapter.importances().argmax() == 0


def test_weights_reach_the_fit(case):
    build, data = case
    if not build().takes_sample_weight():
        pytest.skip("it takes no weights")
    high = data.y > np.median(data.y)

    def level(weights):
        adapter = build()
        if hasattr(adapter.estimator, "min_samples_leaf"):  # weights cannot move a leaf of one row
            adapter.estimator.set_params(min_samples_leaf=5)
        fit(adapter, Dataset(data.X, data.y, weights))
        return adapter.responses(NEW_ROWS)["predict"].mean()

    assert level(np.where(high, 1, 0.05)) > level(np.where(high, 0.05, 1))


def test_early_stopping_follows_the_eval_set_and_can_be_disabled(case):
    build, data = case
    if not build().stops_early():
        pytest.skip("it does not stop early")
    true, false, plain = build(), build(), build()
    true.fit_with_eval_set(data, deepcopy(data))
    upside_down = data.y.max() + data.y.min() - data.y
    false.estimator.set_params(
        **{"n_iter_no_change": 2} if hasattr(false.estimator, "n_iter_no_change") else {}
    )
    false.fit_with_eval_set(data, Dataset(data.X, upside_down))
    assert not np.allclose(answer(true, data.X), answer(false, data.X))
    plain.disable_early_stopping()
    plain.fit(data)
    assert len(answer(plain, data.X)) == len(data)


def test_a_misspelt_parameter_is_refused(case):
    with pytest.raises(ConfigError, match="no such parameter"):
        case[0](lerning_rate=0.1)


def test_no_code_that_fits_or_plots_names_a_library():
    libraries = LIBRARIES - {"harness", "sklearn"}
    packages = ("api", "evaluation", "features", "model", "report", "search", "stats", "study")
    for path in (path for name in packages for path in (ROOT / "harness" / name).rglob("*.py")):
        if path.parent.name != "adapters":
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                names = {str(getattr(node, field, "")) for field in ("value", "name", "module")}
                assert not names & libraries, path


def test_native_categories_are_unordered_or_refused(kit, case, request):
    family, task, adapter = request.node.callspec.params["case"]
    levels = np.random.default_rng(0).integers(0, 20, 1200)
    X = pd.DataFrame({"kind": [f"k{level:02}" for level in levels], "noise": levels[::-1] * 1.0})
    y = levels % 2 * 1.0 if task == "regression" else levels % 2
    recipe = kit.recipe(family, entry={"needs": ["categories"]})
    if not adapter.takes_categories:
        with pytest.raises(ConfigError, match="cannot take categories"):
            check([recipe], kit.context(X, y), X, y)
        return
    stumps = {"max_depth": 1, "learning_rate": 1.0, adapter.rounds_parameter: 1}
    recipe = kit.recipe(family, entry={"needs": ["categories"]}, **stumps)
    transformer, estimator = kit.fit(recipe, X, y)
    # One split of ordered codes would get little more than half right.
    assert np.mean(estimator.predict(transformer.transform(X)).round() == y) > 0.85
    assert len(estimator.predict(transformer.transform(X.assign(kind="new")))) == len(X)
