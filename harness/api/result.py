"""What `harness.run` returns."""

from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from harness.evaluation.trial import Trial, ranked
from harness.model.model import Model
from harness.report.summary import as_data, as_text
from harness.search.study import Study
from harness.settings.secrets import redact
from harness.stats.verdict import Interval

BASE = '<base href="about:srcdoc">'
FRAME = "width:100%;height:80vh;min-height:640px;border:0"


class Result:
    """A finished study. In Jupyter it displays as its report."""

    def __init__(self, study: Study) -> None:
        assert study.served is not None
        self._study = study
        self.name: str = study.name
        self.run_id: str = study.links.run_id
        self.metric: str = study.problem.metric.name
        self.trials: list[Trial] = [*study.trials, *study.ensembles]
        self.best: Trial = study.winner
        self.best_params: dict[str, Any] = study.winner.candidate.params
        self.best_score: float = study.winner.score
        self.best_model: Model = study.served
        self.model_uri: str = study.links.model_uri
        self.estimate: Interval | None = study.verdict.estimate
        self.holdout: Interval | None = study.verdict.holdout
        self.report: Path | None = Path(study.report) if study.report else None

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Tabulate the complete trials by number, best first."""
        rows = {
            trial.number: {
                "model": trial.family,
                "score": trial.score,
                "spread": trial.spread,
                "train_score": trial.train_score,
                "fit_time": trial.fit_time,
                **trial.candidate.params,
            }
            for trial in ranked(self.trials)
        }
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="trial"))

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return redact(as_data(self._study))

    def __repr__(self) -> str:
        return redact(as_text(self._study))

    def _repr_html_(self) -> str:
        return framed(self.report, repr(self))


def framed(page: Path | None, text: str) -> str:
    """Wrap a `page` for display in a notebook, or show `text` if there is none."""
    if not (page and page.exists()):
        return f"<pre>{escape(text)}</pre>"
    # In a frame, its styles stay its own. Without a base, its links would lead to the notebook.
    html = page.read_text("utf-8").replace("<head>", f"<head>{BASE}", 1)
    return f'<iframe sandbox srcdoc="{escape(html)}" style="{FRAME}"></iframe>'
