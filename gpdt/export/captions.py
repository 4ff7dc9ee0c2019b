"""The text and the colours that every picture of a tree shares."""

from __future__ import annotations

import re
from collections.abc import Sequence
from colorsys import hls_to_rgb
from typing import Any

from gpdt.export.model import Model
from gpdt.export.wording import condition, outcome, support, words

# After Okabe and Ito: distinct to the colour-blind too.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6bb1", "#999933"]
VAGUE = {"yes", "true", "false", "pos", "neg", "positive", "negative", "present", "absent", "low", "high"}
# Where a line may break, the best first: between cases, clauses, terms, words, parts of a name, anywhere.
BREAKS = [
    r"(?<=, )(?=<= |> )",
    r"(?<= )(?=(?:and|or|when) )",
    r"(?<= )(?=(?:[-+>]|<=) )",
    r"(?<= )(?<!^[-+>] )(?<!^<= )(?!\* )|(?<=_)",
    r"(?<=[./-])(?=\D)|(?<=[a-z])(?=[A-Z])",
    "",
]


def colour(label: int) -> str:
    if label < len(COLOURS):
        return COLOURS[label]
    channels = hls_to_rgb(label * 0.618 % 1, 0.3 + 0.12 * (label % 3), 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def question(model: Model, node: int, width: int) -> str:
    """A split's condition for going left, or for going right where that avoids a "not"."""
    return wrapped(condition(model, node, _yes_is_right(model, node)), width)


def branches(model: Model, node: int) -> dict[str, int]:
    """The child that each answer to a split's question leads to, "yes" first."""
    children = [child for child, _ in model.children(node)]
    return dict(zip(("yes", "no"), children[::-1] if _yes_is_right(model, node) else children, strict=True))


def _yes_is_right(model: Model, node: int) -> bool:
    left, right = (condition(model, node, way).count(" is not ") for way in (False, True))
    return right < left


def answer(model: Model, leaf: int, width: int) -> tuple[str, str]:
    """A leaf's class, and the small print under it."""
    small_print = f"rule {model.rule_numbers[leaf]}\n{support(model, leaf)}"
    return wrapped(class_name(model, model.label(leaf)), width), small_print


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
