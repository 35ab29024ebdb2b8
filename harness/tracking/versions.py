"""Finding the registered version behind a reference, and tying an evaluation to it."""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.tracking.auxiliary_runs import Entry, log_auxiliary_run
from harness.tracking.connection import connect, set_tags
from harness.tracking.registry import STUDY, find_version, index_models, label

EVALUATED = "harness.evaluated_version"  # a tag of an evaluation's run
EVALUATION, HOLDS = "harness.evaluation", "harness.promise_holds"  # of a version: its latest


@dataclass(frozen=True)
class RegisteredVersion:
    label: str  # NAME/version
    study: str  # the id of the study that made it
    run_id: str  # of its trial


def registered_version(location: Location, reference: str) -> RegisteredVersion | None:
    """Find the version `reference` at `location`; None if it is a folder or a run's model."""
    if not reference.startswith("models:/m-"):
        reference = reference.removeprefix("models:/")
    if ":/" in reference or Path(reference, "MLmodel").exists():
        return None
    version = find_version(connect(location), reference)
    return RegisteredVersion(label(version), version.tags.get(STUDY, ""), str(version.run_id))


def log_evaluation(location: Location, experiment: str, evaluation: str, page: Path) -> str:
    """Log an evaluation once, tag its run and its version with each other, and return the run's id.

    Args:
        location: The store.
        experiment: The MLflow experiment, for a model that is not registered.
        evaluation: The Evaluation as JSON, which another process can read without NumPy.
        page: Its page.
    """
    found = json.loads(evaluation)
    version = registered_version(location, found["model"])
    model = version.label if version else redact(found["model"])
    name, _, number = model.partition("/") if version else (experiment, "", "")
    params = {"model": model} | {key: found[key] for key in ("input", "metric", "holds")}
    metrics = {
        "rows": found["rows"],
        "drifted_columns": sum(one["drifted"] for one in found["drift"]),
        "worse_segments": sum(one["worse"] for one in found["segments"]),
    }
    for prefix, interval in (("evaluation", found["score"]), ("promised", found["promised"])):
        metrics |= {f"{prefix}_{key}": value for key, value in (interval or {}).items()}
    entry = Entry(f"evaluate {model}", params, metrics)
    key = sha256((model + evaluation).encode()).hexdigest()[:16]
    location.private.mkdir(parents=True, exist_ok=True)
    run_id = log_auxiliary_run(location, name, key, entry, files=[page])
    if version:
        client = connect(location)
        set_tags(client, run_id, {EVALUATED: version.label})
        client.set_model_version_tag(name, number, EVALUATION, run_id)
        if found["holds"] is not None:
            client.set_model_version_tag(name, number, HOLDS, str(found["holds"]).lower())
        index_models(client, location)
    return run_id
