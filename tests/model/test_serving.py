"""Every model answers raw rows in the user's labels, however the rows are written."""

import io
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.config.compose import compose_experiment
from harness.errors import DataError
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.problem import Problem
from harness.evaluation.trial import TRAINING_ROWS, Candidate, Job
from harness.io.table import read_table
from harness.model.model import unpack
from harness.model.serving import Served
from harness.space.space import Space

CONF = Path(__file__).parents[2] / "conf" / "model"
SMALL = [
    *(f"model.{name}.params.n_estimators=8" for name in ("rf", "extra_trees", "adaboost")),
    "model.gradient_boosting.params.n_estimators=20",
    "model.mlp.params.max_iter=30",
    "model.mlp.params.learning_rate_init=0.02",
    "model.hist_gradient_boosting.params.max_iter=20",
    "model.catboost.params.iterations=30",
    "model.catboost.params.learning_rate=0.3",
]


def families(role="classifier"):
    files = [file for file in sorted(CONF.glob("*.yaml")) if f"  {role}:" in file.read_text()]
    extras = {"lightgbm", "catboost"}
    return [file.stem for file in files if file.stem not in extras or find_spec(file.stem)]


def choose(names, answer):
    """The words that choose these families, each small enough to fit at once."""
    rules = [f"model.rules.params.rules=[{{when: 'size > 4', then: {json.dumps(answer)}}}]"]
    words = [word for word in SMALL + rules if word.split(".")[1] in names]
    return ["data.target=y", f"model=[{','.join(names)}]", *words]


def table(labels, counts=None):
    """`size` tells the classes apart, in the order of `labels`; without labels, y is a number."""
    rng = np.random.default_rng(0)
    counts = counts or [120 // len(labels or "..")] * len(labels or "..")
    position = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    size = 3 * position + rng.integers(1, 4, len(position))
    return pd.DataFrame(
        {
            "size": size,
            "weight": rng.uniform(1, 2, len(size)),
            "colour": rng.choice(["red", "green", "blue"], len(size)),
            "y": np.array(labels)[position] if labels else size + rng.normal(size=len(size)),
        }
    )


def fitted(frame, *words):
    """The model as it comes back from its stored form."""
    experiment = compose_experiment([*words, "data.holdout=0", "cv.folds=2"])
    problem = Problem.of(read_table(experiment.data, frame), experiment)
    job = Job(Candidate.at(Space(experiment).point({})), TRAINING_ROWS, keep_model=True)
    (output,) = FoldEvaluator(problem).run(job)
    assert output.result.error is None
    return unpack(output.model.content)


@pytest.mark.parametrize("family", families())
def test_every_model_answers_in_the_users_labels(family):
    for labels in (["no", "yes"], [-1, 1], [1, 2, 3], [False, True]):
        frame = table(labels)
        model = fitted(frame, *choose([family], labels[-1]))
        predicted = model.predict(frame)
        assert model.classes_.tolist() == labels
        assert predicted.dtype.kind == frame.y.to_numpy().dtype.kind
        assert set(predicted.tolist()) <= set(labels)
        if family not in ("dummy", "coin_flip", "rules", "multinomial_nb"):
            assert np.mean(predicted == frame.y) > 0.6


def test_the_positive_class_can_be_set():
    frame = table(["no", "yes"])
    model = fitted(frame, *choose(["logistic"], None), "data.positive=no")
    assert model.classes_.tolist() == ["yes", "no"]
    assert (model.answer(frame).p_no > 0.5).eq(frame.y == "no").mean() > 0.9


@pytest.mark.parametrize("counts", [[50, 50, 3], [50, 1, 50]])
def test_a_rare_class_is_named_and_keeps_its_column(run, counts):
    frame = table([*"abc"], counts)
    words = [*choose(["xgb", "logistic"], None), "search=defaults", "log.trials=best"]
    study = run(*words, "data.holdout=0", frame=frame)

    rare = "abc"[np.argmin(counts)]
    assert any(f"{rare} (" in note or f"'{rare}'" in note for note in study.notes), study.notes
    assert sorted(study.problem.scored_rows) == list(range(len(frame)))
    for trial in study.trials:
        likeliest = study.store.out_of_fold(trial).probabilities.argmax(axis=1)
        assert np.mean(likeliest == study.problem.y[study.problem.scored_rows]) > 0.9
    assert list(study.model.answer(frame)) == ["y", "p_a", "p_b", "p_c"]


def test_rows_without_a_target_are_left_out_and_counted():
    frame = table(["no", "yes"])
    frame.loc[:6, "y"] = None
    experiment = compose_experiment(["data.target=y"])
    problem = Problem.of(read_table(experiment.data, frame), experiment)
    assert len(problem.y) == len(frame) - 7
    assert any("without a target" in note and "7" in note for note in problem.notes)


@pytest.mark.parametrize(
    ("family", "labels"),
    [(family, ["no", "yes"]) for family in families() if family != "coin_flip"]
    + [(family, None) for family in families("regressor")],
)
def test_a_row_gets_one_answer_however_it_is_written(family, labels):
    frame = table(labels)
    model = fitted(frame, *choose([family], "yes" if labels else 5))
    rows = frame.drop(columns="y").head(4).astype({"size": "Int64"})
    rows.loc[1, "size"], rows.loc[2, "colour"], rows.loc[3, "colour"] = None, "mauve", None
    expected = model.answer(rows)
    assert np.isfinite(expected.select_dtypes("number")).all(axis=None)

    for answer in (
        pd.concat([model.answer(rows.iloc[[i]]) for i in range(len(rows))]),
        model.answer(rows.iloc[:, ::-1].assign(extra=1)),
        model.answer(rows.astype({"size": float, "colour": "category"})),
        model.answer(pd.read_csv(io.StringIO(rows.to_csv(index=False)))),
        model.answer(pd.DataFrame(json.loads(rows.to_json(orient="records", double_precision=15)))),
    ):
        pd.testing.assert_frame_equal(answer, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("family", ["logistic", "xgb"])
def test_a_label_that_pandas_blanks_is_never_imputed(family):
    frame = table(["no", "yes"], [80, 40])[["weight", "y"]]
    frame["veneer"] = np.where(frame.y == "yes", "None", "Brick")
    model = fitted(frame, *choose([family], None))
    posted = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    assert model.answer(posted).equals(model.answer(frame))
    assert model.predict(posted).tolist() == frame.y.tolist()


def test_a_served_error_is_mlflows_and_ours():
    from mlflow.exceptions import MlflowException

    frame = table(["no", "yes"])
    with pytest.raises(DataError, match="lacks the column 'size'") as caught:
        Served(fitted(frame, *choose(["logistic"], None))).predict(frame.drop(columns="size"))
    assert isinstance(caught.value, MlflowException)
    assert caught.value.get_http_status_code() == 400


LOAD_ELSEWHERE = """
import json, os, sys
import mlflow.pyfunc, pandas as pd
sys.path[:] = [path for path in sys.path if not os.path.exists(f"{path}/harness/__main__.py")]
rows = pd.read_csv("rows.csv")
models = [mlflow.pyfunc.load_model(folder) for folder in sys.argv[1:]]
answers = [model.predict(rows).to_dict("list") for model in models]
assert sys.modules["harness"].__file__.startswith(sys.argv[1]), "the installed harness was used"
json.dump(answers, open("answers.json", "w"))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "resample"),
    [(["no", "yes"], name) for name in ("none", "under", "over", "smote")]
    + [([1, 2, 3], "none"), (None, "none")],
)
def test_every_model_is_fitted_logged_and_loaded_in_a_clean_process(run, store, labels, resample):
    from mlflow import MlflowClient

    names = families("classifier" if labels else "regressor")
    names = [name for name in names if name != "rules" or resample != "smote"]
    frame = table(labels, [75, 45] if labels and len(labels) == 2 else None)
    words = [*choose(names, labels[-1] if labels else 5), f"resample={resample}"]
    metric = "metric=accuracy" if labels else "metric=r2"
    study = run(*words, metric, "search=defaults", "cv.folds=2", "data.holdout=0", frame=frame)
    assert [trial.state for trial in study.trials] == ["complete"] * len(names)

    client, folders = MlflowClient(f"sqlite:///{store / 'mlflow.db'}"), []
    for trial in study.trials:
        (logged,) = client.get_run(study.links.trial_runs[trial.number]).outputs.model_outputs
        folders.append(client.get_logged_model(logged.model_id).artifact_location)
    folders = [folder.removeprefix("file://") for folder in folders]
    frame.drop(columns="y").to_csv(store / "rows.csv", index=False)
    subprocess.run([sys.executable, "-c", LOAD_ELSEWHERE, *folders], check=True)

    answers = json.loads((store / "answers.json").read_text())
    bench = FoldEvaluator(study.problem)
    for trial, answer in zip(study.trials, answers, strict=True):
        (refit,) = bench.run(Job(trial.candidate, TRAINING_ROWS, keep_model=True))
        expected = unpack(refit.model.content).answer(frame)
        pd.testing.assert_frame_equal(
            pd.DataFrame(answer), expected, check_dtype=False, atol=1e-9, obj=trial.family
        )
