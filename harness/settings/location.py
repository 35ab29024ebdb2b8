"""Where a store's parts are, once keys, MLflow's variables and defaults are combined."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness.errors import ConfigError
from harness.settings.secrets import redact
from harness.settings.store import StoreSettings

SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Location:
    folder: Path
    mlflow: str
    optuna: str

    @classmethod
    def of(cls, settings: StoreSettings) -> "Location":
        uri = settings.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI")
        if uri and "://" not in uri and uri != "databricks":
            raise ConfigError(
                f"tracking.uri: '{redact(uri)}' is no URL. Give one such as "
                "http://127.0.0.1:5000 or sqlite:///mlflow.db; for a folder, use store=."
            )
        folder = Path.cwd()
        if uri and uri.startswith(SQLITE):
            database = (_launch_folder() / uri.removeprefix(SQLITE)).resolve()
            uri, folder = f"{SQLITE}{database}", database.parent
        if settings.store:
            folder = Path(settings.store).expanduser().resolve()
        optuna = settings.tracking.optuna or f"{SQLITE}{folder / 'optuna.db'}"
        return cls(folder, uri or f"{SQLITE}{folder / 'mlflow.db'}", optuna)

    @property
    def private(self) -> Path:
        """The folder for what only harness reads."""
        return self.folder / ".harness"


def _launch_folder() -> Path:
    """Where the user typed the command: `mlflow run` moves to the project before starting us."""
    if "MLFLOW_RUN_ID" in os.environ:
        import psutil

        for parent in psutil.Process().parents()[:3]:
            words = parent.cmdline()
            if "run" in words and any(Path(word).stem == "mlflow" for word in words):
                return Path(parent.cwd())
    return Path.cwd()
