from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from harness.analysis.comparison import Entry
from harness.analysis.ranking import Contender, rank
from harness.analysis.verdict import Interval


def test_studies_are_ranked_with_paired_tests(study, cli):
    good, bad = study("good", "logistic"), study("bad", "logistic", "data.drop=[a,b]")
    study("alike", "lda")
    found = cli("compare", "bad", "good", "--json").json
    (pair,) = found["differences"]
    assert (pair["one"], pair["other"], pair["verdict"]) == ("good", "bad", "better")
    gaps = np.subtract(good.winner.folds, bad.winner.folds)
    t = gaps.mean() / np.sqrt(gaps.var(ddof=1) * (1 / 5 + 1 / 4))
    assert pair["p_value"] == pytest.approx(2 * stats.t.sf(t, 4))
    on_holdout = good.verdict.holdout.score - bad.verdict.holdout.score
    assert pair["holdout"]["score"] == pytest.approx(on_holdout)
    assert "good is better than bad" in Path(found["report"]).read_text()
    text = cli("compare", "bad", "good", "alike").out
    assert "worse" in text
    assert "cannot tell" in text


def test_trials_are_compared_by_number(study, cli):
    found = study("grid", "knn", "search=grid", "model.knn.params={n_neighbors: 1..30}")
    entries = cli("compare", "grid:0", "grid:1", "--json").json["entries"]
    assert {entry["score"] for entry in entries} == {trial.score for trial in found.trials[:2]}
    assert cli("compare", "grid", "--json").json["entries"][0]["score"] == found.winner.score
    assert "no trial 99" in cli("compare", "grid:0", "grid:99").err
    assert "Did you mean 'grid'" in cli("compare", "grid", "gird").err


def test_different_problems_are_refused_with_the_reason(study, cli, table):
    study("base", "logistic")
    table().assign(c=table(seed=1)["c"]).to_csv("edited.csv", index=False)
    reasons = {"seed=1": "folds", "metric=f1": "metrics", "data.path=edited.csv": "data differ"}
    for change, reason in reasons.items():
        study("other", "logistic", change)
        done = cli("compare", "base", "other")
        assert done.status == 2
        assert reason in done.err


def test_a_lead_that_search_luck_explains_is_not_believed(pose, table):
    def contender(name, folds, estimate):
        return Contender(Entry(name, "", np.mean(folds), folds, Interval(estimate), None))

    plain, folds = contender("plain", (0.7,) * 5, 0.7), (0.72, 0.73, 0.72, 0.73, 0.725)
    for estimate, verdict in ((0.725, "better"), (0.7, "cannot tell")):
        (pair,) = rank(pose(table()), [plain, contender("searched", folds, estimate)]).differences
        assert pair.verdict == verdict
