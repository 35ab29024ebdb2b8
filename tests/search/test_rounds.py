import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier

from harness.config.compose import compose_experiment
from harness.evaluation.trial import Candidate
from harness.search.racing import Rounds
from harness.space.recipe import Context
from harness.space.space import Space

# So noisy that a quick learner overfits within a few rounds.
X, y = make_classification(400, 6, flip_y=0.4, random_state=0)
TABLE = pd.DataFrame(X).add_prefix("x").assign(y=y)
ROUNDS = "model.xgb.params.n_estimators"
BOOSTING = (
    "data.target=y",
    "features=none",
    "metric=neg_log_loss",
    "model=xgb",
    f"{ROUNDS}=2..60",
    "model.xgb.params.early_stopping_rounds=null",
    "model.xgb.params.learning_rate=0.2..0.5",
    "search.sampler.n_startup_trials=3",
    "log.trials=best",
)


def counts(study):
    return [trial.params[ROUNDS] for trial in study.trials]


def test_a_trial_ends_on_its_best_round_count_with_plain_xgboosts_scores(run):
    picked = run(*BOOSTING, "search.trials=3", frame=TABLE)
    asked = run(*BOOSTING, "search.trials=3", "search.race=false", frame=TABLE)
    assert all(2 <= few <= many for few, many in zip(counts(picked), counts(asked), strict=True))
    assert sum(counts(picked)) < sum(counts(asked)) / 2
    assert picked.winner.score > asked.winner.score
    for trial in picked.trials:
        plain = XGBClassifier(**trial.candidate.recipe.params, random_state=0, n_jobs=1)
        assert plain.n_estimators == trial.params[ROUNDS]
        folds = [tuple(fold) for fold in picked.problem.folds[: len(trial.folds)]]
        expected = cross_val_score(plain, X, y, cv=folds, scoring="neg_log_loss")
        assert trial.folds == pytest.approx(expected, abs=1e-9)
    served = picked.served.predictor.estimator
    assert served.get_booster().num_boosted_rounds() == picked.winner.params[ROUNDS]


def test_a_continued_study_picks_what_an_unbroken_one_does(run, monkeypatch):
    monkeypatch.setattr("harness.samplers.sampling.EPOCH", 6)
    run(*BOOSTING, "search.trials=7", frame=TABLE)
    continued = run(*BOOSTING, "search.trials=14", frame=TABLE)
    unbroken = run(*BOOSTING, "search.trials=14", "store=other", frame=TABLE)
    assert [(t.params, t.state, t.folds) for t in continued.trials] == [
        (t.params, t.state, t.folds) for t in unbroken.trials
    ]


def variants(words, picks):
    space = Space(compose_experiment(words))
    context = Context("binary", (0, 1), {"x": "numeric"}, 0)
    return Rounds(space, context).variants(Candidate.at(space.point(picks)))


def test_every_count_is_in_the_searched_range_and_shares_the_largest_fit():
    random = np.random.default_rng(0)
    for _ in range(20):
        low, step, steps = (int(n) for n in random.integers(1, 30, 3))
        allowed = range(low, low + step * steps + 1, step)
        most = int(random.choice(allowed))
        picks = {ROUNDS: most, "model.xgb.params.learning_rate": 0.3}
        found = variants([*BOOSTING, f"{ROUNDS}={low}..{allowed[-1]}@{step}"], picks)
        sizes = [variant.params[ROUNDS] for variant in found]
        assert sizes[0] == most
        assert set(sizes) <= set(allowed)
        assert found[0].smaller == tuple(sorted(set(sizes[1:])))


@pytest.mark.parametrize(("family", "counts"), [("rf", 1), ("gradient_boosting", 7)])
def test_only_a_booster_is_tried_at_fewer_trees_than_were_asked_for(family, counts):
    trees, share = (f"model.{family}.params.{name}" for name in ("n_estimators", "max_features"))
    words = [f"model={family}", f"{trees}=1..100", f"{share}=0.1..1.0"]
    assert len(variants(words, {trees: 80, share: 0.5})) == counts
