"""A rule that declares `symmetric` treats all actions alike, so private labels cannot change the law of its play.

The law of one step is worked out exactly, for every state and reading. By induction that covers whole trials.
"""

import itertools
from collections import Counter

import numpy as np
import pytest

from blindplay.protocols.fields import blank_state
from blindplay.rules.catalog import load_rule, named_rules

K = 4
RELABELLINGS = [(1, 0, 2, 3), (1, 2, 3, 0)]  # these generate all the others


class Uniform:
    """A draw from [0, 1), times `scale`, that is only pinned down as far as comparisons need."""

    __array_ufunc__ = None

    def __init__(self, tree, ends, scale=1.0):
        self.tree, self.ends, self.scale = tree, ends, scale

    def __mul__(self, factor):
        return Uniform(self.tree, self.ends, self.scale * factor)

    def __lt__(self, other):
        low, high = self.ends
        cut = min(high, max(low, other / self.scale)) if self.scale else high if other > 0 else low
        above = self.tree.branch([(cut - low) / (high - low), (high - cut) / (high - low)])
        self.ends[1 - above] = cut
        return not above

    def __ge__(self, other):
        return not self < other


class Tree:
    """A generator that takes one given path through the draws, and notes the others."""

    def __init__(self, path, others):
        self.path, self.others, self.depth, self.chance = list(path), others, 0, 1.0

    def branch(self, chances):
        if self.depth == len(self.path):
            first, *rest = np.flatnonzero(chances).tolist()
            self.others += [[*self.path, one] for one in rest]
            self.path.append(first)
        self.depth += 1
        self.chance *= chances[self.path[self.depth - 1]]
        return self.path[self.depth - 1]

    def integers(self, size):
        return self.branch([1 / size] * size)

    def random(self):
        return Uniform(self, [0.0, 1.0])


def law(step):
    found, paths = Counter(), [[]]
    while paths:
        tree = Tree(paths.pop(), paths)
        outcome = step(tree)
        found[outcome] += tree.chance
    return found


def asymmetry(name):
    """A state and a reading after which the rule tells actions apart, if there are any."""
    plan = load_rule(name)
    cls, values = plan.definition.cls, plan.resolve(K, {})
    fields = sorted(plan.state_names(values) - {"asleep"})
    assert all(plan.definition.hints.get(x, int) is int for x in fields), "this test takes each field for an action"

    def made(kind, **state):
        one = kind()
        vars(one).update(values)
        vars(one).update(blank_state(one) | state)
        return one

    def after(state, reading):
        """The law of the fields, of the next action, and of sleep."""
        if reading is not None:
            (summary := made(cls.Summary)).read(reading)

        def step(rng):
            agent = made(cls, **dict(zip(fields, state, strict=True)))
            agent.start(rng) if reading is None else agent.learn(reading, summary, rng)
            agent.action = agent.action if agent.asleep else agent.act(rng)
            return tuple(int(getattr(agent, field)) for field in fields), bool(agent.asleep)

        return law(step)

    entries = [False, True] if cls.sees.dtype == "bool" else range(4)
    cases = list(
        itertools.product(itertools.product(range(K), repeat=len(fields)), itertools.product(entries, repeat=K))
    )
    laws = {(state, reading): after(state, np.array(reading)) for state, reading in cases}
    first = after([0] * len(fields), None)
    for labels in RELABELLINGS:
        pairs = {"start": (first, first)}
        for state, reading in cases:
            relabelled = tuple(labels[x] for x in state), tuple(reading[labels.index(x)] for x in range(K))
            pairs[state, reading] = laws[state, reading], laws[relabelled]
        for case, (one, other) in pairs.items():
            moved = {(tuple(labels[x] for x in state), asleep): chance for (state, asleep), chance in one.items()}
            if any(abs(moved.get(x, 0) - other[x]) > 1e-12 for x in {*moved, *other}):
                return case
    return None


@pytest.mark.parametrize("name", [name for name, cls in named_rules().items() if cls.symmetric])
def test_a_symmetric_rule_is_equivariant(name):
    assert asymmetry(name) is None


def test_a_rule_that_breaks_ties_by_index_is_not():
    _, counts = asymmetry("extended-simple")
    assert len(set(counts)) < K
