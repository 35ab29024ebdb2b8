"""A benchmark that is interrupted or killed goes on from where it stopped."""

import signal

import psutil
import pytest
import yaml

pytestmark = pytest.mark.slow


def test_an_interrupt_and_a_kill_lose_nothing(tiny, launch, pause, store, gone):
    paused = pause(20)
    plan = {
        "tables": {"pima": []},
        "methods": {
            "tpe": [],
            "random": ["search=random"],
            "broken": ["model.faulty.params.fault=raise"],
        },
        "seeds": [0, 1],
        "common": [*tiny, *paused.words, "search.trials=4"],
    }
    (store / "plan.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))
    words = "benchmark", "plan.yaml", "--json"
    for sign, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        started = launch(*words)
        paused.reached()
        workers = [worker.pid for worker in psutil.Process(started.process.pid).children()]
        started.process.send_signal(sign)
        assert started.status(30) == status and "Traceback" not in started.err
        gone(workers)
        paused.forget()
    paused.lift()
    resumed, whole = launch(*words).result(), launch(*words, "store=whole").result()

    def scores(result):
        return [(c["state"], c["score"], c["cv"], c["failed_trials"]) for c in result["cells"]]

    assert scores(resumed) == scores(whole) and resumed["fits"] < whole["fits"]
    assert [cell["state"] for cell in whole["cells"]] == ["complete"] * 4 + ["failed"] * 2
