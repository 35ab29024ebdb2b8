"""The keys of the commands that use a registered model, such as `predict` and `promote`."""

from typing import Literal

from pydantic import Field

from harness.settings.base import Names
from harness.settings.data import DataSettings, ReadingSettings
from harness.settings.location import StoreSettings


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


class PromoteSettings(StoreSettings):
    to: str | None = Field(None, pattern=r"^[^/:@]+$")  # by default the challenger's own name
    margin: float = Field(0, allow_inf_nan=False)  # in the metric's units
    force: bool = False
    fresh: bool = False  # the user's word that no row of data.path was trained on, where unknown
    metric: str | None = None  # by default the champion's
    data: DataSettings = DataSettings()  # a fresh table to decide on
