"""Who breeds and who survives. Among equals the smaller tree wins."""

import numpy as np

from gpdt.compiled import lean_kernel, uint64
from gpdt.evolution.seeds import below, derive


def merits(weighted_fitness: np.ndarray) -> np.ndarray:
    """One number for each row, ordered as DEAP orders fitnesses: by the first objective, then the next."""
    if weighted_fitness.shape[1] == 1:
        return np.ascontiguousarray(weighted_fitness[:, 0])
    return np.unique(weighted_fitness, axis=0, return_inverse=True)[1].ravel().astype(np.float64)


def tournaments(
    merit: np.ndarray, sizes: np.ndarray, count: int, tournament_size: int, seed: int
) -> np.ndarray:
    winners = np.empty(count, np.int64)
    _hold_tournaments(merit, sizes, tournament_size, seed, winners)
    return winners


def survivors(child_merit: np.ndarray, child_sizes: np.ndarray, n_parents: int) -> np.ndarray:
    """The children that live on: all of them, less the worst if the best parent needs its place."""
    kept = np.arange(len(child_merit) - (len(child_merit) >= n_parents))
    if len(kept) < len(child_merit):
        kept[fittest(-child_merit, -child_sizes) :] += 1
    return kept


@lean_kernel
def fittest(merit: np.ndarray, sizes: np.ndarray) -> int:
    best = 0
    for rival in range(1, len(merit)):
        if merit[rival] > merit[best] or (merit[rival] == merit[best] and sizes[rival] < sizes[best]):
            best = rival
    return best


@lean_kernel
def _hold_tournaments(
    merit: np.ndarray, sizes: np.ndarray, size: int, seed: int, winners: np.ndarray
) -> None:
    for entrant in range(size):  # round by round, so that the processor overlaps the tournaments
        round_seed = derive(seed, entrant)
        for slot in range(len(winners)):
            rival = uint64(below(derive(round_seed, slot), len(merit)))
            best = uint64(winners[slot]) if entrant else rival
            wins = (merit[rival] > merit[best]) | (
                (merit[rival] == merit[best]) & (sizes[rival] < sizes[best])
            )
            winners[slot] = rival if wins else best
