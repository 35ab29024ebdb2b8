"""The best trials, with the best of every family among them, and the baselines."""

from collections.abc import Iterator

import pandas as pd

from harness.evaluation.trial import ENSEMBLE, Trial, ranked
from harness.report.blocks import Panel, table
from harness.report.subject import Subject, label
from harness.report.text import cut
from harness.settings.secrets import redact
from harness.stats.verdict import number

ROWS = 10


def panels(subject: Subject) -> Iterator[Panel]:
    study, complete = subject.study, ranked(subject.study.trials)
    others = [trial for trial in complete if trial not in subject.leaders]
    singles = [*subject.leaders, *others[: max(0, ROWS - len(subject.leaders))]]
    shown = ranked([*study.ensembles, *singles])
    rows = [_row(label(trial), trial) for trial in shown]
    rows += [_row(f"{name} baseline", trial) for name, trial in reversed(study.baselines.items())]
    note = (
        "Means over the folds; spread is the standard deviation of the validation scores. "
        "The marked row is the registered model."
        + cut(len(singles), len(complete), "complete trials")
    )
    body = table(pd.DataFrame(rows).fillna(""), marked=shown.index(study.winner))
    yield Panel("Best trials", body, note, wide=True)


def _row(name: str, trial: Trial) -> dict[str, str]:
    by_fold = pd.DataFrame([result.validation for result in trial.results])
    described = trial.candidate.params["ensemble"] if trial.family == ENSEMBLE else ""
    return {
        "trial": name,
        "validation": number(trial.score),
        "spread": number(trial.spread),
        "train": number(trial.train_score),
        **{str(metric): number(score) for metric, score in by_fold.mean().iloc[1:].items()},
        "fit (s)": f"{trial.fit_time:.3f}",
        "parameters": redact(described or trial.candidate.describe()),
    }
