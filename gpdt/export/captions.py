"""The text and the colours that every picture of a tree shares."""

from __future__ import annotations

import re
import textwrap
from colorsys import hls_to_rgb

from gpdt.export.model import Model
from gpdt.export.wording import condition, outcome, support

# After Okabe and Ito: distinct to the colour-blind too.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6bb1", "#999933"]
GLUE = "\ue000"  # stands in for a space at which no line should break


def colour(label: int) -> str:
    if label < len(COLOURS):
        return COLOURS[label]
    channels = hls_to_rgb(label * 0.618 % 1, 0.3 + 0.12 * (label % 3), 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def question(model: Model, node: int, width: int) -> str:
    """A split's condition for going left, or for going right where that avoids a "not"."""
    return wrapped(condition(model, node, yes_is_right(model, node)), width)


def yes_is_right(model: Model, node: int) -> bool:
    return condition(model, node, True).count(" is not ") < condition(model, node, False).count(" is not ")


def answer(model: Model, leaf: int, width: int) -> tuple[str, str]:
    """A leaf's class, and the small print under it."""
    return wrapped(outcome(model, leaf), width), f"rule {model.rule_numbers[leaf]}\n{support(model, leaf)}"


def wrapped(text: str, width: int) -> str:
    """Lines that break before an operator rather than after it, and between the cases of a split."""
    glued = re.sub(r"(?<= [-+*>]) |(?<= <=) | (?=\* )", GLUE, text)
    cases = re.split(r"(?<=,) (?=<=|>)", glued)
    lines = (line for case in cases for line in textwrap.wrap(case, width, break_on_hyphens=False))
    return "\n".join(lines).replace(GLUE, " ")
