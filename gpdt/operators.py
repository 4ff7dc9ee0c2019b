"""Operators to register in a toolbox, and the pieces to write more with."""

from gpdt.evolution.grammar import Constant, Feature, Individual, Node, Root, Split, constant
from gpdt.evolution.hook import post_evolution
from gpdt.evolution.stock import (
    mate_subtrees,
    mutate,
    mutate_point,
    mutate_subtree,
    ramped_individual,
    random_subtree,
    select_tournament,
    survive_elitist,
)
from gpdt.trees.simplify import simplify

__all__ = [
    "Constant",
    "Feature",
    "Individual",
    "Node",
    "Root",
    "Split",
    "constant",
    "mate_subtrees",
    "mutate",
    "mutate_point",
    "mutate_subtree",
    "post_evolution",
    "ramped_individual",
    "random_subtree",
    "select_tournament",
    "simplify",
    "survive_elitist",
]
