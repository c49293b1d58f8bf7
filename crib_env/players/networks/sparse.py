"""Dense layers that skip zero inputs. 90% of an observation is zero, as are most ReLU outputs."""

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit
from crib_env.core.kernel import array_kernel, integer, kernel
from crib_env.players.networks.vectors import LANES, add_scaled, lanes_outside, load, store

_CACHE_LINE = 64


def to_blocks(weights: Array, biases: Array) -> tuple[Array, Array]:
    """Split a layer's weights into zero-padded groups of 64 units, as [group, input, unit]."""
    inputs, units = (-(-size // LANES) * LANES for size in weights.shape)
    padded = np.pad(weights, [(0, inputs - len(weights)), (0, units - len(biases))])
    # Start the weights on a cache line, since a load across two lines costs twice as much.
    space = np.empty(padded.size + _CACHE_LINE // 4, np.float32)
    start = -space.ctypes.data % _CACHE_LINE // 4
    blocks = space[start : start + padded.size].reshape(-1, inputs, LANES)
    blocks[:] = padded.reshape(inputs, -1, LANES).swapaxes(0, 1)
    return blocks, np.pad(biases, (0, units - len(biases))).astype(np.float32)


@array_kernel
def apply_layer(inputs: Array, weights: Array, biases: Array, rectify: bool) -> Array:
    """Apply a dense layer, laid out by `to_blocks`. With `rectify`, ReLU the inputs first."""
    rows, width = inputs.shape
    units, floor = len(biases), -np.inf if rectify else 0.0
    outputs = np.empty((rows, units), np.float32)
    # Finish 64 output units for every row before the next 64, to keep their weights in CPU cache.
    for block in range(len(weights)):
        for first in range(0, width, LANES):
            square = (block * weights.shape[1] + first) * LANES
            for row in range(rows):
                at = row * units + block * LANES
                total = load(outputs, at) if first else load(biases, block * LANES)
                active = active_inputs(inputs, row, first, floor)
                while active:
                    lane = lowest_bit(active)
                    active &= active - 1
                    amount = inputs[row, np.uint64(first + lane)]
                    total = add_scaled(total, amount, load(weights, square + lane * LANES))
                store(outputs, at, total)
    return outputs


@kernel
def active_inputs(inputs: Array, row: int, first: int, floor: float) -> int:
    """Return a bit for each of `inputs[row, first : first + 64]`, set if outside [floor, 0]."""
    width, active = inputs.shape[1], 0
    if width >= LANES:
        start = min(first, width - LANES)
        active = lanes_outside(load(inputs, row * width + start), floor, 0)
        return integer(int(np.uint64(active) >> np.uint64(first - start)))
    for lane in range(width):
        active |= (not floor <= inputs[row, lane] <= 0) << lane
    return active


@array_kernel
def rectified_dot(inputs: Array, weights: Array, bias: float) -> Array:
    """Apply a ReLU to the inputs, and then a dense layer that has one output."""
    outputs = np.empty((len(inputs), 1), np.float32)
    for row in range(len(inputs)):
        total = np.float32(bias)
        for unit in range(len(weights)):
            value = inputs[row, unit]
            total += weights[unit] * (np.float32(0) if value < 0 else value)
        outputs[row, 0] = total
    return outputs
