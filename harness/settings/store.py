"""The keys that say where things are kept."""

from harness.settings.base import Settings


class TrackingSettings(Settings):
    uri: str | None = None  # MLflow's; also taken from MLFLOW_TRACKING_URI
    optuna: str | None = None  # a database URL; also taken from HARNESS_OPTUNA_URI
    artifacts: str | None = None  # a shared folder or URI; also taken from HARNESS_ARTIFACTS_URI


class StoreSettings(Settings):
    store: str | None = None
    tracking: TrackingSettings = TrackingSettings()
