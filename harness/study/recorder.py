"""The one thread that writes to MLflow and Optuna, so that fits never wait for them."""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Semaphore, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from harness.errors import HarnessError, StoreError
from harness.evaluation.trial import ENSEMBLE, Trial
from harness.search.study import Study
from harness.settings.location import Location
from harness.space.space import Space
from harness.storage.faults import SAFE, store_error
from harness.storage.locking import Holder

if TYPE_CHECKING:
    from harness.tracking.runs import StudyRuns

T = TypeVar("T")
MOST_WAITING = 64  # writes; more would leave much to do once a time budget is spent
RENEW_SECONDS = 15
OUTAGE_SECONDS = 60
CATCH_UP_SECONDS = 1.5  # for queued writes after Ctrl-C; the next command does the rest
CLOSING_SECONDS = 4


class Recorder:
    """Its first failure is set on `alarm`, and raised by every later call."""

    def __init__(
        self,
        location: Location,
        study: Study,
        space: Space,
        holder: Holder,
        hold_file: Path,
        alarm: Future[Any],
    ) -> None:
        self._location, self._hold_file, self._alarm = location, hold_file, alarm
        self._queue: SimpleQueue[Callable[[StudyRuns], object] | None] = SimpleQueue()
        self._opened: Future[None] = Future()
        self._room = Semaphore(MOST_WAITING)
        self._status, self._stop_by = "FAILED", math.inf
        # A daemon, so that a server that hangs cannot keep the command from ending.
        self._thread = Thread(target=self._work, args=[study, space, holder], daemon=True)
        self._thread.start()

    def trial(self, trial: Trial) -> None:
        self.later(self._log_trial, trial)

    def later(self, write: Callable[..., Any], *args: Any) -> None:
        """Queue `write(runs, *args)`."""
        self.check()
        while not self._room.acquire(timeout=0.1):
            self.check()
        self._queue.put(lambda runs: write(runs, *args))

    def now(self, call: Callable[..., T], *args: Any) -> T:
        """`call(runs, *args)`, after all that is queued."""
        answer: Future[T] = Future()
        self.later(lambda runs: answer.set_result(call(runs, *args)))
        wait([answer, self._alarm], return_when=FIRST_COMPLETED)
        self.check()
        return answer.result()

    def check(self) -> None:
        if self._alarm.done():
            self._alarm.result()

    def wait_until_open(self) -> None:
        """Call this before importing MLflow: two threads that import it at once can both fail."""
        wait([self._opened, self._alarm], return_when=FIRST_COMPLETED)
        self.check()

    def flush(self) -> None:
        self.now(lambda runs: None)

    def close(self, status: str) -> None:
        """End the parent run. Unless it FINISHED, this is quick and raises nothing."""
        self._status, finished = status, status == "FINISHED"
        self._stop_by = math.inf if finished else monotonic() + CATCH_UP_SECONDS
        self._queue.put(None)
        self._thread.join(None if finished else CLOSING_SECONDS)
        if finished:
            self.check()

    def _work(self, study: Study, space: Space, holder: Holder) -> None:
        runs = None
        try:
            # These imports take a second or two, which is spent while workers fit.
            from harness.samplers.dashboard import OptunaCopy
            from harness.tracking.runs import StudyRuns

            runs = StudyRuns(self._location, study, holder)
            self._optuna = OptunaCopy(self._location, study, space)
            self._opened.set_result(None)
            self._write_all(runs)
            runs.end(self._status)
        except Exception as error:
            self._alarm.set_exception(self._explain(error))
            with suppress(Exception):  # the first failure is the one to report
                if runs and runs.parent.is_ours():
                    runs.end("FAILED")

    def _write_all(self, runs: "StudyRuns") -> None:
        renewed = monotonic()
        while monotonic() < self._stop_by:
            with suppress(Empty):
                if (write := self._queue.get(timeout=1)) is None:
                    return
                self._room.release()
                write(runs)
            self._hold_file.stat()  # fails if the store is no longer there
            if monotonic() - renewed > RENEW_SECONDS:
                try:
                    runs.parent.renew()
                    renewed = monotonic()
                except Exception as error:  # after a sleep, the network takes a moment to return
                    if isinstance(error, HarnessError) or monotonic() - renewed > OUTAGE_SECONDS:
                        raise

    def _explain(self, error: Exception) -> HarnessError:
        if not self._hold_file.exists():
            return StoreError(
                f"The store {self._location.folder} was moved or deleted while in use. If it was "
                f"moved, name its new place with store=. {SAFE}"
            )
        if isinstance(error, HarnessError):
            return error
        return store_error(self._location.mlflow, error)

    def _log_trial(self, runs: "StudyRuns", trial: Trial) -> None:
        run_id = runs.log_trial(trial)
        if trial.family != ENSEMBLE:
            self._optuna.add(trial, run_id)
