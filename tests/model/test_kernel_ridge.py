import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss, r2_score

from harness.model.kernel_ridge import KernelRidgeClassifier, KernelRidgeRegressor
from harness.model.kernels import Halves, Kernel, Rows, solve


def sample(rows, columns=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * random.normal(size=rows)


@pytest.mark.parametrize("nu", [0.5, 1.5])
@pytest.mark.parametrize("weighted", [False, True])
def test_one_region_equals_scikit_learns_kernel_ridge(nu, weighted):
    (X, y), (new, _) = sample(300), sample(50, seed=1)
    weights = np.arange(300) % 3 if weighted else np.ones(300)
    ours = KernelRidgeRegressor("euclidean", nu, alpha=0.1, random_state=0).fit(X, y, weights)
    kernel = Matern(np.sqrt(2 * nu / ours.kernel_.matrix[0]), nu=nu)
    mean, weights = np.average(y, weights=weights), weights / weights[weights > 0].mean()
    theirs = KernelRidge(0.1, kernel="precomputed").fit(kernel(X), y - mean, weights)
    assert ours.predict(new) == pytest.approx(theirs.predict(kernel(new, X)) + mean, abs=2e-3)


def test_held_rows_get_the_residuals_of_a_fit_that_never_saw_them():
    X, y = sample(120)
    similarities = Kernel(np.ones(4), 0.5).among(X)
    solution = solve(similarities, Rows(X, y[:, None], np.ones(120), np.arange(120) >= 90), 0.1)
    plain = KernelRidge(0.1, kernel="precomputed").fit(similarities[:90, :90], y[:90])
    assert solution.without_held[:, 0] == pytest.approx(plain.dual_coef_, abs=1e-3)
    expected = y[90:] - plain.predict(similarities[90:, :90])
    assert solution.residuals[:, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("metric", ["diagonal", "full"])
def test_a_learnt_distance_ignores_columns_of_noise(metric):
    (X, y), (new, truth) = sample(500, 30), sample(500, 30, seed=1)
    plain, learnt = (
        KernelRidgeRegressor(m, random_state=0).fit(X, y) for m in ("euclidean", metric)
    )
    assert r2_score(truth, plain.predict(new)) < 0.75
    assert r2_score(truth, learnt.predict(new)) > 0.95


def test_regions_predict_about_as_one_exact_fit_and_alike_in_any_batch():
    (X, y), (new, truth) = sample(1200), sample(300, seed=1)
    whole, split = (KernelRidgeRegressor(max_rows=m, random_state=0).fit(X, y) for m in (1200, 300))
    assert isinstance(split.regions_, Halves)
    assert r2_score(truth, split.predict(new)) > r2_score(truth, whole.predict(new)) - 0.005
    singly = np.concatenate([split.predict(row[None]) for row in new[:30]])
    assert singly == pytest.approx(split.predict(new)[:30], abs=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_come_close_to_the_true_ones(classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, classes))
    truth = np.exp(1.5 * X) / np.exp(1.5 * X).sum(axis=1, keepdims=True)
    y = (random.random((3000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    model = KernelRidgeClassifier(random_state=0).fit(X[:1000], y[:1000])
    best = log_loss(y[1000:], truth[1000:])
    assert best < log_loss(y[1000:], model.predict_proba(X[1000:])) < 1.06 * best


@pytest.mark.parametrize(("rows", "distinct"), [(3, 3), (40, 1), (400, 2)])
def test_few_or_repeated_rows_give_each_distinct_rows_mean(rows, distinct):
    X = (np.arange(rows) % distinct)[:, None].astype(float)
    model = KernelRidgeRegressor(alpha=1e-4, max_rows=100, random_state=0).fit(X, 3 * X[:, 0] + 1)
    assert model.predict(X) == pytest.approx(3 * X[:, 0] + 1, abs=0.02)
