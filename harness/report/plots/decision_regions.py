"""What the model predicts on the plane of the first two principal components."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from sklearn.decomposition import PCA

from harness.report.blocks import Panel
from harness.report.canvas import COLOURS_AND_GREY, legend, new_axes, svg
from harness.report.sampling import sample_rows
from harness.report.subject import Subject

MOST_COLUMNS = 100
MOST_DOTS = 600
FEWEST_STEPS, MOST_STEPS = 20, 80
CODE_VALUES = 12  # a column with no more values than this may hold codes


def decision_regions(view: Subject) -> Iterator[Panel]:
    """Plot the predicted class behind the training rows."""
    problem, classes = view.problem, view.target.classes
    numeric = set(problem.context.kinds.values()) == {"numeric"}
    few = 0 < len(classes) <= len(COLOURS_AND_GREY) and 2 <= problem.X.shape[1] <= MOST_COLUMNS
    if not (numeric and few):
        return
    steps = min(MOST_STEPS, int((view.affordable_rows(FEWEST_STEPS**2) / 2) ** 0.5))
    rows = sample_rows(problem, problem.train, MOST_DOTS)
    X = problem.X.iloc[rows]
    centre, spread = X.mean().fillna(0), X.std().replace(0, 1).fillna(1)
    plane = PCA(2, svd_solver="full")
    dots = plane.fit_transform(((X - centre) / spread).fillna(0).to_numpy())
    x, y = np.linspace(dots.min(axis=0), dots.max(axis=0), max(steps, FEWEST_STEPS)).T
    points = plane.inverse_transform(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    grid = pd.DataFrame(points, columns=X.columns) * spread + centre
    regions = view.predict(grid.apply(lambda column: _possible(column, X[column.name]))).values

    shares = plane.explained_variance_ratio_
    axes = new_axes(f"component 1 ({shares[0]:.0%})", f"component 2 ({shares[1]:.0%})")
    axes.imshow(
        regions.reshape(len(y), len(x)),
        ListedColormap(COLOURS_AND_GREY),
        extent=(x[0], x[-1], y[0], y[-1]),
        origin="lower",
        aspect="auto",
        interpolation="none",
        alpha=0.22,
        vmin=-0.5,
        vmax=len(COLOURS_AND_GREY) - 0.5,
    )
    axes.grid(False)
    handles = [
        axes.plot(*dots[problem.y[rows] == position].T, "o", markersize=3, markeredgewidth=0)[0]
        for position in range(len(classes))
    ]
    legend(axes, handles, classes, ncols=1 + len(classes) // 4, loc="upper right", columnspacing=0)
    note = (
        f"Colour behind {len(rows):,} training rows is the predicted class on this plane. Rows lie "
        "off the plane, so a dot on another colour need not be a mistake."
    )
    yield Panel("Decision regions", svg(axes), note + view.members_note)


def _possible(values: pd.Series, seen: pd.Series) -> pd.Series:
    """Move values into the column's range, and onto its codes, as steps may refuse others."""
    known = seen.dropna().unique()
    if not 0 < len(known) <= CODE_VALUES:
        return values.clip(seen.min(), seen.max())
    return pd.Series(known[np.abs(values.to_numpy()[:, None] - known).argmin(axis=1)])
