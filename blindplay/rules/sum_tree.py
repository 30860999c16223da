"""Fenwick's tree of partial sums, with which changing a weight and drawing by the weights take log k steps.

Entry i holds the sum of the weights up to i, as far back as the lowest set bit of i + 1 reaches.
"""

from blindplay.protocols.fields import Floats
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import weighted

FEW = 40  # weights, which are quicker to go through one by one


def tree_size(k: int) -> int:
    """For a rule that keeps its weights too, and needs no tree for few."""
    return k * (k > FEW)


def plant(tree: Floats, weights: Floats) -> None:
    for index in range(len(tree)):
        tree[index] = weights[index]
    for index in range(len(tree)):
        if index | (index + 1) < len(tree):
            tree[index | (index + 1)] += tree[index]


def grow(tree: Floats, index: int, amount: float) -> None:
    """Add to one weight."""
    while 0 <= index < len(tree):
        tree[index] += amount
        index |= index + 1


def descend(tree: Floats, target: float, scale: float, offset: float) -> int:
    """With each weight taken as scale x weight + offset, and all laid end to end: the one on which `target` falls."""
    passed, span = 0, 1
    while 2 * span < len(tree):
        span *= 2
    while span:
        if passed + span < len(tree):
            length = scale * tree[passed + span - 1] + offset * span
            beyond = length <= target
            target -= length * beyond
            passed += span * beyond
        span >>= 1
    return passed


def draw(tree: Floats, weights: Floats, total: float, rng: Rng) -> int:
    """An index drawn in proportion to `weights`, which add up to `total`."""
    return descend(tree, rng.random() * total, 1.0, 0.0) if len(tree) else weighted(weights, total, rng)
