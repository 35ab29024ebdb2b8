from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from harness.model.predictions import Predictions
from harness.stats.ranking import Contender, Entry, rank
from harness.stats.verdict import Interval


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


def test_a_lead_that_selection_bias_explains_is_not_believed(pose, table):
    def contender(name, folds, estimate):
        return Contender(Entry(name, "", np.mean(folds), folds, Interval(estimate), None))

    plain, folds = contender("plain", (0.7,) * 5, 0.7), (0.72, 0.73, 0.72, 0.73, 0.725)
    for estimate, verdict in ((0.725, "better"), (0.7, "cannot tell")):
        (pair,) = rank(pose(table()), [plain, contender("searched", folds, estimate)]).differences
        assert pair.verdict == verdict


def test_versions_are_compared(study, cli):
    weak, strong = study("m", "dummy"), study("m", "logistic")
    for names in (("m@challenger", "m@champion"), ("m/2", "m/1")):
        entries = cli("compare", *names, "--json").json["entries"]
        assert tuple(entry["name"] for entry in entries) == names
        assert [entry["score"] for entry in entries] == [strong.winner.score, weak.winner.score]
        assert all(entry["holdout"] for entry in entries)
    assert "no version '9'" in cli("compare", "m/1", "m/9").err


def test_a_version_stays_its_own_trial_when_its_study_goes_on(study, cli):
    words = "m", "knn", "search=random", "model.knn.params={n_neighbors: 1..9, weights: uniform}"
    early, late = (study(*words, f"search.trials={count}").winner for count in (1, 8))
    assert early.score < late.score
    entries = cli("compare", "m/1", "m/2", "--json").json["entries"]
    assert [entry["score"] for entry in entries] == [late.score, early.score]


def test_a_study_alone_includes_its_ensemble(study, cli):
    found = study("m", "[logistic,lda]", "ensemble=vote_soft")
    entries = {entry["name"]: entry for entry in cli("compare", "m", "--json").json["entries"]}
    assert len(entries) == 3
    assert entries[f"m:{found.winner.number}"]["model"].startswith("vote_soft ensemble of l")


def test_a_tie_is_no_lead(pose, table):
    problem = pose(table(), metric="accuracy")
    right = problem.y[problem.holdout]
    tied = [
        Contender(Entry(name, "", 0.7, (0.7,) * 5, None, None), Predictions(values))
        for name, values in (("one", 1 - right), ("other", right))
    ]
    (pair,) = rank(problem, tied).differences
    assert pair.reason == "They tie on the folds, though the holdout favours other."
