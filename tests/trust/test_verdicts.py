import numpy as np
import pandas as pd
from mlflow import MlflowClient

from harness.report.summary import as_data, as_text


def test_a_study_on_noise_says_that_it_found_nothing(study, table):
    table(200, signal=0).to_csv("rows.csv", index=False)
    found = study("noise", "tree", "search=random", "search.trials=25")
    data = as_data(found)
    assert data["estimate"]["score"] < data["best"]["score"] - 0.02
    assert data["estimate"]["low"] < 0.5 < data["estimate"]["high"]
    assert found.verdict.remarks[0].startswith("No skill is shown")
    assert len(data["trials"]) == 25
    assert data["baselines"]["dummy"] == 0.5
    logged = MlflowClient("sqlite:///" + str(found.store.ledger.folder.parent / "mlflow.db"))
    metrics = logged.get_run(data["run_id"]).data.metrics
    assert metrics["estimate_roc_auc_low"] == data["estimate"]["low"]
    assert metrics["gain_roc_auc"] == data["gain"]["score"]


def test_a_real_gain_and_a_winner_at_the_edge_are_stated(study):
    found = study("tuned", "knn", "search=grid", "model.knn.params.n_neighbors=2..40")
    assert found.verdict.gain.low > 0
    assert "Tuning helped" in as_text(found)
    assert "n_neighbors=40 (high end)" in as_text(found)


def test_the_holdout_counts_winners_not_commands(study):
    assert study("one", "logistic").verdict.holdout_uses == 1
    assert study("one", "logistic").verdict.holdout_uses == 1
    assert "consulted 2 times" in as_text(study("two", "logistic", "data.drop=c"))
    assert study("one", "logistic", "seed=1").verdict.holdout_uses == 1


def test_troubles_are_named_before_the_first_trial(cli, table):
    frame = pd.concat([table(100)] * 2, ignore_index=True)
    frame = frame.assign(id=np.arange(200), same=1, refund=(frame["y"] == "yes") * 9.5)
    frame.to_csv("rows.csv", index=False)
    done = cli("data.path=rows.csv", "data.target=y", "model=dummy", "workers=1", "--json")
    before = done.err.partition("Searching")[0]
    for words in ("an id: id", "constant: same", "leak: 'refund'", "100 of 200 rows are copies"):
        assert words in before
    assert done.json["columns"]["id"] == "ignored"


def test_copies_do_not_inflate_the_default_scores(study, table):
    pd.concat([table(150, signal=0)] * 3).to_csv("rows.csv", index=False)
    assert study("kept", "tree").winner.score < 0.62
    assert study("split", "tree", "data.copies=ignore").winner.score > 0.85


def test_a_holdout_that_is_clearly_worse_becomes_the_headline(study):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"day": np.arange(1000), "x": random.normal(size=1000)})
    frame["y"] = 3 * frame.x + np.where(frame.day < 800, 1, 2) * random.normal(size=1000)
    frame.to_csv("rows.csv", index=False)
    verdict = study("late", "linear", "data.time=day").verdict
    assert verdict.promised.score == verdict.holdout.score < 1.5 * verdict.estimate.score
    assert f"Expect RMSE near {-verdict.holdout.score:.4f}" in verdict.remarks[0]
    assert "The holdout and the folds disagree" in verdict.remarks[1]
