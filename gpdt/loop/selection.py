"""Who breeds and who survives. Among equals the smaller tree wins."""

from collections.abc import Sequence

import numpy as np

from gpdt.checks import check_integer
from gpdt.compiled import lean_kernel, uint64
from gpdt.loop.individual import Individual, objectives
from gpdt.loop.seeds import below, derive, next_seed


def select_tournament(individuals: Sequence[Individual], k: int, *, tournament_size: int) -> list[Individual]:
    """Select by tournaments, which among equals the smaller tree wins.

    Parameters
    ----------
    individuals : sequence of Individual
        Evaluated ones.
    k : int
        The number of tournaments.
    tournament_size : int

    Returns
    -------
    list of Individual
        The winners, and not copies of them.
    """
    check_integer("tournament_size", tournament_size, 1)
    winners = tournaments(*_scores_and_sizes(individuals), k, tournament_size, next_seed("select"))
    return [individuals[winner] for winner in winners]


def survive_elitist(parents: Sequence[Individual], children: Sequence[Individual]) -> list[Individual]:
    """Keep the children and the best parent, which displaces the worst child if the population is full.

    Parameters
    ----------
    parents, children : sequence of Individual
        Evaluated ones.

    Returns
    -------
    list of Individual
    """
    kept = survivors(*_scores_and_sizes(children), len(parents))
    return [*(children[index] for index in kept), parents[fittest(*_scores_and_sizes(parents))]]


def scalar_scores(weighted_objectives: np.ndarray) -> np.ndarray:
    """One number for each row, ordered as DEAP orders fitnesses: by the first objective, then the next."""
    if weighted_objectives.shape[1] == 1:
        return np.ascontiguousarray(weighted_objectives[:, 0])
    return np.unique(weighted_objectives, axis=0, return_inverse=True)[1].ravel().astype(np.float64)


def tournaments(
    scores: np.ndarray, sizes: np.ndarray, count: int, tournament_size: int, seed: int
) -> np.ndarray:
    winners = np.empty(count, np.int64)
    hold_tournaments(scores, sizes, tournament_size, seed, winners)
    return winners


def survivors(child_scores: np.ndarray, child_sizes: np.ndarray, n_parents: int) -> np.ndarray:
    """The children that live on: all of them, less the worst if the best parent needs its place."""
    kept = np.arange(len(child_scores) - (len(child_scores) >= n_parents))
    if len(kept) < len(child_scores):
        kept[fittest(-child_scores, -child_sizes) :] += 1
    return kept


@lean_kernel
def fittest(scores: np.ndarray, sizes: np.ndarray) -> int:
    best = 0
    for rival in range(1, len(scores)):
        if scores[rival] > scores[best] or (scores[rival] == scores[best] and sizes[rival] < sizes[best]):
            best = rival
    return best


@lean_kernel
def hold_tournaments(
    scores: np.ndarray, sizes: np.ndarray, size: int, seed: int, winners: np.ndarray
) -> None:
    for entrant in range(size):  # round by round, so that the processor overlaps the tournaments
        round_seed = derive(seed, entrant)
        for slot in range(len(winners)):
            rival = uint64(below(derive(round_seed, slot), len(scores)))
            best = uint64(winners[slot]) if entrant else rival
            wins = (scores[rival] > scores[best]) | (
                (scores[rival] == scores[best]) & (sizes[rival] < sizes[best])
            )
            winners[slot] = rival if wins else best


def _scores_and_sizes(individuals: Sequence[Individual]) -> tuple[np.ndarray, np.ndarray]:
    if not individuals or not all(individual.fitness.valid for individual in individuals):
        raise ValueError("Selection needs at least one individual, and each must have been evaluated.")
    weighted = np.array([individual.fitness.wvalues for individual in individuals], np.float64)
    scores = scalar_scores(objectives(weighted, individuals[0].fitness.weights))
    return scores, np.array([len(individual) for individual in individuals])
