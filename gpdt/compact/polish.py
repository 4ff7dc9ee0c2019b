"""Moving all the lines of a tree at once, up the gradient of the tree with its splits softened.

Refitting one split at a time stalls where two must move together. Each split's soft band holds a set share
of its rows, and steps are measured in bands, so neither units nor wild values matter.
"""

import numpy as np

from gpdt.compact.flow import BLOCK, ONE, ZERO, Flow, new_flow, run_block
from gpdt.compact.lessons import Lessons
from gpdt.compact.sketch import Sketch, subtree_ends
from gpdt.compiled import lean_helper, vector_kernel

FIRST_SHARE, LAST_SHARE = 0.12, 0.02  # of a split's rows in its band; wider bands mislead
RATE = 0.25  # the first step, in bands
WARM_UP = 8  # steps that only measure the bands
MOMENTUM, MEMORY = 0.8, 0.95  # Adam's two rates
TINY = 1e-30


@vector_kernel
def climb(sketch: Sketch, lessons: Lessons, n_steps: int, first_block: int) -> np.ndarray:
    """The coefficients after `n_steps` of Adam, a block of rows each, while the bands narrow."""
    moved = Sketch(sketch.labels, sketch.features, sketch.coefficients.copy())
    ends, width = subtree_ends(sketch.labels), sketch.features.shape[1]
    flow, band, pull = new_flow(len(ends)), np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    softness, band_mass = np.zeros(len(ends)) + FIRST_SHARE, np.zeros(len(ends))
    # A line turns about the middle of its band, by an angle that suits the band's length.
    pivots, arms = np.zeros((len(ends), width)), np.zeros((len(ends), width))
    velocity, power = np.zeros((len(ends), width + 1)), np.zeros((len(ends), width + 1))
    n_blocks = (lessons.gains.shape[1] + BLOCK - 1) // BLOCK
    for step in range(-WARM_UP, n_steps):
        progress, start = max(step, 0) / n_steps, (first_block + step + WARM_UP) % n_blocks * BLOCK
        share = FIRST_SHARE * (LAST_SHARE / FIRST_SHARE) ** progress
        size = run_block(moved, ends, softness, lessons, start, flow)
        for node in range(len(ends)):
            features, line = sketch.features[node], moved.coefficients[node]
            if features[0] < 0:
                continue
            reached, in_band, pulled = _weigh_band(flow, node, ends[node + 1], size, band, pull)
            band_mass[node] = band_mass[node] * (0.5 if step < 0 else 0.9) + in_band + TINY
            stride = RATE * (1 - progress) * softness[node]
            for term in range(width if width > 1 and features[1] >= 0 else 0):  # one term cannot turn
                if features[term] < 0:
                    break
                column, pivot = lessons.columns[features[term]][start:], np.float32(pivots[node, term])
                offset, arm, torque = _moments(column, pivot, band, pull, size)
                pivots[node, term] += offset / band_mass[node]
                arms[node, term] += (arm - in_band * arms[node, term]) / band_mass[node]
                if step >= 0 and arms[node, term] > 1e-3 * softness[node]:
                    turn = stride * _adam(torque, velocity[node], power[node], term, step)
                    turn /= max(arms[node, term], 0.1 * softness[node] / (abs(line[term]) + 0.1))
                    line[term] += turn
                    line[-1] -= turn * pivots[node, term]
            if step >= 0:
                line[-1] += stride * _adam(pulled, velocity[node], power[node], width, step)
            excess = min(max((in_band + 1) / (share * reached + 1), 0.25), 4.0)
            softness[node] = max(softness[node] * excess ** (-0.7 if step < 0 else -0.2), 1e-12)
    return moved.coefficients


@lean_helper
def _weigh_band(
    flow: Flow, node: int, second: int, size: int, band: np.ndarray, pull: np.ndarray
) -> tuple[np.float32, ...]:
    """Note how far inside the band each row is and how it pulls the line; total the reach and both."""
    gates, reach, passed, failed = (
        flow.gates[node],
        flow.reach[node],
        flow.values[node + 1],
        flow.values[second],
    )
    reached = in_band = pulled = ZERO
    for row in range(size):
        inside = np.float32(6) * reach[row] * gates[row] * (ONE - gates[row])
        force = inside * (passed[row] - failed[row])
        band[row], pull[row] = inside, force
        reached, in_band, pulled = reached + reach[row], in_band + inside, pulled + force
    return reached, in_band, pulled


@lean_helper
def _moments(
    column: np.ndarray, pivot: np.float32, band: np.ndarray, pull: np.ndarray, size: int
) -> tuple[np.float32, ...]:
    """The band's total offset and distance from the pivot along one feature, and its pull about the pivot."""
    offset = arm = torque = ZERO
    for row in range(size):
        lever = column[row] - pivot
        offset, arm, torque = (
            offset + band[row] * lever,
            arm + band[row] * abs(lever),
            torque + pull[row] * lever,
        )
    return offset, arm, torque


@lean_helper
def _adam(gradient: np.float32, velocity: np.ndarray, power: np.ndarray, at: int, step: int) -> float:
    velocity[at] += (1 - MOMENTUM) * (gradient - velocity[at])
    power[at] += max(1 - MEMORY, 1 / (step + 1)) * (gradient * gradient - power[at])
    return velocity[at] / (np.sqrt(power[at]) + TINY)
