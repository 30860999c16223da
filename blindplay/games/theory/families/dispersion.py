"""The theory of symmetric dispersion games."""

import itertools
import math
from collections import Counter

import numpy as np

from blindplay.games.dispersion import Dispersion
from blindplay.games.theory import verdict as say
from blindplay.games.theory.families import crowding
from blindplay.games.theory.mdo import arrangements, is_mdo
from blindplay.games.theory.outcomes import Outcomes, countable, some
from blindplay.games.theory.verdict import YES, Outcome, Verdict, all_on, in_turn, moved, no
from blindplay.protocols.game import Game

dominant = crowding.dominant


def common_preference(game: Dispersion) -> Verdict:
    if game.n == 2 or game.selfishness == 0:
        return YES
    return no(game, say.DISAGREE, (0, 1), moved(all_on(game, 0), 0, 1), moved(all_on(game, 0), 1, 1))


def agent_symmetric(game: Dispersion) -> Verdict:
    return YES if game.n == 2 or game.selfishness == 0 else crowding.not_agent_symmetric(game)


def action_symmetric(game: Dispersion) -> Verdict:
    return YES


def weak(game: Dispersion) -> Verdict:
    if game.pays_occupied and game.n > game.k + 1:  # every action is in use, with the spare agents on one
        return no(game, say.BEST, [], np.maximum(all_on(game, game.k - 1) - np.arange(game.n), 0))
    return YES


def strong(game: Dispersion) -> Verdict:
    if game.n == 2 or (game.n == 3 and (game.pays_occupied or game.k == 2)):
        return YES
    one_left = moved(all_on(game, 0), 0, 1)
    if game.pays_occupied:
        return no(game, say.STEP, [1], moved(one_left, 1, 1), one_left)
    return no(game, say.STEP, [0], one_left, all_on(game, 0))


def constant(game: Dispersion, everyone: bool) -> Verdict:
    return crowding.constant(game, everyone, None if game.pays_occupied else in_turn(game))


def pareto_optimal(game: Dispersion, outcome: list[int]) -> Verdict | None:
    return YES if len(outcome) == game.n and is_mdo(outcome, game.k) else None


def equilibria_are_mdos(game: Dispersion) -> bool:
    return game.selfishness > 0 or game.k == 1 or game.n <= (game.k + 1 if game.pays_occupied else 2)


def equilibria(game: Dispersion, limit: int) -> Outcomes:
    return (_all_in_use if game.pays_occupied else _no_mdo_in_reach)(game, limit)


def _all_in_use(game: Game, limit: int) -> Outcomes:
    n, k = game.n, game.k
    spares = itertools.combinations_with_replacement(range(k), n - k)
    outcomes = (outcome for spare in spares for outcome in arrangements([*range(k), *spare]))
    total = sum((-1) ** j * math.comb(k, j) * (k - j) ** n for j in range(k)) if countable(game) else None
    return Outcomes(some(outcomes, limit), total)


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
    return Outcomes(some(outcomes, limit), k**n - sum(map(size, misses)) if countable(game) else None)
