"""Weak and strong dispersion games (Definitions 5 and 7). Both need common actions and a common preference."""

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.arrays import near_best
from blindplay.games.dispersion import Dispersion
from blindplay.games.tables import is_small, preferences
from blindplay.games.theory.symmetry import is_common_action, is_common_preference
from blindplay.games.theory.verdict import UNDECIDED, YES, Verdict, all_on, first, moved, no
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.fields import Ints
from blindplay.protocols.game import Game

_BEST = "A is a most preferred outcome but no MDO"
_STEP = "a move by {} makes A more dispersed than B, but A is not preferred"


def is_weak_dispersion_game(game: Game) -> Verdict:
    """Every most preferred outcome is an MDO."""
    if (settled := _settled(game)) is not None:
        return settled
    if isinstance(game, Dispersion):
        if game.pays_occupied and game.n > game.k + 1:  # every action is in use, with the spare agents on one
            return no(game, _BEST, [], np.maximum(all_on(game, game.k - 1) - np.arange(game.n), 0))
        return YES
    if isinstance(game, Additive):
        return _weak_additive(game)
    if not is_small(game):
        return UNDECIDED
    places, crowding = preferences(game)[..., 0], sum(_company(game, seat) for seat in range(game.n))
    wrong = (places == places.max()) & (crowding > np.min(crowding))
    return no(game, _BEST, [], first(wrong)) if wrong.any() else YES


def is_strong_dispersion_game(game: Game) -> Verdict:
    """A more dispersed outcome is always strictly preferred."""
    if (settled := _settled(game)) is not None:
        return settled
    if isinstance(game, Dispersion):
        crowd = all_on(game, 0)
        one_left = moved(crowd, 0, 1)
        if game.pays_occupied:
            return no(game, _STEP, [1], moved(one_left, 1, 1), one_left) if game.n > 3 else YES
        return YES if (game.n, game.k) == (3, 2) else no(game, _STEP, [0], one_left, crowd)
    if isinstance(game, Additive):  # leaving a crowd cannot pay when the crowd is on the better action
        liked = int(game.matrices[0, 0, 1] > game.matrices[0, 0, 0])
        return no(game, _STEP, [0], moved(all_on(game, liked), 0, 1 - liked), all_on(game, liked))
    if not is_small(game):
        return UNDECIDED
    # The order is the closure of single moves, so it is enough to check those.
    places = preferences(game)[..., 0]
    for seat in range(game.n):
        company = _company(game, seat)
        for size in range(1, game.n):
            roomy = np.where(company <= size, places, places.size)
            if (wrong := (company > size) & (places >= roomy.min(seat, keepdims=True))).any():
                before = first(wrong)
                action = roomy[(*before[:seat], slice(None), *before[seat + 1 :])].argmin()
                return no(game, _STEP, [seat], moved(before, seat, action), before)
    return YES


def _settled(game: Game) -> Verdict | None:
    """The verdict, where it is the same for both classes."""
    for needed in (is_common_action, is_common_preference):
        if not (verdict := needed(game)).holds:
            return verdict
    only_company_counts = isinstance(game, Dispersion | WeightedDispersion)
    return YES if game.n == 1 or game.k == 1 or (game.n == 2 and only_company_counts) else None


def _company(game: Game, seat: int) -> Ints:
    """For each outcome, how many agents play the action of `seat`."""
    actions = np.indices((game.k,) * game.n, sparse=True)
    return sum(((other == actions[seat]).astype(np.int16) for other in actions), np.zeros(1, np.int16))


def _weak_additive(game: Additive) -> Verdict:
    """The best outcomes combine each giver's best actions freely, so each action's count can be pushed alone."""
    best = near_best(game.matrices[:, 0], 1)
    low, high = game.n // game.k, -(-game.n // game.k)
    if (overfull := best.sum(0) > high).any():
        action = overfull.argmax()
        return no(game, _BEST, [], np.where(best[:, action], action, best.argmax(1)))
    if (underfull := best[best.sum(1) == 1].sum(0) < low).any():
        action = underfull.argmax()
        elsewhere = best & (np.arange(game.k) != action)
        return no(game, _BEST, [], np.where(elsewhere.any(1), elsewhere.argmax(1), action))
    return YES
