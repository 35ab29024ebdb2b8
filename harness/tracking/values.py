"""Metrics and params in the form that MLflow takes. This imports no library for fitting."""

import math
import re
from collections.abc import Iterable
from typing import Any

from mlflow.entities import Metric, Param

from harness.settings.secrets import redact


def as_metrics(points: Iterable[tuple[str, Any, int]], at: float) -> list[Metric]:
    """Make metrics of the `points` (key, value, step) that are finite.

    With a fixed time `at`, logging the same point twice after a crash leaves one.
    """
    usable = (point for point in points if point[1] is not None and math.isfinite(point[1]))
    return [
        Metric(legal_key(key), float(value), int(at * 1000), step) for key, value, step in usable
    ]


def as_params(values: dict[str, Any]) -> list[Param]:
    """Make params of `values`, without their passwords."""
    by_key = {legal_key(key): str(value) for key, value in redact(values).items()}
    return [Param(key, value) for key, value in by_key.items()]


def legal_key(text: str) -> str:
    """Replace what MLflow refuses in the key `text`."""
    return re.sub(r"[^\w .-]", "_", text).lstrip(".")[:250]
