"""A user's table, read and typed."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.data.schema import Kind, Schema
from harness.errors import ConfigError
from harness.settings.data import DataSettings


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    schema: Schema
    notes: tuple[str, ...]
    source: str
    id_column: str | None
    target: str | None


def read_table(settings: DataSettings, frame: pd.DataFrame | None = None) -> Table:
    source = settings.path or "a DataFrame"
    if frame is None:
        if settings.path is None:
            raise ConfigError("No table was given. Set data.path or data.loader.")
        bundled = Path(__file__).parent / "tables" / f"{source.removeprefix('harness:')}.csv"
        frame = pd.read_csv(bundled if source.startswith("harness:") else source)
    frame = frame.rename(columns=str).reset_index(drop=True)
    target = settings.target if settings.target in frame else None
    kinds: dict[str, Kind] = {}
    for name in frame.columns.difference([target], sort=False):
        if frame[name].dtype.kind in "iuf":
            kinds[name], frame[name] = "numeric", frame[name].astype("float64")
        else:
            frame[name] = frame[name].astype("str")
            kinds[name] = "text" if frame[name].nunique() > 0.9 * len(frame) else "category"
        if name in (settings.id, settings.group, *settings.drop):
            kinds[name] = "ignored"
    return Table(frame, Schema(kinds), (), source, settings.id, target)
