"""Telling the user how a study is going, on standard error."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TextIO

from tqdm import tqdm

from harness.errors import counted
from harness.evaluation.trial import Trial
from harness.settings.secrets import redact
from harness.stats.verdict import MetricDisplay
from harness.study.session import Callback, Session


@dataclass
class Progress(Callback):
    """Announces a study, and counts its trials in a bar."""

    quiet: bool = False
    started: float = field(default_factory=monotonic)  # a time budget counts from here
    _bar: Any = None
    _best: float = -math.inf

    @property
    def _in_notebook(self) -> bool:
        return type(sys.stdout).__module__.startswith("ipykernel")

    @property
    def _stream(self) -> TextIO:
        return sys.stdout if self._in_notebook else sys.stderr  # there, standard error is red

    def on_message(self, text: str) -> None:
        if not self.quiet:
            print(redact(text), file=self._stream)

    @contextmanager
    def around_search(self, session: Session, limit: float) -> Iterator[None]:
        self._announce(session, limit)
        with self.bar("Search", limit, len(session.study.trials)) as self._bar:
            yield
        self._bar, self._best = None, -math.inf

    def on_trial(self, session: Session, trial: Trial) -> None:
        if trial.state == "complete":
            self._best = max(self._best, trial.score)
        if self._bar is not None:
            if self._best > -math.inf:
                metric = MetricDisplay(session.study.problem.metric.name)
                best = f"best {metric.name} {metric.text(self._best)}"
                self._bar.set_postfix_str(best, refresh=False)
            self._bar.update()

    def bar(self, label: str, total: float, done: int = 0, unit: str = "trial") -> Any:
        """Open a bar that counts from `done` to `total`, which may be infinite."""
        interactive = self._in_notebook or self._stream.isatty()
        return tqdm(
            desc=label,
            total=total,
            initial=done,
            unit=unit,
            disable=self.quiet or done == total,
            file=self._stream,
            mininterval=0.2 if interactive else 10,  # a log file wants few lines
            miniters=1,
        )

    def _announce(self, session: Session, limit: float) -> None:
        study = session.study
        problem, settings = study.problem, study.experiment.search
        self.on_message(
            f"{study.name}: {len(problem.y):,} rows and "
            f"{counted(problem.X.shape[1], 'feature')}; "
            f"{counted(len(problem.holdout), 'row')} held out; "
            f"{counted(len(problem.folds), 'fold')}; {MetricDisplay(problem.metric.name).name}."
        )
        for note in study.notes:
            self.on_message(f"  {note}")
        budgets = [counted(int(limit), "trial")] if limit < math.inf else []
        budgets += [f"{settings.seconds:g} s"] if settings.seconds else []
        workers = counted(session.scheduler.executor.slots, "worker")
        stored = counted(len(study.trials), "stored trial")
        self.on_message(
            f"Searching {', '.join(session.space.families)} by {settings.label} on "
            f"{workers}. Budget: {' or '.join(budgets)}."
            + (f" Continuing after {stored}." if study.trials else "")
        )
