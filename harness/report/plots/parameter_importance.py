"""Which parameters set the best trials apart, as the Optuna dashboard measures it."""

from collections.abc import Iterator

import optuna
import pandas as pd

from harness.evaluation.candidate import short_key
from harness.report.blocks import Panel, bars
from harness.report.subject import Subject

FEWEST_TRIALS = 6
MOST_TRIALS = 1000


def panels(subject: Subject) -> Iterator[Panel]:
    family = subject.study.best_trial.family
    trials = [t for t in subject.study.trials if t.family == family and t.state != "failed"]
    trials = trials[-MOST_TRIALS:]
    if len(trials) < FEWEST_TRIALS or len({trial.score for trial in trials}) < 2:
        return
    picks = pd.DataFrame([trial.candidate.picks for trial in trials]).dropna(axis="columns")
    names = [name for name in picks if picks[name].nunique() > 1]
    if len(names) < 2:
        return
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        copy = optuna.create_study(direction="maximize")
        copy.add_trials(map(subject.as_optuna, trials))
        shares = optuna.importance.get_param_importances(copy, params=names)
    finally:
        optuna.logging.set_verbosity(verbosity)
    note = (
        f"How far each parameter sets the best of {len(trials)} {family} trials apart from the "
        "rest (Optuna's PED-ANOVA). With few trials this is rough."
    )
    body = bars(pd.Series(shares).rename(short_key), [f"{s:.0%}" for s in shares.values()])
    yield Panel("Parameter importance", body, note)
