"""A model as MLflow serves it."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from harness.errors import DataError, InputError
from harness.model.model import Model


@dataclass(frozen=True)
class Served:
    model: Model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        rows, params = pd.DataFrame(model_input), params or {}
        interval, explain = params.get("interval"), int(params.get("explain") or 0)
        # Whoever sends a request must not be able to make the server read its own files.
        schema = replace(self.model.schema, folders=())
        try:
            return replace(self.model, schema=schema).answer(rows, interval, explain)
        except InputError as error:
            # MLflow has dropped the columns that it does not know; here, that was all of them.
            raise _bad_request(str(error) if len(rows.columns) else self._unknown()) from error

    def _unknown(self) -> str:
        features = self.model.schema.features
        named = ", ".join(f"'{name}'" for name in features[:10]) + ", ..." * (len(features) > 10)
        return (
            f"The rows have none of the model's columns ({named}). "
            "Posted CSV must be comma-separated, with a header in its first line."
        )

    def get_raw_model(self) -> Model:
        return self.model


def _bad_request(message: str) -> DataError:
    """Make an error of MLflow's own, since its server hides the message of any other."""
    from mlflow.exceptions import BAD_REQUEST, MlflowException

    class RequestError(MlflowException, DataError):
        pass

    return RequestError(message, BAD_REQUEST)
