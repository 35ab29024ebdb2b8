"""The keys that say where things are kept."""

from harness.settings.base import Settings


class TrackingSettings(Settings):
    uri: str | None = None  # MLflow's; also taken from MLFLOW_TRACKING_URI
    optuna: str | None = None  # a database URL


class StoreSettings(Settings):
    store: str | None = None
    tracking: TrackingSettings = TrackingSettings()
