"""The exact law of the time to the first MDO, for the rules that have one."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import zip_longest
from typing import Any

import numpy as np

from blindplay.analysis.laws import NEGLIGIBLE, ExactTime, Geometric, Tabulated, absorption_time
from blindplay.analysis.occupancy import log_all_alone, log_mdo, settling
from blindplay.games.catalog import GameLike, load_game
from blindplay.games.dispersion import Dispersion
from blindplay.games.registry import family
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.game import MAX_SIZE
from blindplay.protocols.specs import one_of, parse_spec, real
from blindplay.rules import reactive_policy
from blindplay.rules.partitions import STAY, Partition, Round, partitions

__all__ = ["ExactTime", "exact", "has_exact"]

MAX_MEAN = 1e300  # leaves room below the largest float for the quantiles


def exact(game: GameLike, rule: str) -> ExactTime:
    """The exact distribution of the round in which a dispersion game first reaches an MDO.

    Args:
        game: A dispersion game, such as "dispersion:n=8".
        rule: The built-in rule that all agents play: "naive", "freeze", "basic-simple", "extended-simple", "split" or
            "optimal-reactive".
    """
    game = load_game(game)
    name, options = _checked(game, rule)
    return _solve(name, game.n, game.k, **options)


def has_exact(game: GameLike, rule: str) -> bool:
    """Whether `exact` would answer. This solves nothing, so it is quick."""
    game = load_game(game)
    try:
        _checked(game, rule)
    except InputError:
        return False
    return True


def _naive(n: int, k: int) -> ExactTime:
    return Geometric(log_mdo(n, k))


def _freeze(n: int, k: int) -> ExactTime:
    transitions = settling(n, k, avoid_settled=False)
    return absorption_time(transitions[n], transitions)


def _basic_simple(n: int, k: int) -> ExactTime:
    transitions = settling(n, k, avoid_settled=True)
    return absorption_time(transitions[n], transitions)


def _extended_simple(n: int, k: int, reading: str = "repaired", emptier: float = 0.0) -> ExactTime:
    states = list(partitions(n, k))[::-1]
    transitions = np.eye(len(states))
    for row, state in zip(transitions[1:], states[1:], strict=True):
        row[:] = _row(states, *_extended_simple_choices(state, k, reading, emptier))
    return absorption_time(_first_round(states, k), transitions)


def _extended_simple_choices(
    state: Partition, k: int, reading: str, emptier: float
) -> tuple[list[int], list[int], Floats]:
    """Groups of actions by count and quota, and their table of choices."""
    n = sum(state)
    low, fuller = divmod(n, k)
    quotas = [n / k if reading == "published" else max(low + (rank < fuller), 1) for rank in range(min(n, k))]
    groups = Counter(zip_longest(state, quotas, fillvalue=0))
    if k > n:
        groups[0, quotas[-1]] += k - n
    room = np.array([max(math.ceil(quota) - count, 0) for count, quota in groups])
    weights = (room > 0) * (room / room.max()) ** emptier
    sizes = np.array(list(groups.values()))
    stay = np.array([quota / max(count, quota) for count, quota in groups])
    choices = np.column_stack([np.outer(1 - stay, weights / (weights @ sizes)), stay])
    return [count for count, _ in groups], sizes.tolist(), choices


def _optimal_reactive(n: int, k: int) -> ExactTime:
    policy = reactive_policy.optimal_policy(n)
    return absorption_time(_first_round(policy.states, k), policy.transitions)


def _split(n: int, k: int) -> ExactTime:
    """The agents are apart once their sequences of coin flips all differ: a birthday problem with 2^t days."""
    rounds = np.arange(1, math.ceil(math.log2(n * n / NEGLIGIBLE)))
    log_cdf = np.array([-np.inf] + [log_all_alone(n, 2**t) for t in rounds.tolist()])
    # Differences are taken in whichever tail is the smaller, to keep their precision.
    masses = np.where(log_cdf[1:] < -1, np.diff(np.exp(log_cdf)), np.diff(np.expm1(log_cdf)))
    mean = masses @ rounds
    return Tabulated(mean, masses @ (rounds - mean) ** 2, lambda: masses)


def _first_round(states: Sequence[Partition], k: int) -> Floats:
    """Uniform choices. Where the agents stand beforehand makes no difference, so all stand on one action."""
    choices = np.zeros((2, 3))
    choices[0, [1, STAY]] = 1 / k
    return _row(states, [sum(states[0]), 0], [1, k - 1], choices)


def _row(states: Sequence[Partition], counts: list[int], sizes: list[int], choices: Floats) -> Floats:
    law = Round(counts, sizes, choices > 0).distribution(choices)
    return np.array([law.get(state, 0.0) for state in states])


@dataclass(frozen=True)
class _Theory:
    solve: Callable[..., ExactTime]
    max_n: int = MAX_SIZE
    needs: str = ""  # a condition on n and k, if any
    options: Mapping[str, Callable[[str, Any], Any]] = field(default_factory=dict)  # each with its check


_THEORIES = {
    "naive": _Theory(_naive),
    "freeze": _Theory(_freeze, 1024, "n <= k"),
    "basic-simple": _Theory(_basic_simple, 1024, "n <= k"),
    "extended-simple": _Theory(
        _extended_simple,
        12,
        options={"reading": partial(one_of, valid=("repaired", "published")), "emptier": partial(real, low=0)},
    ),
    "split": _Theory(_split, needs="n <= k"),
    "optimal-reactive": _Theory(_optimal_reactive, reactive_policy.MAX_AGENTS, "n = k"),
}


def _checked(game: GameLike, rule: str) -> tuple[str, dict[str, Any]]:
    """The rule's name and options, or an error that says why there is no exact law."""
    if not isinstance(game, Dispersion) or family(game) is not Dispersion:
        raise InputError(f"exact laws exist only for games such as dispersion:n=8, not {getattr(game, 'name', game)}")
    if not isinstance(rule, str):
        raise InputError(f"the rule must be a name such as 'freeze', not {rule!r}")
    name, options = parse_spec(rule)
    if name not in _THEORIES:
        raise InputError(f"there is no exact law for the rule {name!r}; choose from {', '.join(_THEORIES)}")
    theory, n, k = _THEORIES[name], game.n, game.k
    for key, value in options.items():
        if key not in theory.options:
            raise InputError(f"the exact law of {name} does not model the option {key!r}")
        theory.options[key](key, value)
    if (theory.needs and n > k) or (theory.needs == "n = k" and n < k):
        raise InputError(f"{name} needs {theory.needs}, but n={n} and k={k}; extended-simple plays any n and k")
    if n > theory.max_n:
        raise InputError(f"the exact law of {name} is computed for n up to {theory.max_n:,}, not {n:,}")
    if name == "naive" and -log_mdo(n, k) > math.log(MAX_MEAN):
        raise InputError(f"naive takes over {MAX_MEAN:g} rounds on average at n={n}, k={k}: too many to compute with")
    return name, options


@lru_cache(maxsize=32)
def _solve(name: str, n: int, k: int, **options: Any) -> ExactTime:
    if n == 1 or k == 1:
        return Geometric(0.0)  # every outcome is an MDO
    return _THEORIES[name].solve(n, k, **options)
