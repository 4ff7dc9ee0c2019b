"""The tables and the picture of accuracy.py."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

LARGE = 2000  # rows
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#007a5a", "#555555"


def report(results: pd.DataFrame) -> str:
    """Accuracy by set; then means of the methods that ran on every set, and their gaps to the default."""
    measures = ["accuracy", "log_loss", "leaves", "seconds"]
    by_set = results.groupby(["method", "set"], sort=False)[measures].mean()
    accuracies = by_set["accuracy"].unstack("method")
    means = by_set.groupby("method", sort=False).mean().loc[accuracies.dropna(axis=1).columns]
    means["seeds"] = results.groupby(["method", "set"])["seed"].nunique().groupby("method").min()
    if "forest" in means.index:
        means["time / forest's"] = means["seconds"] / means["seconds"]["forest"]
    if "compact" in means.index:  # on the same folds and seeds
        paired = results.pivot_table("accuracy", ["rows", "set", "seed", "fold"], "method")
        gaps = paired.sub(paired["compact"], axis=0).groupby(["rows", "set"]).mean()
        is_large = gaps.index.get_level_values("rows") > LARGE
        means["gap, small sets"], means["gap, large sets"] = gaps[~is_large].mean(), gaps[is_large].mean()
    return f"\n{accuracies.round(1).to_string()}\n\n{means.round(3).to_string()}"


def plot(results: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7, 3.9), layout="constrained")
    axes = figure.subplots()
    means = results.groupby("method")[["accuracy", "leaves"]].mean()
    curves = results.loc[results["method"] == "compact", "curve"].str.split()
    curve = np.array(curves.tolist(), float).mean(axis=0)[1:]
    axes.plot(np.arange(2, len(curve) + 2), curve, "o-", color=BLUE, markersize=4)
    carts = {int(name[5:]): means["accuracy"][name] for name in means.index if name.startswith("cart_")}
    labels = [(f"gpdt, {curve[-1]:.1f}%", curve[-1], BLUE)]
    if carts:
        axes.plot(sorted(carts), [carts[size] for size in sorted(carts)], "s-", color=ORANGE, markersize=4)
        labels.append((f"CART, {carts[max(carts)]:.1f}%", carts[max(carts)], ORANGE))
    for method, name, colour in (("forest", "random forest", GREEN), ("c45", "C4.5", GREY)):
        if method in means.index:
            accuracy, leaves = means.loc[method]
            axes.axhline(accuracy, color=colour, linestyle="--", linewidth=1)
            labels.append((f"{name}, {accuracy:.1f}%\n{leaves:,.0f} leaves", accuracy, colour))
    for text, height, colour in labels:
        axes.text(1.01, height, text, color=colour, va="center", transform=axes.get_yaxis_transform())
    axes.set(xlabel="leaves, at most", ylabel=f"test accuracy in %, mean of {results['set'].nunique()} sets")
    axes.set(xlim=(2.5, len(curve) + 1.3), ylim=(curve[1] - 3, None), xticks=range(4, len(curve) + 2, 2))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    return figure
