"""The way between the grammar's expressions and `Tree`."""

from typing import Any

import numpy as np

from gpdt.evolution import tokens as tk
from gpdt.evolution.genomes import Genomes
from gpdt.evolution.grammar import Grammar, constant
from gpdt.trees.tree import Tree


def genome_to_tree(genomes: Genomes, genome: int) -> Tree:
    """The tree with constants folded and terms on one feature merged. Its leaves count no rows yet."""
    genes = genomes.sequence[genomes.bounds[genome] : genomes.bounds[genome + 1]]
    n_classes, width = genomes.shape.n_classes, genomes.shape.terms
    left, right, bias = [-1] * len(genes), [-1] * len(genes), [0.0] * len(genes)
    features, weights = [[-1] * width] * len(genes), [[0.0] * width] * len(genes)
    waiting = []  # the decisions whose second argument, taken where the split fails, is still to come
    lines = zip(
        genes.tolist(), genomes.features[genes].tolist(), genomes.coefficients[genes].tolist(), strict=True
    )
    for node, (gene, used, coefficients) in enumerate(lines):
        if gene >= n_classes:
            merged = dict.fromkeys(used, 0.0)
            for feature, weight in zip(used, coefficients, strict=False):
                merged[feature] += weight
            terms = {feature: weight for feature, weight in merged.items() if weight}
            features[node] = [*terms, *features[node][len(terms) :]]
            weights[node] = [*terms.values(), *weights[node][len(terms) :]]
            right[node], bias[node] = node + 1, coefficients[-1]
            waiting.append(node)
        elif waiting:
            left[waiting.pop()] = node + 1
    probabilities = np.where(
        genes[:, None] >= n_classes, 1 / n_classes, genes[:, None] == np.arange(n_classes)
    )
    arrays: list[Any] = [left, right, features, weights, bias, probabilities, np.zeros_like(probabilities)]
    return Tree(*arrays)


def tree_to_nodes(tree: Tree, grammar: Grammar) -> list[Any]:
    """The expression of a tree. Terms of weight 0 fill short splits, and an idle decision a lone leaf."""
    labels, width = tree.labels.tolist(), grammar.shape.terms
    if tree.n_nodes == 1:
        return tree_to_nodes(Tree.split([], 0.0, tree, tree), grammar)
    nodes, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        if tree.left[node] < 0:
            nodes.append(grammar.node(tk.LABEL, labels[node]))
            continue
        terms = tree.terms(node)
        if len(terms) > width:
            raise ValueError(
                f"The tree has a split over {len(terms)} features, but features_per_split is {width}."
            )
        nodes += [grammar.node(tk.BRANCH if node else tk.ROOT, 0), grammar.node(tk.SPLIT, 0)]
        for feature, weight in terms + [(0, 0.0)] * (width - len(terms)):
            nodes += [constant(weight), grammar.node(tk.FEATURE, feature)]
        nodes.append(constant(tree.bias[node]))
        waiting += [tree.left[node], tree.right[node]]
    return nodes
