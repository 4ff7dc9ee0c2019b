"""Straight splits over a kernel map are curves over the original features.

Usage: python examples/curved_boundaries.py [PICTURE.png]
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from gpdt import GPDTClassifier

X, X_test, y, y_test = train_test_split(*make_moons(1200, noise=0.2, random_state=0), random_state=0)
models = {
    "Two features a split": make_pipeline(GPDTClassifier(random_state=0)),
    "Five features of an RBF kernel map": make_pipeline(
        Nystroem(gamma=2, n_components=20, random_state=0),
        GPDTClassifier(features_per_split=5, random_state=0),
    ),
}
figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    model.fit(X, y)
    DecisionBoundaryDisplay.from_estimator(
        model, X, response_method="predict", grid_resolution=400, eps=0.2, ax=ax, cmap="coolwarm", alpha=0.25
    )
    ax.scatter(*X.T, c=y, cmap="coolwarm", s=8)
    ax.set_title(
        f"{name}\n{model[-1].get_n_leaves()} leaves, test accuracy {model.score(X_test, y_test):.1%}"
    )
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "curved-boundaries.png", dpi=90)
