"""The one thread that writes to MLflow and Optuna, so that fits never wait for them."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from harness.engine.study import ENSEMBLE, Study
from harness.errors import HarnessError, StoreError
from harness.evaluation.trial import Trial
from harness.search.dashboard import OptunaCopy
from harness.settings.location import Location
from harness.space.space import Space

if TYPE_CHECKING:
    from harness.tracking.runs import StudyRuns

T = TypeVar("T")
MOST_WAITING = 512


class Recorder:
    def __init__(self, location: Location, study: Study, space: Space) -> None:
        self._location = location
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="recorder")
        self._opening = self._thread.submit(self._open, study, space)
        self._waiting: deque[Future[Any]] = deque([self._opening])

    def trial(self, trial: Trial) -> None:
        self.later(self._log_trial, trial)

    def later(self, write: Callable[..., Any], *args: Any) -> None:
        """Queue `write(runs, *args)`. An earlier write's failure is raised here."""
        self._waiting.append(self._thread.submit(lambda: write(self._opening.result(), *args)))
        self.check(MOST_WAITING)

    def now(self, call: Callable[..., T], *args: Any) -> T:
        """`call(runs, *args)`, after all that is queued."""
        self._waiting.append(
            future := self._thread.submit(lambda: call(self._opening.result(), *args))
        )
        self.check(0)
        return future.result()

    def check(self, most_waiting: float = float("inf")) -> None:
        while self._waiting and (self._waiting[0].done() or len(self._waiting) > most_waiting):
            try:
                self._waiting.popleft().result()
            except HarnessError:
                raise
            except Exception as error:
                raise StoreError(
                    f"Cannot write to {self._location.mlflow}: {error}\nFinished trials are safe. "
                    "Once this is mended, the same command goes on and fills in what is missing."
                ) from error

    def close(self, status: str) -> None:
        """End the parent run. After a failure, what is still queued is left to the next command."""
        if status == "FINISHED":
            self.now(lambda runs: runs.end(status))
        self._thread.shutdown(cancel_futures=status == "KILLED")
        if status != "FINISHED":
            with suppress(Exception):  # the failure that brought us here is the one to report
                self._opening.result().end(status)

    def _open(self, study: Study, space: Space) -> "StudyRuns":
        from harness.tracking.runs import StudyRuns  # a second or two, spent while workers fit

        self._optuna = OptunaCopy(self._location, study, space)
        return StudyRuns(self._location, study)

    def _log_trial(self, runs: "StudyRuns", trial: Trial) -> None:
        run_id = runs.log_trial(trial)
        if trial.family != ENSEMBLE:
            self._optuna.add(trial, run_id)
