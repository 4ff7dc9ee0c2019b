"""Sentences on how to read a model's answers, and the figures beside them."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gpdt.export.model import CardModel, Model, TreeModel
from gpdt.export.outcomes import by_horizon, class_text, predicted_name, probability_of
from gpdt.export.wording import list_words, name, number, percent, words
from gpdt.optimize.monotonic import split_directions
from gpdt.problem.outcomes import Counts, EventTimes, Quantity

WEIGHTED = ", with the classes weighted as in the fit"
LEAST_COST = "The prediction is the class of least expected cost"
OPTIMISTIC = "Unless recounted, observed figures are from the rows that chose the {}, and so are optimistic."


def describe_answers(model: Model) -> Iterator[str]:
    if isinstance(model, CardModel):
        yield from _on_points(model)
        yield from _on_outcome(model, "line")
        yield from _on_totals(model)
        yield from _on_held_terms(model)
        if model.card.link != "softmax" and any(term.conditions for term in model.card.terms):
            yield OPTIMISTIC.format("lines")
            subject = "factor allows" if model.card.link == "log" else "points allow"
            yield f"A line's {subject} for the other lines, and its observed figure does not."
    elif isinstance(model, TreeModel):
        yield from _on_outcome(model, "rule")
        yield from _on_decisions(model)
        if model.policy_leaves:
            yield "An answer that is set by policy comes from first_splits, and not from the rows."
        yield from _on_ties(model)
        yield from _on_formulas(model)
        if model.children(0):
            yield OPTIMISTIC.format("rules")


def _on_outcome(model: Model, part: str) -> Iterator[str]:
    weighted = WEIGHTED * model.has_class_weights
    match model.outcome:
        case Counts(of_events):
            yield (
                f"The rate is the predicted {words(model.target or 'y')} for one unit of exposure;"
                f" observed is the {part}'s {'events' if of_events else 'amount'} over its exposure."
            )
        case EventTimes():
            subject = "A row's" if isinstance(model, CardModel) else "The"
            yield f"{subject} hazard ratio compares with all the training rows together. Higher is sooner."
            yield (
                f"The risk is the predicted chance of an event {by_horizon(model)}; observed is the"
                f" Kaplan-Meier estimate from the {part}'s rows."
            )
        case Quantity(float(level)):
            yield f"The prediction is a quantile: about {percent(level)} of such rows lie at or below it."
    if len(model.classes) == 2:
        is_called_risk = model.leads_with_risk and not (isinstance(model, TreeModel) and model.tree.linear)
        subject = "The risk" if is_called_risk else probability_of(model, model.risk_class)
        meaning = (
            f"the predicted probability of {class_text(model, model.classes[model.risk_class])}{weighted}"
        )
        yield f"{subject} is {meaning}; observed is its share of the {part}'s rows."
    elif weighted:
        yield f"The probabilities are the model's{weighted}; the observed rates are not weighted."


def _find_cut_off(model: Model) -> float | None:
    """Of two classes, the probability of the `risk_class` above which it is predicted."""
    costs = 1 - np.eye(2) if model.predictor.costs is None else np.array(model.predictor.costs)
    if len(model.classes) != 2 or min(errors := (costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1])) <= 0:
        return None
    return float(errors[1 - model.risk_class] / sum(errors))


# Trees


def _on_decisions(model: TreeModel) -> Iterator[str]:
    cut_off = _find_cut_off(model)
    if model.leads_with_risk and model.tree.costs is None:
        rare, common = (
            class_text(model, model.classes[at]) for at in (model.risk_class, 1 - model.risk_class)
        )
        yield f"The prediction is {rare} where its probability is above 50%, and else {common}."
    elif model.tree.costs is None:
        return
    elif cut_off is None:
        yield f"{LEAST_COST}."
    else:
        risk = "the risk" if model.leads_with_risk else probability_of(model, model.risk_class)
        predicted = class_text(model, model.classes[model.risk_class])
        yield f"{LEAST_COST}: {predicted} where {risk} is above {percent(cut_off)}."


def _on_ties(model: TreeModel) -> Iterator[str]:
    """The rules on both sides of a constrained split whose rows disagree, but whose answers are equal."""
    if model.monotonic is None:
        return
    levels, directions = model.outputs[:, -1], split_directions(model.tree, model.monotonic)
    ties: dict[float, tuple[set[int], set[str]]] = {}
    for node in np.flatnonzero(np.abs(directions) == 1).tolist():
        left, right = (_find_estimated_leaves(model, child) for child in model.children(node))
        for level in set(levels[left].tolist()) & set(levels[right].tolist()):
            leaves, columns = ties.setdefault(level, (set(), set()))
            leaves.update(leaf for leaf in left + right if levels[leaf] == level)
            read = (feature for feature, _ in model.terms(node))
            columns.update(
                name(model.column(at)) for at in read if model.monotonic[model.encoder.numbers[at]]
            )
    what = "risk" if model.classes else predicted_name(model) if model.outcome.has_exposure else "value"
    for leaves, columns in ties.values():
        if len({summary and summary.observed for summary in (model.summaries[leaf] for leaf in leaves)}) > 1:
            numbers = list_words([str(model.rule_numbers[leaf]) for leaf in sorted(leaves)])
            cause = f"the monotonic constraint on {list_words(sorted(columns))}"
            yield f"Rules {numbers} are held at one {what} by {cause}."


def _find_estimated_leaves(model: TreeModel, node: int) -> list[int]:
    """The leaves under a node that answer with a constant of their rows'."""
    under = (leaf for leaf in model.leaves if node in model.path(leaf))
    return [leaf for leaf in under if not model.linear(leaf) and leaf not in model.policy_leaves]


def _on_formulas(model: TreeModel) -> Iterator[str]:
    if links := {leaf.link for leaf in model.tree.linear or () if leaf}:
        meanings = {
            "logit": ", and logistic(s) is 1 / (1 + exp(-s))",
            "softmax": ", and a class's probability is in proportion to exp(score)",
        }
        yield f"clip(x, a, b) holds x between a and b{''.join(meanings.get(link, '') for link in links)}."


# Scorecards


def _on_points(model: CardModel) -> Iterator[str]:
    card = model.card
    result = predicted_name(model) if model.outcome.has_exposure else f"predicted {predicted_name(model)}"
    if card.link == "log":
        yield f"Multiply the start by the factor of each line that a row meets. The product is its {result}."
    else:
        end = f" The total is its {result}." if card.link == "identity" else ""
        yield f"Add to the start the points of each line that a row meets.{end}"
    if any(term.slope for term in card.terms):
        yield '"For each" counts the steps past the first number, in fractions too, and stops at the second.'
        if card.link == "log":
            yield "Such a line's factor is raised to the power of its steps."


def _on_totals(model: CardModel) -> Iterator[str]:
    if not (scale := model.card.scale):
        return
    direction = "more" if scale.doubling > 0 else "fewer"
    step = f"Each {number(abs(scale.doubling))} points {direction} double the odds"
    if model.card.link == "softmax":
        best = f"The prediction is the class with the {'highest' if scale.doubling > 0 else 'lowest'} total"
        yield f"{LEAST_COST if model.card.costs else best}. {step} of a class against another."
        return
    yield f"{step} of {class_text(model, model.classes[1])}."
    if (cut_off := _find_cut_off(model)) is None:
        yield f"{LEAST_COST}."
        return
    log_odds = math.log(cut_off / (1 - cut_off)) * (1 if model.risk_class else -1)
    limit = number(round(float(scale.to_points(np.array(log_odds))), 2) + 0.0)
    side = "above" if (scale.doubling > 0) == bool(model.risk_class) else "below"
    where = f"{class_text(model, model.classes[model.risk_class])} where the total is {side} {limit}"
    yield f"{LEAST_COST}: {where}." if model.card.costs else f"The prediction is {where}."


def _on_held_terms(model: CardModel) -> Iterator[str]:
    """The terms on a constrained column that add nothing, and its bands that have the same points."""
    if model.monotonic is None:
        return
    ties: dict[tuple[int, float], list[str]] = {}
    for place, (term, read) in enumerate(zip(model.card.terms, model.term_columns, strict=True)):
        weight = model.card.weights.item(1 + place, 0)
        if len(read) == 1 and model.monotonic[term.features].any() and not (term.slope and weight):
            ties.setdefault((read[0], weight), []).append(str(place + 1))
    for (column, weight), numbers in ties.items():
        if len(numbers) > bool(weight):
            subject = f"Terms {list_words(numbers)} are" if len(numbers) > 1 else f"Term {numbers[0]} is"
            cause = f"the monotonic constraint on {name(model.encoder.all_columns[column])}"
            yield f"{subject} held {'level' if weight else 'at no effect'} by {cause}."
