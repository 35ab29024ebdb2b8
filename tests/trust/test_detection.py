"""With no data.time or data.group, splits follow what shuffling would give away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from harness.config.compose import compose_experiment
from harness.errors import DataError
from harness.io.table import read_table
from harness.report.summary import as_data, as_text
from harness.study.detection import pose

QUICK = "data.target=y", "model=extra_trees", "search=defaults", "log.trials=best"


def posed(frame, *words):
    experiment = compose_experiment(["data.target=y", *words])
    return pose(read_table(experiment.data, frame), experiment)[0]


def followed(frame, *words):
    return tuple(posed(frame, *words).split_columns[:2])


def hourly(rows=1200, drift=1.0, seed=0):
    random = np.random.default_rng(seed)
    x, level = random.normal(size=rows), random.normal(size=rows).cumsum() / 5
    when = pd.date_range("2024-01-01", periods=rows, freq="h")
    return pd.DataFrame({"when": when, "x": x, "y": x + drift * level + random.normal(size=rows)})


def visits(people=80, each=6, effect=2.0, seed=0, first=0):
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(people), each))
    x, height = random.normal(size=len(who)), random.normal(size=people)[who]
    y = x + effect * random.normal(size=people)[who] + random.normal(size=len(who))
    names = [f"P{first + number:04}" for number in who]
    return pd.DataFrame({"patient": names, "x": x, "height": height, "y": y})


def in_parts(frame):
    when = frame.pop("when").dt
    return frame.assign(Year=when.year, Month=when.month, Day=when.day, Hour=when.hour)


DATED = {
    "sorted": (lambda f: f, "when"),
    "newest first": (lambda f: f[::-1], "when"),
    "shuffled": (lambda f: f.sample(frac=1, random_state=0), "when"),
    "a few blanks": (lambda f: f.assign(when=f.when.mask(f.index % 50 == 7)), "when"),
    "in parts": (in_parts, "Year"),
    "a counter": (lambda f: f.drop(columns="when").assign(t=np.arange(len(f))), "t"),
    "beside a birthday": (lambda f: f.assign(DOB=f.when - pd.Timedelta(days=9999)), "when"),
}


@pytest.mark.parametrize("form", DATED)
def test_drifting_rows_are_validated_on_later_ones(form):
    change, name = DATED[form]
    problem = posed(change(hourly()))
    assert problem.split_columns.time == name
    age = hourly().reset_index().set_index("x")["index"][problem.X.x].to_numpy()
    for train, scored in (*problem.folds, (problem.train, problem.holdout)):
        assert age[train][age[train] % 50 != 7].max() < age[scored].min()


def test_a_few_dates_are_divided_by_their_hours():
    frame = hourly(1200).assign(when=pd.date_range("2024-01-01", periods=1200, freq="5min"))
    problem = posed(frame.assign(when=frame.when.dt.normalize(), hr=frame.when.dt.hour))
    assert (problem.split_columns.time, len(problem.folds)) == ("when", 5)


@pytest.mark.parametrize(
    "name", ["patient", "Subject", "subject#", "CustomerID", "device_id", "id", "tag_id", "Kennung"]
)
def test_recurring_entities_are_validated_on_new_ones(name):
    frame = visits().rename(columns={"patient": name})
    problem = posed(frame)
    assert problem.split_columns.group == name
    assert name not in problem.X
    assert not set(frame[name][problem.train]) & set(frame[name][problem.holdout])


def test_a_found_column_gives_the_problem_that_naming_it_does():
    frame = visits().assign(patient=lambda f: f.patient.str[1:].astype(int))
    assert posed(frame).fingerprint == posed(frame, "data.group=patient").fingerprint
    assert posed(hourly()).fingerprint == posed(hourly(), "data.time=when").fingerprint


def test_a_dropped_id_still_keeps_its_rows_together():
    assert followed(visits(), "data.drop=patient") == (None, "patient")


def test_where_shuffling_gives_nothing_away_the_folds_stay_shuffled():
    for seed in range(8):
        assert followed(hourly(400, drift=0, seed=seed)) == (None, None)
        assert followed(visits(effect=0, seed=seed)) == (None, None)


@pytest.mark.parametrize("name", ["district", "product_type", "zip_code", "store_id", "item_name"])
def test_a_category_is_no_entity(name):
    frame = visits(40, 20).drop(columns="height").rename(columns={"patient": name})
    assert followed(frame) == (None, None)


@pytest.mark.parametrize("name", ["date_of_birth", "Geburtsdatum", "d1", "hired", "year"])
def test_a_trait_of_the_row_orders_nothing(name):
    random = np.random.default_rng(0)
    age = random.uniform(0, 15 if name == "hired" else 60, 600)
    born = pd.Timestamp("2005") - pd.to_timedelta((365 * age).round(), "D")
    frame = pd.DataFrame({name: born.year if name == "year" else born, "x": random.random(600)})
    frame["y"] = age + random.normal(size=600)
    assert followed(frame.sort_values(name) if "birth" in name else frame) == (None, None)


def test_a_drifting_panel_of_customers_follows_time():
    days = hourly(60, drift=5).assign(when=pd.date_range("2024", periods=60))
    panel = pd.concat(days.assign(customer=f"C{n}", y=days.y + n, x=n % 3) for n in range(12))
    assert followed(panel) == ("when", None)


@pytest.mark.parametrize("word", ["data.time=none", "data.detect=[]", "cv=kfold"])
def test_there_is_a_way_out(word):
    assert followed(hourly(), word) == (None, None)
    assert followed(visits(), word.replace("time", "group")) == (None, None)


def test_the_holdouts_targets_have_no_say():
    frame = hourly()
    problem = posed(frame)
    frame.loc[problem.X.index[problem.holdout], "y"] = 1000.0
    assert posed(frame).split_columns == problem.split_columns


def test_few_subjects_with_one_label_each_get_folds_that_can_be_scored():
    frame = visits(10, 30)
    problem = posed(frame.assign(y=frame.patient.str[-1].astype(int) % 2))
    assert problem.split_columns.group == "patient"
    for rows in (problem.holdout, *(fold.validation for fold in problem.folds)):
        assert set(problem.y[rows]) == {0, 1}


def test_a_class_that_only_later_rows_have_leaves_no_auc():
    frame = hourly().assign(y=np.arange(1200) > 600)
    assert posed(frame).metric.name == "neg_log_loss"
    with pytest.raises(DataError, match=r"data\.time=none"):
        posed(frame, "metric=roc_auc")


def test_the_promise_holds_on_later_rows(run):
    frame = hourly(1500, seed=3)
    study = run(*QUICK, frame=frame[:1300])
    later = root_mean_squared_error(frame.y[1300:], study.served.predict(frame[1300:]))
    assert study.verdict.estimate.low < -later < study.verdict.estimate.high
    data = as_data(study)
    assert data["split"] == {"time": "when", "group": None}
    gain = data["estimate"]["score"] - data["baselines"]["untuned"]
    assert data["gain"]["score"] == pytest.approx(gain, abs=1e-12)
    (line,) = [line for line in as_text(study).splitlines() if "Splits follow 'when'" in line]
    assert "on shuffled rows but" in line and "data.time=none" in line


def test_the_promise_holds_on_new_patients(run):
    old, new = visits(200, effect=4), visits(2000, 1, effect=4, seed=1, first=200)
    study = run(*QUICK, frame=old.assign(y=old.y > 0))
    later = roc_auc_score(new.y > 0, study.served.predict_proba(new)[:, 1])
    assert study.verdict.estimate.low < later < study.verdict.estimate.high
    assert "on rows with a new patient" in study.verdict.remarks[0]


def test_fold_models_are_not_averaged_in_time_order(run):
    assert run(*QUICK, "refit=folds", "data.time=when", frame=hourly(400)).experiment.refit == "all"


def test_in_time_order_a_date_reaches_the_model_in_forms_that_it_has_met(run):
    frame = hourly(24 * 20)
    fitted = run(*QUICK, "data.time=when", frame=frame).served.predictor.transformer
    later = frame.assign(when=frame.when + pd.Timedelta(days=400))
    seen, new = fitted.transform(frame), fitted.transform(later)
    assert (seen.min(axis=0) <= new.min(axis=0)).all()
    assert (seen.max(axis=0) >= new.max(axis=0)).all()
    assert {"when_hour", "when_weekday"} <= set(fitted.names_)
