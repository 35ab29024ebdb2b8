import csv
import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from harness.config.compose import compose_experiment

QUICK = ("search=defaults", "cv.folds=3", "log.trials=best")
PIMA = ("data=pima", *QUICK)


def test_a_binary_page_agrees_with_plain_scikit_learn(run, read):
    study = run(
        *PIMA, "model=tree", "features=none", "model.tree.params.max_depth=3", "threshold=0.3"
    )
    page, problem = read(study.report), study.problem
    X, y, train = problem.X, problem.y, problem.train
    tree, place = DecisionTreeClassifier(max_depth=3, random_state=0), pd.Index(train).get_indexer
    folds = [(place(fold.train), place(fold.validation)) for fold in problem.folds]
    said = cross_val_predict(tree, X.iloc[train], y[train], cv=folds, method="predict_proba")[:, 1]

    for title, labels in (("counts", said >= 0.3), ("default cutoff", said > 0.5)):
        shown = [list(map(int, row[1:])) for row in page.rows(f"Confusion matrix: {title}")[1:]]
        assert shown == metrics.confusion_matrix(y[train], labels).tolist()
    shown = np.array(page.rows("Precision, recall")[1:], float)[:, 1:]
    expected = np.transpose(metrics.precision_recall_fscore_support(y[train], said >= 0.3))
    assert shown == pytest.approx(expected, abs=6e-4)
    assert f"out-of-fold ({metrics.roc_auc_score(y[train], said):.3f})" in page.says("ROC")
    precision = metrics.average_precision_score(y[train], said)
    assert f"out-of-fold ({precision:.3f})" in page.says("Precision-recall")

    on_truth = pd.Series(np.where(y[train], said, 1 - said), train + 2)
    worst = page.rows("Worst")[1:]
    assert [on_truth[int(row[0])] for row in worst] == sorted(on_truth)[:10]
    root = tree.fit(X.iloc[train], y[train]).tree_
    assert page.says("The tree").startswith(f"{X.columns[root.feature[0]]} ≤ {root.threshold[0]:g}")
    unused = X.columns[tree.feature_importances_ == 0]
    assert len(unused) and not any(page.bars("Permutation")[name] for name in unused)
    assert all(map(page.has, ["Calibration", "Cutoff curve", "Decision regions", "Learning curve"]))
    assert page.text.index(study.verdict.remarks[0]) < page.text.index("Best trials")


def test_a_numeric_page_finds_the_planted_column_and_the_planted_error(run, read):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(300, 150))).add_prefix("x")
    frame["y"] = 10 * frame["x140"] + generator.normal(size=300)
    frame.loc[41, "y"] += 60
    page = read(run("data.target=y", "data.holdout=0", "model=ridge", *QUICK, frame=frame).report)

    assert next(iter(page.bars("Permutation"))) == next(iter(page.bars("Own"))) == "x140"
    assert "of 150 columns most related" in page.says("Permutation")
    assert "The model has seen these" in page.says("Permutation")
    assert page.rows("Worst")[1][0] == "42"
    assert float(page.rows("Worst")[1][3]) > 50  # actual less predicted, as in the plots
    assert page.has("Residuals") and page.has("Predicted against") and not page.has("ROC")


def test_many_classes_are_cut_and_the_page_says_so(run, read):
    X, y = make_classification(800, 8, n_informative=8, n_redundant=0, n_classes=45, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=[f"class {label}" for label in y])
    study = run("data.target=y", "model=lda", *QUICK, frame=frame)
    page = read(study.report)
    assert len(page.rows("Confusion matrix: shares")) == 1 + 30
    assert "30 of 45 classes" in page.says("Confusion matrix: shares")
    sizes = frame["y"].iloc[study.problem.scored_rows].value_counts()
    for name, *counts in page.rows("Confusion matrix: counts")[1:]:
        assert sum(int(count or 0) for count in counts) == sizes[name]
    assert "40 of 45 classes" in page.says("ROC")


def test_a_blend_of_fold_models_shows_its_members(run, read):
    study = run(*PIMA, "model=[logistic,xgb]", "ensemble=vote_soft", "refit=folds")
    page = read(study.report)
    assert page.bars("Ensemble weights") == {"logistic-000": 0.5, "xgb-001": 0.5}
    one, other = (study.store.out_of_fold(trial).evidence for trial in study.trials)
    assert float(page.rows("How alike")[1][2]) == pytest.approx(
        np.corrcoef(one, other)[0, 1], abs=0.006
    )
    assert "early stop" in page.says("Score by boosting round")
    assert "last fold's models" in page.says("Permutation")


def test_a_search_shows_what_mattered(run, read):
    searched = "min_impurity_decrease:0.0..0.2,ccp_alpha:0.0..1e-9"
    space = f"model.tree.params={{max_depth:4,min_samples_leaf:1,{searched}}}"
    search = "search=random", "search.trials=16", "search.race=false", "search.objective=fit_time"
    study = run(
        "data=pima", "cv.folds=2", "log.trials=best", "model=tree", "resample=under", space, *search
    )
    page = read(study.report)
    assert page.rows("Parameter importance")[0][0] == "min_impurity_decrease"
    assert page.has("Score by ccp_alpha") and page.has("Search progress")
    assert f"tree-{study.pareto_front()[0].number:03}" in page.says("Pareto front")
    negatives, positives = np.bincount(study.problem.y[study.problem.train])
    assert list(page.bars("Class balance").values()) == [negatives, *[positives] * 3]


def test_names_and_values_stay_text_and_nothing_is_fetched(run, read, awkward):
    page = read(run(*awkward, "model=tree", *QUICK).report)
    assert set(page.bars("Permutation")) == {"$cost_{ in US$", "年齢 <i>", "<img src=x>"}
    assert page.rows("Confusion matrix: counts")[0][1:] == ["$5 <b>& $\\up", '_"否"']
    assert 'probability of _"否"' in page.says("Calibration")
    assert "<script>alert(1)</script>" in page.text
    assert not re.search(r"<(script|img)|https?://", page.source)


@pytest.mark.parametrize(
    "words",
    [
        ["experiment=titanic_tree"],
        ["data=pima", "data.time=none", "data.group=none"],
        ["experiment=pima_stacking"],
    ],
)
def test_the_config_on_the_page_is_the_same_experiment(store, words):
    import yaml

    from harness.report.plots.reproduction import experiment_file

    experiment = compose_experiment(words)
    (store / "experiments").mkdir()
    file = yaml.safe_dump(experiment_file(experiment, 7), sort_keys=False)
    Path("experiments/again.yaml").write_text(file)
    again = compose_experiment(["experiment=again"])
    assert again.title == experiment.title
    apart = {"name": True, "search": {"trials"}}
    assert again.model_dump(exclude=apart) == experiment.model_dump(exclude=apart)
    assert list(again.features) == list(experiment.features)


def test_the_config_of_a_timed_study_gives_the_same_trials(run, read, store):
    words = "data=iris", "model=tree", "cv.folds=2", "log.trials=best", "search.seconds=3"
    first = run(*words)
    (store / "experiments").mkdir()
    config = re.search("<pre>(.*)</pre>", read(first.report).panel("Config"), re.S)[1]
    Path("experiments/again.yaml").write_text(html.unescape(config))
    again = run("experiment=again")
    assert again.id == first.id and again.experiment.search.seconds is None
    assert [t.params for t in again.trials] == [t.params for t in first.trials]


@pytest.mark.parametrize("file", ["plain.csv", "gaps.csv", "gaps.xlsx"])
def test_a_worst_row_is_given_by_its_line_its_id_and_its_exact_values(run, cli, read, file):
    x = np.random.default_rng(0).normal(1234, 50, 60).round(6)
    rows = [[f"k{n:03}", value, round(2 * value + n % 3, 6)] for n, value in enumerate(x)]
    rows[40][2] = 123456.789
    rows = [["Sales"], ["key", "x", "y"], *rows]
    if file != "plain.csv":
        rows[9:9] = [[], ["", "", ""], ["k\n1", 1200.5, 2401.5]]
    if file.endswith(".xlsx"):
        pd.DataFrame([(row + [None] * 3)[:3] for row in rows]).to_excel(
            file, header=False, index=False
        )
        line = 46
    else:
        with Path(file).open("w", newline="") as out:
            csv.writer(out).writerows(rows)
        line = 1 + [text[:4] for text in Path(file).read_text().splitlines()].index("k040")
    words = f"data.path={file}", "data.target=y", "data.id=key", "data.holdout=0", "model=ridge"
    study = run(*words, *QUICK, "data.time=none")
    Path(file).unlink()
    for page in (read(study.report), read(cli("report", study.name, "--json").json["report"])):
        found = dict(zip(*page.rows("Worst")[:2], strict=True))
        wanted = {"line": str(line), "key": "k040", "actual": "123456.789", "x": str(x[40])}
        assert wanted.items() <= found.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["data=iris", "model=lightgbm"], "Score by boosting"),
        (
            ["data=iris", "model=catboost", "model.catboost.params.iterations=30"],
            "Score by boosting",
        ),
        (["data=diabetes", "model=hist_gradient_boosting"], "Score by boosting"),
        (["data=diabetes", "model=adaboost", "data.transform=log"], "Score by boosting"),
        (["data=diabetes", "model=tree"], "The tree"),
        (["data=iris", "model=[lda,knn]", "ensemble=[stack,vote_hard]"], "Ensemble weights"),
        (["data=iris", "model=linear_svm", "metric=accuracy", "cv=repeated"], "ROC"),
        (["data=pima", "model=ridge", "threshold=youden"], "Cutoff curve"),
        (["data=pima", "model=xgb", "model.xgb.calibrate=sigmoid"], "Own importance"),
        (["data=pima", "model=dummy"], "Worst"),
        (["data=imbalanced", "model=logistic", "resample=smote"], "Class balance"),
        (["experiment=titanic_baselines"], "How alike"),
        (["experiment=heart_knn"], "Permutation"),
    ],
)
def test_every_kind_of_model_gets_a_whole_page(run, read, words, expected):
    assert read(run(*words, *QUICK).report).has(expected)
