"""Pure equilibria and dominant actions."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.dispersion import Dispersion
from blindplay.games.normal_form import NormalForm, equilibrium_flags
from blindplay.games.partial import PartialDispersion
from blindplay.games.tables import is_small, payoff_table, to_normal_form
from blindplay.games.theory.mdo import arrangements, mdo_count, mdos
from blindplay.games.theory.verdict import Outcome
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.fields import Flags
from blindplay.protocols.game import Game
from blindplay.protocols.specs import whole

MAX_DIGITS = 4000  # Python prints, and reads from JSON, no integer of more than 4,300 digits
MAX_REPLIES = 200_000  # best replies tried in search of one equilibrium


class Outcomes(NamedTuple):
    """Some or all of a set of outcomes. `total` is None if it is unknown or has over MAX_DIGITS digits."""

    listed: list[Outcome]
    total: int | None

    @property
    def complete(self) -> bool:
        return self.total == len(self.listed)


def list_limit(game: Game, limit: int | None) -> int:
    """How many outcomes to list: by default 10,000, or fewer if they are long."""
    return min(10_000, max(1, 100_000 // game.n)) if limit is None else whole("limit", limit, 0)


def flagged(flags: Flags, limit: int) -> Outcomes:
    """The outcomes that are set in a table of flags."""
    found = np.flatnonzero(flags)
    return Outcomes(list(map(tuple, np.transpose(np.unravel_index(found[:limit], flags.shape)).tolist())), len(found))


def combined(choices: Flags, limit: int) -> Outcomes:
    """The outcomes in which each agent takes any of its flagged actions."""
    actions = [np.flatnonzero(row).tolist() for row in choices]
    return Outcomes(_some(itertools.product(*actions), limit), math.prod(map(len, actions)))


def countable(game: Game) -> bool:
    return game.n * math.log10(game.k) <= MAX_DIGITS


def pure_equilibria(game: Game, limit: int | None = None) -> Outcomes:
    """The outcomes that no agent gains by leaving alone. Of a large partial or weighted game, just one is sought."""
    limit, n = list_limit(game, limit), game.n
    if isinstance(game, Additive):
        return combined(game.dominant(), limit)
    if equilibria_are_mdos(game):
        return Outcomes(
            _some(mdos(n, min(game.k, n + limit)), limit), mdo_count(n, game.k) if countable(game) else None
        )
    if isinstance(game, Dispersion):
        return (_all_in_use if game.pays_occupied else _no_mdo_in_reach)(game, limit)
    if is_small(game):
        return flagged(equilibrium_flags(payoff_table(game), game.rounding), limit)
    if isinstance(game, WeightedDispersion):
        return Outcomes(_some([_heaviest_first(game)], limit), None)
    return Outcomes(_some(_best_replies(game), limit) if isinstance(game, PartialDispersion) else [], None)


def equilibria_are_mdos(game: Game) -> bool:
    """Whether the game's form alone shows that its pure equilibria are exactly the MDOs."""
    if isinstance(game, Dispersion):
        return game.selfishness > 0 or game.k == 1 or game.n <= (game.k + 1 if game.pays_occupied else 2)
    if isinstance(game, WeightedDispersion):
        return game.k == 1 or game.n <= game.k or not np.ptp(game.weights)
    return isinstance(game, PartialDispersion) and not np.ptp(game.bonus, axis=1).any()


def dominant_actions(game: Game, strict: bool = False) -> list[Sequence[int]]:
    """Definition 5: for each agent, the actions that are never worse than another, or if `strict` always better."""
    if isinstance(game, Dispersion | WeightedDispersion):  # by symmetry, all of them or none
        return [range(game.k if game.k == 1 or (game.n == 1 and not strict) else 0)] * game.n
    if isinstance(game, PartialDispersion):
        rows: list[Sequence[int]] = [np.flatnonzero(row).tolist() for row in game.dominant_rows(strict)]
        return rows * (game.n // len(rows))
    if isinstance(game, Additive):
        replies: Iterable[Flags] = game.dominant()[..., None]
    else:
        replies = map((game if isinstance(game, NormalForm) else to_normal_form(game)).best_replies, range(game.n))
    return [[] if strict and best.sum(0).max() > 1 else np.flatnonzero(best.all(1)).tolist() for best in replies]


def _some(outcomes: Iterable[Outcome], limit: int) -> list[Outcome]:
    return sorted(itertools.islice(outcomes, limit))


def _all_in_use(game: Game, limit: int) -> Outcomes:
    n, k = game.n, game.k
    spares = itertools.combinations_with_replacement(range(k), n - k)
    outcomes = (outcome for spare in spares for outcome in arrangements([*range(k), *spare]))
    total = sum((-1) ** j * math.comb(k, j) * (k - j) ** n for j in range(k)) if countable(game) else None
    return Outcomes(_some(outcomes, limit), total)


def _no_mdo_in_reach(game: Game, limit: int) -> Outcomes:
    """When only an MDO pays, every outcome is an equilibrium except those one move short of an MDO."""
    n, k = game.n, game.k
    low, extra = divmod(n, k)
    # A shape says how many actions hold each count. A near miss is an MDO's shape after one move.
    even = +Counter({low: k - extra, low + 1: extra})
    misses = []
    for source, target in itertools.product(even, repeat=2):
        if source and source <= target and even[source] > (source == target):
            misses.append(even - Counter([source, target]) + Counter([source - 1, target + 1]))

    def shape(actions: Outcome) -> Counter[int]:
        counts = Counter(actions)
        return Counter(counts.values()) + Counter({0: k - len(counts)})

    def size(shape: Counter[int]) -> int:
        places = math.perm(k, k - shape[0]) * math.factorial(n)
        return places // math.prod(math.factorial(m) * math.factorial(c) ** m for c, m in shape.items() if c)

    choices = itertools.combinations_with_replacement(range(min(k, n + limit)), n)
    outcomes = (outcome for choice in choices if shape(choice) not in misses for outcome in arrangements(choice))
    return Outcomes(_some(outcomes, limit), k**n - sum(map(size, misses)) if countable(game) else None)


def _heaviest_first(game: WeightedDispersion) -> Outcome:
    """Each agent in order of weight joins the lightest action, which leaves nobody wishing to move."""
    loads, outcome, weights = [(0.0, action) for action in range(game.k)], [0] * game.n, game.weights.tolist()
    for seat in np.argsort(-game.weights, kind="stable").tolist():
        load, outcome[seat] = loads[0]
        heapq.heapreplace(loads, (load + weights[seat], outcome[seat]))
    return tuple(outcome)


def _best_replies(game: PartialDispersion) -> Iterator[Outcome]:
    """Agents arrive, then improve in turn. That ends: each move raises the bonuses plus the harmonic counts."""
    outcome, counts, calm = [-1] * game.n, np.zeros(game.k), 0
    for turn in range(min(MAX_REPLIES, 10**9 // game.k)):
        own = outcome[seat := turn % game.n]
        counts[own] -= own >= 0
        offers = 1 / (counts + 1) + game.bonus[seat % len(game.bonus)]
        best = int(offers.argmax())
        outcome[seat], calm = (own, calm + 1) if own >= 0 and offers[own] == offers[best] else (best, 0)
        counts[outcome[seat]] += 1
        if calm == game.n:
            yield tuple(outcome)
            return
