"""`mlflow server` and Optuna on a real PostgreSQL."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import optuna
import psycopg2
import pytest
from mlflow import MlflowClient

pytestmark = pytest.mark.slow
PASSWORD = "hunter2secret"


@pytest.fixture(scope="module")
def postgres(serve, free_port):
    """The URL of a server with the databases `served`, `direct` and `optuna`."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("apt-get install postgresql")
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None  # it refuses root
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        initdb = [programs / "initdb", "-N", "-Uada", "-Ascram-sha-256", "--pwfile=password", "db"]
        subprocess.run(initdb, cwd=folder, user=user, check=True, capture_output=True)
        argv = [programs / "postgres", "-F", "-Ddb", "-h127.0.0.1", f"-p{port}", f"-k{folder}"]
        server = serve(argv, port, cwd=folder, user=user)
        url = f"postgresql://ada:{PASSWORD}@127.0.0.1:{port}"
        while not _create_databases(url):
            assert server.process.poll() is None
        yield url
        server.process.send_signal(2)  # a killed server would leave its shared memory behind
        server.process.wait(60)


def _create_databases(url):
    with suppress(psycopg2.OperationalError):  # it listens before it is ready
        connection = psycopg2.connect(f"{url}/postgres")
        connection.autocommit = True
        for name in ("served", "direct", "optuna"):
            connection.cursor().execute(f"CREATE DATABASE {name}")
        connection.close()
        return True
    return False


@pytest.fixture(scope="module")
def server(serve, free_port, postgres):
    port, backend = free_port(), postgres.replace("://", "+psycopg2://") + "/served"
    options = ["--host=127.0.0.1", f"--port={port}", "--workers=1", "--backend-store-uri", backend]
    server = serve([sys.executable, "-m", "mlflow", "server", *options], port)
    server.url = f"http://127.0.0.1:{port}"
    return server


def assert_no_password(folder, client, *outputs):
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiments)
    for run in runs:
        if "harness.study" in run.data.tags:
            client.download_artifacts(run.info.run_id, "", str(folder))
    assert (folder / "config.yaml").exists()
    assert PASSWORD not in repr([runs, client.search_model_versions(), outputs])
    for file in filter(Path.is_file, folder.rglob("*")):
        assert PASSWORD.encode() not in file.read_bytes(), file


def test_a_study_and_its_model_on_a_server(tiny, command, server, postgres, store, tracked):
    served = server.url.replace("://", f"://ada:{PASSWORD}@")
    where = (f"tracking.uri={served}", f"tracking.optuna={postgres}/optuna")
    done = command(*tiny, "search.trials=4", *where)
    assert done.status == 0, done.err
    assert set(tracked(server.url)) == {None, 0, 1, 2, 3}
    storage = postgres.replace("://", "+psycopg2://") + "/optuna"
    (name,) = (n for n in optuna.get_all_study_names(storage) if n.startswith("pima-"))
    assert len(optuna.load_study(study_name=name, storage=storage).trials) == 4

    # A teammate has nothing but MLflow's own variable.
    variables = os.environ | {"MLFLOW_TRACKING_URI": served}
    words = ("predict", "model=pima@champion", "input=harness:pima", "store=teammate")
    predicted = command(*words, env=variables)
    assert predicted.status == 0, predicted.err
    assert_no_password(store, MlflowClient(server.url, server.url), done, predicted)


def test_a_study_straight_into_postgres(tiny, command, postgres, store, tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    starred = postgres.replace(PASSWORD, "***")  # as the summary prints it
    words = (*tiny, "search.trials=2", "name=direct", f"tracking.uri={starred}/direct", "--json")
    unshared = command(*words, env=os.environ | {"PGPASSWORD": PASSWORD})
    assert (unshared.status, "tracking.artifacts=" in unshared.err) == (2, True), unshared.err
    words = (*words, f"tracking.artifacts={shared}")
    refused = command(*words, env=os.environ | {"PGPASSWORD": "mistaken"})
    assert (refused.status, "Check the user and password" in refused.err) == (1, True), refused.err
    done = command(*words, env=os.environ | {"PGPASSWORD": PASSWORD})
    assert done.json["best"]["alias"] == "champion"
    url = postgres.replace("://", "+psycopg2://") + "/direct"
    assert_no_password(store, MlflowClient(url, url), done)
    assert not (store / "mlruns").exists()
    teammate = tmp_path_factory.mktemp("teammate")
    for words in (["predict", "model=direct", "input=harness:pima"], ["report", "direct"]):
        read = command(*words, f"tracking.uri={postgres}/direct", cwd=teammate)
        assert read.status == 0, read.err


def test_a_team_shares_its_studies_with_the_dashboards_open(
    tiny, command, server, serve, free_port, postgres, store, tmp_path_factory
):
    ada, scratch = store, tmp_path_factory.mktemp("temporary")
    storage = postgres.replace("://", "+psycopg2://") + "/optuna"
    variables = os.environ | {"MLFLOW_TRACKING_URI": server.url, "HARNESS_OPTUNA_URI": storage}

    def ask(*words, status=0, folder=None):
        folder = folder or tmp_path_factory.mktemp("empty")
        done = command(*words, "--json", cwd=folder, env=variables | {"TMPDIR": str(scratch)})
        assert done.status == status, done.out + done.err
        return done.json

    study = ("data=pima", "name=team", "cv.folds=2", "log.trials=best", "search=defaults")
    own_holdout = "seed=7"  # the other tests' studies on this server would count too
    first = ask(*study, "model=dummy", "log.table=true", own_holdout)
    port, dashboard = free_port(), Path(sys.executable).with_name("optuna-dashboard")
    serve([dashboard, "--host=127.0.0.1", f"--port={port}", storage], port)
    second = ask(*tiny, "name=team", "search.trials=3", own_holdout, folder=ada)
    with urlopen(f"http://127.0.0.1:{port}/api/studies") as reply:
        assert second["study"] in reply.read().decode()
    assert (first["holdout_uses"], second["holdout_uses"]) == (1, 2)

    versions = ("compare", "team@champion", "team@challenger")
    assert ask(*versions)["entries"] == ask(*versions, folder=ada)["entries"]
    assert ask("compare", "team", "team/1")["entries"][0]["score"] == second["best"]["score"]
    assert ask("report", first["study"])["notes"] == []
    assert "logged page" in ask("report", "team")["notes"][0]
    assert ask("report", "team", "data.path=harness:pima")["notes"] == []  # with Ada's own model
    assert "only 0 row" in ask("promote", "team", "data.path=harness:pima", status=3)["reason"]
    evidence = ask("promote", "team")["evidence"]
    assert evidence["score"] == pytest.approx(second["holdout"]["score"])
    assert ask("predict", "model=team", "input=harness:pima")["rows"] == 768
    assert not list(scratch.iterdir())


def test_a_teammate_is_told_who_holds_the_study_and_an_outage_loses_nothing(
    tiny, launch, pause, server, until, tracked
):
    paused = pause(8)
    words = (*tiny, *paused.words, "search.trials=9", "name=outage", f"tracking.uri={server.url}")
    first = launch(*words)
    paused.reached()
    client = MlflowClient(server.url)
    until(lambda: client.get_experiment_by_name("outage") and 0 in tracked(server.url, "outage"))
    teammate = launch(*words, "store=teammate")
    assert teammate.status() == 1
    assert f"already running in process {first.process.pid} " in teammate.err

    server.kill()
    paused.lift()
    predicting = launch("predict", "model=outage", "input=harness:pima", words[-1])
    for started in (first, predicting):
        assert (started.status(), "Traceback" in started.err) == (1, False), started.err
        assert "does not answer" in started.err

    server.start()
    again = launch(*words, "--json")
    assert again.result()["best"]["version"] == "1"
    assert "Continuing after" in again.err
    statuses = tracked(server.url, "outage")
    assert (len(statuses), statuses[None]) == (10, "FINISHED")
    assert "RUNNING" not in statuses.values()
