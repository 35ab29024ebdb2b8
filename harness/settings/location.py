"""The keys that say where a store is, and its parts once MLflow's variables and defaults apply."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from harness.errors import ConfigError
from harness.settings.base import Settings
from harness.settings.secrets import STARS, redact

SQLITE = "sqlite:///"


class TrackingSettings(Settings):
    uri: str | None = None  # MLflow's; also taken from MLFLOW_TRACKING_URI
    optuna: str | None = None  # a database URL; also taken from HARNESS_OPTUNA_URI
    artifacts: str | None = None  # a shared folder or URI; also taken from HARNESS_ARTIFACTS_URI


class StoreSettings(Settings):
    store: str | None = None
    tracking: TrackingSettings = TrackingSettings()


def sqlite_url(file: Path) -> str:
    """Return the URL of a SQLite `file`, escaping what SQLAlchemy would read as URL syntax."""
    return SQLITE + str(file).replace("%", "%25").replace("?", "%3F")


def sqlite_file(url: str) -> Path | None:
    """Return the file that a SQLite `url` names; None for any other URL."""
    return Path(unquote(url.removeprefix(SQLITE))) if url.startswith(SQLITE) else None


@dataclass(frozen=True, repr=False)
class Location:
    folder: Path
    mlflow: str
    optuna: str
    artifacts: str | None = None  # where new experiments keep their files, if the user says

    @classmethod
    def of(cls, settings: StoreSettings) -> "Location":
        """Find the store that `settings` and the environment name."""
        uri = settings.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI")
        if uri and (uri.startswith("file:") or ("://" not in uri and uri != "databricks")):
            raise ConfigError(
                f"tracking.uri: '{redact(uri)}' is no server or database. Give a URL such as "
                "http://127.0.0.1:5000 or sqlite:///mlflow.db; for a folder, use store=."
            )
        folder = Path.cwd()
        if uri and uri.startswith(SQLITE):
            database = _launched_file(uri)
            uri, folder = sqlite_url(database), database.parent
        if settings.store:
            folder = Path(settings.store).expanduser().resolve()
        optuna = settings.tracking.optuna or os.environ.get("HARNESS_OPTUNA_URI")
        if optuna and ("://" not in optuna or optuna.startswith("http")):
            raise ConfigError(
                f"tracking.optuna: '{redact(optuna)}' is no database URL. Give one such as "
                "postgresql://user@host/optuna or sqlite:///optuna.db."
            )
        if optuna and optuna.startswith(SQLITE):
            optuna = sqlite_url(_launched_file(optuna))
        artifacts = settings.tracking.artifacts or os.environ.get("HARNESS_ARTIFACTS_URI")
        if artifacts and not re.match(r"[\w+-]{2,}:/", artifacts):
            artifacts = Path(artifacts).expanduser().resolve().as_uri()
        return cls(
            folder,
            _connectable(uri) if uri else sqlite_url(folder / "mlflow.db"),
            _connectable(optuna) if optuna else sqlite_url(folder / "optuna.db"),
            artifacts,
        )

    def __repr__(self) -> str:
        return f"Location{redact([str(self.folder), self.mlflow, self.optuna])}"

    @property
    def is_shared(self) -> bool:
        """Tell whether MLflow's store is outside the folder, where others may write to it too."""
        file = sqlite_file(self.mlflow)
        return file is None or file.parent != self.folder

    @property
    def private(self) -> Path:
        """Return the folder for what only harness reads."""
        return self.folder / ".harness"


def _connectable(url: str) -> str:
    # Printed commands have stars for a password; the environment's then takes their place.
    url = url.replace(f":{STARS}@", "@")
    # SQLAlchemy would insist on psycopg 3, and harness[postgres] installs psycopg2.
    driver = "postgresql" if find_spec("psycopg") else "postgresql+psycopg2"
    return re.sub(r"^postgres(ql)?://", f"{driver}://", url)


def _launched_file(url: str) -> Path:
    """Resolve the user's SQLite URL. A folder's name may be written as it is, % and all."""
    literal = _launch_folder() / url.removeprefix(SQLITE)
    is_literal = "%" in url and literal.parent.is_dir() and "%" not in literal.name
    return (literal if is_literal else _launch_folder() / str(sqlite_file(url))).resolve()


def _launch_folder() -> Path:
    """Find where the user typed the command, as `mlflow run` moves to the project's folder."""
    if "MLFLOW_RUN_ID" in os.environ:
        import psutil

        for parent in psutil.Process().parents()[:4]:  # on Windows, one is a launcher
            with suppress(psutil.Error):  # Windows and macOS hide the system's own
                words = parent.cmdline()
                if "run" in words and any(Path(word).stem == "mlflow" for word in words):
                    return Path(parent.cwd())
    return Path.cwd()
