"""Witnesses for every game in which an agent earns less in company."""

from collections.abc import Sequence

import numpy as np

from blindplay.games.theory import verdict as say
from blindplay.games.theory.verdict import Verdict, all_on, moved, no
from blindplay.protocols.fields import Ints
from blindplay.protocols.game import Game


def constant(game: Game, everyone: bool, company: Ints | None = None) -> Verdict:
    """The second agent's switch between two actions gains in one company and loses in its mirror image."""
    company = all_on(game, 0) if company is None else company
    return say.not_constant(game, 1, 1, 1, company, np.where(company < 2, 1 - company, company))


def no_common_preference(game: Game) -> Verdict:
    apart = moved(all_on(game, 0), 1, 1)  # then the third agent leaves the first for the second
    return no(game, say.DISAGREE, (0, 1), moved(apart, 2, 1), apart)


def not_agent_symmetric(game: Game, liked: int = 0) -> Verdict:
    crowd = all_on(game, 1 - liked)
    return no(game, say.PERMUTED, [0], moved(crowd, 0, liked), moved(crowd, 1, liked))


def dominant(game: Game, strict: bool) -> list[Sequence[int]]:
    """Where actions are alike, all of them or none."""
    return [range(game.k if game.k == 1 or (game.n == 1 and not strict) else 0)] * game.n
