"""The keys of `promote`."""

from pydantic import Field

from harness.settings.data import DataSettings
from harness.settings.store import StoreSettings


class PromoteSettings(StoreSettings):
    to: str | None = Field(None, pattern=r"^[^/:@]+$")  # by default the challenger's own name
    margin: float = Field(0, allow_inf_nan=False)  # in the metric's units
    force: bool = False
    fresh: bool = False  # the user's word that no row of data.path was trained on, where unknown
    metric: str | None = None  # by default the champion's
    data: DataSettings = DataSettings()  # a fresh table to decide on
