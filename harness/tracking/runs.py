"""A study's parent run and its child runs. Each write is skipped if MLflow already has it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

import yaml
from mlflow.entities import Metric, Param, RunTag

from harness.evaluation.trial import ENSEMBLE, Trial
from harness.search.study import Study
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.stats.curves import Curve
from harness.storage.locking import Holder
from harness.tracking import entries
from harness.tracking.connection import connect, experiment_id, launcher_run, search_runs
from harness.tracking.parent import Parent
from harness.tracking.recovery import recover_models
from harness.tracking.registry import index_models

# A trial that lost its race did what it should, and MLflow would draw KILLED as a failure.
STATUSES = {"complete": "FINISHED", "stopped": "FINISHED", "failed": "FAILED"}
DESCRIPTION = "mlflow.note.content"
SECONDS = "config.search.seconds"


@dataclass
class Child:
    run_id: str
    closed: bool = False
    tags: dict[str, str] = field(default_factory=dict)


class StudyRuns:
    def __init__(self, location: Location, study: Study, holder: Holder) -> None:
        self.study, self.links, self.location = study, study.links, location
        self.client = connect(location, create=True)
        self.links.experiment_id = experiment_id(self.client, location, study.name)
        self.parent = Parent(self.client, study, holder)
        self.links.run_id = self.parent.run_id
        self._link_launcher()
        if not self.recorded_trials:  # otherwise the settings must go on matching the outcome
            self._describe_study()
        self._children = self._find_children()
        self._added_trials = False
        if self.parent.was_cut_short:
            tags_by_run = {child.run_id: child.tags for child in self._children.values()}
            recover_models(self.client, self.links.experiment_id, tags_by_run)

    @property
    def recorded_trials(self) -> int:
        """Count the trials behind the outcome that the run had before this command."""
        return int(self.parent.found.data.metrics.get("trials", 0))

    def is_superseded(self) -> bool:
        """Tell whether a larger budget, ours or a teammate's, has already recorded this study."""
        if len(self.study.trials) != self.recorded_trials:
            return len(self.study.trials) < self.recorded_trials
        recorded_seconds = float(self.parent.found.data.tags.get(SECONDS, math.inf))
        return (self.study.experiment.search.seconds or math.inf) < recorded_seconds

    def child(self, trial: Trial) -> Child:
        """Return the run of a `trial` that has been logged."""
        return self._children[_child_key(trial)]

    def log_trial(self, trial: Trial) -> str:
        """Log a closed `trial`, and return the id of its run."""
        key = _child_key(trial)
        if key not in self._children:
            tags = {
                "mlflow.parentRunId": self.links.run_id,
                "harness.trial": key,
                "harness.state": trial.state,
            }
            if trial.reason:
                tags["harness.reason"] = redact(trial.reason)[:5000]
            name = f"{trial.family}-{trial.number:03}"
            run = self.client.create_run(self.links.experiment_id, _ms(trial.started), tags, name)
            self._children[key] = Child(run.info.run_id, tags=tags)
            self._added_trials |= trial.family != ENSEMBLE
        child = self._children[key]
        if not child.closed or child.tags["harness.state"] != trial.state == "complete":
            metrics = entries.trial_metrics(trial)
            params = entries.trial_params(trial, len(self.study.experiment.model))
            changed = child.tags["harness.state"] != trial.state
            tags = {"harness.state": trial.state} if changed else {}
            if changed or trial.state == "stopped":
                tags[DESCRIPTION] = "" if changed else f"Stopped early: {trial.reason}."
            self.write(child, tags, metrics, params)
            self.client.set_terminated(child.run_id, STATUSES[trial.state], _ms(trial.ended))
            child.closed = True
        self.links.trial_runs[trial.number] = child.run_id
        return child.run_id

    def lacks_curves(self, trial: Trial, curves: Sequence[Curve]) -> bool:
        """Tell whether the `trial`'s run has fewer fits behind its curves than `curves` have."""
        return int(self.child(trial).tags.get("harness.curve_fits", 0)) < _fits_behind(curves)

    def log_curves(self, trial: Trial, curves: Sequence[Curve], pictures: Sequence[bytes]) -> None:
        """Log the `trial`'s `curves` as metrics, each with its PNG from `pictures`."""
        child, folds = self.child(trial), len(curves[0].train[0])
        files = {
            f"{c.kind}_curve.png": picture for c, picture in zip(curves, pictures, strict=True)
        }
        self.log_files(child.run_id, files)
        # Curves over more folds are dated later, so that MLflow shows them as the latest.
        metrics = [m for curve in curves for m in entries.curve_metrics(curve, trial.ended + folds)]
        tags = {f"harness.{curve.kind}_curve_over": curve.parameter for curve in curves}
        self.write(child, tags | {"harness.curve_fits": str(_fits_behind(curves))}, metrics)

    def log_files(self, run_id: str, files: dict[str, bytes]) -> None:
        """Log `files`, by name, as artifacts of the run `run_id`."""
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                (Path(folder) / name).write_bytes(content)
            self.client.log_artifacts(run_id, folder)

    def write(
        self,
        child: Child,
        tags: dict[str, str],
        metrics: Sequence[Metric] = (),
        params: Sequence[Param] = (),
    ) -> None:
        """Log `tags`, `metrics` and `params` to the run `child` in one request."""
        self.client.log_batch(child.run_id, metrics, params, [RunTag(*tag) for tag in tags.items()])
        child.tags |= tags

    def log_outcome(self) -> None:
        """Log the study's winner, scores and notes, unless a larger budget's are there."""
        if self.is_superseded():
            return
        if self.recorded_trials:
            self._describe_study()
        study, winner = self.study, self.study.winner
        tags = {
            "harness.best_trial": str(winner.number),
            "harness.best_run": self.child(winner).run_id,
            "harness.best_model": self.links.model_uri,
        }
        logged = self.parent.found.data.metrics
        news = [m for m in entries.study_metrics(study, time()) if logged.get(m.key) != m.value]
        self.write(Child(self.links.run_id), tags, news)
        notes = redact([*study.notes, *study.remarks, *study.verdict.remarks])
        self.log_files(self.links.run_id, {"notes.txt": "\n".join(notes).encode()})

    def end(self, status: str) -> None:
        """End the parent run with MLflow's `status`."""
        for child in self._children.values():
            if not child.closed:  # half written, and not asked for by this command
                self.client.delete_run(child.run_id)
        repeated = self.recorded_trials and not (self.parent.was_cut_short or self._added_trials)
        if repeated:
            status = "FINISHED"  # however this command ended, the study is as whole as it was
        self.client.set_terminated(self.links.run_id, status, self.parent.end_time(bool(repeated)))
        index_models(self.client, self.location)

    def _link_launcher(self) -> None:
        launcher = launcher_run()
        if launcher:
            self.client.set_tag(self.links.run_id, "harness.launched_by", launcher)
            self.client.set_tag(launcher, "harness.study_run", self.links.run_id)

    def _describe_study(self) -> None:
        study, run_id, tags = self.study, self.links.run_id, entries.study_tags(self.study)
        tags["harness.models"] = study.experiment.models
        if SECONDS in self.parent.found.data.tags and SECONDS not in tags:
            self.client.delete_tag(run_id, SECONDS)
        logged = self.parent.found.data.params
        params = [param for param in entries.study_params(study) if param.key not in logged]
        self.write(Child(run_id), tags, params=params)
        config = yaml.safe_dump(study.experiment.public(), sort_keys=False, allow_unicode=True)
        self.log_files(run_id, {"config.yaml": config.encode()})

    def _find_children(self) -> dict[str, Child]:
        children: dict[str, Child] = {}
        doubles, query = [], f"tags.`mlflow.parentRunId` = '{self.links.run_id}'"
        for run in search_runs(self.client, self.links.experiment_id, query):
            tags = {key: text for key, text in run.data.tags.items() if key.startswith("harness.")}
            key = tags.get("harness.trial")
            if key:
                child = Child(run.info.run_id, run.info.status != "RUNNING", tags)
                if key in children:  # a request was repeated because its answer was lost
                    double, child = sorted([child, children[key]], key=lambda run: run.closed)
                    doubles.append(double)
                children[key] = child
        for double in doubles:
            self.client.delete_run(double.run_id)
        return children


def _child_key(trial: Trial) -> str:
    """Key a trial by its number, and an ensemble by its content: a later trial takes its number."""
    return f"{ENSEMBLE}-{trial.candidate.key}" if trial.family == ENSEMBLE else str(trial.number)


def _fits_behind(curves: Sequence[Curve]) -> int:
    return sum(len(point) for curve in curves for point in curve.train)


def _ms(seconds: float) -> int:
    return int(seconds * 1000)
