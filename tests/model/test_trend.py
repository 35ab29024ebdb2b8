import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from harness.model.trend import find_trend

DAYS = np.arange(1000)


def series(level, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"day": pd.date_range("2020", periods=1000), "x": random.normal(size=1000)}
    )
    return table, level + 5 * table.x.to_numpy() + random.normal(size=1000)


@pytest.mark.parametrize("scale", [1, -1e-8, 1e40])
def test_a_steady_trend_is_found_under_a_season(scale):
    table, y = series(0.02 * DAYS + 6 * np.sin(2 * np.pi * DAYS / 365.25))
    trend = find_trend(table, scale * y, "day")
    assert trend.slope / scale == pytest.approx(0.02, rel=0.15)
    assert trend.at(table).max() == 0


def test_noise_a_jump_and_a_random_walk_are_seldom_trends():
    def found(level):
        return sum(find_trend(*series(level(seed), seed), "day") is not None for seed in range(20))

    assert found(lambda seed: 0) == 0
    assert found(lambda seed: 20 * (100 + 40 * seed < DAYS)) == 0
    assert found(lambda seed: np.random.default_rng(seed + 99).normal(size=1000).cumsum()) <= 2


def test_a_rise_that_another_column_explains_is_no_trend():
    table, y = series(0)
    table["heat"] = DAYS / 50 + np.random.default_rng(1).normal(size=1000)
    assert find_trend(table, y + 3 * table.heat.to_numpy(), "day") is None


@pytest.mark.parametrize("words", [["model=tree"], ["model=xgb", "data.transform=log"]])
def test_trees_continue_a_trend_past_their_training_rows(run, words):
    table, y = series(100 + 0.2 * DAYS)
    table["y"] = np.exp(y / 100) if len(words) > 1 else y
    plain = "data.target=y", "data.time=day", "search=defaults", "log.trials=best"
    study = run(*plain, *words, frame=table[:800])
    later = table[800:]
    flat = root_mean_squared_error(later.y, np.full(200, table.y[780:800].mean()))
    assert root_mean_squared_error(later.y, study.served.predict(later)) < 0.25 * flat
