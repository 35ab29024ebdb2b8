import re
import sys

import pytest

from harness.errors import ConfigError
from harness.model.adapters import why_unusable
from harness.model.build import check


def step(**entry):
    return {"features": {"s": entry}}


MISTAKES = [
    ({"family": "rf", "max_dept": 3}, "model.rf.params.max_dept: .* 'max_depth'"),
    ({"family": "xgb", "learning_rat": 1}, "model.xgb.params.learning_rat: .* 'learning_rate'"),
    ({"family": "rf", "max_features": "auto"}, "model.rf.params.max_features: .*'sqrt'"),
    ({"family": "xgb", "subsample": 1.5}, "model.xgb.params: .*subsample"),
    ({"family": "xgb", "objective": "binary:logistc"}, "model.xgb.params: .*logistc"),
    ({"family": "bagging", "estimator__depth": 1}, "model.bagging.params.estimator__depth"),
    ({"family": "lasso"}, "model.lasso has no classifier"),
    ({"family": "rf", "entry": {"classifier": "sklearn.svm.SVR"}}, "SVR is not a classifier"),
    ({"entry": {"calibrat": "sigmoid"}}, "model.logistic.calibrat .* 'calibrate'"),
    ({"entry": {"calibrate": "isotnic"}}, "model.logistic.calibrate .* 'isotonic'"),
    ({"entry": {"needs": ["scale"]}}, "model.logistic.needs .* 'scaled'"),
    ({"class_weight": {"lives": 2}}, "class_weight: .* 'lived'"),
    ({"family": "knn", "class_weight": "balanced"}, "cannot weigh rows. Use resample=over"),
    ({"family": "multinomial_nb"}, "model.multinomial_nb cannot take negative .* 'Debt'"),
    ({"family": "rules", "rules": [{"when": "Agee < 3", "then": "died"}]}, "rules: .* 'Age'"),
    ({"family": "rules", "rules": [{"when": "Age", "then": "died"}]}, "true or false"),
    ({"family": "rules"}, "model.rules.params.rules must list"),
    ({"resample": "smot"}, "resample.step .* 'smote'"),
    ({"resample": {"step": "smote", "k_neighbours": 2}}, "resample.k_neighbours: .* 'k_neighbors'"),
    (step(step="pcaa"), "features.s.step: .* 'pca'"),
    (step(k=3), "features.s must name a step"),
    (step(step="pca", n_component=2), "features.s.n_component: .* 'n_components'"),
    (step(step="pca", n_components=-2), "features.s.n_components"),
    (step(step="pca", colums=["Age"]), "features.s.colums: .* 'columns'"),
    (step(step="drop", columns=["Agee"]), "features.s: .* 'Age'"),
    (step(step="isomap", columns=["Agee"]), "features.s: .* 'Age'"),
    (step(step="drop"), "features.s: say which columns"),
    (step(step="keep", columns=[]), "no feature column is left"),
    (step(step="derive", expression="Fair + 1"), "features.s: .* 'Fare'"),
    (step(step="derive", expression="Age - Age.mean()"), "depends on other rows"),
    (step(step="derive", expression="Age +"), "features.s: cannot compute"),
    (step(step="extract", columns="Sex", pattern="("), "not a regular expression"),
    (step(step="formula", formula="scale(Agee)"), "features.s: .* 'Age'"),
    (step(step="impute", strategy="meen"), "features.s: .* 'mean'"),
    (step(step="impute", columns="Sex", strategy="mean"), "needs numbers, but 'Sex'"),
    (step(step="standard_scale", columns="Sex"), "needs numbers, but 'Sex'"),
    (step(step="ordinal", columns="Embarked", order=["S", "C"]), re.escape("leaves out ['Q']")),
    (step(step="box_cox", columns="Fare"), "'Fare' goes down to 0. Set `shift: 1`"),
    (step(step="select_k_best", score_func="chi2"), "chi-squared cannot take negative .* 'Debt'"),
    (step(step="polynomial", degree=9), "past the limit of 10,000"),
    (step(step="tfidf"), "no column was read as text"),
    (step(step="sklearn.svm.SVC"), "has no transform method"),
]


@pytest.mark.parametrize(("settings", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_a_mistake_is_refused_with_its_key_and_fix(kit, titanic, settings, message):
    X, y = titanic
    X = X.drop(columns=["Name", "Ticket", "Cabin"]).assign(Debt=1.0)
    X.loc[500, "Debt"] = -1.0
    with pytest.raises(ConfigError, match=message):
        check([kit.recipe(**settings)], kit.context(X, y, classes=("died", "lived")), X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"resample": "smote"}, "evens out classes, but the target is numeric"),
        ({"class_weight": "balanced"}, "no classes to weigh"),
        ({"entry": {"calibrate": "sigmoid"}}, "no probabilities"),
        ({"family": "lda"}, "model.lda has no regressor"),
        ({"C": 0}, "C must be above 0"),
        (step(step="select_k_best", score_func="chi2"), "compares classes"),
    ],
)
def test_what_needs_classes_is_refused_for_a_numeric_target(kit, settings, message):
    X, y = kit.numbers("regression")
    with pytest.raises(ConfigError, match=message):
        check([kit.recipe(**settings)], kit.context(X, y), X, y)


def test_a_missing_extra_says_how_to_install_it(kit, monkeypatch, request):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    why_unusable.cache_clear()
    request.addfinalizer(why_unusable.cache_clear)
    X, y = kit.numbers()
    with pytest.raises(ConfigError, match=re.escape("pip install lightgbm")):
        check([kit.recipe("lightgbm")], kit.context(X, y), X, y)
