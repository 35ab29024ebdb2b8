"""What pages are made of. Tables, bars and heat maps are HTML, where any name stays readable."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.report.text import cell, same_decimals, shorten

templates = Environment(
    loader=PackageLoader("harness.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters["shorten"] = shorten

NUMBER = re.compile(r"[-+]?[\d,.]*(e[-+]\d+)?%?")


@dataclass(frozen=True)
class Panel:
    title: str
    body: Markup
    note: str = ""  # how to read it, and what was sampled or cut
    wide: bool = False


class Drawing(Markup):
    """A part of a page that remembers what it shows, so that it can also be had as a Figure."""

    source: tuple[str, tuple[Any, ...]]  # a kind that report/figures.py knows, and its arguments

    @classmethod
    def of(cls, html: str, kind: str, *parts: Any) -> "Drawing":
        """Wrap `html`, which is safe, with the `kind` and the `parts` of what it shows."""
        drawing = cls(html)
        drawing.source = kind, parts
        return drawing


def macro(name: str, *arguments: Any) -> Markup:
    """Render the macro `name` of templates/blocks.html with these `arguments`."""
    return getattr(templates.get_template("blocks.html").module, name)(*arguments)


def table(frame: pd.DataFrame, marked: int | None = None) -> Markup:
    """Render `frame` as a table, with the row at position `marked` highlighted."""
    rows = [[cell(value) for value in row] for row in frame.itertuples(index=False, name=None)]
    numeric = [all(map(NUMBER.fullmatch, column)) for column in zip(*rows, strict=True)]
    header = list(frame.columns)
    return Drawing.of(macro("table", header, rows, numeric, marked), "table", header, rows)


def bars(values: pd.Series, labels: list[str] | None = None) -> Markup:
    """Render `values` as bars, with `labels` or their numbers. Negative ones are orange."""
    sizes = values.abs().fillna(0)
    widths = 100 * sizes / (sizes.max() or 1)
    labels = labels or same_decimals(values)
    rows = zip(values.index, widths, values < 0, labels, strict=True)
    return Drawing.of(macro("bars", rows), "bars", values, labels)


def is_wide(values: pd.DataFrame) -> bool:
    """Tell whether a heat map of `values` needs the page's whole width."""
    return 44 * values.shape[1] + 9 * max(12, *(len(str(name)) for name in values.index)) > 380


def heat_map(
    values: pd.DataFrame, shades: Any, write: Callable[[float], str], corner: str = ""
) -> Markup:
    """Render a table of numbers with shaded cells.

    Args:
        values: The numbers, with the names of their rows and columns.
        shades: Each cell's colour, from -1 (orange) through 0 (white) to 1 (blue).
        write: Turns a number into text.
        corner: The text of the top left cell.
    """
    texts = [["" if np.isnan(value) else write(value) for value in row] for row in values.values]
    cells = [zip(*pair, strict=True) for pair in zip(texts, np.nan_to_num(shades), strict=True)]
    letters = (110 if is_wide(values) else 26) // values.shape[1]
    upright = max(len(str(name)) for name in values.columns) > max(3, letters)
    html = macro("heat_map", corner, values.columns, zip(values.index, cells, strict=True), upright)
    return Drawing.of(html, "heat_map", values, np.nan_to_num(shades), texts, corner)


def correlation_map(matrix: pd.DataFrame, shades: Any = None) -> Markup:
    """Render a `matrix` of correlations, coloured by their values or by `shades`."""

    def write(value: float) -> str:
        return f"{value:.2f}".replace("0.", ".").replace("1.00", "1").replace("-.00", ".00")

    return heat_map(matrix, matrix if shades is None else shades, write)
