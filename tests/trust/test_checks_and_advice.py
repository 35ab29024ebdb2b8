import numpy as np
import pandas as pd
import pytest

from harness.evaluation.trial import Candidate
from harness.settings.data import DataSettings
from harness.settings.experiment import Experiment
from harness.space.space import Space
from harness.stats.advice import read_curve, read_edges
from harness.stats.checks import check_table
from harness.stats.curves import Curve


@pytest.fixture
def check(pose):
    return lambda frame, **data: " ".join(check_table(pose(frame, data), DataSettings(**data)))


@pytest.mark.parametrize("seed", range(5))
def test_an_ordinary_table_raises_no_alarm(check, table, seed):
    random = np.random.default_rng(seed)
    wide = pd.DataFrame(random.normal(size=(100, 50))).add_prefix("n")
    levels = random.integers(60, size=100).astype(str)
    assert check(table(100, seed).join(wide).assign(level="l" + levels)) == ""


@pytest.mark.parametrize(
    "leak",
    [
        lambda yes, noise: yes + noise / 10,
        lambda yes, noise: np.where(yes, "closed", np.where(noise > 0, "open", "new")),
        lambda yes, noise: np.where(yes, noise, np.nan),
        lambda yes, noise: yes * np.sign(noise) + noise / 10,
    ],
    ids=["number", "label", "blanks", "both tails"],
)
def test_a_column_that_alone_predicts_the_class_is_named(check, table, leak):
    frame = table()
    said = check(frame.assign(after=leak(frame["y"].to_numpy() == "yes", frame["c"].to_numpy())))
    assert "leak: 'after' alone predicts" in said


def test_a_column_that_alone_predicts_an_amount_is_named(check, table):
    frame = table()
    assert "leak: 'a' alone" in check(frame.assign(y=np.exp(frame["a"]) + frame["c"] / 100))


def test_a_trait_of_the_group_is_no_leak(check, table):
    people = table(60).assign(person=np.arange(60))
    visits = people.loc[people.index.repeat(10)].assign(c=np.cos(np.arange(600)))
    assert "leak" not in check(visits, group="person")


def test_copies_are_named_and_so_is_their_crossing_a_split(check, table):
    twice = pd.concat([table(100)] * 2)
    assert "100 of 200 rows are copies of earlier rows. Copies stay on one side" in check(twice)
    assert "can inflate scores" in check(twice, copies="ignore")


def test_copies_that_cross_a_split_get_the_reason_that_applies(check, table):
    frame = table()
    few = check(pd.concat([frame, frame[:3]]))
    assert "3 of 403 rows are copies" in few and "too few" in few and "chance" not in few
    assert "1 of 401 rows is a copy" in check(pd.concat([frame, frame[:1]]))
    common = check(pd.concat([frame, frame.iloc[[0] * 100 + [1, 2]]]))
    assert "Of these, 100 repeat one row so common" in common and "The other 2 may" in common
    coarse = check(table(signal=0).round())
    assert "chance" in coarse and "too few" not in coarse


def test_several_possible_leaks_are_one_question(check, table):
    frame = table()
    said = check(frame.assign(b=2 * frame["a"], y=frame["a"] > 0))
    assert "'a' and 'b' each predict 'y' almost perfectly. Are they known" in said


def test_rare_classes_are_named(check, table):
    frame = table()
    frame.loc[:2, "y"] = "maybe"
    assert "maybe (3)" in check(frame)


@pytest.mark.parametrize(
    ("space", "pick", "said"),
    [
        ("3..12", 12, "p=12 (high end)"),
        ("3..12", 7, None),
        ("1..12", 1, None),
        ("0.1..1.0", 1.0, None),
        ("1e-2..1e3@log", 0.011, "p=0.011 (low end)"),
        ("1e-2..1e3@log", 1.0, None),
        ({"one_of": [10, 100, 1000]}, "10", "p=10 (low end)"),
        ({"one_of": ["a", "b", "c"]}, "a", None),
    ],
)
def test_only_an_edge_that_could_be_moved_is_named(space, pick, said):
    space = Space(Experiment(model={"m": {"params": {"p": space}}}))
    found = read_edges(Candidate.at(space.point({"model.m.params.p": pick})), space)
    assert said in found if said else found is None


@pytest.mark.parametrize(
    ("validation", "train", "said"),
    [(0.85, 0.9, "More rows"), (0.8, 0.99, "simpler model"), (0.8, 0.805, "another model")],
)
def test_a_learning_curve_is_read(validation, train, said):
    folds = np.array([-0.01, 0, 0.01])
    curve = Curve(
        "learning", "rows", [50, 100], [train + folds] * 2, [0.8 + folds, validation + folds]
    )
    assert said in read_curve(curve, "roc_auc")


@pytest.mark.parametrize(("last", "helps"), [(0.801, False), (0.81, True)])
def test_a_curve_of_one_fold_is_read_against_the_spread_of_all(last, helps):
    curve = Curve("learning", "rows", [50, 100], [[0.81], [0.81]], [[0.8], [last]])
    assert ("More rows should help" in read_curve(curve, "roc_auc", 0.005)) == helps


@pytest.mark.parametrize("means", [[0.835, 0.85, 0.876, 0.877], [0.835, 0.876, 0.876, 0.877]])
def test_a_curve_that_rose_is_read_with_its_numbers(means):
    scores = np.add.outer(means, [-0.02, 0, 0.02])
    curve = Curve("learning", "rows", [100, 400, 600, 800], np.ones((4, 3)), scores)
    said = read_curve(curve, "roc_auc")
    assert "to 0.8770 at 800" in said
    assert ("More rows should help" in said) == (means[1] == 0.85)
    assert ("from 0.8350 at 100" in said) == (means[1] != 0.85)
