"""Predicting a table's rows with a stored model."""

from harness.data.table import read_table
from harness.settings.data import DataSettings
from harness.settings.location import Location
from harness.settings.store import StoreSettings
from harness.tracking.registry import load_model


class PredictSettings(StoreSettings):
    model: str
    input: str
    output: str = "predictions.csv"
    probabilities: bool = False
    data: DataSettings = DataSettings()


def predict_table(settings: PredictSettings) -> int:
    """Write the predictions, and return how many there are."""
    model = load_model(Location.of(settings), settings.model)
    rows = read_table(settings.data.model_copy(update={"path": settings.input})).frame
    answers = model.answer(rows)
    if not settings.probabilities:
        answers = answers[[model.target.name]]
    if model.id_column:
        answers.insert(0, model.id_column, rows[model.id_column])
    answers.to_csv(settings.output, index=False)
    return len(answers)
