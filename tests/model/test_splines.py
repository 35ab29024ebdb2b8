import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import SplineTransformer

from harness.features.steps.splines import MOST_COLUMNS, Splines


def test_ramps_fit_the_curve_of_scikit_learns_linear_splines():
    random = np.random.default_rng(0)
    X, new = random.lognormal(size=(500, 2)), 2 * random.lognormal(size=(50, 2))
    y = np.sin(X).sum(axis=1)
    theirs = SplineTransformer(11, degree=1, knots="quantile").fit(X)
    ours, expected = (
        LinearRegression().fit(step.transform(X), y).predict(step.transform(new))
        for step in (Splines(X, ["a", "b"]), theirs)
    )
    assert ours == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("columns", [3, 150, 1000])
def test_indicators_get_no_ramps_and_a_wide_table_gets_few(columns):
    X = np.random.default_rng(0).normal(size=(60, columns))
    X[:, 0] = X[:, 0] > 0
    splines = Splines(X, [f"x{column}" for column in range(columns)])
    assert splines.transform(X).shape[1] == len(splines.names_) <= MOST_COLUMNS
    assert 0 not in splines.columns_
