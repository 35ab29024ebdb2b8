"""The numeric features on a plane, by PCA and by Isomap, with what each axis is made of."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap

from harness.report.blocks import Panel, correlation_map
from harness.report.canvas import legend, new_axes, svg
from harness.report.explore.view import View
from harness.report.text import cut

NEIGHBOURS = 12
MOST_LOADINGS = 10


def panels(view: View) -> Iterator[Panel]:
    rows, X = view.standardised
    if min(X.shape) < 2:
        return
    groups = view.groups(rows)
    about = f"Coloured by {groups.name}. Numeric features, standardised, with blanks at the median."
    about += view.chosen(X.shape[1]) + view.sampled(rows)
    points, names = principal_plane(X)
    yield Panel("PCA", scatter(points, groups, *names), about)

    # A little noise parts equal rows, which would leave the graph of neighbours in many pieces.
    apart = X.to_numpy() + np.random.default_rng(0).normal(0, 0.05, X.shape)
    unrolled = Isomap(n_neighbors=min(NEIGHBOURS, len(X) - 1), path_method="D").fit_transform(apart)
    note = "The same rows, placed by distance along chains of near neighbours."
    yield Panel("Isomap", scatter(unrolled, groups, "Isomap 1", "Isomap 2"), note)

    axes = pd.DataFrame(np.hstack([points, unrolled]), columns=["PC 1", "PC 2", "Iso 1", "Iso 2"])
    loadings = axes.apply(X.corrwith)
    top = loadings.loc[loadings.abs().max(axis=1).nlargest(MOST_LOADINGS).index]
    note = "Correlation of each feature with each axis." + cut(len(top), X.shape[1], "features")
    yield Panel("Loadings", correlation_map(top), note)


def principal_plane(X: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Each row's place, and the names of the two axes."""
    pca = PCA(2, svd_solver="full")
    points, shares = pca.fit_transform(X.to_numpy()), pca.explained_variance_ratio_
    return points, [f"PC {n} ({share:.0%} of variance)" for n, share in enumerate(shares, 1)]


def scatter(points: np.ndarray, groups: pd.Series, x: str, y: str) -> Markup:
    axes, names = new_axes(x, y, height=3.6), list(groups.cat.categories)
    handles = []
    for name in names:
        own = groups == name
        layer = 3 - own.mean()  # small groups lie on top
        handles += axes.plot(*points[own].T, "o", ms=3, mew=0, alpha=0.7, zorder=layer)
    tight = {"columnspacing": 0, "handletextpad": 0}
    legend(axes, handles, names, ncols=1 + len(names) // 6, markerscale=2, **tight)
    return svg(axes)
