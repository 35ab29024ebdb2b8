"""K-means clusters of the numeric features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from harness.report.blocks import Panel, heat_map
from harness.report.canvas import BLUE, GREY, new_axes, svg, whole_numbers
from harness.report.explore.projections import principal_plane, scatter
from harness.report.explore.view import View

TRIED = range(2, 9)
MOST_FEATURES = 8


def panels(view: View) -> Iterator[Panel]:
    _, X = view.standardised
    distinct = len(X.drop_duplicates())
    sizes = sorted(k for k in {*TRIED, view.k or 2} if k <= min(distinct, len(X) - 1))
    if X.shape[1] < 2 or not sizes:
        return
    found = {
        k: KMeans(k, n_init=3, random_state=view.problem.seed).fit_predict(X.to_numpy()) + 1
        for k in sizes
    }
    silhouettes = pd.Series({k: silhouette_score(X.to_numpy(), found[k]) for k in sizes})
    k = min(view.k or silhouettes.idxmax(), sizes[-1])
    clusters = pd.Series(found[k], dtype="category")
    points, names = principal_plane(X)
    how = "as asked" if k == view.k else "the best by silhouette; k= sets another"
    yield Panel(
        f"K-means, k = {k}", scatter(points, clusters, *names), f"On the PCA plane. k is {how}."
    )

    axes = new_axes("k", "mean silhouette", height=3.6)
    axes.plot(silhouettes.index, silhouettes, "o-", color=BLUE)
    axes.axvline(k, color=GREY, linestyle=":")
    whole_numbers(axes.xaxis)
    yield Panel("Choosing k", svg(axes), "Below about 0.25, the clusters are hardly apart.")

    centres = X.groupby(clusters).mean().T
    top = centres.loc[centres.std(axis=1).nlargest(MOST_FEATURES).index]
    counts = ", ".join(f"{count:,}" for count in np.bincount(found[k])[1:])
    note = f"Standard deviations from the mean, where clusters differ most. Their rows: {counts}."
    yield Panel("Cluster centres", heat_map(top, (top / 2).clip(-1, 1), "{:+.1f}".format), note)
