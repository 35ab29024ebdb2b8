"""The keys of `predict` and `evaluate`."""

from typing import Literal

from pydantic import Field

from harness.settings.base import Names
from harness.settings.data import ReadingSettings
from harness.settings.store import StoreSettings


class InputSettings(ReadingSettings):
    id: str | None = None  # the column copied to the output; by default the model's id column


class LabelledInputSettings(InputSettings):
    target: str | None = None  # these two are by default the training table's
    weight: str | None = None  # `none` counts all rows alike


class NewRowsSettings(StoreSettings):
    model: str
    input: str
    data: InputSettings = InputSettings()


class PredictSettings(NewRowsSettings):
    output: str = "predictions.csv"
    probabilities: bool = False
    interval: float | None = Field(None, gt=0, lt=1)
    explain: int = Field(0, ge=0)
    unlike: Literal["refuse", "allow"] = "refuse"  # rows that are unlike the training rows


class EvaluateSettings(NewRowsSettings):
    by: Names = ()
    output: str | None = None  # the page; by default it goes to the store's reports
    data: LabelledInputSettings = LabelledInputSettings()
