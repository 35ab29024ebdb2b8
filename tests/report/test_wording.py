"""Pages and the terminal say the same things, in everyday words and signs."""

import re

import numpy as np
import pandas as pd

from harness.report.summary import as_data, as_text

QUICK = ("cv.folds=3", "log.trials=best")


def test_errors_are_positive_and_named_plainly_everywhere(run, cli, read):
    study = run("data=diabetes", "search.trials=3", "metrics=[neg_mean_absolute_error]", *QUICK)
    page, text = read(study.report), as_text(study)
    compared = cli("compare", "diabetes:0", "diabetes:1", "--json").json
    comparison = read(compared["report"])
    for said in (text, page.text, comparison.text, cli("list").out, cli("compare", "diabetes").out):
        assert "RMSE" in said and not re.search(r"(?<![\w-])-[4-7]\d\.\d", said)
        assert f"{-study.trials[0].score:.2f}" in said or "Studies" in said
    assert not page.says("Learning curve").count("-") and "MAE" in page.says("Best trials")
    assert as_data(study)["best"]["score"] == study.winner.score < 0

    assert "logistic" not in text + page.text.partition("Reproduce Command")[0]
    assert "Gain over untuned" in page.text and "holdout consulted once" in page.text
    assert "holdout" not in comparison.text.lower()


def test_an_ensemble_that_trails_is_not_called_the_best(run, read):
    study = run(
        "data=pima", "model=[logistic,tree]", "search=defaults", "ensemble=vote_soft", *QUICK
    )
    assert study.winner.score < study.best_trial.score
    for said in (as_text(study), read(study.report).text):
        assert "Ensemble's CV score" in said and "Best CV score" not in said
        assert "ensemble=none would serve" in said


def test_a_perfect_single_trial_gets_no_advice_and_no_plural(run):
    x = np.r_[0:50, 100:150].astype(float)
    frame = pd.DataFrame({"x": x, "y": x > 75})
    words = "model=logistic", "model.logistic.params.C=2.0..2.01", "search=grid", "search.trials=1"
    text = as_text(run("data.target=y", *words, *QUICK, frame=frame))
    assert "1 trial (" in text and "1.0000" in text
    assert not re.search("try |Try |More rows|Tuning", text)
