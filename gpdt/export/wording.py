"""Splits and leaves in the user's words."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from gpdt.export.model import Model
from gpdt.problem.features import Feature
from gpdt.trees.rounding import case_threshold, out_of_reach

MAX_LOGICAL_TERMS = 4  # beyond this a sum of points is shorter than its "and"s and "or"s

Terms = list[tuple[Feature, float]]


def condition(model: Model, node: int, right: bool) -> str:
    """What is true of the rows that go this way at a split."""
    terms, threshold = model.terms(node), model.threshold(node)
    numbers = [term for term in terms if term[0].kind == "number"]
    indicators = terms[len(numbers) :]  # rounding puts them last
    sign = ">" if right else "<="
    if not numbers and len(terms) <= MAX_LOGICAL_TERMS:
        return _logic(model, terms, threshold, right)
    if len(indicators) != 1:
        return f"{weighted_sum(model, terms)} {sign} {number(threshold)}"
    (indicator, shift), total = indicators[0], weighted_sum(model, numbers)
    if len(numbers) == 1 and numbers[0][0].column == indicator.column:  # a number and its own gaps
        takes_gaps = (numbers[0][1] * (model.column(indicator).median or 0.0) + shift > threshold) == right
        test = f"{total} {sign} {number(threshold)}"
        return f"{test} {'or' if takes_gaps else 'and'} {statement(model, indicator, takes_gaps)}"
    limits = {False: threshold, True: case_threshold(threshold, shift)}
    if (settled := _settled_case(model, node)) is not None:
        test = f"{total} {sign} {number(limits[not settled])}"
        if (limits[settled] < 0) == right:
            return f"{statement(model, indicator, settled)} or {test}"
        return f"{statement(model, indicator, not settled)} and {test}"
    off, on = (f"{sign} {number(limits[case])} when {statement(model, indicator, case)}" for case in limits)
    return f"{total} {off}, {on}"


def conditions(model: Model, leaf: int) -> list[str]:
    """Those on the way to a leaf, less each bound on a number that a later one tightens."""
    kept: dict[object, str] = {}
    for node, right in model.path(leaf):
        (feature, weight), *others = model.terms(node)
        is_bound = feature.kind == "number" and weight == 1 and not others
        kept[(feature, right) if is_bound else node] = condition(model, node, right)
    return [f"({text})" if " or " in text and len(kept) > 1 else text for text in kept.values()]


def _settled_case(model: Model, node: int) -> bool | None:
    """The value of a split's indicator at which its number does not matter, if there is one."""
    terms, threshold = model.terms(node), model.threshold(node)
    if len(terms) != 2 or terms[0][0].kind != "number" or terms[0][1] != 1 or terms[1][0].kind == "number":
        return None
    far = out_of_reach(model.column(terms[0][0]))
    limits = {False: threshold, True: threshold - terms[1][1]}
    return next((case for case in limits if abs(limits[case]) > far / 2), None)


def statement(model: Model, indicator: Feature, holds: bool) -> str:
    return f"{words(model.column(indicator).name)} is {state(model, indicator, holds)}"


def state(model: Model, indicator: Feature, holds: bool) -> str:
    """What an indicator says of its column: female, not C, missing."""
    otherwise = model.column(indicator).otherwise
    if indicator.kind == "category" and not holds and otherwise is not None:
        return category(otherwise)
    text = {"missing": "missing", "other": "rare"}.get(indicator.kind) or category(indicator.category)
    return text if holds else f"not {text}"


def weighted_sum(model: Model, terms: Terms) -> str:
    parts = []
    for feature, weight in terms:
        if feature.kind == "number":
            name = words(model.column(feature).name, is_operand=True)
            parts.append(name if abs(weight) == 1 else f"{number(abs(weight))} * {name}")
        else:
            parts.append(f"({number(abs(weight))} if {statement(model, feature, True)})")
    return signed_sum(zip(parts, (weight for _, weight in terms), strict=True))


def signed_sum(parts: Iterable[tuple[str, float]]) -> str:
    """Join the texts of magnitudes by the signs of their weights."""
    text = " ".join(f"{'-' if weight < 0 else '+'} {part}" for part, weight in parts)
    return text.removeprefix("+ ")


def _logic(model: Model, terms: Terms, threshold: float, right: bool) -> str:
    """A split on indicators alone, as the least sets of statements that each send a row this way."""
    helps = {feature: (weight > 0) == right for feature, weight in terms}
    enough: list[set[Feature]] = []
    clauses = []
    for size in range(len(terms) + 1):
        for chosen in combinations(helps, size):
            total = 0.0
            for feature, weight in terms:  # not sum(), which rounds differently from Python 3.12 on
                total += weight * (helps[feature] == (feature in chosen))
            if (total > threshold) != right or any(smaller <= set(chosen) for smaller in enough):
                continue
            enough.append(set(chosen))
            # A column has one value, so "is C" rules out "is Q" and goes without "is not Q".
            settled = [feature.column for feature in chosen if helps[feature]]
            if len(settled) == len(set(settled)):
                said = [feature for feature in chosen if helps[feature] or feature.column not in settled]
                clauses.append([statement(model, feature, helps[feature]) for feature in said])
    texts = [" and ".join(clause) or "always" for clause in clauses]
    if len(clauses) > 1:
        texts = [
            f"({text})" if len(clause) > 1 else text for text, clause in zip(texts, clauses, strict=True)
        ]
    return " or ".join(texts) or "never"


def outcome(model: Model, label: Any) -> str:
    if model.target:
        return f"{words(model.target)} = {words(label)}"
    return words(label) if isinstance(label, str) else f"class {label}"


def support(model: Model, node: int) -> str:
    total = model.tree.counts[node].sum()
    return f"{count_of(total, 'row')}, {purity(model, node)} pure" if total else "no rows"


def purity(model: Model, node: int) -> str:
    """The share of a node's training rows that are of its class. 100% means all of them."""
    counts = model.tree.counts[node]
    share = counts[model.tree.probabilities[node].argmax()] / (counts.sum() or 1)
    return f"{share if share == 1 else min(share, 0.99):.0%}"


def count_of(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.1f}".removesuffix(".0") + f" {noun if count == 1 else plural or noun + 's'}"


def notes(model: Model) -> list[str]:
    """What becomes of gaps and unknown categories, in the columns that the tree reads."""
    numeric = [model.column(feature) for feature in model.features if feature.kind == "number"]
    medians = ", ".join(f"{words(column.name)} = {number(column.median or 0.0)}" for column in numeric)
    lines = [f"A missing number counts as the training median: {medians}."] if medians else []
    rare = {model.column(feature) for feature in model.features if feature.kind == "other"}
    for column in dict.fromkeys(map(model.column, model.features)):
        name, known = words(column.name), ", ".join(map(category, column.categories))
        if column.otherwise is not None:
            lines.append(f"In {name}, a gap or anything but {known} counts as {category(column.otherwise)}.")
        elif column in rare:
            lines.append(f"In {name}, rare is any value{f' other than {known}' if known else ''}.")
    settled = [node for node in model.tree.splits if _settled_case(model, node) is not None]
    if columns := dict.fromkeys(model.column(model.terms(node)[0][0]) for node in settled):
        bounds = (f"{words(column.name)} beyond ±{number(out_of_reach(column))}" for column in columns)
        lines.append(f"The rules leave out values far outside the data: {', '.join(bounds)}.")
    return lines


def number(value: float) -> str:
    """The shortest text that reads back as this very number."""
    text = repr(float(value)).removesuffix(".0")
    return np.format_float_scientific(value, trim="-") if text.endswith("0" * 7) else text


def category(value: Any) -> str:
    is_keyword = isinstance(value, str) and re.fullmatch("missing|rare|not .*|.* (and|or|when) .*", value)
    return repr(value) if is_keyword else words(value)


def words(value: Any, *, is_operand: bool = False) -> str:
    """A name or label as it is, or in quotes where it would break a line or pass for part of a rule."""
    text = str(value)
    is_plain = text.isprintable() and text == text.strip() != ""
    looks_like_arithmetic = is_operand and re.search(r"[<>*]| [+-] |^[-+.\d]+$", text)
    return text if is_plain and not looks_like_arithmetic else repr(text)
