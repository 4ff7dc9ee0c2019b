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
    return wrapped(condition(model, node, yes_is_right(model, node)), width)


def yes_is_right(model: Model, node: int) -> bool:
    left, right = (condition(model, node, way).count(" is not ") for way in (False, True))
    return right < left


def answer(model: Model, leaf: int, width: int) -> tuple[str, str]:
    """A leaf's class, and the small print under it."""
    label = model.label(leaf)
    text = words(label) if speaks_for_itself(label) else outcome(model, leaf)
    return wrapped(text, width), f"rule {model.rule_numbers[leaf]}\n{support(model, leaf)}"


def speaks_for_itself(label: Any) -> bool:
    """Whether a class is understood without the target's name, as "setosa" is and "yes" or 1 is not."""
    return isinstance(label, str) and bool(re.search(r"[^\W\d]{3}", label)) and label.lower() not in VAGUE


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
