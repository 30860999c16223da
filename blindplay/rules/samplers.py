"""Helpers for choosing actions. They are plain functions, compiled along with the rule that calls them."""

import math

import numpy as np

from blindplay.native.primitives import list_equal
from blindplay.protocols.fields import Flags, Floats, Indices
from blindplay.protocols.streams import Rng


def weighted(weights: Floats, total: float, rng: Rng) -> int:
    """An index, drawn by `rng` in proportion to `weights`, which add up to `total`."""
    return locate(weights, rng.random() * total)[0]


def locate(weights: Floats, target: float) -> tuple[int, float]:
    """With the weights laid end to end: the one on which `target` falls, and how far into it."""
    index, into, passed = 0, target, -0.0  # adding to -0.0 costs nothing
    for j in range(len(weights) - 1):
        passed += weights[j]
        index += passed <= target
        into = target - passed if target - passed >= 0 else into  # sharing the comparison above would cost a branch
    return index, into


def bisect(passed: Floats, size: int, rng: Rng) -> int:
    """An index below `size`, drawn in proportion to weights whose running totals are `passed`."""
    target, low, high = rng.random() * passed[size - 1], 0, size - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if passed[middle] <= target else (low, middle)
    return low


def boltzmann(values: Floats, temperature: float, rng: Rng) -> int:
    """An index of `values`, drawn by `rng` in proportion to exp(value / `temperature`), without overflow."""
    greatest, top, total = 0, values[0], 0.0
    for index in range(len(values)):
        greatest, top = (index, values[index]) if values[index] > top else (greatest, top)
    for value in values:
        total += math.exp((value - top) / temperature)
    target = rng.random() * total
    for index in range(len(values)):
        target -= math.exp((values[index] - top) / temperature)
        if target < 0:
            return index
    return greatest


def best(values: Floats, rng: Rng) -> int:
    """The index of the greatest of `values`, with ties broken at random by `rng`."""
    top, ties = values[0], 0
    for value in values:
        ties = 1 if value > top else ties + (value == top)
        top = max(top, value)
    skipped = rng.integers(ties)
    for index in range(len(values)):
        skipped -= values[index] == top
        if skipped < 0:
            break
    return index


def list_unmarked(marked: Flags, listed: Indices, size: int) -> int:
    """Fill `listed` with the indices that are not marked, in order, and return how many there are.

    `listed[:size]` is an earlier answer. It does not affect the result, but saves a pass if marks were only added.
    """
    if 0 < 16 * size < len(marked):
        kept = 0
        for place in range(size):
            index = listed[place]
            listed[kept] = index
            kept += not marked[index]
        unmarked = np.int32(0)  # a narrow sum takes twice as many at a time
        for index in range(len(marked)):
            unmarked = np.int32(unmarked + (not marked[index]))
        if kept == unmarked:
            return kept
    return list_equal(marked, False, listed)
