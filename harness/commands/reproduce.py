"""Running a past study again from its logged config, in an empty store, and comparing."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pydantic import Field

from harness.config.validate import validate
from harness.executors.start import start_executor
from harness.report.wording import aligned
from harness.search.scheduler import Starter
from harness.search.study import Study
from harness.settings.data import DataSettings
from harness.settings.experiment import Experiment
from harness.settings.location import Location, StoreSettings
from harness.settings.objects import NAME
from harness.storage.ledger import Ledger
from harness.storage.versions import CPU_BUILD
from harness.study.loading import open_study
from harness.study.optimize import optimize
from harness.study.progress import Progress
from harness.study.run import load_problem
from harness.tracking.entries import study_metrics, study_tags
from harness.tracking.inventory import LoggedStudy, find_logged_study

TOLERANCE = 1e-9
MOST_SHOWN = 5


class ReproduceSettings(StoreSettings):
    data: DataSettings = DataSettings()
    workers: int | None = Field(None, ge=1)


@dataclass(frozen=True)
class Reproduction:
    run_id: str
    differences: dict[str, list[str]]  # of data, versions and scores; none where they match

    def as_data(self) -> dict[str, Any]:
        matches = {aspect: not found for aspect, found in self.differences.items()}
        return {"reproduced": all(matches.values()), "matches": matches, **vars(self)}

    def as_text(self) -> str:
        rows = []
        for aspect, found in self.differences.items():
            shown = found[:MOST_SHOWN]
            if len(found) > MOST_SHOWN:
                shown.append(f"and {len(found) - MOST_SHOWN} more")
            rows.append((aspect, "differ" if found else "match", "; ".join(shown)))
        outcome = "is not reproduced exactly" if any(self.differences.values()) else "is reproduced"
        return "\n".join(["", f"Run {self.run_id} {outcome}.", *aligned(rows)])


def _logged_experiment(logged: LoggedStudy, settings: ReproduceSettings) -> Experiment:
    """Rebuild a past study's settings for this machine."""
    config: dict[str, Any] = logged.config | {"workers": settings.workers, "executor": {}}
    config["data"].setdefault("detect", [])  # the first release did not look for time or groups
    config["data"] |= settings.data.model_dump(exclude_unset=True)
    experiment = validate(Experiment, config)
    search = experiment.search.ending_after(int(logged.metrics["trials"]))
    return experiment.model_copy(update={"search": search})


def reproduce(
    reference: str,
    settings: ReproduceSettings,
    frame: pd.DataFrame | None = None,
    start: Starter = start_executor,
) -> Reproduction:
    """Make every fit of a past study again, and compare data, versions and scores.

    Args:
        reference: A study's name or id, a run's id, NAME@alias or NAME/version.
        settings: Where the store is, and where the table is now.
        frame: The table, if it is a DataFrame.
        start: Starts the workers.
    """
    logged = find_logged_study(Location.of(settings), reference)
    if NAME.search(repr(logged.config)):  # the study's record holds the objects of these names
        open_study(Location.of(settings), logged.run_id)
    problem, experiment = load_problem(_logged_experiment(logged, settings), frame)
    with (
        start(experiment) as executor,
        TemporaryDirectory() as folder,
        closing(Ledger(Path(folder))) as ledger,  # empty, so that no kept fit is taken on trust
    ):
        study = optimize(problem, experiment, ledger, executor, [Progress()])
    tags = study_tags(study)
    differences = {
        "data": _data(logged, tags, study),
        "versions": _versions(logged, tags),
        "scores": _scores(logged, study),
    }
    return Reproduction(logged.run_id, differences)


def _data(logged: LoggedStudy, tags: dict[str, str], study: Study) -> list[str]:
    if logged.tags.get("harness.data_fingerprint") != tags["harness.data_fingerprint"]:
        return [
            f"the table changed ({logged.params['rows']} rows then, {len(study.problem.y)} now)"
        ]
    if logged.tags.get("harness.problem") != tags["harness.problem"]:
        return ["the splits changed"]
    return []


def _versions(logged: LoggedStudy, tags: dict[str, str]) -> list[str]:
    earlier = {key.removesuffix(CPU_BUILD): value for key, value in logged.tags.items()}
    return [
        f"{key.removeprefix('version.')} was {then}, is {tags.get(key, 'absent')}"
        for key, then in sorted(earlier.items())
        if key.startswith("version.") and then != tags.get(key)
    ]


def _scores(logged: LoggedStudy, study: Study) -> list[str]:
    name = study.problem.metric.name
    now = {metric.key: metric.value for metric in study_metrics(study, 0)}
    keys = (f"{label}_{name}" for label in ("best_val", "estimate", "holdout"))
    pairs = {
        key: (logged.metrics[key], now.get(key, math.nan)) for key in keys if key in logged.metrics
    }
    for trial in study.trials:
        if trial.state == "complete" and trial.number in logged.trial_scores:
            pairs[f"trial {trial.number}"] = logged.trial_scores[trial.number], trial.score
    return [
        f"{label} was {then:.10g}, is {again:.10g}"
        for label, (then, again) in pairs.items()
        if not math.isclose(then, again, rel_tol=TOLERANCE)
    ]
