"""Comparing stored studies or trials, with no new fits."""

import re
from collections.abc import Sequence

from harness.commands.output import Output
from harness.data.fingerprint import fingerprint
from harness.errors import InputError
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.report.comparison import comparison_page, comparison_text
from harness.report.saving import page_path, save_page
from harness.search.study import Study
from harness.settings.location import Location
from harness.stats.ranking import Comparison, Contender, Entry, rank
from harness.storage.problems import same_rows
from harness.study.loading import open_study

BEST_FEW = 5  # trials, when one study is named alone
MOST_CONTENDERS = 20


def compare(location: Location, references: Sequence[str]) -> Comparison:
    """Rank stored studies or trials on the rows that they share.

    Args:
        location: Where the store is.
        references: Each a study (for its winner), NAME@alias, NAME/version or STUDY:TRIAL.
    """
    references = list(dict.fromkeys(references))
    if not 1 <= len(references) <= MOST_CONTENDERS:
        raise InputError(
            f"Name from 1 to {MOST_CONTENDERS} studies, versions or trials, as in: compare "
            "titanic_rf titanic_xgb, or compare titanic_rf:3 titanic_rf:7."
        )
    names = dict.fromkeys(_split(reference)[0] for reference in references)
    found = {name: _find(location, name) for name in names}
    (first_name, (first, _)), *others = found.items()
    for name, (study, _) in others:
        why = _mismatch(first.problem, study.problem)
        if why:
            raise InputError(f"{first_name} and {name} cannot be compared: {why}")
    if len(references) == 1:
        trials = first.winner, *ranked(first.trials)[:BEST_FEW]  # the winner may be an ensemble
        best = [f"{first_name}:{trial.number}" for trial in trials]
        named_trial = [] if references[0] == first_name else references
        references = list(dict.fromkeys([*named_trial, *best]))
    if len(references) == 1:
        raise InputError(f"{first_name} has one complete trial. Name a study to compare it with.")
    return rank(first.problem, [_contender(found, reference) for reference in references])


def compare_with_page(location: Location, references: Sequence[str]) -> Output:
    """Do as `compare` does, and write the comparison's page in the store."""
    comparison = compare(location, references)
    names = sorted(entry.name for entry in comparison.entries)
    title = f"compare-{'-'.join(names)[:80]}-{fingerprint(names)[:6]}"
    page = save_page(comparison_page(comparison), page_path(location, title))
    return Output(vars(comparison) | {"report": page}, comparison_text(comparison, page), page)


def _split(reference: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+):(\d+)", reference)
    return (match[1], int(match[2])) if match else (reference, None)


def _find(location: Location, name: str) -> tuple[Study, int | None]:
    """Load the study, with the number of the trial that `name` means if that is not its winner."""
    if not {"@", "/"} & set(name):
        return open_study(location, name), None
    from harness.tracking.connection import connect  # MLflow is slow to import
    from harness.tracking.registry import STUDY, find_version

    version = find_version(connect(location), name)
    if STUDY not in version.tags:
        raise InputError(f"{name} was not made by a study, so it has no fold scores to compare.")
    study = open_study(location, version.tags[STUDY])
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
    trial = trials[place]
    if trial.state != "complete":
        best = ", ".join(str(trial.number) for trial in ranked(trials)[:BEST_FEW])
        raise InputError(
            f"Trial {place} of {study.name} did not run every fold ({trial.state}: "
            f"{trial.reason}). The best complete trials are {best}."
        )
    return trial


def _mismatch(one: Problem, other: Problem) -> str | None:
    """Say why two problems' scores cannot be compared, or return None. Features may differ."""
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
    if not same_rows(one, other):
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


def _splits(problem: Problem) -> str:
    return fingerprint(problem.holdout, [side for fold in problem.folds for side in fold])
