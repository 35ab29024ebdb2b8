"""A page: a lead, then sections of panels. A plot that fails costs only itself."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import harness
from harness.report.blocks import Panel, templates
from harness.settings.secrets import redact

Plot = Callable[[Any], Iterable[Panel]]  # yields no panel where it does not apply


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
        contents: Mapping[str, Sequence[Plot]],
        view: Any,
        end: float = math.inf,
        always: Sequence[Plot] = (),
    ) -> "Page":
        """Add the panels of each plot, and return this page.

        Args:
            contents: The plots of each section.
            view: What each plot is called with.
            end: The monotonic time after which plots are left out.
            always: The plots that are drawn even after that time.
        """
        from harness.report.canvas import style  # a page without plots need not load Matplotlib

        for section, plots in contents.items():
            for plot in plots:
                name = plot.__name__.replace("_", " ")
                try:
                    if monotonic() >= end and plot not in always:
                        raise OutOfTime
                    with style(), warnings.catch_warnings(action="ignore"):  # of empty classes, say
                        for panel in plot(view):
                            self.sections.setdefault(section, []).append(panel)
                except OutOfTime:
                    self.late.append(name)
                except Exception as error:
                    self.failures.append(redact(f"{name}: {type(error).__name__}: {error}")[:300])
        return self

    def html(self) -> str:
        """Render the page as one file that needs no other."""
        return templates.get_template("page.html").render(page=self, version=harness.__version__)
