"""Pareto optimality and the outcomes of best welfare."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from blindplay.games.arrays import EPSILON, exceeds, near_best
from blindplay.games.catalog import GameLike
from blindplay.games.tables import fixed_game, payoff_table, preferences, table_size
from blindplay.games.theory import verdict as say
from blindplay.games.theory.dispatch import answer, by_family
from blindplay.games.theory.outcomes import Outcomes, flagged, list_limit
from blindplay.games.theory.verdict import UNDECIDED, YES, Profile, Verdict, first, in_turn, moved, no
from blindplay.protocols.game import Game
from blindplay.protocols.specs import listed

MAX_OUTCOMES = 20_000  # the whole frontier takes up to the square of this many comparisons


def best_outcomes(game: GameLike, limit: int | None = None) -> Outcomes | None:
    """The outcomes of `game` with the greatest welfare, up to `limit`, or None if it is large and not additive."""
    game = fixed_game(game)
    return answer(game, _best, list_limit(game, limit), otherwise=None)


def pareto_optimal_outcomes(game: GameLike, limit: int | None = None) -> Outcomes | None:
    """The Pareto frontier of `game`, up to `limit` outcomes, or None if the game has more than 20,000."""
    game = fixed_game(game)
    if table_size(game) > MAX_OUTCOMES * game.n:
        return None
    places = preferences(game)
    points, point = np.unique(places.reshape(-1, game.n), axis=0, return_inverse=True)
    optimal, columns = np.ones(len(points), bool), np.ascontiguousarray(points.T, np.int32)
    for i in reversed(range(len(points))):  # sorted and distinct, so a point can only beat earlier ones
        if optimal[i]:
            optimal[:i] &= (columns[:, :i] > columns[:, i, None]).any(0)
    return flagged(optimal[point].reshape(places.shape[:-1]), list_limit(game, limit))


def is_pareto_optimal(game: GameLike, outcome: Sequence[int]) -> Verdict:
    """Whether no other outcome of `game` is better than `outcome` for someone and worse for nobody."""
    game, outcome = fixed_game(game), listed(outcome)
    if (verdict := answer(game, _pareto_optimal, outcome)).holds is not None:
        return verdict
    earned = game.payoffs(outcome)
    for rival in by_family(game, "rivals", outcome) or _rivals(game, outcome):
        if rival is None:
            return YES
        offered = game.payoffs(list(rival))
        gains = exceeds(offered, earned, game.rounding)
        if gains.any() and not exceeds(earned, offered, game.rounding).any():
            return no(game, say.IMPROVED, [gains.argmax()], outcome, rival)
    return UNDECIDED


def _best(game: Game, limit: int) -> Outcomes:
    table = payoff_table(game)
    welfare, sizes = table.sum(-1), np.abs(table).sum(-1)
    return flagged(near_best(welfare, None, game.n * EPSILON * (sizes + sizes.flat[welfare.argmax()])), limit)


def _pareto_optimal(game: Game, outcome: list[int]) -> Verdict:
    earned, table = game.payoffs(outcome), payoff_table(game)
    gains = exceeds(table, earned, game.rounding)
    better = np.asarray(gains.any(-1) & ~exceeds(earned, table, game.rounding).any(-1))
    return (
        no(game, say.IMPROVED, [gains[tuple(first(better))].argmax()], outcome, first(better)) if better.any() else YES
    )


def _rivals(game: Game, outcome: list[int]) -> Iterator[Profile | None]:
    """Outcomes that may improve on this one, and None once it is clear that none does."""
    if math.isclose(game.best_welfare(), math.fsum(game.payoffs(outcome)), rel_tol=4 * EPSILON):
        yield None
    if game.action_counts.min() == game.k:
        counts = np.bincount(outcome, minlength=game.k)
        yield moved(outcome, outcome.index(int(counts.argmax())), counts.argmin())
        yield in_turn(game)
