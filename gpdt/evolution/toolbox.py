"""The toolbox with every stock alias registered."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from deap import base

from gpdt.checks import check_choice, check_integer, check_number
from gpdt.evolution import stock
from gpdt.evolution.conversion import genome_to_tree, tree_to_nodes
from gpdt.evolution.fitness import Scorer
from gpdt.evolution.genomes import pack
from gpdt.evolution.grammar import Grammar, Individual
from gpdt.evolution.hook import post_evolution
from gpdt.evolution.tokens import Forest, Shape
from gpdt.problem.dataset import Dataset
from gpdt.problem.inputs import as_table
from gpdt.problem.training import Training, prepare
from gpdt.pruning.validation import FIXED_LAMBDA
from gpdt.trees.tree import Tree

MAX_TERMS, MAX_INIT_DEPTH, MAX_DEPTH = 100, 10, 1000


class Toolbox(base.Toolbox):
    """DEAP's toolbox, with the grammar (`pset`), the rows (`data`) and the way to and from `Tree`."""

    def __init__(self, training: Training, data: Dataset, shape: Shape) -> None:
        super().__init__()
        self.pset, self._data, self.classes = Grammar(shape), data, training.classes
        self.encoder, self.scale = training.encoder, training.scale
        self.fitness_weights: Sequence[float] = (1.0,)
        self.class_emphasis = np.ones(data.n_classes)
        self.crossover_probability = 0.0
        self.prune_lambda: float | None = None
        self.steps: list[dict[str, Any]] = []
        self._last_unpruned: tuple[Any, ...] = (None,)

    @property
    def data(self) -> Dataset:
        """Read-only, since `evaluate` has laid these rows out for itself."""
        return self._data

    def encode(self, X: Any) -> np.ndarray:
        """Other rows in the units of `data`, as this toolbox's trees read them."""
        return self.scale.transform(self.encoder.transform(as_table(X)))

    def predict(self, individual: Sequence[Any]) -> np.ndarray:
        """The individual's class number for each row of `data`."""
        return self.to_tree(individual).predict(self.data.X)

    def to_tree(self, individual: Sequence[Any]) -> Tree:
        return genome_to_tree(pack(Forest.of([self.pset.tokens(individual)]), self.pset.shape), 0)

    def from_tree(self, tree: Tree) -> Individual:
        return Individual(tree_to_nodes(tree, self.pset), self.fitness_weights)


def make_toolbox(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    class_weight: Any = None,
    categorical: Iterable[str | int] | None = None,
    **settings: Any,
) -> Toolbox:
    """A toolbox for this table, ready for `evolve` or for DEAP's own algorithms.

    `settings` are those of `GPDTClassifier` that concern the operators: `fitness`, `tournament_size`,
    `subtree_probability`, `crossover_probability`, `init_depth`, `max_depth`, `features_per_split`,
    `margin_iterations`, `margin_sigma`, `keep_accuracy`, and `prune_lambda`, here a number or None.
    """
    if unknown := [name for name in settings if name not in SETTINGS]:
        raise TypeError(f"make_toolbox has no setting {unknown[0]!r}, only {', '.join(SETTINGS)}.")
    training = prepare(X, y, sample_weight, class_weight, categorical)
    return build_toolbox(training, training.data, **settings)


def build_toolbox(
    training: Training,
    data: Dataset,
    *,
    fitness: Any = "accuracy",
    tournament_size: int = 12,
    subtree_probability: float = 0.6,
    crossover_probability: float = 0.0,
    init_depth: int = 3,
    max_depth: int = 6,
    features_per_split: int = 2,
    margin_iterations: int = 10_000,
    margin_sigma: float = 0.01,
    keep_accuracy: bool = True,
    prune_lambda: float | None = FIXED_LAMBDA,
) -> Toolbox:
    """The stock toolbox on `data`, which is any rows in the units of `training.data`."""
    check_integer("tournament_size", tournament_size, 1)
    check_number("subtree_probability", subtree_probability, 0, 1)
    check_number("crossover_probability", crossover_probability, 0, 1)
    check_integer("init_depth", init_depth, 1, MAX_INIT_DEPTH)
    check_integer("max_depth", max_depth, 1, MAX_DEPTH)
    check_integer("features_per_split", features_per_split, 1, MAX_TERMS)
    check_integer("margin_iterations", margin_iterations, 0)
    check_number("margin_sigma", margin_sigma, 0)
    check_choice("keep_accuracy", keep_accuracy, [True, False])
    if prune_lambda is not None:
        check_number("prune_lambda", prune_lambda, 0)

    sizes = data.X.shape[1], data.n_classes, features_per_split, min(init_depth, max_depth), max_depth
    toolbox = Toolbox(training, data, Shape(*map(int, sizes)))
    scorer = Scorer(data, toolbox.pset, _in_class_order(fitness, training.classes))
    toolbox.class_emphasis = scorer.emphasis()
    toolbox.crossover_probability, toolbox.prune_lambda = crossover_probability, prune_lambda
    toolbox.register("individual", stock.ramped_individual, toolbox=toolbox)
    toolbox.register("population", stock.new_population, toolbox=toolbox)
    toolbox.register("expr", stock.random_subtree, pset=toolbox.pset)
    toolbox.register("select", stock.select_tournament, tournament_size=tournament_size)
    toolbox.register("clone", stock.clone)
    toolbox.register("mutate", stock.mutate, toolbox=toolbox, subtree_probability=subtree_probability)
    toolbox.register("mutate_subtree", stock.mutate_subtree, toolbox=toolbox)
    toolbox.register("mutate_point", stock.mutate_point, toolbox=toolbox)
    toolbox.register("mate", stock.mate_subtrees, toolbox=toolbox)
    toolbox.register("evaluate", scorer)
    toolbox.register("survive", stock.survive_elitist)
    toolbox.register(
        "post_evolution",
        post_evolution,
        toolbox=toolbox,
        margin_iterations=margin_iterations,
        margin_sigma=margin_sigma,
        keep_accuracy=keep_accuracy,
    )
    return toolbox


SETTINGS = list(build_toolbox.__kwdefaults__ or ())


def _in_class_order(fitness: Any, classes: np.ndarray) -> Any:
    """A DataFrame of costs is read by its labels."""
    if not isinstance(fitness, pd.DataFrame):
        return fitness
    if absent := [label for label in classes.tolist() if label not in fitness.index or label not in fitness]:
        raise ValueError(f"fitness has no row or no column for the class {absent[0]!r}.")
    return fitness.reindex(index=classes, columns=classes).to_numpy()
