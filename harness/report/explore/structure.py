"""The shape of the rows in the space of the numeric features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas.plotting import andrews_curves, parallel_coordinates
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap
from sklearn.metrics import silhouette_score

from harness.report.blocks import Panel, correlation_map, heat_map
from harness.report.canvas import (
    BLUE,
    COLOURS_AND_GREY,
    GREY,
    legend,
    name_x,
    new_axes,
    svg,
    whole_numbers,
)
from harness.report.explore.view import View
from harness.report.sampling import sample
from harness.report.text import shown_note

NEIGHBOURS = 12
MOST_LOADINGS = 10
CLUSTER_COUNTS = range(2, 9)
CENTRE_COLUMNS = 8
MOST_LINES = 150
PROFILE_COLUMNS = 8
MOST_DEVIATIONS = 4


def projections(view: View) -> Iterator[Panel]:
    """Plot the rows on a plane by PCA and by Isomap, and show what each axis is made of."""
    rows, X = view.standardised
    if min(X.shape) < 2:
        return
    groups = view.groups(rows)
    about = f"Coloured by {groups.name}. Numeric features, standardised, with blanks at the median."
    about += view.chosen(X.shape[1]) + view.sampled(rows)
    points, names = _principal_plane(X)
    yield Panel("PCA", _scatter(points, groups, *names), about)

    # A little noise parts equal rows, which would leave the graph of neighbours in many pieces.
    apart = X.to_numpy() + np.random.default_rng(0).normal(0, 0.05, X.shape)
    unrolled = Isomap(n_neighbors=min(NEIGHBOURS, len(X) - 1), path_method="D").fit_transform(apart)
    note = "The same rows, placed by distance along chains of near neighbours."
    yield Panel("Isomap", _scatter(unrolled, groups, "Isomap 1", "Isomap 2"), note)

    axes = pd.DataFrame(np.hstack([points, unrolled]), columns=["PC 1", "PC 2", "Iso 1", "Iso 2"])
    loadings = axes.apply(X.corrwith)
    top = loadings.loc[loadings.abs().max(axis=1).nlargest(MOST_LOADINGS).index]
    note = "Correlation of each feature with each axis." + shown_note(
        len(top), X.shape[1], "features"
    )
    yield Panel("Loadings", correlation_map(top), note)


def _principal_plane(X: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Project rows on two principal components; return their places and the axes' names."""
    pca = PCA(2, svd_solver="full")
    points, shares = pca.fit_transform(X.to_numpy()), pca.explained_variance_ratio_
    return points, [f"PC {n} ({share:.0%} of variance)" for n, share in enumerate(shares, 1)]


def _scatter(points: np.ndarray, groups: pd.Series, x: str, y: str) -> Markup:
    axes, names = new_axes(x, y, height=3.6), list(groups.cat.categories)
    handles = []
    for name in names:
        own = groups == name
        layer = 3 - own.mean()  # small groups lie on top
        handles += axes.plot(*points[own].T, "o", ms=3, mew=0, alpha=0.7, zorder=layer)
    tight = {"columnspacing": 0, "handletextpad": 0}
    legend(axes, handles, names, ncols=1 + len(names) // 6, markerscale=2, **tight)
    return svg(axes)


def clusters(view: View) -> Iterator[Panel]:
    """Show the rows' k-means clusters."""
    _, X = view.standardised
    distinct = len(X.drop_duplicates())
    sizes = sorted(k for k in {*CLUSTER_COUNTS, view.k or 2} if k <= min(distinct, len(X) - 1))
    if X.shape[1] < 2 or not sizes:
        return
    found = {
        k: KMeans(k, n_init=3, random_state=view.problem.seed).fit_predict(X.to_numpy()) + 1
        for k in sizes
    }
    silhouettes = pd.Series({k: silhouette_score(X.to_numpy(), found[k]) for k in sizes})
    k = min(view.k or silhouettes.idxmax(), sizes[-1])
    clusters = pd.Series(found[k], dtype="category")
    points, names = _principal_plane(X)
    how = "as asked" if k == view.k else "the best by silhouette; k= sets another"
    yield Panel(
        f"K-means, k = {k}", _scatter(points, clusters, *names), f"On the PCA plane. k is {how}."
    )

    axes = new_axes("k", "mean silhouette", height=3.6)
    axes.plot(silhouettes.index, silhouettes, "o-", color=BLUE)
    axes.axvline(k, color=GREY, linestyle=":")
    whole_numbers(axes.xaxis)
    yield Panel("Choosing k", svg(axes), "Below about 0.25, the clusters are hardly apart.")

    centres = X.groupby(clusters).mean().T
    top = centres.loc[centres.std(axis=1).nlargest(CENTRE_COLUMNS).index]
    counts = ", ".join(f"{count:,}" for count in np.bincount(found[k])[1:])
    note = f"Standard deviations from the mean, where clusters differ most. Their rows: {counts}."
    yield Panel("Cluster centres", heat_map(top, (top / 2).clip(-1, 1), "{:+.1f}".format), note)


def profiles(view: View) -> Iterator[Panel]:
    """Plot each row as a line: parallel coordinates and Andrews curves."""
    rows, X = view.standardised
    if X.shape[1] < 2:
        return
    chosen = sample(view.problem, rows, MOST_LINES)
    X = X.iloc[chosen, :PROFILE_COLUMNS].clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    groups = view.groups(rows).iloc[chosen]
    palette = dict(zip(groups.cat.categories, COLOURS_AND_GREY, strict=False))
    frame = X.set_axis(range(X.shape[1]), axis="columns").assign(group=groups.astype(str))
    look = {"color": [palette[name] for name in groups.unique()], "alpha": 0.45, "linewidth": 0.8}
    note = f"Coloured by {groups.name}; values are cut at {MOST_DEVIATIONS} standard deviations."
    note += view.chosen(X.shape[1]) + view.sampled(chosen)

    def panel(title: str, axes: Axes) -> Panel:
        lines = [Line2D([], [], color=colour) for colour in palette.values()]
        legend(axes, lines, list(palette), loc="upper right", ncols=2)
        axes.grid(True)
        return Panel(title, svg(axes), note)

    axes = new_axes("", "standard deviations", height=3.6)
    parallel_coordinates(frame, "group", ax=axes, axvlines=False, **look)
    name_x(axes, list(X.columns))
    yield panel("Parallel coordinates", axes)

    axes = new_axes("t", "Fourier series of the row", height=3.6)
    andrews_curves(frame, "group", ax=axes, samples=100, **look)
    yield panel("Andrews curves", axes)
