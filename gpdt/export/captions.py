"""The text and the colours that every picture of a tree shares."""

from __future__ import annotations

import re
from collections.abc import Sequence
from colorsys import hls_to_rgb
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from gpdt.export.conditions import Members, Range, Unnamed
from gpdt.export.leaves import answer, figures, outcome
from gpdt.export.model import Model
from gpdt.export.phrases import phrase
from gpdt.export.wording import name, words

# After Okabe and Ito: distinct to the colour-blind too.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6bb1", "#999933"]
INK, GREY = "#1f2933", "#7b8794"
FORMULA_WIDTH = 46  # letters
VAGUE = {"yes", "true", "false", "pos", "neg", "positive", "negative", "present", "absent", "low", "high"}
# Where a line may break, best first: cases, clauses, terms, categories, words, parts of a name, anywhere.
BREAKS = [
    r"(?<=, )(?=<= |> )",
    r"(?<= )(?=(?:and|or|when) )",
    r"(?<= )(?=(?:[-+>]|<=) )",
    r"(?<=', )",
    r"(?<= )(?<!^[-+>] )(?<!^<= )(?!\* )|(?<=_)",
    r"(?<=[./-])(?=\D)|(?<=[a-z])(?=[A-Z])",
    "",
]


def colour(label: int) -> str:
    if label < len(COLOURS):
        return COLOURS[label]
    channels = hls_to_rgb(label * 0.618 % 1, 0.3 + 0.12 * (label % 3), 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def fill(model: Model, node: int) -> str:
    """A node's pale colour. A risk or a number goes from blue, through white at the root's, to orange."""
    tree = model.tree
    if tree.values is None and len(model.classes) != 2:
        label = model.labels[node]
        return _paled(colour(label), 0.08 + 0.32 * tree.probabilities[node, label])
    levels = logit(tree.probabilities[:, 1].clip(1e-3, 1 - 1e-3)) if tree.values is None else tree.values
    offsets = levels / 2 - levels[0] / 2
    is_above = bool(offsets[node] > 0)
    reach = max(
        offsets.max() if is_above else -offsets.min(), 0.5 * np.abs(offsets).max(), 0.5 * bool(model.classes)
    )
    return _paled(COLOURS[is_above], 0.04 + (0.7 if is_above else 0.45) * abs(offsets[node]) / (reach or 1))


def edge(model: Model, node: int) -> str:
    """The colour of a leaf's frame: that of its class, unless a formula decides."""
    return colour(model.labels[node]) if model.classes and not model.linear(node) else GREY


def _paled(tint: str, strength: float) -> str:
    channels = (255 - strength * (255 - channel) for channel in bytes.fromhex(tint[1:]))
    return "#" + bytes(round(channel) for channel in channels).hex()


def question(model: Model, node: int, width: int) -> str:
    """The condition for a split's "yes", and under it the answer for a missing value."""
    side = model.branches[branches(model, node)["yes"]]
    text, takes_missing = phrase(model, side), None
    if isinstance(side, Members):
        if model.names_missing(side.column) and Unnamed.MISSING in side.outside and "missing" not in text:
            takes_missing = False
    elif side.is_bounded and any(map(model.names_missing, side.maybe_missing)):
        text, takes_missing = (
            phrase(model, replace(side, present=frozenset(side.missing))),
            side.takes_missing,
        )
    remark = "" if takes_missing is None else f"\n(if missing: {'yes' if takes_missing else 'no'})"
    return wrapped(text, width) + remark


def branches(model: Model, node: int) -> dict[str, int]:
    """The child for each answer to a split. "yes" is the left one, unless it needs "not" or "unseen"."""

    def count_negations(child: int) -> int:
        side = model.branches[child]
        is_inequality = isinstance(side, Range) and side.is_bounded and not side.is_mixed
        return 0 if is_inequality else len(re.findall(" is not | not in |, unseen", phrase(model, side)))

    return dict(zip(("yes", "no"), sorted(model.children(node), key=count_negations), strict=True))


def leaf_caption(model: Model, leaf: int, width: int) -> tuple[str, str]:
    """A leaf's answer, and the small print under it."""
    rows, *others = figures(model, leaf)
    linear = model.linear(leaf)
    if linear and linear.link == "softmax":  # a formula for each class is too much for a box
        columns = dict.fromkeys(name(model.column(model.encoder.features[each])) for each in linear.features)
        lines = [f"on average: {words(model.label(leaf))}", f"varies with {', '.join(columns)}"]
    else:
        lines = (
            [class_name(model, model.label(leaf))] if model.classes and not linear else answer(model, leaf)
        )
    text = "\n".join(wrapped(line, FORMULA_WIDTH if linear else width) for line in lines)
    details = others if model.classes else [", ".join(others)]
    return text, "\n".join(filter(None, [f"rule {model.rule_numbers[leaf]}: {rows}", *details]))


def class_name(model: Model, label: Any) -> str:
    """With the target's name only where it is needed: "setosa" speaks for itself, and "yes" or 1 does not."""
    is_clear = isinstance(label, str) and re.search(r"[^\W\d]{3}", label) and label.lower() not in VAGUE
    return words(label) if is_clear else outcome(model, label)


def wrapped(text: str, width: int, breaks: Sequence[str] = BREAKS) -> str:
    """Lines of at most `width` letters, broken at the first kind of place that makes them fit."""
    if len(text) <= width:
        return text
    lines = [""]
    for part in re.split(breaks[0], text):
        if lines[-1] and len(lines[-1] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
    return "\n".join(wrapped(line.strip(), width, breaks[1:]) for line in lines)
