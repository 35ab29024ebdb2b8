"""Hydra's habits work as they do in Hydra, or are refused with our way of saying it."""

import sys
from pathlib import Path

import hydra
import pytest

from harness.config.validate import parse_settings
from harness.errors import ConfigError
from harness.settings.location import StoreSettings
from tests.config.helpers import compose, write

QUIET = "hydra/job_logging=none", "hydra/hydra_logging=none"

pytestmark = pytest.mark.usefixtures("empty_folder")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("model=rf +model=svm", "model=[rf,svm]"),
        ("model=[rf,svm] ~model=rf", "model=NAME"),
        ("model@other=rf", "model=NAME"),
        ("seed=3 ~seed=4", "it is 3"),
        ("data.drop=[a] data.drop.1=b", "Count from 0"),
        ("hydra.run.dir=out", "store=FOLDER"),
        ("hydra.job.chdir=true", "hydra.job.chdir has no effect"),
        ("hydra/launcher=joblib", "workers="),
        ("hydra.sweeper.n_trials=3", "search=tpe"),
        ("hydra.mode=MULTIRUN", "-m"),
        ("store=${hydra:runtime.output_dir}", "These do: ${hydra:runtime.cwd}"),
        ("data.target=???", "data.target"),
    ],
)
def test_a_habit_that_cannot_work_is_refused(words, hint):
    with pytest.raises(ConfigError) as refusal:
        compose(*words.split())
    assert hint in str(refusal.value)


@pytest.mark.parametrize(
    "text", ["hydra: {run: {dir: out}}", "defaults: [override /hydra/sweeper: optuna]"]
)
def test_hydras_settings_in_a_file_are_refused_too(text):
    write("experiments/mine.yaml", text)
    with pytest.raises(ConfigError, match="has no effect in harness"):
        compose("experiment=mine")


def test_habits_that_work():
    found = compose(
        "+experiment=titanic_rf",
        "++seed=3",
        "~seed=3",
        "data.drop=[a,b,c]",
        "data.drop.1=z",
        "~data.drop.0",
        "data.path=${hydra:runtime.cwd}/t.csv",
        "hydra.run.dir=.",
        "hydra.output_subdir=null",
        "hydra/job_logging=disabled",
    )
    assert (found.title, found.seed, found.data.drop) == ("titanic_rf", 0, ("z", "c"))
    assert found.data.path == f"{Path.cwd()}/t.csv"
    assert parse_settings(StoreSettings, ["store=${hydra:runtime.cwd}"]).store == str(Path.cwd())


def test_composing_inside_a_users_app_leaves_its_hydra_and_its_configs_alone(monkeypatch):
    outside = compose("model=rf")
    write("conf/config.yaml", "defaults: [model: rf, _self_]\njob: ${hydra:job.name}")
    write("conf/model/rf.yaml", "trees: 7")
    write("conf/cv/three.yaml", "folds: 3")
    monkeypatch.setattr(sys, "argv", ["app", "hydra.job.name=mine", *QUIET])
    monkeypatch.setattr(hydra.core.hydra_config.HydraConfig.instance(), "cfg", None)
    seen = []

    @hydra.main(str(Path("conf").resolve()), "config", version_base="1.2")
    def app(config):
        seen.extend([compose("model=rf"), compose("cv=three", "name=${hydra:job.name}")])
        seen.extend([config.job, hydra.compose("config").model.trees, hydra.version.getbase()])

    app()
    inside, other, *theirs = seen
    assert inside == outside and (other.cv.folds, other.name) == (3, "mine")
    assert list(map(str, theirs)) == ["mine", "7", "1.2"]
