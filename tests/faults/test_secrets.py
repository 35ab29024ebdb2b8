import pytest

from harness.errors import ConfigError
from harness.settings.location import Location, StoreSettings
from harness.settings.secrets import redact
from harness.storage.faults import store_error


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ada:hunter2@127.0.0.1/db",
        "postgresql://ada:a@b/hunter2#c@127.0.0.1/db",
        "https://ada@example.org:hunter2@127.0.0.1",
        "postgresql://127.0.0.1/db?user=ada&password=hunter2",
        "https://127.0.0.1/t.csv?X-Amz-Signature=hunter2&b=1",
    ],
)
def test_passwords_are_starred_at_any_depth(text):
    shown = str(redact({"a": [text], "api_key": "hunter2"}))
    assert "hunter2" not in shown
    assert "127.0.0.1" in shown


def test_a_password_that_a_driver_took_for_a_host_is_not_quoted():
    error = store_error("postgresql://ada:x@hunter2@127.0.0.1/db", OSError('no host "hunter2@127"'))
    assert "hunter2" not in str(error)


def test_a_printed_url_can_be_used_with_the_password_in_the_environment(monkeypatch):
    monkeypatch.setenv("HARNESS_OPTUNA_URI", "postgres://ada:hunter2@127.0.0.1/db")
    location = Location.of(StoreSettings(tracking={"uri": "http://ada:***@127.0.0.1"}))
    assert location.mlflow == "http://ada@127.0.0.1"
    assert location.optuna.startswith("postgresql")
    assert "hunter2" not in repr(location)


@pytest.mark.parametrize("tracking", [{"uri": "runs"}, {"uri": "file:///runs"}, {"optuna": "a.db"}])
def test_a_place_that_is_no_url_is_refused(tracking):
    with pytest.raises(ConfigError, match="tracking"):
        Location.of(StoreSettings(tracking=tracking))
