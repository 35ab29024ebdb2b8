import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from harness.stats.checks import find_leaks


def complaints(share=0.25, rows=1000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"amount": random.normal(size=rows)})
    frame["y"] = np.where(frame.amount / 8 + random.random(rows) < share, "yes", "no")
    frame["coupon"] = pd.Series(random.choice(["a", "b"], rows)).where(random.random(rows) < 0.2)
    return frame, (frame.y == "yes") & (random.random(rows) < 0.5), random


PARTIAL = {
    "filled in": lambda told, random: pd.Series(random.choice(["late", "rude"], 1000)).where(told),
    "blank": lambda told, random: pd.Series(random.normal(size=1000)).mask(told),
    "'closed'": lambda told, random: np.where(told, "closed", random.choice(["new", "old"], 1000)),
    "not 0": lambda told, random: np.where(told, random.random(1000), 0),
}


@pytest.mark.parametrize("share", [0.1, 0.7])
@pytest.mark.parametrize("cells", PARTIAL)
def test_cells_that_give_one_class_away_are_found(pose, cells, share):
    frame, told, random = complaints(share)
    (suspect,) = find_leaks(pose(frame.assign(after=PARTIAL[cells](told, random))))
    assert suspect.column == "after"
    assert suspect.finding.endswith("100% of the rows are yes")


def test_a_common_amount_is_a_class_of_its_own(pose):
    frame, told, random = complaints()
    frame["y"] = np.where(frame.y == "yes", random.gamma(2, 100, 1000), 0)
    (suspect,) = find_leaks(pose(frame.assign(adjuster=pd.Series("Named", frame.index)[told])))
    assert suspect.finding == "is filled in, 100% of the rows are not 0"


def test_strong_features_and_rare_classes_raise_no_alarm(pose):
    digits = load_digits(as_frame=True)
    assert find_leaks(pose(digits.data.assign(y=digits.target))) == []
    frame, _, random = complaints(share=-0.1, rows=3000)
    assert find_leaks(pose(frame.assign(kind=random.choice(list("abcdefgh"), 3000)))) == []


def test_the_score_without_each_suspect_follows_the_headline(run):
    frame, told, random = complaints()
    words = "data.target=y", "model=logistic", "search=defaults", "log.trials=best"
    leaky = frame.assign(reason=PARTIAL["filled in"](told, random), refund=told * 9.5)
    study = run(*words, frame=leaky)
    found = {ablation.columns: ablation.score for ablation in study.verdict.without}
    assert list(found) == [("reason",), ("refund",), ("reason", "refund")]
    assert found["reason",] > 0.75
    assert found["reason", "refund"] == pytest.approx(run(*words, frame=frame).winner.score, 1e-3)
    assert f"{found['reason', 'refund']:.4f}" in study.verdict.remarks[3]
    assert sum("Likely leak" in note for note in study.notes) == 2
