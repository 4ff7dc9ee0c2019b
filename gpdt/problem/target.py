"""The target as the losses see it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpdt.problem.dataset import Dataset
from gpdt.problem.links import Link
from gpdt.problem.rows import FARTHEST, Units

GRID = 2.0**-13  # in standard units


class TargetUnits(NamedTuple):
    """A quantity in standard units is `(y - offset) / unit`. Classes need none."""

    offset: float = 0.0
    unit: float = 1.0

    @classmethod
    def fit(cls, data: Dataset, link: Link) -> TargetUnits:
        if data.n_classes:
            return cls()
        if link == "log":
            return cls(0.0, float(np.average(data.y, weights=data.weights)) or 1.0)
        (centre,), (spread,) = Units.fit(data.y[:, None])
        return cls(centre, max(spread, np.abs(data.y - centre).max() / FARTHEST))

    def targets(self, data: Dataset) -> np.ndarray:
        """Of shape (outputs, rows): each class's indicator, or the quantity in standard units.

        The quantity is put on a fine grid, so that the rounding errors of other units change no tree.
        """
        if data.n_classes:
            return (data.y == np.arange(data.n_classes)[:, None]).astype(np.float32)
        return (np.round(self.standardised(data.y) / GRID) * GRID)[None].astype(np.float32)

    def standardised(self, y: np.ndarray) -> np.ndarray:
        return (y - self.offset) / self.unit

    def restored(self, standard: np.ndarray) -> np.ndarray:
        return self.offset + self.unit * standard
