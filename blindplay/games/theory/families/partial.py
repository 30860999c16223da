"""The theory of partial dispersion games."""

from collections.abc import Iterator

import numpy as np

from blindplay.games.arrays import exceeds
from blindplay.games.partial import PartialDispersion
from blindplay.games.tables import is_small
from blindplay.games.theory import verdict as say
from blindplay.games.theory.families import crowding
from blindplay.games.theory.outcomes import Outcomes, some
from blindplay.games.theory.verdict import YES, Outcome, Verdict, all_on, no

MAX_REPLIES = 200_000  # best replies tried in search of one equilibrium

constant = crowding.constant


def common_preference(game: PartialDispersion) -> Verdict | None:
    return crowding.no_common_preference(game) if game.n > 2 else None


def agent_symmetric(game: PartialDispersion) -> Verdict | None:
    return crowding.not_agent_symmetric(game, int(game.bonus[0, 1] > game.bonus[0, 0])) if game.n > 2 else None


def action_symmetric(game: PartialDispersion) -> Verdict:
    if (cares := exceeds(game.bonus.max(1), game.bonus.min(1), game.rounding)).any():
        bonus = game.bonus[seat := cares.argmax()]
        return no(game, say.RELABELLED, [seat], all_on(game, bonus.argmax()), all_on(game, bonus.argmin()))
    return YES


def dominant(game: PartialDispersion, strict: bool) -> list[list[int]]:
    return [np.flatnonzero(row).tolist() for row in game.dominant_rows(strict)] * (game.n // len(game.bonus))


def equilibria_are_mdos(game: PartialDispersion) -> bool:
    return not np.ptp(game.bonus, axis=1).any()


def equilibria(game: PartialDispersion, limit: int) -> Outcomes | None:
    return None if is_small(game) else Outcomes(some(_best_replies(game), limit), None)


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
