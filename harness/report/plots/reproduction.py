"""The config and the command that give this study again, and how its table was read."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from harness.report.blocks import Panel, macro
from harness.report.subject import Subject
from harness.settings.experiment import Experiment
from harness.settings.secrets import redact
from harness.settings.shell import command_line

# The config is complete, so nothing may be merged into it from these groups' usual options.
NO_DEFAULTS: Any = [{f"override /{group}": []} for group in ("features", "model", "search")]


def reproduction(view: Subject) -> Iterator[Panel]:
    """Show the commands, the config and the notes on reading the table."""
    study, data = view.study, view.study.experiment.data
    file = re.sub(r"\W+", "_", study.name, flags=re.A).strip("_") + "_again"
    table = "" if data.path or data.loader else " data.path=TABLE"  # it was a DataFrame
    model = command_line(f"model={study.name}/{study.links.version}")
    commands = [
        "# In this study's store:",
        f"python -m harness report {command_line(study.optuna_name)}",
        f"python -m harness reproduce {study.links.run_id}{table}",
        f"\n# Anywhere, with the config saved as experiments/{file}.yaml:",
        f"python -m harness experiment={file}{table}",
        "\n# Predict with this study's model:",
        f"python -m harness predict {model} input=new.csv",
    ]
    note = f"MLflow run {study.links.run_id}; Optuna study {study.optuna_name}."
    yield Panel("Command", macro("code", "\n".join(commands)), note)
    config = yaml.safe_dump(
        experiment_file(study.experiment, len(study.trials)), sort_keys=False, allow_unicode=True
    )
    note = "Passwords are replaced by stars." if "***" in config else ""
    yield Panel("Config", macro("code", config), note)
    yield Panel("How the table was read", macro("lines", redact(study.problem.notes)))


def experiment_file(experiment: Experiment, trials: int) -> dict[str, Any]:
    """Return the contents of a file that runs `experiment` again, to the same `trials`."""
    config: dict[str, Any] = experiment.public() | {"name": experiment.title}
    config["search"] = redact(experiment.search.ending_after(trials).model_dump())
    config["data"] = redact(experiment.data.model_dump(exclude_defaults=True))
    where = ("store", "tracking", "executor", "workers")  # the reader's own are different
    return {"defaults": NO_DEFAULTS} | {k: v for k, v in config.items() if k not in where}
