"""Pareto optimality and the outcomes of best welfare."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.arrays import EPSILON, exceeds, near_best
from blindplay.games.dispersion import Dispersion
from blindplay.games.tables import is_small, payoff_table, preferences, table_size
from blindplay.games.theory.equilibria import Outcomes, combined, flagged, list_limit
from blindplay.games.theory.mdo import is_mdo
from blindplay.games.theory.verdict import UNDECIDED, YES, Profile, Verdict, first, in_turn, moved, no
from blindplay.protocols.fields import Floats
from blindplay.protocols.game import Game

MAX_OUTCOMES = 20_000  # the whole frontier takes up to the square of this many comparisons
MAX_REWEIGHTS = 500
MAX_CHOICES = 1_000  # variables of the integer program
MAX_SECONDS = 3.0  # for its solver

_IMPROVED = "B is better than A for {} and worse for nobody"


def best_outcomes(game: Game, limit: int | None = None) -> Outcomes | None:
    """The outcomes of greatest welfare, or None if the game is large and not additive."""
    limit = list_limit(game, limit)
    if isinstance(game, Additive):
        rounding = game.n * EPSILON * np.abs(game.matrices).sum(1).max(1, keepdims=True)
        return combined(near_best(game.totals[:, :-1], 1, rounding) & game.legal(), limit)
    if not is_small(game):
        return None
    table = payoff_table(game)
    welfare, sizes = table.sum(-1), np.abs(table).sum(-1)
    return flagged(near_best(welfare, None, game.n * EPSILON * (sizes + sizes.flat[welfare.argmax()])), limit)


def pareto_optimal_outcomes(game: Game, limit: int | None = None) -> Outcomes | None:
    """The Pareto frontier, or None if the game has more than MAX_OUTCOMES outcomes."""
    if table_size(game) > MAX_OUTCOMES * game.n:
        return None
    places = preferences(game)
    points, point = np.unique(places.reshape(-1, game.n), axis=0, return_inverse=True)
    optimal, columns = np.ones(len(points), bool), np.ascontiguousarray(points.T, np.int32)
    for i in reversed(range(len(points))):  # sorted and distinct, so a point can only beat earlier ones
        if optimal[i]:
            optimal[:i] &= (columns[:, :i] > columns[:, i, None]).any(0)
    return flagged(optimal[point].reshape(places.shape[:-1]), list_limit(game, limit))


def is_pareto_optimal(game: Game, outcome: Sequence[int]) -> Verdict:
    """Definition 6: no other outcome is better for someone and worse for nobody."""
    if isinstance(game, Dispersion) and len(outcome) == game.n and is_mdo(outcome, game.k):
        return YES
    earned = game.payoffs(outcome)
    if is_small(game):
        table = payoff_table(game)
        gains = exceeds(table, earned, game.rounding)
        better = np.asarray(gains.any(-1) & ~exceeds(earned, table, game.rounding).any(-1))
        if better.any():
            return no(game, _IMPROVED, [gains[tuple(first(better))].argmax()], outcome, first(better))
        return YES
    actions = list(outcome)
    for rival in _additive_rivals(game, actions) if isinstance(game, Additive) else _rivals(game, actions):
        if rival is None:
            return YES
        offered = game.payoffs(list(rival))
        gains = exceeds(offered, earned, game.rounding)
        if gains.any() and not exceeds(earned, offered, game.rounding).any():
            return no(game, _IMPROVED, [gains.argmax()], outcome, rival)
    return UNDECIDED


def _rivals(game: Game, outcome: list[int]) -> Iterator[Profile | None]:
    """Outcomes that may improve on this one, and None once it is clear that none does."""
    if not math.isnan(best := game.best_welfare()) and not exceeds(best, game.welfare(game.play(outcome))):
        yield None
    if game.disperses:
        counts = np.bincount(outcome, minlength=game.k)
        yield moved(outcome, outcome.index(int(counts.argmax())), counts.argmin())
        yield in_turn(game)


def _additive_rivals(game: Additive, outcome: list[int]) -> Iterator[Profile | None]:
    """Maximise weighted welfare, giving ever more weight to those who lose by it. If that fails, call the solver."""
    seats = np.arange(game.n)
    gains = game.gifts[..., :-1] - game.gifts[:, seats, outcome][..., None]  # [receiver, giver, action]
    scale = np.abs(gains).max((1, 2), keepdims=True)
    gains = gains / np.where(scale, scale, 1)
    weights = np.ones(game.n)
    for step in range(min(MAX_REWEIGHTS, 10**9 // gains.size)):
        values = np.tensordot(weights, gains, 1)
        if values.max() <= 0:  # it has the best welfare under some positive weights
            yield None
        rival = values.argmax(1)
        won = gains[:, seats, rival].sum(1)
        if won.min() >= 0:
            yield np.minimum(rival, game.sizes - 1)
            break
        weights[won < 0] *= 1 + 1 / (step + 5)
    if game.n * game.k <= MAX_CHOICES:
        yield from _solved(game, gains.reshape(game.n, -1))


def _solved(game: Additive, gains: Floats) -> Iterator[Profile | None]:
    """The question contains subset sum, so it goes to an integer program: most total gain with no loss to anyone."""
    from scipy import optimize, sparse

    n, k = game.n, game.k
    result = optimize.milp(
        -gains.sum(0),
        integrality=np.ones(n * k),
        bounds=optimize.Bounds(0, game.legal().ravel().astype(float)),
        constraints=[(gains, 0, np.inf), (sparse.kron(sparse.eye(n), np.ones(k)), 1, 1)],
        options={"time_limit": MAX_SECONDS, "mip_rel_gap": 1e3},  # any gain at all will do
    )
    if result.x is not None:
        yield result.x.reshape(n, k).argmax(1)
    # The solver overlooks gains below about 1e-6, so its word counts only if no contribution is that fine.
    if result.success and result.mip_dual_bound > -1e-6 and not ((gains != 0) & (np.abs(gains) < 1e-5)).any():
        yield None
