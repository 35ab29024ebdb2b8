import pytest

from harness.config.overrides import parse_override, sweep
from harness.config.validate import parse_settings
from harness.errors import ConfigError
from harness.settings.prediction import PromoteSettings
from tests.config.helpers import compose, write

pytestmark = pytest.mark.usefixtures("empty_folder")


def test_groups_then_values():
    found = compose("experiment=titanic_rf", "search=grid", "model=[rf,svm]", "cv.folds=3")
    assert (found.title, found.search.method, found.cv.folds) == ("titanic_rf", "grid", 3)
    assert list(found.model) == ["rf", "svm"]


def test_no_forest_setting_reaches_another_model():
    found = compose("experiment=titanic_rf", "model=svm")
    assert found.model == compose("model=svm").model


def test_any_parameter_can_be_set_or_removed_without_a_plus():
    words = (
        "model.rf.params.ccp_alpha=0.1",
        "+model.rf.params.n_jobs=1",
        "~model.rf.params.max_features",
    )
    params = compose("model=rf", *words).model["rf"]["params"]
    assert (params["ccp_alpha"], params["n_jobs"]) == (0.1, 1)
    assert "max_features" not in params


@pytest.mark.parametrize(
    "text", ["007", "Price (USD)", "a,b", "num > 0", "größe", "x=1", "[a]", "1.50"]
)
def test_a_column_name_needs_no_inner_quotes(text):
    assert compose(f"data.target={text}").data.target == text


@pytest.mark.parametrize("choice", ["{linear: {}, poly: {degree: 2..4}}", "[linear, poly]"])
def test_an_experiments_choice_replaces_the_models(choice):
    params = f"{{kernel: {{one_of: {choice}}}}}"
    write(
        "experiments/mine.yaml",
        f"defaults: [override /model: svm]\nmodel:\n svm:\n  params: {params}",
    )
    params = compose("experiment=mine").model["svm"]["params"]
    assert list(params["kernel"]["one_of"]) == ["linear", "poly"]
    assert "C" in params


def test_own_files_extend_and_override_the_packaged_ones():
    write("conf/model/rf.yaml", "rf: {classifier: sklearn.tree.DecisionTreeClassifier}")
    write("conf/cv/three.yaml", "folds: 3")
    write("experiments/mine.yaml", "defaults: [titanic_rf]\nseed: 4\nname: run_${seed}")
    found = compose("experiment=mine", "cv=three", "seed=5")
    assert found.model["rf"]["classifier"].endswith("DecisionTreeClassifier")
    assert (found.cv.folds, found.title, found.data.target) == (3, "run_5", "Survived")


@pytest.mark.parametrize("word", ["model=sklearn.svm.SVC", "model.SVC.classifier=sklearn.svm.SVC"])
def test_a_class_by_import_path_runs_instead_of_auto(word):
    found = compose(word)
    assert list(found.model) == ["SVC"]
    assert not found.portfolio


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["search.trails=3"], "search.trials"),
        (["trials=3"], "search.trials"),
        (["serach.trials=3"], "search.trials"),
        (["data.targte=y"], "data.target"),
        (["experiment=titanic_fr"], "titanic_rf"),
        (["model=xbg"], "xgb"),
        (["model=xgboost"], "'xgb'"),
        (["model=RandomForestClassifier"], "'rf'"),
        (["model=svr"], "'svm'"),
        (["model=decision_tree"], "'tree'"),
        (["model.xgboost.params.max_depth=3"], "'xgb'"),
        (["model=rf", "model.rff.params.max_depth=2"], "'rf'"),
        (["model=rf", "model.svm.params.C=2"], "model=svm"),
        (["search=gird"], "grid"),
        (["log.trials=bets"], "best"),
        (["ensemble=stak"], "stack"),
        (["cv.folds=1"], "cv.folds"),
        (["data.holdout=1.5"], "data.holdout"),
        (["seed=1,2"], "-m"),
        (["portfolio=null"], "portfolio"),
        (["portfolio=[rf]"], "portfolio"),
        (["seed=${nothing}"], "nothing"),
    ],
)
def test_a_wrong_key_or_value_is_refused_with_the_fix(words, hint):
    with pytest.raises(ConfigError) as refusal:
        compose(*words)
    assert hint in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("metric: [", "mine.yaml"),
        ("- a", "mine.yaml"),
        ("defaults: [override /model: xbg]", "xgb"),
        ("search: gird", "grid"),
    ],
)
def test_a_broken_experiment_is_explained(text, hint):
    write("experiments/mine.yaml", text)
    with pytest.raises(ConfigError, match=hint):
        compose("experiment=mine")


def test_an_experiment_may_name_its_groups_plainly():
    write("experiments/plain.yaml", "model: [rf, svm]\nsearch: grid\ndata: titanic")
    assert compose("experiment=plain", "name=x") == compose(
        "model=[rf,svm]", "search=grid", "data=titanic", "name=x"
    )
    assert list(compose("experiment=plain", "model=knn").model) == ["knn"]


def test_a_sweep_is_the_product_of_its_values():
    found = sweep(["seed=range(1,3)", "model=rf,[rf,svm]", "x=1..2"])
    assert found == [
        [f"seed={seed}", f"model={model}", "x=1..2"]
        for seed in (1, 2)
        for model in ("rf", "[rf,svm]")
    ]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("harness:pima,harness:heart", ["harness:pima", "harness:heart"]),
        (r"C:\my data\a.csv,größe (2).csv", [r"C:\my data\a.csv", "größe (2).csv"]),
        ("'a,b.csv',year=2024/007.csv", ["a,b.csv", "year=2024/007.csv"]),
        ("choice(harness:pima,b.csv)", ["harness:pima", "b.csv"]),
    ],
)
def test_a_sweep_takes_paths_as_they_are(text, paths):
    assert [parse_override(word).value for (word,) in sweep([f"data.path={text}"])] == paths


def test_a_sweep_is_told_by_its_form_and_not_by_its_first_letters():
    assert sweep(["name=range_a,b"]) == [["name=range_a"], ["name=b"]]
    for word in ("model=glob(*)", "seed=interval(0,1)"):
        with pytest.raises(ConfigError, match="-m sweeps over"):
            sweep([word])


def test_a_quoted_decimal_parameter_is_the_number():
    text = "defaults: [override /model: xgb]\nmodel: {xgb: {params: %s}}"
    write("experiments/a.yaml", text % "{eta: '0.001', alpha: {one_of: ['1e-3', 1]}, base: '07'}")
    write("experiments/b.yaml", text % "{eta: 0.001, alpha: {one_of: [1e-3, 1]}, base: '07'}")
    assert compose("experiment=a").model == compose("experiment=b").model
    assert compose("experiment=a").model["xgb"]["params"]["base"] == "07"


def test_an_exponent_beside_an_accent_is_a_number():
    step = compose("features.cut={step: bins, columns: [größe], edges: [1e-3]}").features["cut"]
    assert step == {"step": "bins", "columns": ["größe"], "edges": [0.001]}


def test_every_command_lets_a_later_word_win():
    assert parse_settings(PromoteSettings, ["data=x", "data.path=new.csv"]).data.path == "new.csv"


def test_a_broken_group_file_is_named_wherever_the_project_lies(monkeypatch):
    write("experiments/project/conf/cv/mine.yaml", "folds: [")
    monkeypatch.chdir("experiments/project")
    with pytest.raises(ConfigError, match=r"conf/cv/mine\.yaml is not valid YAML"):
        compose("cv=mine")
