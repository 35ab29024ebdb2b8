"""Giving a winner its training record, from which `evaluate`, `retrain` and `interval=` work."""

from dataclasses import asdict, astuple, replace
from typing import Any

import numpy as np

from harness.errors import InputError, StoreError
from harness.model.model import Model
from harness.model.predictions import Blend, Predictions, Vote
from harness.model.profile import Profile
from harness.model.record import TrainingRecord
from harness.search.study import Study
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.stats.conformal import calibrate
from harness.stats.drift import histograms_of
from harness.stats.unseen import learnt_rows
from harness.study.session import Session

RECIPE_KEYS = {
    "seed",
    "metric",
    "metrics",
    "cv",
    "encoder",
    "features",
    "resample",
    "threshold",
    "refit",
}


def add_record(session: Session) -> None:
    """Put the study's promise, and all else that later commands need, into the served model."""
    study, final = session.study, session.study.final
    assert final
    served = replace(final.served, record=training_record(study, final.served))
    study.final = replace(final, served=served)


def training_record(study: Study, model: Model) -> TrainingRecord:
    """Make the record of an assessed `study`'s winner, which is served as `model`."""
    problem, refit = study.problem, study.experiment.refit
    rows, predictions = problem.scored_rows, study.store.out_of_fold(study.winner)
    response = "values"
    if predictions.probabilities is not None:
        response = "probabilities"
    elif predictions.margins is not None and refit != "folds":  # a mean of models has no margins
        response = "margins"
    if study.holdout_predictions:
        rows = np.concatenate([rows, problem.holdout])
        predictions = Predictions.join([predictions, study.holdout_predictions])
    promised = study.verdict.promised or study.verdict.estimate
    return TrainingRecord(
        metric=problem.metric.name,
        promised=astuple(promised) if promised else (study.winner.score, None, None),
        conformal=calibrate(problem, rows, predictions, response),
        histograms=histograms_of(problem),
        rows=learnt_rows(problem.X if refit == "all" else problem.X.iloc[problem.train]),
        settings=_settings(study, model),
    )


def with_record(model: Model, location: Location, reference: str) -> Model:
    """Return a model with its record. One of format 1 gets it from its study, if that is here.

    Args:
        model: The loaded model. It is returned as it is, if no record can be had.
        location: The store.
        reference: What the model was loaded by.
    """
    if model.record:
        return model
    from harness.study.loading import add_features, open_study
    from harness.tracking.versions import registered_version

    try:
        version = registered_version(location, reference)
        study = open_study(location, version.study) if version else None
    except (InputError, StoreError):
        return model
    if not (version and study and add_features(location, study)):
        return model
    if study.links.trial_runs.get(study.winner.number) != version.run_id:
        return model  # the study went on, and found another winner
    problem = study.problem
    profile = Profile.of(model.schema, problem.X, problem.ordered, model.predictions, problem.train)
    return replace(model, profile=profile, record=training_record(study, model))


def _settings(study: Study, model: Model) -> dict[str, Any]:
    """Return the settings of a study that fits the winner's recipe, and searches nothing."""
    experiment, winner, members = study.experiment, study.winner, study.members(study.winner)
    recipe: dict[str, Any] = {"cutoff": model.cutoff}
    recipe["members"] = [
        asdict(member.candidate.recipe)
        | {"rows": member.candidate.rows, "params": member.candidate.params}
        for member in members
    ]
    ensemble = []
    if study.ensembles and isinstance(model.predictor, Blend):
        ensemble = [winner.candidate.recipe.model["method"]]
        if isinstance(model.predictor.combiner, Vote):
            recipe["vote"] = asdict(model.predictor.combiner)
    return experiment.model_dump(include=RECIPE_KEYS) | {
        "name": study.name,
        "data": redact(experiment.data.model_dump(exclude={"path", "loader", "options"})),
        "model": {member.family: experiment.model[member.family] for member in members},
        "ensemble": ensemble,
        "recipe": recipe,
    }
