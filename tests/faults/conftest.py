import json
import os
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

OWN = Path(__file__).with_name("own")
TINY = ("data=pima", "features=none", "model=faulty", "cv.folds=2", "log.trials=best")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return answer


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def heed_interrupts():
    """A shell's background job ignores SIGINT, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Launch:
    """A command that runs while the test does something to it."""

    def __init__(self, words, stem, **options):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            argv = [sys.executable, "-m", "harness", *words]
            options.setdefault("preexec_fn", heed_interrupts)
            self.process = psutil.Popen(argv, stdout=out, stderr=err, **options)

    @property
    def err(self):
        return self._err.read_text()

    def status(self, seconds=240):
        return self.process.wait(seconds)

    def result(self):
        assert self.status() == 0, self.err
        return json.loads(self._out.read_text())


class Pause:
    """Holds a study's fits still once `after` of them have begun."""

    def __init__(self, folder, after):
        self._folder = folder
        (folder / "pause").touch()
        prefix = "model.faulty.params"
        self.words = (f"{prefix}.signs={folder}", f"{prefix}.pause_after={after}")

    def reached(self):
        """The ids of the processes that wait."""
        return wait_until(lambda: [int(file.stem) for file in self._folder.glob("*.pid")])

    def forget(self):
        """So that `reached` waits for the next command."""
        for file in self._folder.glob("*.pid"):
            file.unlink()

    def lift(self):
        (self._folder / "pause").unlink(missing_ok=True)


class Server:
    def __init__(self, argv, port, log, **options):
        self._argv, self._port, self._log, self._options = argv, port, log, options

    def start(self):
        with self._log.open("a") as log:
            self.process = psutil.Popen(self._argv, stdout=log, stderr=log, **self._options)
        if self._port:
            wait_until(self._listens)
        return self

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            family = [self.process, *self.process.children(recursive=True)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            wait_until(lambda: all(is_gone(process.pid) for process in family))

    def _listens(self):
        assert self.process.poll() is None, self._log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


@pytest.fixture(scope="session")
def until():
    return wait_until


@pytest.fixture(scope="session")
def gone():
    return lambda pids: wait_until(lambda: all(map(is_gone, pids)), 30)


@pytest.fixture(scope="session")
def free_port():
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return free_port


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Start a server on loopback, in an empty folder, for the rest of the test module."""
    servers = []

    def serve(argv, port=None, **options):
        folder = tmp_path_factory.mktemp("server")
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        environment.pop("PYTEST_CURRENT_TEST", None)
        options = {"cwd": folder, "env": environment} | options
        servers.append(Server([str(word) for word in argv], port, folder / "log", **options))
        return servers[-1].start()

    yield serve
    for server in reversed(servers):
        server.kill()


@pytest.fixture
def tiny(store, monkeypatch):
    """The words for a quick study of an estimator that lies in the working directory."""
    shutil.copytree(OWN, store, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.syspath_prepend(store)
    yield TINY
    sys.modules.pop("faulty", None)
    sys.modules.pop("faulty_helper", None)


@pytest.fixture
def launch(store, tmp_path_factory):
    launches = []

    def launch(*words, **options):
        launches.append(Launch(words, tmp_path_factory.mktemp("launch") / "log", **options))
        return launches[-1]

    yield launch
    for started in launches:
        with suppress(psutil.NoSuchProcess):
            started.process.kill()
            started.process.wait()


@pytest.fixture
def pause(tmp_path_factory):
    return lambda after=0: Pause(tmp_path_factory.mktemp("signs"), after)


@pytest.fixture(scope="session")
def essence():
    """What a result must share with that of any other way to run the same study."""

    def essence(result):
        trials = [(t["state"], t["params"], t["folds"]) for t in result["trials"]]
        return trials, result["best"]["number"], result["holdout"]

    return essence


@pytest.fixture(scope="session")
def tracked():
    """The status of each run of an experiment, by trial number; the parent's under None."""

    def tracked(url, name="pima"):
        from mlflow import MlflowClient

        client = MlflowClient(url, url)
        runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
        numbers = [run.data.tags.get("harness.trial") for run in runs]
        assert len(set(numbers)) == len(runs), "a run is doubled"
        return {n and int(n): run.info.status for n, run in zip(numbers, runs, strict=True)}

    return tracked
