"""The claims of "Dispersion Games" that need no simulation."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator

from blindplay.analysis.exact import exact
from blindplay.coordinator.setup import make_experiment
from blindplay.games.catalog import load_game
from blindplay.games.theory.dispersion_classes import is_strong_dispersion_game, is_weak_dispersion_game
from blindplay.games.theory.mdo import entropy, is_mdo, mdo_count, mdos, more_dispersed
from blindplay.games.theory.verdict import Outcome
from blindplay.papers.claims import Checks, Finding
from blindplay.protocols.errors import InputError
from blindplay.rules.partitions import partitions
from blindplay.rules.reactive_policy import optimal_policy

CHECKS = Checks("Dispersion Games")
claim = CHECKS.claim
Findings = Iterator[Finding]

INFORMATION = {
    "naive": "mdo-bit",
    "fictitious-play": "full-profile",
    "q-learning": "own-count",
    "freeze": "own-count",
    "basic-simple": "all-counts",
    "extended-simple": "all-counts",
}


def _outcomes(n: int, k: int) -> list[Outcome]:
    return list(itertools.product(range(k), repeat=n))


def _sizes(most: int) -> list[tuple[int, int]]:
    return [(n, k) for n in range(2, most + 1) for k in range(2, most + 1)]


@claim(
    "mdo-count",
    "after Definition 2",
    "A formula counts the MDOs.",
    value="n! C(k,r) / (ceil(n/k)^r floor(n/k)!^k), r = n mod k",
    criterion="It equals the number of outcomes that meet Definition 2.",
)
def _() -> Findings:
    wrong = [(n, k) for n, k in _sizes(5) if mdo_count(n, k) != sum(is_mdo(o, k) for o in _outcomes(n, k))]
    yield Finding("n, k = 2 to 5", f"wrong for {len(wrong)} of {len(_sizes(5))} sizes", not wrong)


@claim(
    "more-actions",
    "Common Preference Dispersion Games",
    "With k > n, a larger share of the outcomes are MDOs.",
    value="larger than at k = n",
    criterion="It is so for every k from n + 1 to 2n.",
)
def _() -> Findings:
    sizes = [(n, k) for n in range(2, 21) for k in range(n + 1, 2 * n + 1)]
    larger = sum(mdo_count(n, k) * n**n > mdo_count(n, n) * k**n for n, k in sizes)
    yield Finding("n = 2 to 20", f"larger for {larger} of {len(sizes)} sizes", larger == len(sizes))


@claim(
    "footnote-3",
    "footnote 3",
    "In a fully symmetric dispersion game, every MDO is a best outcome.",
    value="all MDOs",
    criterion="All MDOs have one configuration of counts, so that symmetry makes them equally good.",
)
def _() -> Findings:
    most = max(len({tuple(sorted(Counter(o).values())) for o in mdos(n, k)}) for n, k in _sizes(6))
    yield Finding("n, k = 2 to 6", f"configurations per size: at most {most}", most == 1)


def _order(n: int, k: int) -> set[tuple[Outcome, Outcome]]:
    """The pairs whose first outcome is strictly more dispersed."""
    return {(a, b) for a, b in itertools.permutations(_outcomes(n, k), 2) if more_dispersed(a, b, k)}


@claim(
    "order",
    "Definition 6",
    "The MDOs are the maximal elements of the dispersion order.",
    value="the same set",
    criterion="The two sets are equal, and no two outcomes are each more dispersed than the other.",
)
def _() -> Findings:
    for n, k in ((3, 4), (4, 3)):
        order = _order(n, k)
        maximal, best = set(_outcomes(n, k)) - {worse for _, worse in order}, set(mdos(n, k))
        holds = maximal == best and not any((b, a) in order for a, b in order)
        yield Finding(f"n = {n}, k = {k}", f"{len(maximal)} maximal outcomes, {len(best)} MDOs", holds)


@claim(
    "entropy",
    "after Definition 6",
    "Entropy agrees with the dispersion order, and is stronger.",
    value="implied, but not conversely",
    criterion="Every strictly ordered pair rises in entropy, and some other pair does too.",
)
def _() -> Findings:
    order, bits = _order(4, 3), {o: entropy(o) for o in _outcomes(4, 3)}
    rising = {(a, b) for a, b in itertools.permutations(bits, 2) if bits[a] > bits[b]}
    measured = f"it rises in {len(order & rising)} of {len(order)} ordered pairs, and in {len(rising - order)} others"
    yield Finding("n = 4, k = 3", measured, order < rising)


@claim(
    "founders",
    "after Definition 7",
    "The founders' game is a weak dispersion game but not a strong one.",
    value="weak, not strong",
    criterion="It meets Definition 5 and breaks Definition 7.",
)
def _() -> Findings:
    game = load_game("three-founders")
    weak, strong = bool(is_weak_dispersion_game(game)), bool(is_strong_dispersion_game(game))
    yield Finding(game.name, f"{'' if weak else 'not '}weak, {'' if strong else 'not '}strong", weak and not strong)


@claim(
    "information",
    "Table 1",
    "Each rule needs no more than the information listed.",
    value="whether MDO; everything; own count; own count; all counts",
    criterion="The rule may play when its feedback is capped at that channel.",
)
def _() -> Findings:
    for rule, channel in INFORMATION.items():
        try:
            make_experiment("dispersion:n=4", rule, channel=channel)
        except InputError as error:
            yield Finding(rule, str(error), False)
        else:
            yield Finding(rule, f"plays on {channel}", True)


def definition_9_fault(n: int, k: int, bound: Callable[[float], int]) -> str | None:
    """A configuration in which the rule goes wrong, if its movers go to the actions under `bound(n / k)`.

    An agent that has nowhere to go stays.
    """
    for state in partitions(n, k):
        counts = [*state] + [0] * (k - len(state))
        moves = max(counts) > n / k and min(counts) < bound(n / k)
        if moves == (max(counts) - min(counts) <= 1):
            return f"{'leaves' if moves else 'sticks at'} {{{','.join(map(str, counts))}}}"
    return None


@claim(
    "definition-9",
    "Definition 9",
    "The extended simple strategy works for n ≠ k.",
    value="any n and k",
    criterion="For n and k up to 12, someone may move in every configuration but the MDO, and nobody in the MDO.",
)
def _() -> Findings:
    even, one_over, others = ([(n, k) for n, k in _sizes(12) if min(n % k, 2) == rest] for rest in range(3))
    for setting, sizes, bound in (
        ("k divides n", even, math.floor),
        ("n mod k = 1, targets under floor(n/k)", one_over, math.floor),
        ("n mod k > 1, targets under floor(n/k)", others, math.floor),
        ("n mod k > 0, targets under ceil(n/k)", one_over + others, math.ceil),
    ):
        faults = [fault for n, k in sizes if (fault := definition_9_fault(n, k, bound))]
        example = f"; it {faults[0]}" if faults else ""
        yield Finding(setting, f"wrong for {len(faults)} of {len(sizes)} sizes{example}", not faults)


@claim(
    "improvements",
    "Specialized Strategies",
    "Basic simple improves on freeze, and extended simple on basic simple.",
    value="faster",
    criterion="The ratio of the exact means is below 1 for every n = k from 4 to 10.",
)
def _() -> Findings:
    for older, newer in itertools.pairwise(("freeze", "basic-simple", "extended-simple")):
        worst = max(_mean(newer, n) / _mean(older, n) for n in range(4, 11))
        yield Finding(f"{newer} over {older}", f"at most {worst:.3f}", worst < 1, worst)


def _mean(rule: str, n: int) -> float:
    return exact(f"dispersion:n={n}", rule).rounds_mean


def _bounded(rule: str, bound: Callable[[int], float]) -> Finding:
    worst = max(_mean(rule, 2**power) / bound(2**power) for power in range(1, 9))
    return Finding("n = k = 2, 4, ..., 256", f"at most {worst:.3f} of the bound", worst <= 1, worst)


@claim(
    "proposition-1",
    "Proposition 1",
    "Basic simple takes O(n) rounds on average.",
    value="at most n^n / (n-1)^(n-1) < e n",
    criterion="The exact mean is within that bound.",
)
def _() -> Findings:
    yield _bounded("basic-simple", lambda n: n * (n / (n - 1)) ** (n - 1))


@claim(
    "freeze-bound",
    "after Proposition 1",
    "Freeze has a quadratic bound.",
    value="O(n^2)",
    criterion="The exact mean is at most n^2.",
)
def _() -> Findings:
    yield _bounded("freeze", lambda n: n * n)


def _stay() -> float:
    return optimal_policy(4).stay_probability([2, 2, 0, 0], 2)


@claim(
    "stay-not-half",
    "Discussion",
    "At {2,2,0,0}, the optimal reactive rule differs from extended simple.",
    value="it does not stay with probability 0.5",
    criterion="The computed probability does not round to 0.5000.",
)
def _() -> Findings:
    yield Finding("n = k = 4", f"{_stay():.6f}", round(_stay(), 4) != 0.5, _stay())


@claim(
    "stay-probability",
    "Discussion",
    "At {2,2,0,0}, the optimal reactive rule stays with probability 0.5118.",
    value="0.5118",
    criterion="The computed probability rounds to it.",
)
def _() -> Findings:
    yield Finding("n = k = 4", f"{_stay():.6f}", round(_stay(), 4) == 0.5118, _stay())
