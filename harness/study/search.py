"""The search stage: take up the trials that the store has, and run the rest."""

import math
import re
from collections import Counter
from contextlib import ExitStack
from time import monotonic

from harness.errors import SearchError, counted
from harness.evaluation.trial import Candidate, Trial, ranked
from harness.samplers.proposers import Listed, make_proposer, trial_limit
from harness.search.loop import Proposer, Search
from harness.space.recipe import Recipe
from harness.study.combine import likely_members
from harness.study.session import Session

FAILURES_BEFORE_GIVING_UP = 8
MOST_REMARKS = 3
HOPELESS = "hopeless"  # the ledger's note on a study whose every trial failed


def search(session: Session) -> None:
    """Run trials until the budget is spent. Raise SearchError if none completes."""
    study, budget, ledger = session.study, session.budget, session.store.ledger
    settings = study.experiment.search
    proposer = _proposer(session)
    asked = trial_limit(settings, session.space)
    stored, limit = ledger.trials(study.id), min(asked, proposer.size or math.inf)
    spent = max(ledger.spent_seconds(study.id, asked), _seconds_searching(stored))
    if settings.seconds and settings.seconds <= spent and ranked(stored):
        limit = min(limit, len(stored))  # the study has already had that much time
    # Once a budget is spent, the same command has nothing left to do.
    limit = ledger.spent_trials(study.id, settings) or limit
    study.trials = [trial for trial in stored if trial.number < limit]
    for trial in study.trials:
        budget.observe(trial)
        session.publish(trial)
    if settings.seconds:
        budget.members = likely_members(study)

    loop = Search(proposer, session.scheduler, study.problem, study.experiment)
    with ExitStack() as contexts:
        for callback in session.callbacks:
            contexts.enter_context(callback.around_search(session, limit))
        for trial in loop.run(study.trials, limit, budget.search_deadline):
            ledger.add_trial(study.id, trial)
            budget.observe(trial)
            if settings.seconds and trial.state == "complete":
                budget.members = likely_members(study)
            session.publish(trial)
            # A grid's later cells may well work, since it goes through the values in order.
            if settings.method != "grid" and _fail_alike(study.trials, session.space.families):
                break

    if not ranked(study.trials):
        raise _no_winner(session)
    ledger.note_spent_trials(study.id, settings, len(study.trials))
    if proposer.size == len(study.trials) < asked and (settings.trials or settings.sampler):
        study.remarks.append(f"The space is used up: all {proposer.size} of its points were tried.")
    elif settings.method == "grid" and len(study.trials) < (proposer.size or 0):
        study.remarks.append(
            f"The budget covered {len(study.trials)} of {proposer.size} grid cells."
        )
    if not ranked(stored) and len(ranked(study.trials)) == 1 and monotonic() > budget.end:
        study.remarks.append("search.seconds was too short, so it ran over to finish one trial.")
    study.remarks += _summarize_errors(study.trials)


def _proposer(session: Session) -> Proposer:
    """Return what the settings search with or, for a fixed recipe, the list of its members."""
    experiment = session.study.experiment
    if not experiment.recipe:
        return make_proposer(experiment, session.space, session.study.problem)
    members = [
        Candidate(Recipe(m.family, m.model, m.features, m.resample), m.params, rows=m.rows)
        for m in experiment.recipe.members
    ]
    return Listed(members, experiment.search)


def _seconds_searching(trials: list[Trial]) -> float:
    """Measure the time during which any of the trials was running."""
    seconds, until = 0.0, 0.0
    for trial in trials:  # they start and close in order
        seconds += max(0, trial.ended - max(trial.started, until))
        until = max(until, trial.ended)
    return seconds


def _fail_alike(trials: list[Trial], families: list[str]) -> bool:
    if len(trials) < FAILURES_BEFORE_GIVING_UP or any(t.state != "failed" for t in trials):
        return False
    causes = {(trial.family, _kind(trial.reason)) for trial in trials}
    return sorted(family for family, _ in causes) == sorted(families)


def _no_winner(session: Session) -> SearchError:
    study = session.study
    if not any(trial.state == "failed" for trial in study.trials):
        return SearchError(
            f"No trial finished within search.seconds={study.experiment.search.seconds}. "
            "Allow more time; the fits already made are kept."
        )
    session.store.ledger.note(study.id, HOPELESS, True)
    return SearchError("No trial finished. " + "\n".join(_summarize_errors(study.trials)))


def _summarize_errors(trials: list[Trial]) -> list[str]:
    """Describe each kind of failure and warning once, with a count."""
    failures = [trial.reason for trial in trials if trial.state == "failed"]
    warnings = [text for trial in trials for text in {w for r in trial.results for w in r.warnings}]
    lines = []
    for verb, texts in (("failed", failures), ("warned", warnings)):
        examples = {_kind(text): text for text in texts}
        for kind, count in Counter(map(_kind, texts)).most_common(MOST_REMARKS):
            lines.append(f"{counted(count, 'trial')} {verb}: {examples[kind].strip()[:500]}")
    return lines


def _kind(message: str) -> str:
    return re.sub(r"[-+]?\d[\d.e-]*", "#", message)
