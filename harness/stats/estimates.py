"""The winner's CV score and its gain over the untuned model, less their selection bias."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.evaluation.contributions import Contributions, Error, contributions, standard_error
from harness.evaluation.problem import Problem
from harness.evaluation.trial import Trial, ranked
from harness.model.predictions import Predictions
from harness.settings.experiment import ErrorCosts, Experiment
from harness.stats.ensembles import eligible
from harness.stats.intervals import (
    around,
    around_score,
    expected_score,
    fold_slices,
    limits_of,
    over_periods,
    row_overlap_factor,
)
from harness.stats.selection_bias import (
    OutOfFold,
    hidden_noise,
    learns,
    sampler_bias,
    selection_bias,
)
from harness.stats.thresholds import Rule, choose_cutoff, mean_cost
from harness.stats.verdict import Cost, Interval

CUTOFF_PARTS = 3  # each is cut where the others say; a choice can cost a hundred scorer calls
MOST_CUTOFF_ROWS = 10_000
LEAST_DISAGREEMENT = 0.1  # as a share of the distance to a perfect score


@dataclass
class Selection:
    """A winner, and all that it was chosen from."""

    problem: Problem
    experiment: Experiment
    trials: Sequence[Trial]
    ensembles: Sequence[Trial]
    oof: OutOfFold

    def __post_init__(self) -> None:
        self._winner = ranked(self.ensembles or self.trials)[0]
        self._uncut = self.oof(self._winner)

    def estimate(self, holdout: Predictions | None = None) -> Interval:
        """Return the winner's expected score on new rows.

        Args:
            holdout: The winner's predictions for the holdout. In time order they are one more
                period for the interval to cover. They never move the score.
        """
        problem, error = self.problem, self._widened(standard_error(self._blocks))
        found = around_score(problem, problem.scored_rows, self._score - self._bias, error)
        if problem.ordered:
            return over_periods(problem, found, self._cut or self._uncut, holdout)
        return found

    def gain_over(self, baseline: Trial) -> Interval:
        """Return the estimate less the baseline's expected score, paired on the same rows."""
        gain = self._score - self._bias - expected_score(self.problem, baseline.folds)
        if baseline.candidate.key == self._winner.candidate.key and not self._cut:
            return Interval(gain, gain, 0.0)  # the same model: only the correction lies between
        theirs = contributions(self.problem, self.problem.scored_rows, self.oof(baseline))
        return around(gain, self._widened(standard_error(self._blocks, theirs)))

    def disagrees_with(self, holdout: Predictions) -> bool:
        """Tell whether the holdout's score is far from the estimate: beyond chance, and by much."""
        problem, estimate = self.problem, self._score - self._bias
        score = problem.score(problem.holdout, holdout)
        own = standard_error(contributions(problem, problem.holdout, holdout)).reach
        of_folds = self._widened(standard_error(self._blocks)).reach
        if problem.ordered:  # the folds' own error holds the drift that is being looked for
            of_folds = min(
                of_folds, own * math.sqrt(len(problem.holdout) / len(problem.scored_rows))
            )
        best = limits_of(problem)[1]
        size = best - min(score, estimate) if math.isfinite(best) else abs(estimate)
        gap = abs(score - estimate)
        return gap > math.hypot(own, of_folds) and gap > LEAST_DISAGREEMENT * size

    def beats(self, dummy: Trial) -> bool:
        """Tell whether the winner is clearly ahead of the dummy, pairing rows only if need be."""
        estimate, chance = self.estimate(), expected_score(self.problem, dummy.folds)
        if (estimate.score if estimate.low is None else estimate.low) > chance:
            return True
        return self.gain_over(dummy).finding == "better"

    def cost(self, holdout: Predictions | None) -> Cost | None:
        """Return what the winner's errors cost, if the settings give them costs."""
        problem, rows, costs = self.problem, self.problem.scored_rows, self.experiment.threshold
        if not isinstance(costs, ErrorCosts):
            return None
        rule = self.experiment.cutoff_rule
        return Cost(
            cv=mean_cost(costs, problem, rows, self._cross_cut(costs if rule is None else rule)),
            holdout=mean_cost(costs, problem, problem.holdout, holdout) if holdout else None,
            uncut=mean_cost(costs, problem, rows, self._uncut),
        )

    @cached_property
    def _blocks(self) -> Contributions:
        return contributions(self.problem, self.problem.scored_rows, self._cut or self._uncut)

    @cached_property
    def _score(self) -> float:
        problem, scores, cut = self.problem, self._winner.folds, self._cut
        if cut:
            parts = zip(problem.folds, fold_slices(problem), strict=True)
            scores = [problem.score(fold.validation, cut.take(own)) for fold, own in parts]
        return expected_score(problem, scores)

    @cached_property
    def _bias(self) -> float:
        if self.experiment.recipe:  # nothing was picked
            return 0.0
        problem, winner, error = self.problem, self._winner, standard_error(self._blocks).size
        hidden = hidden_noise(problem, winner, self._uncut, error, len(self.trials))
        bias = self._selection_bias(error, hidden)
        if learns(self.experiment.search):
            bias += sampler_bias(problem, self.trials, winner, self.oof, hidden, bias)
        return bias

    def _selection_bias(self, error: float, hidden: float) -> float:
        def bias_among(trials: Sequence[Trial], picks: int = 1) -> float:
            return selection_bias(self.problem, trials, self.oof, error, hidden, picks)

        if not self.ensembles:
            return bias_among(self.trials)
        # The weights never saw the rows they are scored on, but the choice of members did.
        entry = self._winner.candidate.recipe.model
        settings = next(e for e in self.experiment.ensemble if e.method == entry["method"])
        members = eligible(settings, self.trials, len(self.experiment.portfolio))
        offered = Counter(trial.family for trial in eligible(settings, self.trials))  # by score
        shares: dict[str, float] = dict.fromkeys(offered, 0.0)
        weights = entry["weights"] or [1.0] * len(entry["members"])
        for member, weight in zip(entry["members"], weights, strict=True):
            shares[self.trials[member].family] += weight / sum(weights)
        bias = bias_among(self.ensembles)
        if not settings.method.startswith("vote"):  # other folds' rows share the hidden noise
            bias += bias_among(members) * (1 - 1 / hidden)
        for family in filter(shares.get, shares):
            rivals = [trial for trial in self.trials if trial.family == family]
            bias += shares[family] * bias_among(rivals, offered[family])
        return bias

    @cached_property
    def _cut(self) -> Predictions | None:
        """Return the winner's rows as `threshold` labels them; None if no cutoff matters."""
        rule = self.experiment.cutoff_rule
        if rule is None or not _reads_labels(self.problem, self._uncut):
            return None
        return self._cross_cut(rule)

    def _cross_cut(self, rule: Rule) -> Predictions:
        """Label the winner's rows at cutoffs that were chosen on other rows."""
        problem, oof = self.problem, self._uncut
        rows, values = problem.scored_rows, oof.values.copy()
        folds = np.arange(len(problem.folds))
        part = np.repeat(folds % CUTOFF_PARTS, [len(fold.validation) for fold in problem.folds])
        for own in (part == number for number in folds[:CUTOFF_PARTS]):
            others = np.flatnonzero(~np.isin(rows, rows[own]))
            if len(np.unique(problem.y[rows[others]])) < 2:  # repeats can leave no row unseen
                others = np.flatnonzero(~own)
            others = others[:: math.ceil(len(others) / MOST_CUTOFF_ROWS)]
            cutoff = choose_cutoff(rule, problem, rows[others], oof.take(others))
            values[own] = oof.take(own).cut_at(cutoff).values
        return Predictions(values, oof.probabilities, oof.margins)

    def _widened(self, error: Error) -> Error:
        """Widen an error for the folds' shared training rows, and for the correction's error."""
        variance = row_overlap_factor(self.problem) * error.size**2 + (self._bias / 2) ** 2
        return Error(math.sqrt(variance), error.blocks)


def _reads_labels(problem: Problem, oof: Predictions) -> bool:
    rows = problem.folds[0].validation
    first = oof.take(slice(len(rows)))
    scores = {problem.score(rows, first.cut_at(cutoff)) for cutoff in (None, -np.inf, np.inf)}
    return len(scores) > 1
