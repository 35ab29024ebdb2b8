"""MLflow's server, with its UI set to open in the mode for model training.

The UI keeps its mode in the browser alone, and any click forgets a mode that a link gave.
`mlflow server --app-name harness` loads this module through an entry point.
"""

from typing import Any

from flask import request
from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

__all__ = ["app"]

SET_MODE = b"""<script>localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"'</script>"""


@pages.after_request
def _set_mode(response: Any) -> Any:
    if request.path == "/" and response.status_code == 200:
        response.direct_passthrough = False
        response.set_data(response.get_data().replace(b"<head>", b"<head>" + SET_MODE, 1))
    return response
