from pathlib import Path
from time import monotonic

import pytest
from mlflow import MlflowClient

from harness.report.plots import probabilities
from harness.study import report as reporting

STUDY = (
    "data=pima",
    "model=logistic",
    "search=defaults",
    "cv.folds=2",
    "log.trials=best",
    "name=p",
)


def attached(store, study):
    client = MlflowClient(f"sqlite:///{store / 'mlflow.db'}")
    return Path(client.download_artifacts(study.links.run_id, "report.html")).read_text("utf-8")


def test_the_page_is_attached_and_a_rerun_draws_it_only_if_it_is_gone(run, store):
    study = run(*STUDY)
    page = Path(study.report)
    assert page.parent == store / "reports"
    assert attached(store, study) == page.read_text("utf-8")
    written = page.stat().st_mtime_ns
    assert run(*STUDY).report == study.report
    assert page.stat().st_mtime_ns == written
    page.unlink()
    assert Path(run(*STUDY).report).exists()


def test_report_adds_what_time_left_out_without_a_fit(run, cli, read, store, monkeypatch):
    from sklearn.linear_model import LogisticRegression

    study = run(*STUDY)
    reporting.write_study_page(study.store.ledger, study, Path(study.report), 1, end=monotonic())
    hurried = read(study.report)
    assert hurried.has("Best trials") and not hurried.has("Permutation")
    assert (
        "permutation importance" in hurried.text
        and f"report {study.optuna_name}` adds" in hurried.text
    )

    monkeypatch.setattr(LogisticRegression, "fit", lambda *_: pytest.fail("report fitted a model"))
    done = cli("report", "p", "output=sent/copy.html", "--json").json
    whole = read(done["report"])
    assert done["report"] == str(store / "sent" / "copy.html") and not done["notes"]
    assert whole.has("Permutation") and "Left out" not in whole.text
    assert whole.source == read(study.report).source == attached(store, study)


def test_a_broken_plot_costs_only_itself(run, read, monkeypatch):
    def broken(*arguments, **options):
        raise RuntimeError("on purpose, with password=hunter2")

    monkeypatch.setattr(probabilities, "calibration_curve", broken)
    page = read(run(*STUDY).report)
    assert "calibration: RuntimeError: on purpose" in page.text and "hunter2" not in page.source
    assert page.has("Cutoff curve")


def test_a_page_that_cannot_be_saved_leaves_the_study_whole(run, store):
    (store / "reports").write_text("in the way")
    study = run(*STUDY)
    assert study.report is None and study.links.version
    assert any("report could not be written" in remark for remark in study.remarks)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["report"], "Name one study"),
        (["report", "p"], "There is no study in"),
        (["report", "p", "outptu=a.html"], "output"),
        (["ui", "store=nowhere"], "There is no store"),
        (["ui", "mlflow_port=99999"], "mlflow_port"),
        (["explore", "data=pima", "by=glucse"], "Did you mean 'glucose'"),
        (["explore", "data=pima", "k=1"], "k:"),
        (["explore", "churn.csv"], "data.path="),
    ],
)
def test_bad_input_is_named(cli, store, words, message):
    before = set(store.iterdir())
    done = cli(*words)
    assert done.status == 2 and message in done.err
    assert set(store.iterdir()) == before
