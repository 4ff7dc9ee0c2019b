"""Margin maximisation (margin paper, section 3). Functions take a `Tree` and a `Dataset` in its units."""

from gpdt.margin.discriminants import Discriminant, discriminants
from gpdt.margin.measures import clearance, tree_margin
from gpdt.margin.strategy import maximize_margins

__all__ = ["Discriminant", "clearance", "discriminants", "maximize_margins", "tree_margin"]
