"""Telling the user how a study is going, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from tqdm import tqdm

from harness.settings.secrets import redact


@dataclass
class Progress:
    quiet: bool = False
    started: float = field(default_factory=monotonic)  # a time budget counts from here

    def say(self, text: str) -> None:
        if not self.quiet:
            print(redact(text), file=sys.stderr)

    @contextmanager
    def bar(self, label: str, total: float | None, done: int = 0) -> Iterator[Any]:
        with tqdm(
            desc=label,
            total=total,
            initial=done,
            unit="trial",
            disable=self.quiet or done == total,
            mininterval=0.2 if sys.stderr.isatty() else 10,  # a log file wants few lines
            miniters=1,
        ) as bar:
            yield bar
