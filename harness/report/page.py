"""A page: a lead, then sections of panels. A plot that fails costs only itself."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic
from types import ModuleType
from typing import Any

import harness
from harness.report.blocks import Panel, templates
from harness.report.canvas import style
from harness.settings.secrets import redact


class OutOfTime(Exception):
    """A plot would take longer than the time budget has left."""


@dataclass(frozen=True)
class Headline:
    """A number at the top of a page."""

    label: str
    value: str
    detail: str = ""


@dataclass
class Page:
    title: str
    subtitle: str
    verdict: str = ""
    headlines: Sequence[Headline] = ()
    remarks: Sequence[str] = ()
    sections: dict[str, list[Panel]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)  # plots that there was no time for
    late_advice: str = ""

    def draw(
        self,
        contents: Mapping[str, Sequence[ModuleType]],
        subject: Any,
        end: float = math.inf,
        always: Sequence[ModuleType] = (),
    ) -> "Page":
        """Add the plots of each section. A plot is a module with `panels(subject)`.

        After the monotonic time `end`, only those in `always` are drawn.
        """
        for section, plots in contents.items():
            for plot in plots:
                name = plot.__name__.rpartition(".")[2].replace("_", " ")
                if monotonic() < end or plot in always:
                    self.add(section, name, plot.panels, subject)
                else:
                    self.late.append(name)
        return self

    def add(
        self, section: str, name: str, panels: Callable[[Any], Iterable[Panel]], subject: Any
    ) -> None:
        try:
            with style(), warnings.catch_warnings(action="ignore"):  # of empty classes, say
                for panel in panels(subject):
                    self.sections.setdefault(section, []).append(panel)
        except OutOfTime:
            self.late.append(name)
        except Exception as error:
            self.failures.append(redact(f"{name}: {type(error).__name__}: {error}")[:300])

    def html(self) -> str:
        return templates.get_template("page.html").render(page=self, version=harness.__version__)
