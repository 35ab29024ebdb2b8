"""Comparing stored studies or trials, with no new fits."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness.data.fingerprint import fingerprint
from harness.errors import InputError
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.report.wording import aligned, shown
from harness.search.study import Study
from harness.settings.location import Location
from harness.stats.comparison import Comparison, Entry
from harness.stats.ranking import Contender, rank
from harness.stats.verdict import number
from harness.storage.archive import existing_ledger, find_study, load_study
from harness.storage.ledger import Ledger

BEST_FEW = 5  # trials, when one study is named alone
MOST_CONTENDERS = 20


def compare(location: Location, references: Sequence[str]) -> Comparison:
    """Each reference is a study (for its winner), NAME@alias, NAME/version or STUDY:TRIAL."""
    if not 1 <= len(references := list(dict.fromkeys(references))) <= MOST_CONTENDERS:
        raise InputError(
            f"Name from 1 to {MOST_CONTENDERS} studies, versions or trials, as in: compare "
            "titanic_rf titanic_xgb, or compare titanic_rf:3 titanic_rf:7."
        )
    ledger = existing_ledger(location)
    names = dict.fromkeys(_split(reference)[0] for reference in references)
    found = {name: _find(location, ledger, name) for name in names}
    (first_name, (first, _)), *others = found.items()
    for name, (study, _) in others:
        if why := _mismatch(first.problem, study.problem):
            raise InputError(f"{first_name} and {name} cannot be compared: {why}")
    if len(references) == 1:
        trials = first.winner, *ranked(first.trials)[:BEST_FEW]  # the winner may be an ensemble
        best = [f"{first_name}:{trial.number}" for trial in trials]
        named_trial = [] if references[0] == first_name else references
        references = list(dict.fromkeys([*named_trial, *best]))
    if len(references) == 1:
        raise InputError(f"{first_name} has one complete trial. Name a study to compare it with.")
    return rank(first.problem, [_contender(found, reference) for reference in references])


def write_page(location: Location, comparison: Comparison) -> Path:
    from harness.report.comparison import comparison_page
    from harness.study.report import page_path, save_page

    names = sorted(entry.name for entry in comparison.entries)
    title = f"compare-{'-'.join(names)[:80]}-{fingerprint(names)[:6]}"
    return save_page(comparison_page(comparison), page_path(location, title))


def as_text(comparison: Comparison, page: Path) -> str:
    leader, *others = comparison.entries
    leads = comparison.differences[: len(others)]

    scores = [("", "CV", "corrected estimate", "holdout", "model")] + [
        (entry.name, number(entry.score), shown(entry.estimate), shown(entry.holdout), entry.model)
        for entry in comparison.entries
    ]
    gaps = [(f"Behind {leader.name} by", "CV", "p", "holdout", "verdict")] + [
        (
            lead.other,
            shown(lead.cv, signed=True),
            f"{lead.p_value:.3f}",
            shown(lead.holdout, signed=True),
            "worse" if lead.verdict == "better" else lead.verdict,
        )
        for lead in leads
    ]
    heading = f"By {comparison.metric}, on the same {comparison.rows:,} rows and folds:"
    reasons = [f"  - {lead.other}: {lead.reason}" for lead in leads]
    tables = aligned(_without_blanks(scores)), aligned(_without_blanks(gaps))
    sections = [heading], *tables, [*comparison.remarks, *reasons]
    return "\n\n".join([*map("\n".join, sections), f"Report  {page}"])


def _without_blanks(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    columns = (column for column in zip(*rows, strict=True) if set(column[1:]) != {"-"})
    return list(zip(*columns, strict=True))


def _split(reference: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+):(\d+)", reference)
    return (match[1], int(match[2])) if match else (reference, None)


def _find(location: Location, ledger: Ledger, name: str) -> tuple[Study, int | None]:
    """The study, and the trial that `name` stands for if that is not its winner."""
    if not {"@", "/"} & set(name):
        return load_study(ledger, find_study(ledger, name)), None
    from harness.tracking.connection import connect  # MLflow is slow to import
    from harness.tracking.registry import STUDY, find_version

    version = find_version(connect(location), name)
    if not ledger.fact(study_id := version.tags.get(STUDY, ""), "summary"):
        raise InputError(
            f"The study that made {name} is not in {location.folder}. Set store= to where it ran."
        )
    study = load_study(ledger, study_id)
    # A study that went on after this version was registered may have another winner by now.
    places = {run: place for place, run in study.links.trial_runs.items()}
    place = places.get(str(version.run_id))
    if place is None or place >= len(study.trials) + len(study.ensembles):
        raise InputError(
            f"{study.name} has run again since it made {name}, and no longer has that model's "
            "fold scores. `promote` can still judge it against the champion."
        )
    return study, None if place == study.winner.number else place


def _contender(found: dict[str, tuple[Study, int | None]], reference: str) -> Contender:
    name, place = _split(reference)
    study, own = found[name]
    place = own if place is None else place
    trial = study.winner if place is None else _complete_trial(study, place)
    model, folds = trial.describe(), tuple(trial.folds)
    if place is not None:
        return Contender(Entry(reference, model, trial.score, folds, None, None))
    verdict = study.verdict
    entry = Entry(reference, model, trial.score, folds, verdict.estimate, verdict.holdout)
    return Contender(entry, study.holdout_predictions)


def _complete_trial(study: Study, place: int) -> Trial:
    trials = [*study.trials, *study.ensembles]
    if place >= len(trials):
        raise InputError(f"{study.name} has trials 0 to {len(trials) - 1}, so no trial {place}.")
    if (trial := trials[place]).state != "complete":
        best = ", ".join(str(trial.number) for trial in ranked(trials)[:BEST_FEW])
        raise InputError(
            f"Trial {place} of {study.name} did not run every fold ({trial.state}: "
            f"{trial.reason}). The best complete trials are {best}."
        )
    return trial


def _mismatch(one: Problem, other: Problem) -> str | None:
    """Why scores of the two do not mean the same. Features may differ: they are the model's."""
    if one.metric.name != other.metric.name:
        return (
            f"their metrics differ ({one.metric.name} and {other.metric.name}). "
            "Run both with the same metric=."
        )
    if (one.target.name, one.target.classes) != (other.target.name, other.target.classes):
        return (
            f"their targets or positive classes differ ('{one.target.name}' and "
            f"'{other.target.name}'). Run both on the same data."
        )
    if not np.array_equal(one.y, other.y) or not _same_cells(one, other):
        return (
            f"their data differ ({len(one.y):,} and {len(other.y):,} rows, with other contents). "
            "Run both on the same table."
        )
    if _splits(one) != _splits(other):
        return (
            "their folds or holdouts differ, so they were scored on different rows. Run both "
            "with the same seed, cv, data.holdout, data.group and data.time."
        )
    return None


def _same_cells(one: Problem, other: Problem) -> bool:
    kinds = one.context.kinds.items() & other.context.kinds.items()
    return all(one.X[name].equals(other.X[name]) for name, _ in kinds)


def _splits(problem: Problem) -> str:
    return fingerprint(problem.holdout, [side for fold in problem.folds for side in fold])
