import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


class Written:
    """A page as a reader meets it, parsed without the code that wrote it."""

    def __init__(self, source):
        self.source = source if source.startswith("<!doctype") else Path(source).read_text("utf-8")
        self.text = plain(self.source)
        figures = re.findall(r"<h3>(.*?)</h3>(.*?)</figure>", self.source, re.S)
        self.panels = {plain(title): body for title, body in figures}
        assert "Could not be drawn" not in self.text or "on purpose" in self.text, self.text[-900:]

    def panel(self, start):
        return next(body for title, body in self.panels.items() if title.startswith(start))

    def has(self, start):
        return any(title.startswith(start) for title in self.panels)

    def says(self, start):
        return plain(self.panel(start))

    def rows(self, start):
        rows = re.findall(r"<tr.*?</tr>", self.panel(start), re.S)
        return [list(map(plain, re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.S))) for row in rows]

    def bars(self, start):
        return {name: float(value.replace(",", "")) for name, _, value in self.rows(start)}


def plain(source):
    source = re.sub(r"<(style|script)\b.*?</\1>", "", source, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


@pytest.fixture
def read():
    return Written


@pytest.fixture
def awkward(store):
    """Settings for a table whose names and values would break HTML, mathtext or a Latin font."""
    generator = np.random.default_rng(0)
    cost, age = generator.normal(size=(2, 200))
    labels = np.where(cost + generator.normal(size=200) > 0, "$5 <b>& $\\up", '_"否"')
    columns = {
        "$cost_{ in US$": cost,
        "年齢 <i>": age,
        "<img src=x>": generator.choice(["<script>alert(1)</script>", "Ω $a^$", "it's"], 200),
        "итог": labels,
    }
    pd.DataFrame(columns).to_csv(store / "awkward.csv", index=False)
    return "data.path=awkward.csv", "data.target=итог"
