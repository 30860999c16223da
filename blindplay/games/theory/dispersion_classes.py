"""Weak and strong dispersion games (Definitions 5 and 7). Both need common actions and a common preference."""

from collections.abc import Callable

import numpy as np

from blindplay.games.catalog import GameLike
from blindplay.games.tables import fixed_game, preferences
from blindplay.games.theory import verdict as say
from blindplay.games.theory.dispatch import answer
from blindplay.games.theory.symmetry import is_common_action, is_common_preference
from blindplay.games.theory.verdict import YES, Verdict, first, moved, no
from blindplay.protocols.fields import Ints
from blindplay.protocols.game import Game


def is_weak_dispersion_game(game: GameLike) -> Verdict:
    """Whether every most preferred outcome of `game` is an MDO."""
    return _judge(fixed_game(game), _weak)


def is_strong_dispersion_game(game: GameLike) -> Verdict:
    """Whether in `game` a more dispersed outcome is always strictly preferred."""
    return _judge(fixed_game(game), _strong)


def _judge(game: Game, by_table: Callable[[Game], Verdict]) -> Verdict:
    for needed in (is_common_action, is_common_preference):
        if not (verdict := needed(game)).holds:
            return verdict
    return YES if game.n == 1 or game.k == 1 else answer(game, by_table)


def _weak(game: Game) -> Verdict:
    places, crowding = preferences(game)[..., 0], sum(_company(game, seat) for seat in range(game.n))
    wrong = (places == places.max()) & (crowding > np.min(crowding))
    return no(game, say.BEST, [], first(wrong)) if wrong.any() else YES


def _strong(game: Game) -> Verdict:
    # The order is the closure of single moves, so it is enough to check those.
    places = preferences(game)[..., 0]
    for seat in range(game.n):
        company = _company(game, seat)
        for size in range(1, game.n):
            roomy = np.where(company <= size, places, places.size)
            if (wrong := (company > size) & (places >= roomy.min(seat, keepdims=True))).any():
                before = first(wrong)
                action = roomy[(*before[:seat], slice(None), *before[seat + 1 :])].argmin()
                return no(game, say.STEP, [seat], moved(before, seat, action), before)
    return YES


def _company(game: Game, seat: int) -> Ints:
    """For each outcome, how many agents play the action of `seat`."""
    actions = np.indices((game.k,) * game.n, sparse=True)
    return sum(((other == actions[seat]).astype(np.int16) for other in actions), np.zeros(1, np.int16))
