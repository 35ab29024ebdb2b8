"""The search stage: take up the trials that the store has, and run the rest."""

import math
import re
from collections import Counter

from harness.errors import SearchError
from harness.evaluation.trial import Trial, ranked
from harness.samplers.proposers import trial_limit
from harness.search.loop import Proposer, Search
from harness.search.study import Study
from harness.study.session import Session

FAILURES_BEFORE_GIVING_UP = 8
MOST_REMARKS = 3


def search(session: Session, proposer: Proposer) -> None:
    study, budget = session.study, session.budget
    settings, ledger = study.experiment.search, study.kept.ledger
    asked = trial_limit(settings, session.space)
    limit = min(asked, proposer.size or math.inf)
    # Once a budget is spent, the same command has nothing left to do.
    budget_name = f"trials within {settings.trials}, {settings.seconds}"
    limit = ledger.fact(study.id, budget_name) or limit
    study.trials = [trial for trial in ledger.trials(study.id) if trial.number < limit]
    _announce(session, limit)
    for trial in study.trials:
        budget.observe(trial)
        session.recorder.trial(trial)

    loop = Search.of(proposer, session.fits, study.problem, study.experiment)
    best = max((trial.score for trial in ranked(study.trials)), default=-math.inf)
    with session.progress.bar(
        "Search", None if limit == math.inf else limit, len(study.trials)
    ) as bar:
        for trial in loop.run(study.trials, limit, budget.search_deadline):
            ledger.add_trial(study.id, trial)
            session.recorder.trial(trial)
            budget.observe(trial)
            if trial.state == "complete" and trial.score > best:
                best = trial.score
                bar.set_postfix_str(f"best {study.problem.metric.name} {best:.5g}", refresh=False)
            bar.update()
            if _fail_alike(study.trials, session.space.families):
                break

    if not ranked(study.trials):
        raise _no_winner(study)
    ledger.note(study.id, budget_name, len(study.trials))
    if proposer.size == len(study.trials) < asked and (settings.trials or settings.sampler):
        study.remarks.append(f"The space is used up: all {proposer.size} of its points were tried.")
    elif settings.method == "grid" and len(study.trials) < (proposer.size or 0):
        study.remarks.append(
            f"The budget covered {len(study.trials)} of {proposer.size} grid cells."
        )
    study.remarks += _troubles(study.trials)


def _announce(session: Session, limit: float) -> None:
    study, say = session.study, session.progress.say
    problem, settings = study.problem, study.experiment.search
    features = problem.X.shape[1]
    say(
        f"{study.name}: {len(problem.y):,} rows and {features:,} feature{'s' * (features != 1)}; "
        f"{len(problem.holdout):,} rows held out; {len(problem.folds)} folds; "
        f"{problem.metric.name}."
    )
    for note in study.notes:
        say(f"  {note}")
    budgets = [f"{limit} trial{'s' * (limit != 1)}"] if limit < math.inf else []
    budgets += [f"{settings.seconds:g} s"] if settings.seconds else []
    say(
        f"Searching {', '.join(session.space.families)} by {settings.label} on "
        f"{session.fits.executor.slots} worker(s). Budget: {' or '.join(budgets)}."
        + (f" Continuing after {len(study.trials)} stored trials." if study.trials else "")
    )


def _fail_alike(trials: list[Trial], families: list[str]) -> bool:
    if len(trials) < FAILURES_BEFORE_GIVING_UP or any(t.state != "failed" for t in trials):
        return False
    causes = {(trial.family, _kind(trial.reason)) for trial in trials}
    return sorted(family for family, _ in causes) == sorted(families)


def _no_winner(study: Study) -> SearchError:
    if not any(trial.state == "failed" for trial in study.trials):
        return SearchError(
            f"No trial finished within search.seconds={study.experiment.search.seconds}. "
            "Allow more time; the fits already made are kept."
        )
    study.kept.ledger.note(study.id, "hopeless", True)
    return SearchError("No trial finished. " + "\n".join(_troubles(study.trials)))


def _troubles(trials: list[Trial]) -> list[str]:
    """Each kind of failure and warning once, with a count."""
    failures = [trial.reason for trial in trials if trial.state == "failed"]
    warnings = [text for trial in trials for text in {w for r in trial.results for w in r.warnings}]
    lines = []
    for verb, texts in (("failed", failures), ("warned", warnings)):
        examples = {_kind(text): text for text in texts}
        for kind, count in Counter(map(_kind, texts)).most_common(MOST_REMARKS):
            lines.append(f"{count} trial(s) {verb}: {examples[kind].strip()[:500]}")
    return lines


def _kind(message: str) -> str:
    return re.sub(r"[-+]?\d[\d.e-]*", "#", message)
