"""The keys of `predict`."""

from typing import Literal

from harness.settings.data import ReadingSettings
from harness.settings.store import StoreSettings


class InputSettings(ReadingSettings):
    id: str | None = None  # the column copied to the output; by default the model's id column


class PredictSettings(StoreSettings):
    model: str
    input: str
    output: str = "predictions.csv"
    probabilities: bool = False
    unlike: Literal["refuse", "allow"] = "refuse"  # rows that are unlike the training rows
    data: InputSettings = InputSettings()
