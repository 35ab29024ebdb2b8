import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters

from harness.errors import DataError
from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.settings.experiment import Experiment


def table(rows=120, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "shop": random.integers(0, 30, rows),
            "day": random.integers(0, 40, rows),
            "y": random.integers(0, 2, rows),
        }
    )


def problem_of(frame, cv=None, **data):
    experiment = Experiment(data={"target": "y", **data}, cv=cv or {}, seed=3)
    return Problem.of(read_table(experiment.data, frame), experiment)


def every_split(problem):
    return [(problem.train, problem.holdout), *problem.folds]


@pytest.mark.parametrize(
    ("cv", "plain"),
    [
        ({"shuffle": False}, splitters.StratifiedKFold(5)),
        ({"kind": "kfold"}, splitters.KFold(5, shuffle=True, random_state=3)),
        ({"kind": "repeated"}, splitters.RepeatedStratifiedKFold(n_repeats=3, random_state=3)),
        ({"kind": "shuffle"}, splitters.ShuffleSplit(5, test_size=0.2, random_state=3)),
        (
            {"kind": "stratified_shuffle", "train_size": 0.6},
            splitters.StratifiedShuffleSplit(5, test_size=0.2, train_size=0.6, random_state=3),
        ),
        ({"kind": "loo"}, splitters.LeaveOneOut()),
    ],
)
def test_folds_are_scikit_learns(cv, plain):
    frame = table()
    folds = problem_of(frame, cv, holdout=0).folds
    for ours, theirs in zip(folds, plain.split(frame, frame["y"]), strict=True):
        assert all(map(np.array_equal, ours, theirs))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["auto", "kfold", "shuffle", "loo"])
def test_no_group_is_on_both_sides(seed, kind):
    frame = table(seed=seed)
    problem = problem_of(frame, {"kind": kind}, group="shop")
    for train, scored in every_split(problem):
        assert not set(frame["shop"][train]) & set(frame["shop"][scored])
    assert "shop" not in problem.X


@pytest.mark.parametrize("seed", range(3))
def test_scored_rows_are_strictly_later(seed):
    problem = problem_of(table(seed=seed), time="day")
    days = problem.X["day"].to_numpy()
    assert all(days[train].max() < days[scored].min() for train, scored in every_split(problem))


def test_a_shuffled_splitter_is_refused_for_time():
    with pytest.raises(DataError, match="cv=time"):
        problem_of(table(), {"kind": "kfold"}, time="day")


def test_copies_stay_on_one_side_and_each_row_is_scored_once():
    problem = problem_of(pd.concat([table()] * 3, ignore_index=True))
    x = problem.X["x"].to_numpy()
    assert all(not set(x[train]) & set(x[scored]) for train, scored in every_split(problem))
    assert sorted([*problem.scored_rows, *problem.holdout]) == list(range(360))


def test_rows_that_are_equal_by_chance_are_no_copies():
    coarse = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (300, 6))).rename(
        columns={0: "y"}
    )
    assert problem_of(coarse).groups is None


def test_repeated_messages_stay_on_one_side_though_text_is_the_only_column():
    random = np.random.default_rng(0)
    words = random.choice(["call", "me", "win", "now", "free", "later", "home"], (400, 9))
    frame = pd.DataFrame({"text": list(map(" ".join, words)), "y": random.random(400) < 0.1})
    problem = problem_of(pd.concat([frame, frame[:40]], ignore_index=True))
    text = problem.X["text"].to_numpy()
    assert all(not set(text[train]) & set(text[scored]) for train, scored in every_split(problem))


def test_a_derived_target_takes_its_source_out_of_the_features():
    frame = table().assign(day=lambda f: f["day"].mask(f.index < 5))
    problem = problem_of(frame, target="day > 20")
    assert "day" not in problem.X
    assert problem.target.classes == (False, True)
    assert problem.y.tolist() == (frame["day"][5:] > 20).tolist()
    assert any("left out: 5" in note for note in problem.notes)


@pytest.mark.parametrize(
    ("values", "settings", "task"),
    [
        (range(5), {}, "multiclass"),
        (range(5), {"task": "regression"}, "regression"),
        (range(28), {}, "regression"),
        (range(28), {"task": "multiclass", "holdout": 0, "cv": {"folds": 2}}, "multiclass"),
        ([0.5, 1.5, 2.5], {}, "regression"),
        ([-1, 1], {}, "binary"),
    ],
)
def test_the_task_is_guessed_stated_and_can_be_set(values, settings, task):
    problem = problem_of(table().assign(y=np.resize(list(values), 120)), **settings)
    assert problem.target.task == task
    assert "data.task" in problem.notes[-1]


@pytest.mark.parametrize(
    ("frame", "cause"), [(table().assign(y=1), "two values"), (table(6), "cv.folds")]
)
def test_one_class_or_too_few_rows_is_explained(frame, cause):
    with pytest.raises(DataError, match=cause):
        problem_of(frame)
