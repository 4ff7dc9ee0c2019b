"""Rows flow down a tree, and gains flow back up.

Every split is asked about every row of a block. For a small tree, vector instructions make that several
times faster than following each row's own path.
"""

from typing import NamedTuple

import numpy as np

from gpdt.compact.lessons import Lessons
from gpdt.compact.sketch import SPLIT, Sketch, subtree_ends
from gpdt.compiled import helper, lean_helper, vector_kernel

BLOCK = 512
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Flow(NamedTuple):
    """A block of rows in a tree. Each array is (nodes, BLOCK)."""

    gates: np.ndarray  # how much of the row passes the node's test
    reach: np.ndarray  # how much of the row gets to the node
    values: np.ndarray  # what the node's subtree would earn on the row


class Survey(NamedTuple):
    totals: np.ndarray  # (nodes, classes): the gain of each answer, over the rows that reach the node
    earnings: np.ndarray  # (nodes,): what the subtree earns on those rows
    stand_ins: np.ndarray  # (nodes,): what the subtree would earn on all its parent's rows


@helper
def new_flow(n_nodes: int) -> Flow:
    arrays = np.empty((3, n_nodes, BLOCK), np.float32)
    return Flow(arrays[0], arrays[1], arrays[2])


@lean_helper
def run_block(
    sketch: Sketch, ends: np.ndarray, softness: np.ndarray, lessons: Lessons, start: int, flow: Flow
) -> int:
    """Fill `flow` for the block at `start`, and return its number of rows.

    A gate opens evenly as the split's score goes from minus to plus its softness; at 0 it is a plain test.
    """
    size = min(BLOCK, lessons.gains.shape[1] - start)
    for row in range(size):
        flow.reach[0, row] = ONE
    for node in range(len(ends)):
        if sketch.labels[node] != SPLIT:
            continue
        gates, bias = flow.gates[node], np.float32(sketch.coefficients[node, -1])
        for row in range(size):
            gates[row] = bias
        for term in range(sketch.features.shape[1]):
            if sketch.features[node, term] >= 0:
                column = lessons.columns[sketch.features[node, term], start:]
                weight = np.float32(sketch.coefficients[node, term])
                for row in range(size):
                    gates[row] += weight * column[row]
        if softness[node] > 0:
            slope = np.float32(0.5 / softness[node])
            for row in range(size):
                gates[row] = min(max(HALF + slope * gates[row], ZERO), ONE)
        else:
            for row in range(size):
                gates[row] = ONE if gates[row] > ZERO else ZERO
        reach, passed, failed = flow.reach[node], flow.reach[node + 1], flow.reach[ends[node + 1]]
        for row in range(size):
            share = reach[row] * gates[row]
            passed[row], failed[row] = share, reach[row] - share
    for node in range(len(ends) - 1, -1, -1):
        values = flow.values[node]
        if sketch.labels[node] == SPLIT:
            gates, passed, failed = flow.gates[node], flow.values[node + 1], flow.values[ends[node + 1]]
            for row in range(size):
                values[row] = failed[row] + gates[row] * (passed[row] - failed[row])
        else:
            gains = lessons.gains[sketch.labels[node], start:]
            for row in range(size):
                values[row] = gains[row]
    return size


@lean_helper
def dot(first: np.ndarray, second: np.ndarray, size: int) -> np.float32:
    total = ZERO
    for row in range(size):
        total += first[row] * second[row]
    return total


@vector_kernel
def survey(sketch: Sketch, lessons: Lessons) -> Survey:
    ends, n_classes = subtree_ends(sketch.labels), len(lessons.gains)
    flow, hard = new_flow(len(ends)), np.zeros(len(ends))
    totals, earnings, stand_ins = np.zeros((len(ends), n_classes)), np.zeros(len(ends)), np.zeros(len(ends))
    for start in range(0, lessons.gains.shape[1], BLOCK):
        size = run_block(sketch, ends, hard, lessons, start, flow)
        for node in range(len(ends)):
            if sketch.labels[node] == SPLIT:
                for child in (node + 1, ends[node + 1]):
                    stand_ins[child] += dot(flow.reach[node], flow.values[child], size)
            else:
                for label in range(n_classes):
                    totals[node, label] += dot(flow.reach[node], lessons.gains[label][start:], size)
    for node in range(len(ends) - 1, -1, -1):
        if sketch.labels[node] == SPLIT:
            earnings[node] = earnings[node + 1] + earnings[ends[node + 1]]
            for label in range(n_classes):
                totals[node, label] = totals[node + 1, label] + totals[ends[node + 1], label]
        else:
            earnings[node] = totals[node, sketch.labels[node]]
    return Survey(totals, earnings, stand_ins)


@vector_kernel
def trace(sketch: Sketch, lessons: Lessons, node: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row: 1 if it reaches `node` and else 0, and what it gains there by passing the test."""
    ends, n_rows = subtree_ends(sketch.labels), lessons.gains.shape[1]
    flow, hard = new_flow(len(ends)), np.zeros(len(ends))
    reaches, benefits = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    first, second = (node + 1, ends[node + 1]) if sketch.labels[node] == SPLIT else (node, node)
    here, passed, failed = flow.reach[node], flow.values[first], flow.values[second]
    for start in range(0, n_rows, BLOCK):
        reach, benefit = reaches[start:], benefits[start:]
        for row in range(run_block(sketch, ends, hard, lessons, start, flow)):
            reach[row], benefit[row] = here[row], here[row] * (passed[row] - failed[row])
    return reaches, benefits
