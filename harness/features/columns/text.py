"""Columns of free text: names, titles and sentences."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd

from harness.features.columns.base import RETYPE, Column, Reading
from harness.features.columns.cells import free_text, sample
from harness.features.media.encoder import Encoder, carrying


@dataclass(frozen=True, kw_only=True)
class Text(Column):
    """Cells that repeat too seldom to be categories, and whose words carry the meaning."""

    kind: Literal["text"] = "text"
    pretrained: Encoder | None = None

    @classmethod
    def detect(cls, cells: pd.Series, reading: Reading) -> tuple[Self, Any] | None:
        if cells.name in reading.forced or _is_prose(free_text(sample(cells), reading.missing)):
            reading.notes.add("Read as free text", f"{RETYPE}=category", cells.name)
            return cls(), cls().parse(cells, reading)
        return None

    def parse(self, cells: pd.Series, reading: Reading) -> Any:
        text = free_text(cells, reading.missing)
        return carrying(text) if self.pretrained else text.array

    @property
    def encoders(self) -> tuple[Encoder, ...]:
        return (self.pretrained,) if self.pretrained else ()

    @staticmethod
    def encoder(values: pd.Series, auto: Any) -> Any:
        from harness.features.steps.encoders import TextTopics, Words

        weighs_words = "scaled" in auto.needs and auto.needs.isdisjoint({"dense", "topics"})
        by_word = weighs_words or "non_negative" in auto.needs
        return Words() if by_word else TextTopics(auto.context.seed)


def _is_prose(text: pd.Series) -> bool:
    distinct = text.dropna().drop_duplicates()
    if len(distinct) < 10:
        return False
    words, share = distinct.str.count(r"\S+").mean(), len(distinct) / text.count()
    is_long = words >= 5 and len(distinct) > 100
    return bool(is_long or (words >= 3 and share > 0.5) or (words >= 1.8 and share > 0.9))
