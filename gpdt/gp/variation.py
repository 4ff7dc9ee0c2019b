"""The stock ways to make trees, compiled for a whole generation of packed genomes."""

import operator
from typing import NamedTuple

import numpy as np

from gpdt.compiled import inlined, int64, lean_kernel, uint64
from gpdt.gp import growth
from gpdt.gp import tokens as tk
from gpdt.gp.genomes import (
    GENES,
    GENOMES,
    IS_OPEN,
    Genomes,
    Room,
    add_tree,
    allocate,
    end_gene,
    end_genome,
    gather,
    write_genes,
    write_tokens,
)
from gpdt.gp.simd import copy
from gpdt.gp.tokens import Shape, Tokens
from gpdt.loop import seeds
from gpdt.loop.seeds import alias_seed, below, derive, uniform

SPARE = Room(10, 5, 3, 2)  # times a generation's worst case, which lasts about ten usual ones


class _Scratch(NamedTuple):
    new: Tokens  # what a mutation puts in, or a crossover's child
    stack: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of_length(cls, length: int) -> "_Scratch":
        return cls(Tokens.empty(length), np.empty(2 * length, np.int64), np.empty(length))


class _Site(NamedTuple):
    """A token of a genome."""

    place: int  # of its gene, in the sequence
    at: int  # among the store's tokens
    kind: int


def random_genomes(shape: Shape, count: int, seed: int) -> Genomes:
    n_leaves, longest = 2**shape.init_depth, shape.longest_tree(shape.init_depth)
    genomes = allocate(shape, Room(count, count * 2 * n_leaves, count * n_leaves, count * longest))
    draw = seeds.call_seed(seed, seeds.WHOLE_GENERATION, seeds.POPULATION, 0)
    _grow_all(genomes, count, draw, _Scratch.of_length(longest))
    return genomes


def breed(
    genomes: Genomes, parents: np.ndarray, mated: np.ndarray, subtree_probability: float, seed: int
) -> tuple[Genomes, np.ndarray]:
    """A child for each parent: crossed with its neighbour if `mated`, else mutated.

    They join the parents' store. Once that is full, a new one starts with the parents alone.
    """
    shape, largest = genomes.shape, int(genomes.sizes.take(parents).max())
    most_leaves = largest // (3 if genomes.filled[IS_OPEN] else 2 * shape.terms + 4) + 1
    new_leaves, new_tokens = 2**growth.REGROWN_DEPTH, shape.longest_tree(growth.REGROWN_DEPTH)
    if any_mated := np.count_nonzero(mated):
        new_leaves, new_tokens = max(new_leaves, 2 * most_leaves), max(new_tokens, 2 * largest)
    n = len(parents)
    worst = Room(n, n * 2 * (most_leaves + new_leaves), n * new_leaves, n * new_tokens)
    if not genomes.has_room(worst):
        spare = Room(*map(operator.mul, worst, SPARE))
        genomes, parents = gather(genomes, parents, spare)
    scratch, children = _Scratch.of_length(largest + new_tokens), np.empty(n, np.int64)
    _mutate_all(genomes, parents, mated, subtree_probability, seed, scratch, children)
    if any_mated:
        first, second = Tokens.empty(largest), Tokens.empty(largest)
        _mate_all(genomes, parents, mated, seed, first, second, scratch, children)
    return genomes, children


@lean_kernel
def _grow_all(genomes: Genomes, count: int, seed: int, scratch: _Scratch) -> None:
    for slot in range(count):
        draw = alias_seed(derive(seed, slot), seeds.INDIVIDUAL, 0)
        length = growth.grow_tree(scratch.new, genomes.shape, draw, scratch.stack)
        add_tree(genomes, scratch.new, int64(0), length, scratch.numbers)


@lean_kernel
def _mutate_all(
    genomes: Genomes,
    parents: np.ndarray,
    mated: np.ndarray,
    subtree_probability: float,
    seed: int,
    scratch: _Scratch,
    children: np.ndarray,
) -> None:
    shape, new = genomes.shape, scratch.new
    for slot in range(len(parents)):
        if mated[slot]:
            continue
        parent, slot_seed = parents[slot], derive(seed, slot)
        if uniform(alias_seed(slot_seed, seeds.MUTATE, 0)) < subtree_probability:
            site = _find_site(genomes, parent, alias_seed(slot_seed, seeds.MUTATE_SUBTREE, 0))
            expr_seed = alias_seed(slot_seed, seeds.EXPR, 0)
            length = growth.grow_subtree(
                new, int64(tk.type_of(site.kind, shape)), shape, expr_seed, scratch.stack
            )
            is_whole_subtree = True
        else:
            draw = alias_seed(slot_seed, seeds.MUTATE_POINT, 0)
            site = _find_site(genomes, parent, draw)
            while site.kind <= tk.SPLIT:  # these have no alternative
                draw = derive(draw, 0)
                site = _find_site(genomes, parent, draw)
            value = genomes.tokens.values[site.at]
            new.kinds[0], new.values[0] = growth.other_node(site.kind, value, shape, derive(draw, 1))
            length, is_whole_subtree = 1, False
        if tk.type_of(site.kind, shape) <= tk.NODE_TYPE:
            children[slot] = _replace_subtree(genomes, parent, site, length, scratch)
        else:
            stop = tk.subtree_end(genomes.tokens.kinds, site.at, shape) if is_whole_subtree else site.at + 1
            children[slot] = _edit_split(genomes, parent, site, stop, length, scratch)


@inlined
def _find_site(genomes: Genomes, genome: int, seed: int) -> _Site:
    """A token drawn evenly from the whole tree."""
    index = below(seed, genomes.sizes[genome])
    is_root, place = index == 0, int64(genomes.bounds[genome])
    while True:
        gene = np.uint32(genomes.sequence[uint64(place)])
        start, stop = genomes.spans[gene], genomes.spans[gene + np.uint32(1)]
        if index < stop - start:
            kind = int64(genomes.tokens.kinds[start + index])
            if is_root:
                kind = tk.ROOT if kind == tk.BRANCH else tk.LONE_LEAF
            return _Site(place, start + index, kind)
        index, place = index - (stop - start), place + 1


@inlined
def _replace_subtree(genomes: Genomes, parent: int, site: _Site, length: int, scratch: _Scratch) -> int:
    """The child with the new tokens in place of a decision or a leaf; the parent, if that is too deep."""
    if length > 1:
        depth = _depth_at(genomes, parent, site.place, scratch.stack)
        if not tk.is_within_limits(scratch.new.kinds, int64(0), length, depth, genomes.shape, scratch.stack):
            return parent
    end, wanted, size = site.place, 1, genomes.sizes[parent] + length
    while wanted:
        gene = genomes.sequence[end]
        wanted += 1 if gene >= genomes.shape.n_classes else -1
        size -= genomes.spans[gene + 1] - genomes.spans[gene]
        end += 1
    at = _copy_places(genomes, genomes.bounds[parent], site.place, genomes.bounds[genomes.filled[GENOMES]])
    at = write_genes(genomes, at, scratch.new, 0, length, scratch.numbers)
    return end_genome(genomes, _copy_places(genomes, end, genomes.bounds[parent + 1], at), size)


@inlined
def _edit_split(genomes: Genomes, parent: int, site: _Site, stop: int, length: int, scratch: _Scratch) -> int:
    """The child with the new tokens in place of those from the site to `stop`, all within one split."""
    tokens, gene = genomes.tokens, genomes.sequence[site.place]
    start = int64(genomes.spans[genomes.filled[GENES]])
    end = tk.copy_tokens(tokens, genomes.spans[gene], site.at, tokens, start)
    end = tk.copy_tokens(scratch.new, 0, length, tokens, end)
    end = tk.copy_tokens(tokens, stop, genomes.spans[gene + 1], tokens, end)
    may_be_deeper = length > 1 and site.at > genomes.spans[gene] + 1
    if may_be_deeper and not tk.is_within_limits(
        tokens.kinds, start + 1, end, int64(0), genomes.shape, scratch.stack
    ):
        return parent
    first, child_first = genomes.bounds[parent], genomes.bounds[genomes.filled[GENOMES]]
    child_end = _copy_places(genomes, first, genomes.bounds[parent + 1], child_first)
    genomes.sequence[child_first + site.place - first] = end_gene(genomes, end, scratch.numbers)
    return end_genome(genomes, child_end, genomes.sizes[parent] + length - (stop - site.at))


@inlined
def _depth_at(genomes: Genomes, genome: int, place: int, stack: np.ndarray) -> int:
    """The number of decisions above a gene."""
    stack[0], top = 0, 0
    for earlier in range(genomes.bounds[genome], place):
        stack[top] = stack[top + 1] = stack[top] + 1  # its two children's, which a label drops at once
        top += 1 if genomes.sequence[earlier] >= genomes.shape.n_classes else -1
    return stack[top]


@inlined
def _copy_places(genomes: Genomes, start: int, stop: int, at: int) -> int:
    copy(genomes.sequence, start, genomes.sequence, at, stop - start)
    return at + stop - start


@lean_kernel
def crossover_sites(first: np.ndarray, second: np.ndarray, shape: Shape, seed: int) -> tuple[int, int]:
    """Any node of the first tree but its root, and one of the same type in the second. Else both roots."""
    here, n_matches = min(1 + below(seed, len(first) - 1), len(first) - 1), 0
    for kind in second:
        n_matches += tk.type_of(kind, shape) == tk.type_of(first[here], shape)
    while n_matches:
        seed = derive(seed, 0)
        there = below(seed, len(second))
        if tk.type_of(second[there], shape) == tk.type_of(first[here], shape):
            return here, there
    return 0, 0


@lean_kernel
def _mate_all(
    genomes: Genomes,
    parents: np.ndarray,
    mated: np.ndarray,
    seed: int,
    first: Tokens,
    second: Tokens,
    scratch: _Scratch,
    children: np.ndarray,
) -> None:
    for slot in range(0, len(parents) - 1, 2):
        if mated[slot]:
            mother, father = parents[slot], parents[slot + 1]
            write_tokens(genomes, mother, first)
            write_tokens(genomes, father, second)
            here, there = crossover_sites(
                first.kinds[: genomes.sizes[mother]],
                second.kinds[: genomes.sizes[father]],
                genomes.shape,
                alias_seed(derive(seed, slot), seeds.MATE, 0),
            )
            children[slot] = _graft(genomes, mother, first, here, second, there, scratch)
            children[slot + 1] = _graft(genomes, father, second, there, first, here, scratch)


@lean_kernel
def _graft(
    genomes: Genomes, parent: int, host: Tokens, here: int, donor: Tokens, there: int, scratch: _Scratch
) -> int:
    shape, child, start = genomes.shape, scratch.new, int64(0)
    end = tk.copy_tokens(host, start, here, child, start)
    end = tk.copy_tokens(donor, there, tk.subtree_end(donor.kinds, there, shape), child, end)
    end = tk.copy_tokens(host, tk.subtree_end(host.kinds, here, shape), genomes.sizes[parent], child, end)
    if not tk.is_within_limits(child.kinds, start, end, start, shape, scratch.stack):
        return parent
    return add_tree(genomes, child, start, end, scratch.numbers)
