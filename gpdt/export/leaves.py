"""What a leaf answers, and the training rows behind it, in words."""

from __future__ import annotations

import math
from typing import Any

from gpdt.export.formulas import score_text, scores
from gpdt.export.model import Model
from gpdt.export.wording import count_of, number, percent, words


def outcome(model: Model, label: Any) -> str:
    """A class, with the target's name."""
    if model.target:
        return f"{words(model.target)} = {words(label)}"
    return words(label) if isinstance(label, str) else f"class {label}"


def answer(model: Model, leaf: int) -> list[str]:
    """A leaf's class, number or formula. A formula for more than two classes has a line for each."""
    if lines := formula(model, leaf):
        return lines
    if model.tree.values is None:
        return [outcome(model, model.label(leaf))]
    return [f"{words(model.target or 'y')} = {quantity(model, model.tree.values[leaf])}"]


def formula(model: Model, leaf: int) -> list[str]:
    """The lines of a linear leaf, and none for a constant one."""
    if not (linear := model.linear(leaf)):
        return []
    texts = [score_text(model, score) for score in scores(model, linear)]
    if linear.link == "softmax":
        return [f"score({words(label)}) = {text}" for label, text in zip(model.classes, texts, strict=True)]
    if linear.link == "logit":
        return [f"{probability_of(model, 1)} = logistic({texts[0]})"]
    return [f"{words(model.target or 'y')} = {f'exp({texts[0]})' if linear.link == 'log' else texts[0]}"]


def figures(model: Model, leaf: int) -> list[str]:
    """The training rows, then the probability and the observed rate, or the mean and the spread."""
    tree = model.tree
    total = tree.counts[leaf].sum()
    texts = [count_of(total, "row") if total else "no rows"]
    if model.classes:
        shown, mean = model.shown_class(leaf), "mean " if model.linear(leaf) else ""
        is_evident = len(model.classes) != 2 and not mean
        subject = "probability" if is_evident else mean + probability_of(model, shown)
        texts.append(f"{subject} {percent(tree.probabilities[leaf, shown])}")
        texts += [f"observed {percent(tree.counts[leaf, shown] / total)}"] if total else []
    elif total and tree.means is not None and tree.spreads is not None:
        texts += [f"mean {quantity(model, tree.means[leaf])}", f"sd {quantity(model, tree.spreads[leaf])}"]
    return texts


def probability_of(model: Model, class_number: int) -> str:
    return f"P({words(model.classes[class_number])})"


def quantity(model: Model, value: float) -> str:
    """A number of the target's, to the finest of three digits, a hundredth of its spread, and a unit."""
    spread = 0.0 if model.tree.spreads is None else model.tree.spreads[0]
    scale = min(abs(value), spread) or abs(value)
    if not scale or abs(value) < 1e-12 * spread:  # what is left of a rounding error
        return "0"
    decimals = 2 - math.floor(math.log10(scale))
    return number(round(float(value), max(decimals, 0) if abs(value) < 1e9 else decimals))
