"""Telling the user how a study is going, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TextIO

from tqdm import tqdm

from harness.settings.secrets import redact


@dataclass
class Progress:
    quiet: bool = False
    started: float = field(default_factory=monotonic)  # a time budget counts from here

    @property
    def _in_notebook(self) -> bool:
        return type(sys.stdout).__module__.startswith("ipykernel")

    @property
    def _stream(self) -> TextIO:
        return sys.stdout if self._in_notebook else sys.stderr  # there, standard error is red

    def say(self, text: str) -> None:
        if not self.quiet:
            print(redact(text), file=self._stream)

    @contextmanager
    def bar(self, label: str, total: float | None, done: int = 0) -> Iterator[Any]:
        watched = self._in_notebook or self._stream.isatty()
        with tqdm(
            desc=label,
            total=total,
            initial=done,
            unit="trial",
            disable=self.quiet or done == total,
            file=self._stream,
            mininterval=0.2 if watched else 10,  # a log file wants few lines
            miniters=1,
        ) as bar:
            yield bar
