import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import mlflow.artifacts
import pandas as pd
import pytest

from harness.settings.location import Location
from harness.tracking.loading import load_model

pytestmark = pytest.mark.slow
TITANIC = Path(__file__).parents[2] / "harness" / "data" / "tables" / "titanic_test.csv"


@contextmanager
def serving(python, words, **variables):
    """The address of an MLflow server of our own, until it is stopped."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [python, "-m", "mlflow", *words, "--host", "127.0.0.1", "--port", str(port)]
    path = f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | variables | {"PATH": path, "PYTHONPATH": ""}
    server = subprocess.Popen([*command, "--workers", "1"], env=environment, start_new_session=True)
    try:
        address, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 180
        while not is_up(address):
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.5)
        yield address
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_up(address):
    try:
        return urlopen(f"{address}/health", timeout=5).status == 200
    except OSError:
        return False


def test_a_model_is_served_from_an_environment_built_from_its_requirements(run, store):
    words = "experiment=titanic_rf", "model=[logistic,xgb]", "search=defaults", "log.trials=best"
    study = run(*words, "ensemble=vote_soft", "resample=smote")
    location = Location.of(study.experiment)
    folder = mlflow.artifacts.download_artifacts(
        study.links.model_uri, dst_path=store / "model", tracking_uri=location.mlflow
    )
    uv, python = [sys.executable, "-m", "uv", "--quiet"], str(store / "fresh" / "bin" / "python")
    subprocess.run([*uv, "venv", "--python", sys.executable, "fresh"], check=True)
    wanted = str(Path(folder, "requirements.txt"))
    subprocess.run([*uv, "pip", "install", "--python", python, "-r", wanted], check=True)
    assert subprocess.run([python, "-c", "import harness"], capture_output=True).returncode

    rows = pd.read_csv(TITANIC)
    expected = load_model(location, "titanic_rf").answer(rows)
    assert list(expected) == ["Survived", "p_0", "p_1"]
    bodies = [
        ("text/csv", rows.to_csv(index=False)),
        ("application/json", f'{{"dataframe_records": {rows.to_json(orient="records")}}}'),
        ("application/json", f'{{"dataframe_split": {rows.to_json(orient="split")}}}'),
    ]
    serve = "models", "serve", "-m", "models:/titanic_rf@champion", "--env-manager", "local"
    with serving(python, serve, MLFLOW_TRACKING_URI=location.mlflow) as address:
        for kind, body in bodies:
            request = Request(f"{address}/invocations", body.encode(), {"Content-Type": kind})
            answered = pd.DataFrame(json.load(urlopen(request, timeout=60))["predictions"])
            pd.testing.assert_frame_equal(answered, expected, rtol=0, atol=1e-9)


def test_a_server_takes_the_training_file_and_explains_a_refusal(study, table):
    frame = table().rename(columns={"a": " Sale Price "})
    frame["veneer"] = frame["y"].map({"yes": "None", "no": "Brick"}).where(frame["c"] < 1, "Stone")
    frame["region"] = ["NA", "EU", "AS", "EU"] * 100
    frame.loc[0, "veneer"] = None
    frame.to_csv("rows.csv", index=False)
    found = study("m", "logistic", "features=auto")
    expected, location = found.served.answer(frame), Location.of(found.experiment)
    serve = "models", "serve", "-m", "models:/m@champion", "--env-manager", "local"
    with serving(sys.executable, serve, MLFLOW_TRACKING_URI=location.mlflow) as address:

        def post(body, kind="text/csv"):
            request = Request(f"{address}/invocations", body.encode(), {"Content-Type": kind})
            return pd.DataFrame(json.load(urlopen(request, timeout=60))["predictions"])

        for answered in (
            post(Path("rows.csv").read_text()),
            post(frame.rename(columns=str.strip).to_csv(index=False)),
            post(f'{{"dataframe_records": {frame.to_json(orient="records")}}}', "application/json"),
        ):
            pd.testing.assert_frame_equal(answered, expected, rtol=0, atol=1e-9)
        for body, said in (
            (frame.drop(columns="b").to_csv(index=False), "missing inputs ['b']"),
            (
                frame.drop(columns=" Sale Price ").to_csv(index=False),
                "lacks the column 'Sale Price'",
            ),
            (frame.assign(b="lots").to_csv(index=False), "'lots' in data row 1"),
            (frame.to_csv(index=False, sep=";"), "there were extra inputs: [' Sale Price ;b;"),
        ):
            with pytest.raises(HTTPError) as caught:
                post(body)
            assert caught.value.code == 400
            assert said in json.load(caught.value)["message"]


def test_promoting_listing_and_reproducing_work_through_a_tracking_server(study, cli):
    words = "server", "--backend-store-uri", "sqlite:///mlflow.db"
    with serving(sys.executable, words, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false") as address:
        where = f"tracking.uri={address}"
        study("m", "dummy", where)
        study("other", "logistic", where)
        assert cli("promote", "other", "to=m", where, "store=elsewhere").status == 0
        versions = cli("list", "m", where, "--json").json["versions"]
        assert [row["aliases"] for row in versions] == [[], ["champion"]]
        assert cli("reproduce", "m@champion", where, "--json").json["reproduced"]
        assert cli("rollback", "m", where, "--json").json["champion"] == "m/1"
