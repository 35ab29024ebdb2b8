"""Running many studies at once on one pool of workers, for their holdout scores alone."""

import math
import re
import shutil
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple

from harness.data.fingerprint import fingerprint
from harness.errors import HarnessError, InputError, SearchError
from harness.evaluation.problem import Problem
from harness.evaluation.trial import TRAINING_ROWS
from harness.executors.shared import Share, SharedPool
from harness.model.predictions import Predictions
from harness.search.cell import Cell
from harness.search.scheduler import Executor
from harness.search.study import Study
from harness.settings.experiment import Experiment
from harness.settings.location import Location
from harness.settings.secrets import redact
from harness.storage.fits import FitStore
from harness.storage.identity import study_id
from harness.storage.ledger import Ledger
from harness.storage.records import as_type, from_json, read_predictions, to_json, write_predictions
from harness.study.assess import count_holdout_use
from harness.study.combine import combine, score_winner, scoring_fits
from harness.study.optimize import optimize
from harness.study.progress import Progress
from harness.study.run import recording
from harness.study.search import search
from harness.study.session import Callback, Session

RECHECK_SECONDS = 1  # a cluster may have gained a worker


@dataclass(frozen=True)
class CellTask:
    """A cell that is still to run."""

    cell: Cell  # its table, method and seed
    load: Callable[[], tuple[Problem, Experiment]]  # as `run.load_problem` does
    timed: bool = False  # its budget is in seconds, so it must have the workers to itself


class CellResult(NamedTuple):
    cell: Cell
    predictions: Predictions | None = None  # for the holdout


class CellRunner(Callback):
    """Runs each cell as a study on a thread of its own, with as many at once as there are workers.

    Args:
        name: What the studies' names start with.
        location: The store, where each finished fit, trial and cell is kept.
        executor: The workers.
        record: Whether to record each study in full, with its curves, report and model.
    """

    def __init__(
        self, name: str, location: Location, executor: Executor, record: bool = False
    ) -> None:
        self._name, self._location, self._record = name, location, record
        self._pool = SharedPool(executor)
        self._loading = Lock()  # caches and first imports are not safe between threads
        self._stopped: Future[None] = Future()
        self._fits: list[int] = []

    @property
    def fits(self) -> int:
        """Count the fits that this runner has made."""
        return sum(self._fits)

    def run(
        self, tasks: Sequence[CellTask], progress: Progress
    ) -> Generator[CellResult, None, None]:
        """Yield the result of each of the `tasks` as it ends, and count it on `progress`."""
        waiting = deque(sorted(tasks, key=lambda task: task.timed))
        running: set[Future[CellResult]] = set()
        with (
            # Threads undo each other's filters, which would let out what a study keeps quiet.
            warnings.catch_warnings(action="ignore"),
            progress.bar("Cells", len(tasks), unit="cell") as bar,
            ThreadPoolExecutor(len(tasks), "cell") as threads,
        ):
            try:
                while waiting or running:
                    while waiting and len(running) < self._room_for(waiting[0]):
                        running.add(threads.submit(self._run_one, waiting.popleft()))
                    done, running = wait(running, RECHECK_SECONDS, FIRST_COMPLETED)
                    for future in done:
                        bar.update()
                        yield future.result()
            finally:
                self._stopped.set_result(None)

    @contextmanager
    def around_study(self, session: Session) -> Iterator[None]:
        alarm = session.scheduler.alarm

        def interrupt(_: object) -> None:  # Ctrl-C reaches only the main thread
            with suppress(InvalidStateError):
                alarm.set_exception(KeyboardInterrupt())

        self._stopped.add_done_callback(interrupt)
        try:
            yield
        finally:
            self._fits.append(session.scheduler.count)

    def _room_for(self, task: CellTask) -> int:
        return 1 if task.timed or self._record else self._pool.executor.slots

    def _run_one(self, task: CellTask) -> CellResult:
        cell, started = task.cell, monotonic()
        try:
            with self._loading:
                problem, experiment = task.load()
            cell = replace(cell, metric=problem.metric.name)
            experiment = experiment.model_copy(update={"name": self._study_name(cell)})
            if not self._record:
                return self._run_unrecorded(cell, problem, experiment, started)
            ledger, callbacks = Ledger(self._location.private), recording(Progress(quiet=True))
            callbacks.append(self)
            study = optimize(problem, experiment, ledger, self._pool.executor, callbacks)
            return _result(cell, study)
        except (InputError, SearchError) as error:
            reason = str(error)
        except HarnessError:
            raise  # the store or the cluster has failed, as it would for every cell
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
        return CellResult(replace(cell, reason=redact(reason)))

    def _run_unrecorded(
        self, cell: Cell, problem: Problem, experiment: Experiment, started: float
    ) -> CellResult:
        # Its models go to a folder of its own, which can be deleted without harm to any other.
        models = self._location.private / "cells" / experiment.title
        with closing(Ledger(self._location.private, models)) as ledger:
            key = _cell_key(ledger, problem, experiment)
            stored = ledger.get("cells", "cell", key)
            if stored:
                names = {"table": cell.table, "method": cell.method}
                held = ledger.get("cells", "holdout_predictions", key)
                return CellResult(
                    as_type(Cell, from_json(stored) | names), held and read_predictions(held)
                )
            with Share(self._pool) as workers:
                stages = [search, combine, score_winner]
                study = optimize(problem, experiment, ledger, workers, [self], stages, started)
            result = _result(cell, study)
            if result.predictions:
                count_holdout_use(ledger, study)
            held = write_predictions(
                result.predictions, problem.X.index.to_numpy()[problem.holdout]
            )
            ledger.put("cells", (key, to_json(result.cell), held))
        shutil.rmtree(models, ignore_errors=True)
        return result

    def _study_name(self, cell: Cell) -> str:
        parts = [self._name, cell.table, cell.method, str(cell.seed)]
        plain = [re.sub(r"\W+", "_", part, flags=re.ASCII)[:40] for part in parts]
        return "-".join(plain if plain == parts else [*plain, fingerprint(parts)[:6]])


def _cell_key(ledger: Ledger, problem: Problem, experiment: Experiment) -> str:
    """Name a cell by its content and budget, so that renaming a method or a plan costs nothing."""
    nameless, budget = experiment.model_copy(update={"name": "cell"}), experiment.search
    study = study_id(FitStore.of(ledger, problem, experiment).scope, nameless, 0)
    return fingerprint(study, experiment.seed, budget.trials, budget.seconds)


def _result(cell: Cell, study: Study) -> CellResult:
    problem, held = study.problem, study.holdout_predictions
    results: list[Any] = [result for trial in study.trials for result in trial.results]
    final = (job for part in scoring_fits(study, study.winner) for job in part)
    results += [study.store.result(job) for job in final if held and job.fold == TRAINING_ROWS]
    cell = replace(
        cell,
        state="complete",
        score=problem.score(problem.holdout, held) if held else None,
        cv=study.winner.score,
        seconds=sum(result.fit_time + result.predict_time for result in results),
        trials=len(study.trials),
        failed_trials=sum(trial.state == "failed" for trial in study.trials),
        params=redact(study.winner.params),
        study=study.id,
        run_id=study.links.run_id or None,
    )
    if cell.score is not None and not math.isfinite(cell.score):
        raise SearchError(f"{cell.metric} on the holdout is {cell.score}.")
    return CellResult(cell, held)
