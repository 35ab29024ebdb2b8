"""A study's story: load, split, search, combine, judge, record."""

import pandas as pd

from harness.data.table import read_table
from harness.engine.fits import Executor
from harness.engine.study import Study
from harness.evaluation.problem import Problem
from harness.runner.combining import combine, fit_winner
from harness.runner.documenting import archive, best_extras, document_trials, register_winner
from harness.runner.judging import examine, judge
from harness.runner.preflight import preflight, with_probabilities
from harness.runner.progress import Progress
from harness.runner.reporting import attach_report
from harness.runner.searching import search
from harness.runner.session import open_session
from harness.search.portfolio import suited_to
from harness.search.proposers import make_proposer
from harness.settings.experiment import Experiment
from harness.space.space import Space


def run_study(
    experiment: Experiment,
    executor: Executor,
    progress: Progress,
    frame: pd.DataFrame | None = None,
) -> Study:
    """Run the experiment's study, or whatever an earlier command left of it."""
    problem = Problem.of(read_table(experiment.data, frame), experiment)
    return solve(problem, experiment, executor, progress)


def solve(
    problem: Problem, experiment: Experiment, executor: Executor, progress: Progress
) -> Study:
    experiment = with_probabilities(suited_to(problem, experiment), problem)
    space = Space(experiment)
    preflight(experiment, space, problem)
    proposer = make_proposer(experiment, space, problem)

    with open_session(experiment, space, problem, executor, progress) as session:
        examine(session)
        search(session, proposer)
        combine(session)
        final = fit_winner(session, meanwhile=best_extras(session).curve_jobs)
        judge(session)
        session.recorder.wait_until_open()
        document_trials(session)
        register_winner(session, final)
        attach_report(session)
        archive(session, final)
    return session.study
