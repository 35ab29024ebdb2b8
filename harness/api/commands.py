"""A function for each command besides a study's own. Each takes the command's keys as keywords."""

import atexit
from contextlib import ExitStack
from typing import Any

from harness.api.estimator import Estimator
from harness.api.keywords import Source, experiment_from, settings_from, split_table, take
from harness.api.result import Result
from harness.api.workers import workers_for
from harness.commands.output import Output
from harness.settings.location import Location, StoreSettings
from harness.settings.prediction import PromoteSettings
from harness.storage.archive import read_index
from harness.study import loading
from harness.study.progress import Progress
from harness.tracking import loading as models

Reference = str | Result  # a result stands for its study, or for the version that it registered


def load(name: str, **keys: Any) -> Result:
    """Open a finished study, with no fits.

    Args:
        name: The study's name, for its latest; or its id or MLflow run id.
        **keys: `store` and `tracking`; and `data`, the table, if the store does not keep it.
    """
    from harness.commands.report import ReportSettings

    frame, keys = split_table(keys)
    settings = settings_from(ReportSettings, keys)
    location = Location.of(settings)
    study = loading.open_study(location, name)
    where = {"store": str(location.folder), "tracking": settings.tracking}
    study.experiment = study.experiment.model_copy(update=where)
    loading.add_features(location, study, settings.data, frame)
    study.model = loading.load_scored_model(location, study)
    return Result(study, read_index(location, study.id))


def load_model(name: str, **keys: Any) -> Estimator:
    """Load a registered model.

    Args:
        name: NAME@alias, NAME/version, NAME for its champion, or an MLflow model URI.
        **keys: `store` and `tracking`.
    """
    return Estimator(models.load_model(_location(keys), str(name)))


def compare(*names: Reference, **keys: Any) -> Output:
    """Rank studies, versions or trials on the same rows.

    Args:
        *names: Each a result, a study's name, NAME@alias, NAME/version or STUDY:TRIAL.
        **keys: `store` and `tracking`.
    """
    from harness.commands.compare import compare_with_page

    return compare_with_page(_location(keys), [_study(name) for name in names])


def promote(name: Reference, to: str | None = None, **keys: Any) -> Output:
    """Make a model the champion, if it is better on rows that neither trained on.

    A refusal is no error: the output's `promoted` is then False, and `reason` says why.

    Args:
        name: A result, NAME for its challenger, NAME/version or NAME@alias.
        to: The name whose champion it would replace; by default its own.
        **keys: `margin`, `metric`, `force`, `data` for fresh rows, `store` and `tracking`.
    """
    from harness.commands import promote as command

    frame, keys = split_table(keys)
    if isinstance(name, Result):
        name = f"{name.name}/{name.to_dict()['best']['version']}"
    promotion = command.promote(name, settings_from(PromoteSettings, keys | {"to": to}), frame)
    return Output(promotion, promotion.reason)


def rollback(name: str, **keys: Any) -> Output:
    """Give the champion's place back to the version that had it before.

    Args:
        name: The registered model.
        **keys: `store` and `tracking`.
    """
    from harness.commands import rollback as command

    return command.rollback(_location(keys), name)


def explore(experiment: Source = None, target: str | None = None, **keys: Any) -> Output:
    """Look at a table before modelling: one page of summaries and plots.

    Args:
        experiment: A DataFrame, a table's path, or an experiment's name.
        target: The column to predict.
        **keys: `by`, `k`, `output`, and those of `harness.run`.
    """
    from harness.commands import explore as command

    own = take(command.ExploreSettings, keys)
    settings, frame = experiment_from(experiment, target, keys, keys.pop("overrides", ()))
    return command.explore(settings, own, frame)


def audit(
    experiment: Source = None, target: str | None = None, *, quiet: bool = False, **keys: Any
) -> Output:
    """Score a whole study by nested cross-validation. The arguments are those of `harness.run`."""
    from harness.commands.audit import run_audit

    settings, frame = experiment_from(experiment, target, keys, keys.pop("overrides", ()))
    with workers_for(settings) as executor:
        outcome = run_audit(settings, executor, Progress(quiet), frame)
    return Output(outcome, outcome.as_text())


def duel(
    experiment: Source = None, target: str | None = None, *, quiet: bool = False, **keys: Any
) -> Output:
    """Race TPE against random and grid search. It takes `seeds`, and what `harness.run` takes."""
    from harness.commands.duel import run_duel
    from harness.settings.benchmark import DuelSettings

    seeds = take(DuelSettings, keys).seeds
    settings, frame = experiment_from(experiment, target, keys, keys.pop("overrides", ()))
    with workers_for(settings) as executor:
        outcome = run_duel(settings, seeds, executor, Progress(quiet), frame)
    return Output(outcome.as_data(), outcome.as_text())


def write_report(name: Reference, **keys: Any) -> Output:
    """Write a finished study's page again, without fitting anything.

    Args:
        name: A result, or a study's name or id.
        **keys: `output`, `data` if the store does not keep the table, `store` and `tracking`.
    """
    from harness.commands.report import ReportSettings, rebuild_report

    frame, keys = split_table(keys)
    return rebuild_report(settings_from(ReportSettings, keys), _study(name), frame)[0]


def complete(name: Reference, trial: int, **keys: Any) -> Output:
    """Run a trial that a race stopped on all its folds, and log its model and curves.

    Args:
        name: A result, or a study's name or id.
        trial: The trial's number.
        **keys: `workers`, `store` and `tracking`.
    """
    from harness.commands.complete import CompleteSettings, complete_trial

    settings = settings_from(CompleteSettings, keys | {"trial": trial})
    return complete_trial(_study(name), settings, workers_for)


def reproduce(name: Reference, **keys: Any) -> Output:
    """Make every fit of a past study again, and say what matches.

    Args:
        name: A result, a study's name or id, NAME@alias or NAME/version.
        **keys: `data` if the table was a DataFrame or has moved, `workers`, `store` and `tracking`.
    """
    from harness.commands import reproduce as command

    frame, keys = split_table(keys)
    settings = settings_from(command.ReproduceSettings, keys)
    outcome = command.reproduce(_study(name), settings, frame, workers_for)
    return Output(outcome.as_data(), outcome.as_text())


def list_studies(*names: str, **keys: Any) -> Output:
    """Show the store's studies, model versions and aliases. It is also `harness.list`.

    Args:
        *names: The names to show; by default all.
        **keys: `store` and `tracking`.
    """
    from harness.commands.list import list_store

    listing = list_store(_location(keys), names)
    return Output(listing, listing.as_text())


def ui(name: Reference | None = None, **keys: Any) -> Output:
    """Start the MLflow UI and the Optuna dashboard. They run until `stop()` or Python's exit.

    Args:
        name: The study that the links lead to; by default the latest.
        **keys: `mlflow_port`, `optuna_port`, `store` and `tracking`.
    """
    from harness.commands.ui import DashboardSettings, dashboards

    running = ExitStack()
    settings = settings_from(DashboardSettings, keys)
    links, _ = running.enter_context(dashboards(settings, _study(name) if name else None))
    atexit.register(running.close)
    output = Output(links, links.describe("Call .stop() on this object to stop."))
    vars(output)["stop"] = running.close
    return output


def _location(keys: dict[str, Any]) -> Location:
    return Location.of(settings_from(StoreSettings, keys))


def _study(reference: Reference) -> str:
    return reference.to_dict()["study"] if isinstance(reference, Result) else str(reference)
