"""What makes two fits, or two studies, the same one."""

import sys

import harness
from harness.data.fingerprint import fingerprint
from harness.evaluation.problem import Problem
from harness.settings.experiment import Experiment
from harness.space.recipe import Recipe
from harness.storage.own_code import imported_by, named_modules, own_files
from harness.storage.versions import module_versions

IN_EVERY_FIT = {"numpy", "pandas", "scipy", "sklearn"}


def fit_scope(problem: Problem, experiment: Experiment) -> str:
    """Name what every fit of `experiment` on `problem` depends on, besides its candidate.

    Within one scope, a candidate's fit on a fold can be reused by any study.
    """
    names = [metric.name for metric in problem.metrics]
    code = own_files([experiment.model, experiment.features, experiment.resample, names])
    modules = IN_EVERY_FIT | named_modules(names) | imported_by(code.values())
    if {"date", "text"} & set(problem.context.kinds.values()):
        modules.add("skrub")
    return fingerprint(
        problem.fingerprint,
        (names, problem.seed, problem.target.transform, problem.ordered, problem.id_column),
        (sys.version_info[:2], harness.__version__, module_versions(modules)),
        [source.hex() for source in code.values()],
        *(one.name for one in problem.objects),  # a problem is stored with them, by its scope
        *(encoder.key for some in problem.schema.encoders.values() for encoder in some),
    )


def modules_of(settings: Experiment | Recipe) -> set[str]:
    """Return the top-level modules that the models and steps in `settings` come from."""
    modules = named_modules([settings.model, settings.features, settings.resample])
    if settings.resample and settings.resample.get("step", True):
        modules.add("imblearn")
    if "formula" in repr(settings.features):
        modules.add("formulaic")
    return modules


def optional_libraries(experiment: Experiment) -> dict[str, str]:
    """Return, by module, the versions of the libraries that only some fits may use."""
    return module_versions(modules_of(experiment) - IN_EVERY_FIT)


def study_id(scope: str, experiment: Experiment, attempt: int) -> str:
    """Name a study by its content. Changing budgets, workers or logging continues it.

    Args:
        scope: The scope of its fits.
        experiment: Its settings.
        attempt: How many studies with this content have failed in every trial.
    """
    decisive = {"features", "resample", "model", "portfolio", "threshold", "ensemble", "refit"}
    decisive |= {"recipe"} if experiment.recipe else set()  # without one, ids stay as they were
    settings = experiment.model_dump(include=decisive), experiment.search.identity()
    return fingerprint(experiment.title, scope, optional_libraries(experiment), settings, attempt)
