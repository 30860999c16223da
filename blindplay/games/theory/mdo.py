"""Maximal dispersion outcomes (MDOs), the dispersion order and entropy. Outcomes count actions from 0."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from blindplay.games.theory.verdict import Outcome
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import whole

MAX_SEARCH = 5_000_000  # outcomes tried by `more_dispersed`, times the number of agents


def is_mdo(outcome: Sequence[int], k: int) -> bool:
    """Whether no agent in `outcome` can move to another of the `k` actions that has fewer other agents."""
    counts = Counter(_checked(outcome, k)).values()
    return max(counts) - (min(counts) if len(counts) == k else 0) <= 1


def mdo_count(n: int, k: int) -> int:
    """How many outcomes of `n` agents on `k` actions are MDOs."""
    n, k = whole("n", n, 1), whole("k", k, 1)
    low, extra = divmod(n, k)
    if k == 1:
        return 1
    return math.factorial(n) * math.comb(k, extra) // ((low + 1) ** extra * math.factorial(low) ** k)


def mdo_count_log10(n: int, k: int) -> float:
    """The logarithm of `mdo_count`, for sizes at which the number itself is unwieldy."""
    low, extra = divmod(whole("n", n, 1), whole("k", k, 1))
    choices = math.lgamma(k + 1) - math.lgamma(extra + 1) - math.lgamma(k - extra + 1)
    return (math.lgamma(n + 1) + choices - extra * math.log(low + 1) - k * math.lgamma(low + 1)) / math.log(10)


def mdos(n: int, k: int) -> Iterator[Outcome]:
    """Every MDO of `n` agents on `k` actions, one at a time."""
    low, extra = divmod(n, k)
    floor = list(range(k)) * low if low else []
    for fuller in itertools.combinations(range(k), extra):
        yield from arrangements([*floor, *fuller])


def arrangements(actions: Iterable[int]) -> Iterator[Outcome]:
    """Every distinct way to deal these actions to the agents, in lexicographic order."""
    order = sorted(actions)
    while True:
        yield tuple(order)
        rise = next((i for i in reversed(range(len(order) - 1)) if order[i] < order[i + 1]), None)
        if rise is None:
            return
        larger = next(i for i in reversed(range(len(order))) if order[i] > order[rise])
        order[rise], order[larger] = order[larger], order[rise]
        order[rise + 1 :] = order[:rise:-1]


def entropy(outcome: Sequence[int]) -> float:
    """The entropy, in bits, of the action of an agent drawn at random. `outcome` lists every agent's action."""
    n = len(outcome)
    return math.fsum(count / n * math.log2(n / count) for count in Counter(outcome).values())


def counts_more_dispersed(counts: Iterable[int], other: Iterable[int]) -> bool:
    """The dispersion order on configurations such as {2,1,1}: whether `other` majorises `counts`."""
    ours, theirs = (sorted((whole("a count", c, 0) for c in side), reverse=True) for side in (counts, other))
    if sum(ours) != sum(theirs):
        raise InputError(f"the configurations hold {sum(ours)} and {sum(theirs)} agents")
    return _majorises(theirs, ours)


def more_dispersed(outcome: Sequence[int], other: Sequence[int], k: int) -> bool:
    """Whether moves to actions with fewer other agents lead from `other` to `outcome`, among `k` actions.

    The order is reflexive. It cares who plays what, so the counts alone can refute it but not prove it.
    """
    goal, start = _checked(outcome, k), _checked(other, k)
    if len(goal) != len(start):
        raise InputError(f"the outcomes hold {len(goal)} and {len(start)} agents")
    if not set(start) <= set(goal):  # no such move empties an action
        return False
    seen, path, goal_counts = set(), [iter([start])], Counter(goal).values()
    while path:
        state = next(path[-1], None)
        if state is None:
            path.pop()
        elif state == goal:
            return True
        elif state not in seen:
            seen.add(state)
            if len(seen) * len(goal) > MAX_SEARCH:
                raise InputError("these outcomes are too large to order; compare their counts_more_dispersed")
            if _majorises(Counter(state).values(), goal_counts):
                path.append(_steps(state, goal))
    return False


def _steps(state: Outcome, goal: Outcome) -> Iterator[Outcome]:
    """The outcomes one dispersing move away. Moves straight to an agent's place in `goal` come first."""
    counts = Counter(state)
    detours = ((seat, action) for action in set(goal) for seat in range(len(state)))
    for seat, action in itertools.chain(enumerate(goal), detours):
        if counts[action] + 1 < counts[state[seat]]:
            yield (*state[:seat], action, *state[seat + 1 :])


def _majorises(counts: Iterable[int], other: Iterable[int]) -> bool:
    ours, theirs = (itertools.accumulate(sorted(side, reverse=True)) for side in (counts, other))
    return all(a >= b for a, b in zip(ours, theirs, strict=False))  # the totals are equal


def _checked(outcome: Sequence[int], k: int) -> Outcome:
    if not len(outcome):
        raise InputError("an outcome needs at least one agent")
    last = whole("k", k, 1) - 1
    return tuple(whole("an action", action, 0, last) for action in outcome)
