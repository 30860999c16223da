"""Pure equilibria and dominant actions."""

from collections.abc import Sequence

import numpy as np

from blindplay.games.catalog import GameLike
from blindplay.games.normal_form import equilibrium_flags
from blindplay.games.tables import fixed_game, payoff_table, to_normal_form
from blindplay.games.theory.dispatch import answer, by_family
from blindplay.games.theory.mdo import mdo_count, mdos
from blindplay.games.theory.outcomes import Outcomes, countable, flagged, list_limit, some
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game


def pure_equilibria(game: GameLike, limit: int | None = None) -> Outcomes:
    """The outcomes of `game` that no agent gains by leaving alone, up to `limit` of them.

    In a large game, at most one may be found.
    """
    game = fixed_game(game)
    limit, n, k = list_limit(game, limit), game.n, game.k
    if equilibria_are_mdos(game):
        return Outcomes(some(mdos(n, min(k, n + limit)), limit), mdo_count(n, k) if countable(game) else None)
    return answer(game, _equilibria, limit, otherwise=Outcomes([], None))


def equilibria_are_mdos(game: Game) -> bool:
    """Whether the game's form alone shows that its pure equilibria are exactly the MDOs."""
    return bool(by_family(game, "equilibria_are_mdos"))


def dominant_actions(game: GameLike, strict: bool = False) -> list[Sequence[int]]:
    """For each agent of `game`, the actions that are never worse than another, or if `strict` always better."""
    game = fixed_game(game)
    if (found := answer(game, _dominant, strict, otherwise=None)) is None:
        raise InputError(f"{game.name} has too many outcomes to search for dominant actions")
    return found


def _equilibria(game: Game, limit: int) -> Outcomes:
    return flagged(equilibrium_flags(payoff_table(game), game.rounding), limit)


def _dominant(game: Game, strict: bool) -> list[Sequence[int]]:
    replies = map(to_normal_form(game).best_replies, range(game.n))
    return [[] if strict and best.sum(0).max() > 1 else np.flatnonzero(best.all(1)).tolist() for best in replies]
