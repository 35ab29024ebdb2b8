"""The keys of `retrain`: those of a study that leave the model's recipe as it is."""

from harness.settings.base import Names
from harness.settings.data import DataSettings
from harness.settings.experiment import CVSettings, ErrorCosts, ExecutorSettings, LogSettings
from harness.settings.location import StoreSettings


class RetrainSettings(StoreSettings):
    """Whatever is left unset is as it was in the model's own study."""

    name: str | None = None
    seed: int | None = None
    data: DataSettings = DataSettings()
    metric: str | None = None
    metrics: Names = ()
    cv: CVSettings = CVSettings()
    threshold: float | str | ErrorCosts | None = None
    refit: str | None = None
    log: LogSettings = LogSettings()
    workers: int | None = None
    executor: ExecutorSettings = ExecutorSettings()
