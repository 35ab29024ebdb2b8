"""A Study: one search on one problem, and all that came of it."""

from dataclasses import dataclass, field
from functools import cached_property

from harness.evaluation.problem import Problem
from harness.evaluation.trial import ENSEMBLE, Job, Trial, ranked
from harness.model.model import Model, Packed, pack
from harness.model.predictions import Predictions
from harness.search.scheduler import Store
from harness.settings.experiment import Experiment
from harness.stats.curves import Curve
from harness.stats.intervals import expected_score
from harness.stats.verdict import Verdict


@dataclass
class Links:
    """Where a study is in MLflow."""

    experiment_id: str = ""
    run_id: str = ""
    trial_runs: dict[int, str] = field(default_factory=dict)
    model_uri: str = ""
    version: str = ""
    alias: str = ""


@dataclass(frozen=True)
class FinalModel:
    """A trial's model, ready to be logged."""

    key: str  # stands for its content
    scored: Model  # has not seen the holdout
    served: Model  # predicts the same, unless refit=all
    has_probabilities: bool
    jobs: list[Job]

    @cached_property
    def packed(self) -> Packed:
        return pack(self.served, self.has_probabilities)

    @cached_property
    def packed_as_scored(self) -> bytes:
        return pack(self.scored, False).content


@dataclass(eq=False)
class Study:
    id: str
    experiment: Experiment
    problem: Problem
    store: Store  # out-of-fold predictions of trials, ensembles and baselines alike

    trials: list[Trial] = field(default_factory=list)  # the search's, by number
    # Numbered after the trials. `candidate.recipe.model` has `method`, `members` (trial numbers)
    # and, for votes, `weights`. Each fold is scored by weights that were set without it.
    ensembles: list[Trial] = field(default_factory=list)
    baselines: dict[str, Trial] = field(default_factory=dict)  # dummy, untuned

    model: Model | None = None  # the winner as scored: it has not seen the holdout
    final: FinalModel | None = None  # only the command that fitted it has it at hand
    holdout_predictions: Predictions | None = None
    curves: list[Curve] = field(default_factory=list)  # of the best single trial
    verdict: Verdict = field(default_factory=Verdict)

    notes: list[str] = field(default_factory=list)  # about the table, before the first trial
    remarks: list[str] = field(default_factory=list)  # about how the search went
    links: Links = field(default_factory=Links)
    report: str | None = None
    fits: int = 0  # made by the latest command

    @property
    def name(self) -> str:
        return self.experiment.title

    @property
    def served(self) -> Model | None:
        """Return the winner's model as it is registered."""
        return self.final.served if self.final else None

    @property
    def optuna_name(self) -> str:
        return f"{self.name}-{self.experiment.search.label}-{self.id[:8]}"

    @property
    def best_trial(self) -> Trial:
        return ranked(self.trials)[0]

    @property
    def winner(self) -> Trial:
        """Return the best ensemble if one was asked for, otherwise the best trial."""
        return ranked(self.ensembles or self.trials)[0]

    @property
    def baseline_scores(self) -> dict[str, float]:
        """Return each baseline's score, with the folds weighed as they are in the estimate."""
        return {name: expected_score(self.problem, t.folds) for name, t in self.baselines.items()}

    def members(self, trial: Trial) -> list[Trial]:
        """List the trials whose models make up this one's."""
        if trial.family != ENSEMBLE:
            return [trial]
        return [self.trials[number] for number in trial.candidate.recipe.model["members"]]

    def pareto_front(self) -> list[Trial]:
        """List the trials that no other beats on both the score and `search.objective`."""
        front: list[Trial] = []
        objective = self.experiment.search.objective
        if objective:
            for trial in ranked(self.trials):
                if not front or getattr(trial, objective) < getattr(front[-1], objective):
                    front.append(trial)
        return front
