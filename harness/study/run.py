"""A study's story: load, split, search, combine, judge, record."""

import pandas as pd

from harness.evaluation.problem import Problem
from harness.io.table import read_table
from harness.samplers.portfolio import suited_to
from harness.samplers.proposers import make_proposer
from harness.search.scheduler import Executor
from harness.search.study import Study
from harness.settings.experiment import Experiment
from harness.space.space import Space
from harness.study.artifacts import archive, best_extras, document_trials, register_winner
from harness.study.assess import examine, judge
from harness.study.combine import combine, fit_winner
from harness.study.optimize import search
from harness.study.preflight import preflight, with_probabilities
from harness.study.progress import Progress
from harness.study.report import attach_report
from harness.study.session import open_session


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
