import pytest
from sklearn.metrics import get_scorer, get_scorer_names

from harness.errors import counted
from harness.stats.verdict import Interval, MetricDisplay, number, p_text


def test_exactly_the_scorers_that_scikit_learn_negates_are_errors():
    for name in get_scorer_names():
        negated = "greater_is_better=False" in repr(get_scorer(name))
        assert MetricDisplay(name).is_error == negated, name


@pytest.mark.parametrize(
    ("metric", "said"),
    [
        ("neg_root_mean_squared_error", "RMSE (lower is better)"),
        ("neg_log_loss", "log loss (lower is better)"),
        ("roc_auc_ovr", "AUC ovr (higher is better)"),
        ("sklearn.metrics.mean_pinball_loss", "mean pinball loss (lower is better)"),
    ],
)
def test_everyday_names(metric, said):
    assert str(MetricDisplay(metric)) == said


def test_an_errors_interval_is_positive_and_in_order():
    rmse = MetricDisplay("neg_root_mean_squared_error")
    assert rmse.text(Interval(-157.6, -170.0, -150.0)) == "157.6 (95%: 150.0 to 170.0)"
    assert rmse.text(0.0) == "0.0000"
    assert rmse.text(-0.001864) == "0.00186"
    assert number(0.000247, like=0.8874) == "0.0002"
    assert MetricDisplay("r2").text(-0.5) == "-0.5000"


def test_small_words():
    assert [p_text(1e-9), p_text(0.03, prefix=True)] == ["<0.001", "p=0.030"]
    assert [counted(1, "trial"), counted(1200, "class")] == ["1 trial", "1,200 classes"]
