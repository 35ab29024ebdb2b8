import pickletools

import numpy as np
import pandas as pd
import pytest

from harness import stored_names
from harness.model.model import pickled
from harness.settings.importing import locate


@pytest.mark.parametrize("name", stored_names.PATHS)
def test_each_stored_name_leads_to_code_that_is_stored_under_it(name):
    found = stored_names.find(name)
    assert stored_names.NAMES[f"{found.__module__}:{found.__name__}"] == name


def test_a_config_may_hold_a_stored_name_or_format_1s_path():
    ridge = locate("harness.pipeline.estimators.penalised_regression", "model")(C=4)
    assert ridge.alpha == 0.25
    assert locate("harness.penalised_regression", "model")(C=4).alpha == 0.25


def test_a_stored_model_names_no_module_that_could_move(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"size": random.normal(size=120), "kind": random.choice(["a", "b"], 120)})
    frame["born"] = pd.Timestamp("1990") + pd.to_timedelta(random.integers(0, 9999, 120), "D")
    frame["y"] = frame["size"] + random.normal(size=120)
    words = "model=[linear,xgb,svm]", "search=defaults", "ensemble=stack", "log.trials=best"
    study = run("data.target=y", *words, frame=frame)

    texts = [text for _, text, _ in pickletools.genops(pickled(study.model)[0])]
    modules = {text for text in texts if isinstance(text, str) and text.startswith("harness")}
    in_recipes = {f"harness.{name}" for name in stored_names.PATHS}  # which never change either
    assert modules - in_recipes == {"harness.stored_names"}
