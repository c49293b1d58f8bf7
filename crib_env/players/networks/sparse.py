"""Layers that skip their inputs' zeros: nine in ten of an observation, and most after a ReLU."""

from typing import NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit
from crib_env.core.kernel import array_kernel, integer, kernel
from crib_env.players.networks.vectors import LANES, add_scaled, lanes_outside, load, store

_CACHE_LINE = 64


class Blocks(NamedTuple):
    """A layer cut into blocks of `LANES` units, with zeros added to fill the last of each."""

    weights: Array
    """The weights, by [block, input, lane]."""
    biases: Array
    """The bias of each unit."""


def to_blocks(weights: Array, biases: Array) -> Blocks:
    inputs, units = (-(-size // LANES) * LANES for size in weights.shape)
    filled = np.pad(weights, [(0, inputs - len(weights)), (0, units - len(biases))])
    blocks = aligned_empty(units // LANES, inputs, LANES)
    blocks[:] = filled.reshape(inputs, -1, LANES).swapaxes(0, 1)
    return Blocks(blocks, np.pad(biases, (0, units - len(biases))).astype(np.float32))


def aligned_empty(*shape: int) -> Array:
    """A float32 array that starts on a cache line. A load across two lines costs twice as much."""
    size = np.prod(shape)
    padded = np.empty(size + _CACHE_LINE // 4, np.float32)
    start = -padded.ctypes.data % _CACHE_LINE // 4
    return padded[start : start + size].reshape(shape)


@array_kernel
def apply_layer(inputs: Array, weights: Array, biases: Array, rectify: bool) -> Array:
    """The outputs of a layer's `Blocks`, with a ReLU on its inputs if `rectify`."""
    rows, width = inputs.shape
    units, floor = len(biases), -np.inf if rectify else 0.0
    outputs = np.empty((rows, units), np.float32)
    # All rows use one block of weights before the next block is read, so that it stays in the
    # cache.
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
    """A bit for each of the `LANES` inputs from `first` that is not between `floor` and 0."""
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
    """A ReLU, then a layer with one output."""
    outputs = np.empty((len(inputs), 1), np.float32)
    for row in range(len(inputs)):
        total = np.float32(bias)
        for unit in range(len(weights)):
            value = inputs[row, unit]
            total += weights[unit] * (np.float32(0) if value < 0 else value)
        outputs[row, 0] = total
    return outputs
