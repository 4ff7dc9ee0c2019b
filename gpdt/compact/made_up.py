"""Made-up rows near the real ones."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from gpdt.compact.search import T
from gpdt.data.dataset import Dataset
from gpdt.data.encoding import Encoder

T.update(k=10, u=0.5, local=0.4, jit=0.3, swap=0.0, snap=12, glob=0.0, same=0)


def make_up_rows(
    data: Dataset, encoder: Encoder, places: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    k = min(T["k"] + 1, len(data))
    near = (
        NearestNeighbors(n_neighbors=k, algorithm="brute")
        .fit(places)
        .kneighbors(places, return_distance=False)
    )
    ends = np.cumsum(data.weights)
    sources = np.searchsorted(ends, (np.arange(count) + rng.random()) / count * ends[-1]).clip(
        max=len(data) - 1
    )
    a, b, c = near[sources, rng.integers(k, size=(3, count))]
    u, v = rng.uniform(0, T["u"], count), rng.normal(0, T["local"], count)
    X = np.empty((count, data.X.shape[1]), order="F")
    if T["glob"]:
        g1, g2 = rng.integers(len(data), size=(2, count))
        if T["same"]:
            order = np.argsort(data.y, kind="stable")
            st = np.searchsorted(data.y[order], np.arange(data.n_classes + 1))
            g1, g2 = order[rng.integers(st[data.y[sources]], st[data.y[sources] + 1], size=(2, count))]
        gv = rng.normal(0, T["glob"], count)
    for j, column in enumerate(data.X.T):
        own = column[sources]
        x = own + u * (column[a] - own) + v * (column[b] - column[c])
        other = column[near[sources, rng.integers(k, size=count)]]
        x += T["jit"] * rng.standard_normal(count) * (other - own)
        if T["swap"]:
            x = np.where(rng.random(count) < T["swap"], other, x)
        if T["glob"]:
            x += gv * (column[g1] - column[g2])
        values = np.unique(column)
        if len(values) <= T["snap"]:
            x = values[np.searchsorted((values[1:] + values[:-1]) / 2, x)]
        X[:, j] = x.clip(values[0], values[-1])
    return X
