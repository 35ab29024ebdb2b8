"""What `harness.run` and `harness.load` return."""

import math
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.api.estimator import Estimator
from harness.commands.output import as_html
from harness.errors import InputError
from harness.evaluation.trial import Trial, ranked
from harness.model.predictions import Predictions
from harness.report.summary import as_data, as_text
from harness.samplers.sampling import parameter_importances
from harness.search.study import Study
from harness.settings.location import Location
from harness.settings.objects import is_object_name, restore
from harness.settings.secrets import redact
from harness.space.space import Space
from harness.stats.verdict import Interval
from harness.storage.problems import has_features
from harness.study.report import MOST_SECONDS
from harness.tracking.loading import load_model

if TYPE_CHECKING:
    from harness.report.figures import Figure


class Result:
    """A finished study. In Jupyter it displays as its report.

    Args:
        study: The study, with its model as it was scored.
        index: That of the DataFrame it ran on. Without one, rows are known by their positions.
    """

    def __init__(self, study: Study, index: pd.Index | None = None) -> None:
        self._study, self._index = study, index
        self._location = Location.of(study.experiment)
        self.name: str = study.name
        self.run_id: str = study.links.run_id
        self.metric: str = study.problem.metric.name
        self.trials: list[Trial] = [*study.trials, *study.ensembles]
        self.best: Trial = study.winner
        self.best_score: float = study.winner.score
        self.model_uri: str = study.links.model_uri
        self.estimate: Interval | None = study.verdict.estimate
        self.holdout: Interval | None = study.verdict.holdout
        self.report: Path | None = Path(study.report) if study.report else None

    @cached_property
    def best_model(self) -> Estimator:
        """Return the registered model."""
        return Estimator(self._study.served or load_model(self._location, self.model_uri))

    @property
    def best_params(self) -> dict[str, Any]:
        """Return the winner's searched parameters, by their full keys."""
        params = self.best.candidate.params
        return {key: restore(v, key) if is_object_name(v) else v for key, v in params.items()}

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Tabulate the complete trials by number, best first."""
        rows = {
            trial.number: {
                "model": trial.family,
                "score": trial.score,
                "spread": trial.spread,
                "train_score": trial.train_score,
                "fit_time": trial.fit_time,
                **trial.candidate.params,
            }
            for trial in ranked(self.trials)
        }
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="trial"))

    @property
    def oof(self) -> pd.DataFrame:
        """Return the winner's out-of-fold predictions, with the columns of `best_model.answer`.

        Holdout rows have none. A row that several folds score gets the mean of their predictions.
        """
        study, model = self._study, self._study.model
        assert model
        rows = study.problem.X.index.to_numpy()[study.problem.scored_rows]
        predictions = _one_for_each(
            rows, study.store.out_of_fold(study.winner), model.target.classes
        )
        positions = np.unique(rows)
        index = pd.Index(positions) if self._index is None else self._index[positions]
        return pd.DataFrame(model.as_columns(predictions.cut_at(model.cutoff)), index)

    def plot(self, name: str) -> "Figure":
        """Draw one of the report's plots, and return it as a matplotlib Figure.

        Args:
            name: The start of its title on the page, such as "confusion", "roc", "calibration",
                "residuals" or "permutation importance". An unknown name lists those that apply.
        """
        from harness.report.figures import study_figure
        from harness.report.subject import Subject

        study = self._study
        if not has_features(study.problem):
            raise InputError(f"This store lacks the table. Use harness.load({self.name!r}, data=).")
        importances = partial(parameter_importances, Space(study.experiment))
        return study_figure(Subject(study, MOST_SECONDS, math.inf, importances), name)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return redact(as_data(self._study))

    def __repr__(self) -> str:
        return redact(as_text(self._study))

    def _repr_html_(self) -> str:
        return as_html(repr(self), self.report)


def _one_for_each(rows: np.ndarray, predictions: Predictions, classes: tuple) -> Predictions:
    """Put the predictions for `rows` in the rows' order, and average those of one row."""
    if len(np.unique(rows)) == len(rows):
        return predictions.take(np.argsort(rows))

    def mean(values: Any) -> Any:
        if values is None:
            return None
        return pd.DataFrame(values).groupby(rows).mean().to_numpy().reshape(-1, *values.shape[1:])

    if not classes:
        return Predictions(mean(predictions.values))
    probabilities, votes = mean(predictions.probabilities), np.eye(len(classes))[predictions.values]
    labels = (mean(votes) if probabilities is None else probabilities).argmax(axis=1)
    return Predictions(labels, probabilities, mean(predictions.margins))
