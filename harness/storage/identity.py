"""What makes two fits, or two studies, the same one."""

from harness.data.fingerprint import fingerprint
from harness.evaluation.problem import Problem
from harness.settings.experiment import Experiment
from harness.storage.own_code import own_files
from harness.storage.versions import versions


def fit_scope(problem: Problem, experiment: Experiment) -> str:
    """Within one scope, a candidate's fit on a fold can be reused by any study."""
    names = [metric.name for metric in problem.metrics]
    code = own_files([experiment.model, experiment.features, experiment.resample, names])
    return fingerprint(
        problem.fingerprint,
        (names, problem.seed, problem.target.transform, problem.ordered, problem.id_column),
        versions(),
        [source.hex() for source in code.values()],
    )


def study_id(scope: str, experiment: Experiment, attempt: int) -> str:
    """Budgets, workers and logging are left out: changing them continues the study."""
    decisive = {"features", "resample", "model", "portfolio", "threshold", "ensemble", "refit"}
    settings = experiment.model_dump(include=decisive)
    return fingerprint(experiment.title, scope, settings, experiment.search.identity(), attempt)
