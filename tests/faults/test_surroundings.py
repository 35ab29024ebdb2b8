"""Stores that are deleted, damaged, moved, locked, full or read-only."""

import resource
import shutil
import sqlite3
import subprocess
import traceback
from contextlib import ExitStack, closing
from importlib.resources import files
from pathlib import Path

import pytest
from mlflow import MlflowClient

from harness.errors import StoreError


def test_a_deleted_experiment_is_named_and_filled_in_once_restored(tiny, run, store, tracked):
    client = MlflowClient(url := f"sqlite:///{store}/mlflow.db")
    client.delete_experiment(experiment := client.create_experiment("pima"))
    with pytest.raises(StoreError, match=f"experiments restore -x {experiment}"):
        run(*tiny, "search.trials=3")
    client.restore_experiment(experiment)
    run(*tiny, "search.trials=3")
    assert set(tracked(url)) == {None, 0, 1, 2}


@pytest.mark.parametrize("file", [".harness/ledger.db", "mlflow.db", "optuna.db"])
def test_a_damaged_database_is_named(tiny, run, store, file):
    (store / file).parent.mkdir(exist_ok=True)
    (store / file).write_bytes(b"not what SQLite wrote" * 100)
    with pytest.raises(StoreError, match=f"(?s){file}.*damaged.*loses"):
        run(*tiny, "search.trials=2")


def test_a_store_may_lie_in_a_folder_whose_name_looks_like_a_url(tiny, run, cli, store):
    folder = store / "my%20work?é #1"
    run(*tiny, "search.trials=2", f"store={folder}")
    for words in (["list"], ["compare", "pima"], ["predict", "model=pima", "input=harness:pima"]):
        for where in (f"store={folder}", f"tracking.uri=sqlite:///{folder}/mlflow.db"):
            done = cli(*words, where)
            assert (done.status, "No studies" in done.out) == (0, False), done.err
    assert [path.name for path in store.glob("my*")] == [folder.name]


def test_models_deleted_in_mlflow_are_logged_again(tiny, run, cli, store):
    words = (*tiny, "search.trials=2", "log.trials=all")
    first = run(*words)
    client = MlflowClient(url := f"sqlite:///{store}/mlflow.db", url)
    for model in client.search_logged_models([first.links.experiment_id]):
        client.delete_logged_model(model.model_id)
    shutil.rmtree(store / "mlruns/models")  # as `mlflow gc` would
    again = run(*words)
    assert len(client.search_logged_models([first.links.experiment_id])) == 2
    assert (again.links.version, again.links.alias) == ("1", "champion")
    for model in ("pima", again.links.model_uri):
        assert cli("predict", f"model={model}", "input=harness:pima").status == 0


def test_a_models_requirements_name_what_the_users_code_imports(tiny, run, store):
    with (store / "faulty_helper.py").open("a") as helper:
        helper.write("\n\ndef later():\n    import yaml\n    from tqdm import auto\n")
    run(*tiny, "search.trials=1")
    (pinned,) = store.glob("mlruns/models/*/artifacts/requirements.txt")
    names = {line.partition("==")[0].lower() for line in pinned.read_text().splitlines()}
    assert {"pyyaml", "tqdm"} <= names and "faulty_helper" not in names


@pytest.mark.slow
def test_a_killed_predict_leaves_nothing_behind(tiny, run, launch, store, until):
    run(*tiny, "search.trials=1")
    header, *lines = (files("harness") / "data/tables/pima.csv").read_text().splitlines(True)
    (store / "many.csv").write_text(header + "".join(lines) * 3000)
    (output := store / "out").mkdir()
    predicting = launch("predict", "model=pima", "input=many.csv", "output=out/all.csv").process
    descriptors = Path(f"/proc/{predicting.pid}/fd")
    if not descriptors.exists():
        pytest.skip("open files without a name are listed only on Linux")
    until(lambda: any(file.resolve().parent == output for file in descriptors.iterdir()))
    assert not predicting.children()
    predicting.kill()
    predicting.wait()
    assert not list(output.iterdir())


def test_a_newer_ledger_is_refused(tiny, run, store):
    (store / ".harness").mkdir()
    with closing(sqlite3.connect(store / ".harness/ledger.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="Upgrade harness"):
        run(*tiny)


def test_readers_that_hold_the_databases_stop_nothing(tiny, run, store):
    run(*tiny, "search.trials=1")
    with ExitStack() as readers:
        for file in (".harness/ledger.db", "mlflow.db", "optuna.db"):
            reader = readers.enter_context(closing(sqlite3.connect(store / file)))
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
        assert len(run(*tiny, "search.trials=3").links.trial_runs) == 3


@pytest.mark.slow
def test_a_moved_store_keeps_its_models_and_goes_on(tiny, command, run, cli, store):
    assert command(*tiny, "search.trials=2", "store=old").status == 0
    (store / "old").rename(store / "new")
    done = cli("predict", "model=pima@champion", "input=harness:pima", "store=new")
    assert done.status == 0, done.err
    study = run(*tiny, "search.trials=3", "store=new")
    assert not (store / "old").exists()
    assert (store / "new/mlruns" / study.links.run_id / "artifacts/config.yaml").exists()


@pytest.mark.parametrize("key", ["tracking.uri", "tracking.optuna"])
def test_a_database_that_is_down_is_named_without_its_password(tiny, run, free_port, key):
    with pytest.raises(StoreError, match="does not answer") as caught:
        run(*tiny, f"{key}=postgresql://ada:hunter2@127.0.0.1:{free_port()}/db")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))


@pytest.mark.slow
def test_deleted_databases_are_rebuilt_from_the_ledger(tiny, launch, store, essence, tracked):
    first = launch(*tiny, "search.trials=4", "--json").result()
    shutil.rmtree(store / "mlruns")
    (store / "mlflow.db").unlink()
    (store / "optuna.db").unlink()
    second = launch(*tiny, "search.trials=4", "--json").result()
    assert (essence(second), second["fits"]) == (essence(first), 0)
    assert len(tracked(f"sqlite:///{store}/mlflow.db")) == 5


@pytest.mark.slow
def test_a_store_moved_midway_is_reported_and_goes_on(tiny, launch, pause, store, tracked):
    words = (*tiny, *(paused := pause(8)).words, "search.trials=8", "--json")
    first = launch(*words, "store=old")
    paused.reached()
    (store / "old").rename(store / "new")
    assert first.status() == 1
    assert "moved or deleted" in first.err
    paused.lift()
    launch(*words, "store=new").result()
    assert len(tracked(f"sqlite:///{store}/new/mlflow.db")) == 9


@pytest.mark.slow
def test_a_write_that_the_system_refuses_is_explained(tiny, command):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = command(*tiny, "search.trials=4", preexec_fn=small_files)
    assert (done.status, "Traceback" in done.err) == (1, False), done.err
    assert "Cannot use" in done.err
    assert command(*tiny, "search.trials=4").status == 0


@pytest.fixture
def small_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]
    if not Path("/proc/mounts").exists() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.slow
def test_a_full_disk_and_then_a_read_only_one(tiny, launch, pause, small_disk, until, tracked):
    words = (*tiny, *(paused := pause(10)).words, "search.trials=12", f"store={small_disk}")
    first = launch(*words)
    paused.reached()
    until((small_disk / "optuna.db").exists)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(24 * 2**20))
    paused.lift()
    assert (first.status(), "Traceback" in first.err) == (1, False), first.err
    assert "disk is full" in first.err

    (small_disk / "ballast").unlink()
    second = launch(*words, "--json")
    second.result()
    assert "Continuing after" in second.err

    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    third = launch(*words)
    predicting = launch("predict", "model=pima", "input=harness:pima", words[-1])
    listing = launch("list", words[-1])
    assert (third.status(), "Traceback" in third.err) == (1, False), third.err
    assert "It is read-only" in third.err
    assert (predicting.status(), listing.status()) == (0, 0), predicting.err + listing.err

    subprocess.run(["mount", "-o", "remount,rw", small_disk], check=True)
    statuses = tracked(f"sqlite:///{small_disk}/mlflow.db")
    assert len(statuses) == 13
    assert "RUNNING" not in statuses.values()
