"""The callbacks that write to MLflow and Optuna, on one thread, so that fits never wait."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Semaphore, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from harness.collector import collector_paused
from harness.errors import HarnessError, StoreError
from harness.evaluation.trial import ENSEMBLE, Trial
from harness.search.scheduler import WAKE_SECONDS, wait_for_any
from harness.settings.location import Location
from harness.storage.faults import SAFE, store_error
from harness.study.session import Callback, Session

if TYPE_CHECKING:
    from harness.tracking.runs import StudyRuns

T = TypeVar("T")
MOST_WAITING = 128  # writes; more would leave much to do once a time budget is spent
RENEW_SECONDS = 15
OUTAGE_SECONDS = 60
CATCH_UP_SECONDS = 1.5  # for queued writes after Ctrl-C; the next command does the rest
CLOSING_SECONDS = 4


class Recorder(Callback):
    """Logs a study and its trials to MLflow, and lends its thread to other callbacks.

    Its first failure is set on the scheduler's alarm, and raised by every later call.
    """

    @contextmanager
    def around_study(self, session: Session) -> Iterator[None]:
        self.location = Location.of(session.study.experiment)
        self._hold_file = session.hold_file
        self._alarm: Future[Any] = session.scheduler.alarm
        self._queue: SimpleQueue[Callable[[StudyRuns], object] | None] = SimpleQueue()
        self._opened: Future[None] = Future()
        self._room = Semaphore(MOST_WAITING)
        self._status, self._stop_by = "FAILED", math.inf
        # A daemon, so that a server that hangs cannot keep the command from ending.
        thread = Thread(target=self._work, args=[session], daemon=True)
        thread.start()
        try:
            yield
            self.now(lambda runs: None)
        except BaseException as error:
            self._status = "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
            self._stop_by = monotonic() + CATCH_UP_SECONDS
            self._queue.put(None)
            thread.join(CLOSING_SECONDS)
            raise
        self._status = "FINISHED"
        self._queue.put(None)
        while thread.is_alive():
            thread.join(WAKE_SECONDS)
        self._check()

    def on_trial(self, session: Session, trial: Trial) -> None:
        self.later(lambda runs: runs.log_trial(trial))

    def on_finish(self, session: Session) -> None:
        study, recorded = session.study, self.recorded_trials()
        if recorded > len(study.trials):
            study.remarks.append(
                f"These are the first {len(study.trials)} of the {recorded} trials that this study "
                "has had. Its MLflow run, report and aliases still show the longer search."
            )
        self.now(lambda runs: runs.log_outcome())

    def recorded_trials(self) -> int:
        """Count the trials of a larger budget that has recorded this study; 0 if none has."""
        return self.now(lambda runs: runs.recorded_trials if runs.is_superseded() else 0)

    def later(self, write: Callable[..., Any], *args: Any) -> None:
        """Queue `write(runs, *args)`."""
        self._check()
        while not self._room.acquire(timeout=0.1):
            self._check()
        self._queue.put(lambda runs: write(runs, *args))

    def now(self, call: Callable[..., T], *args: Any) -> T:
        """Call `call(runs, *args)` after all that is queued, and return its result."""
        answer: Future[T] = Future()
        self.later(lambda runs: answer.set_result(call(runs, *args)))
        wait_for_any([answer, self._alarm])
        self._check()
        return answer.result()

    def _check(self) -> None:
        if self._alarm.done():
            self._alarm.result()

    def wait_until_open(self) -> None:
        """Wait until MLflow is imported: two threads that import it at once can both fail."""
        wait_for_any([self._opened, self._alarm])
        self._check()

    def _work(self, session: Session) -> None:
        runs = None
        try:
            # This import takes a second or two, which is spent while workers fit.
            with collector_paused():
                from harness.tracking.runs import StudyRuns

                runs = StudyRuns(self.location, session.study, session.holder)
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
                write = self._queue.get(timeout=1)
                if write is None:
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
                f"The store {self.location.folder} was moved or deleted while in use. If it was "
                f"moved, name its new place with store=. {SAFE}"
            )
        if isinstance(error, HarnessError):
            return error
        return store_error(self.location.mlflow, error)


@dataclass
class OptunaRecorder(Callback):
    """Copies the trials to Optuna's storage, each with the id of its MLflow run."""

    recorder: Recorder

    @contextmanager
    def around_study(self, session: Session) -> Iterator[None]:
        self.recorder.later(self._open, session)
        yield

    def on_trial(self, session: Session, trial: Trial) -> None:
        if trial.family != ENSEMBLE:
            self.recorder.later(lambda runs: self._copy.add(trial, runs.child(trial).run_id))

    def replace(self, trial: Trial) -> None:
        """Overwrite the copy of a trial that has run more folds since it closed."""
        self.recorder.later(lambda runs: self._copy.replace(trial, runs.child(trial).run_id))

    def _open(self, runs: "StudyRuns", session: Session) -> None:
        from harness.samplers.dashboard import OptunaCopy

        self._copy = OptunaCopy(self.recorder.location, session.study, session.space)
