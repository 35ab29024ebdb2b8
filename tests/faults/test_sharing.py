"""Several commands in one store."""

import os
from dataclasses import replace
from time import time

import pytest
from mlflow import MlflowClient

from harness.errors import StoreError
from harness.storage.locking import Holder, hold


def test_whoever_waits_in_vain_is_told_who_holds_the_study(tmp_path):
    holder, said = Holder.this_process("store"), []
    with (
        hold(tmp_path, "study", holder, said.append),
        pytest.raises(StoreError, match=f"process {os.getpid()} "),
        hold(tmp_path, "study", holder, said.append, patience=0.1),
    ):
        pass
    assert len(said) == 1


def test_a_holder_on_another_machine_counts_until_it_falls_silent(tiny, run, store):
    run_id = run(*tiny, "search.trials=1").links.run_id
    teammate = replace(Holder.this_process("theirs"), user="ada", host="her-laptop")
    client = MlflowClient(f"sqlite:///{store}/mlflow.db")
    client.update_run(run_id, "RUNNING")
    client.set_tag(run_id, "harness.holder", teammate.as_text())
    with pytest.raises(StoreError, match="ada on her-laptop"):
        run(*tiny, "search.trials=2")
    assert client.get_run(run_id).info.status == "RUNNING"
    client.set_tag(run_id, "harness.holder_seen", int(time()) - 600)
    assert run(*tiny, "search.trials=2").links.run_id == run_id


@pytest.mark.slow
def test_four_first_launches_share_an_empty_folder(tiny, launch, store, tracked):
    cold = os.environ | {"XDG_CACHE_HOME": str(store / "cache")}
    words = (*tiny, "search.trials=3", "workers=1", "store=new", "--json")
    launches = [launch(*words, f"name=study{n // 2}", f"seed={n}", env=cold) for n in range(4)]
    results = [started.result() for started in launches]
    aliases = sorted((result["name"], result["best"]["alias"]) for result in results)
    assert aliases == [(f"study{n}", alias) for n in "01" for alias in ("challenger", "champion")]


@pytest.mark.slow
def test_a_second_start_names_the_first_and_takes_its_result(tiny, launch, pause, until, essence):
    words = (*tiny, *(paused := pause()).words, "search.trials=3", "--json")
    first = launch(*words)
    paused.reached()
    second = launch(*words)
    until(lambda: f"already running in process {first.process.pid} " in second.err)
    paused.lift()
    assert essence(first.result()) == essence(second.result())
    assert (second.result()["fits"], second.result()["best"]["version"]) == (0, "1")
