"""Numbers and names, written for a person."""

import math
from numbers import Integral, Real
from typing import Any

import pandas as pd


def shorten(value: object, most: int) -> str:
    """Cut `value` to `most` letters, in the middle: long names tend to differ at their ends."""
    text = " ".join(str(value).split())
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def tick(value: float, position: object = None) -> str:
    """Write `value` for an axis, with k, M or G. Matplotlib also passes a `position`."""
    for least, unit, suffix in ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if least <= abs(value) < 1e12:
            return f"{value / unit:.5g}{suffix}"
    return f"{value:.5g}"


def cell(value: Any) -> str:
    """Write `value` for a table's cell; a missing one is blank."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, Real):
        return shorten(value, 160)
    if isinstance(value, Integral) or 1000 <= abs(float(value)) < 1e15:
        form = ",.0f" if abs(float(value)) >= 10_000 else ".0f"  # 1999 may be a year
        return format(float(value), form)
    return f"{float(value):.4g}"


def exact(value: Any) -> str:
    """Write `value` with all its digits, so that it can be searched for in the user's file."""
    if isinstance(value, bool) or not isinstance(value, Real) or pd.isna(value):
        return cell(value)
    return str(value).removesuffix(".0")


def same_decimals(values: pd.Series) -> list[str]:
    """Write `values` with the same decimals, enough for three digits of the largest."""
    largest = float(values.abs().max())
    decimals = max(0, 2 - math.floor(math.log10(largest))) if 0 < largest < math.inf else 0
    return [f"{value:z,.{decimals}f}" for value in values]


def shown_note(shown: int, total: int, what: str) -> str:
    """Say that `shown` of `total` things called `what` are shown, unless all are."""
    return f" Shown: {shown:,} of {total:,} {what}." if shown < total else ""
