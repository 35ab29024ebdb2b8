"""The part of honesty.py that runs whole studies with no keys, and scores the rows that follow.

Each seed draws a table's size and character as well as its rows. A study is the bare command's,
but with three trials.
"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import metrics

from harness.api.searching import InThisProcess
from harness.config.compose import compose_experiment
from harness.storage.ledger import Ledger
from harness.study.optimize import optimize
from harness.study.run import load_problem

Tables = tuple[pd.DataFrame, pd.DataFrame]  # the rows to learn from, and the next ones

NEXT_ROWS_A_DAY = 20
SCORES = {
    "neg_root_mean_squared_error": lambda y, said: -metrics.root_mean_squared_error(y, said),
    "neg_mean_absolute_error": lambda y, said: -metrics.mean_absolute_error(y, said),
    "neg_log_loss": lambda y, said: -metrics.log_loss(y, said, labels=[False, True]),
    "accuracy": lambda y, said: metrics.accuracy_score(y, said > 0.5),
    "roc_auc": metrics.roc_auc_score,
}


def _rows(random: np.random.Generator, count: int, level=0.0, slope=1.0, noise=1.0) -> pd.DataFrame:
    table = pd.DataFrame(random.normal(size=(count, 4)), columns=list("abcd"))
    signal = slope * table.a + np.abs(table.b) - 0.8 + table.c * table.a / 2
    return table.assign(y=signal + level + noise * random.standard_t(8, count))


def independent(random: np.random.Generator) -> Tables:
    return _rows(random, random.integers(400, 1200)), _rows(random, 4000)


def _dated(random: np.random.Generator, level, slope, noise) -> Tables:
    """Draw a row for each day but the last 8% to 20%, which get many, so as to know their score."""
    count = len(level)
    cut = int(count * random.uniform(0.8, 0.92))
    days = np.concatenate([np.arange(cut), np.repeat(np.arange(cut, count), NEXT_ROWS_A_DAY)])
    table = _rows(random, len(days), level[days], slope[days], noise[days])
    table.insert(0, "date", pd.date_range("2020-01-01", periods=count)[days])
    return table[:cut], table[cut:]


def drift(random: np.random.Generator) -> Tables:
    """The level, a slope and the noise each wander, and the level may also climb."""
    count = random.integers(700, 1500)
    level, slope, noise = random.normal(size=(3, count)).cumsum(axis=1) / np.sqrt(count)
    level = random.uniform(0.5, 3) * level + random.choice([0, 2]) * np.linspace(-1, 1, count)
    return _dated(random, level, 1 + slope, np.exp(noise / 3))


def seasons(random: np.random.Generator) -> Tables:
    """The level and the noise follow a cycle, of which the table holds from a half to four."""
    count = random.integers(700, 1500)
    turns = random.choice([count / 365.25, random.uniform(0.5, 2)])
    season = np.sin(2 * np.pi * (np.linspace(0, turns, count) + random.random()))
    level, noise = random.uniform(0.5, 2) * season, np.exp(season * random.uniform(0, 0.5))
    return _dated(random, level, np.ones(count), noise)


def entities(random: np.random.Generator) -> Tables:
    """Each subject has a level of its own, and a trait by which a model can know it."""
    spread, subjects = random.uniform(0.5, 2), random.integers(25, 150)

    def visits(who: np.ndarray) -> pd.DataFrame:
        level, trait = random.normal(size=(2, who.max() + 1))[:, who]
        return _rows(random, len(who), spread * level).assign(d=trait, subject=who)

    return visits(random.integers(subjects, size=800)), visits(np.arange(1000, 5000))


KINDS = {kind.__name__: kind for kind in (independent, drift, seasons, entities)}


def measure(kind: str, metric: str, seed: int) -> dict[str, float]:
    """Run one study, and compare what it promised with its model's score on the next rows."""
    past, following = KINDS[kind](np.random.default_rng([seed, list(SCORES).index(metric)]))
    if not metric.endswith("_error"):
        past, following = (table.assign(y=table.y > 0) for table in (past, following))
    words = "data.target=y", f"metric={metric}", "search.trials=3", f"seed={seed}"
    problem, experiment = load_problem(compose_experiment(words), past)
    with TemporaryDirectory() as folder, closing(Ledger(Path(folder))) as ledger:
        study = optimize(problem, experiment, ledger, InThisProcess())
    model, promised = study.served, study.verdict.promised
    said = (
        model.predict_proba(following)[:, 1] if problem.target.classes else model.predict(following)
    )
    if following.y.nunique() == 1 and metric == "roc_auc":
        return {}  # the next rows have no AUC
    truth = SCORES[metric](following.y, said)
    best = float(not metric.startswith("neg_"))
    return {
        "found": float(any(problem.split_columns[:2])),
        "covers": float(promised.low <= truth <= promised.high),
        "too good": float(truth < promised.low),
        "true over promised loss": (best - truth) / (best - promised.score),
        "width over loss": (promised.high - promised.low) / (best - promised.score),
    }


def measured(kind: str, seeds: range) -> pd.DataFrame:
    """Return a row for each metric and seed."""
    found = {(metric, seed): measure(kind, metric, seed) for metric in SCORES for seed in seeds}
    return pd.DataFrame(list(found.values()), pd.MultiIndex.from_tuples(found))
