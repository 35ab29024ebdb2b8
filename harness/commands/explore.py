"""Writing the page that looks at a table before any model does."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import Field

from harness.commands.output import Output
from harness.errors import ConfigError, suggest
from harness.io.table import read_table
from harness.report.saving import page_path, save_page
from harness.settings.base import Settings
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.stats.checks import check_table
from harness.study.detection import pose


class ExploreSettings(Settings):
    by: str | None = None
    k: int | None = Field(None, ge=2, le=10)
    output: str | None = None


def explore(
    experiment: Experiment, settings: ExploreSettings, frame: pd.DataFrame | None = None
) -> Output:
    """Write the page. The output has a study's checks of the table as notes.

    Args:
        experiment: The study whose training rows to look at.
        settings: The command's own keys.
        frame: A table to use in place of the one that the settings name.
    """
    problem, experiment = pose(read_table(experiment.data, frame), experiment)
    problem = replace(problem, notes=(*problem.notes, *check_table(problem, experiment.data)))
    usable = [
        name
        for name, kind in problem.context.kinds.items()
        if kind not in ("text", "image", "audio")
    ]
    if settings.by is not None and settings.by not in usable:
        raise ConfigError(
            f"by: '{settings.by}' is no feature of numbers, categories or dates. "
            + suggest(settings.by, usable)
        )
    from harness.report.explore.contents import explore_page
    from harness.report.explore.view import View

    page = explore_page(experiment.title, View(problem, settings.by, settings.k))
    usual = page_path(Location.of(experiment), f"{experiment.title}-explore")
    path = save_page(page.html(), Path(settings.output or usual))
    rows, held, notes = len(problem.train), len(problem.holdout), problem.notes
    data = {"report": path, "rows": rows, "holdout_rows": held, "notes": notes}
    wrote = f"Wrote {path}\nIt shows {rows:,} rows; {held:,} holdout rows are left out."
    return Output(data | {"columns": problem.schema.kinds}, "\n".join([*notes, "", wrote]), path)
