"""The theory of additive games."""

from collections.abc import Iterator, Sequence

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.arrays import EPSILON, near_best, ranks
from blindplay.games.tables import is_small
from blindplay.games.theory import verdict as say
from blindplay.games.theory.outcomes import Outcomes, combined
from blindplay.games.theory.verdict import UNDECIDED, YES, Profile, Verdict, all_on, first, moved, no
from blindplay.protocols.fields import Floats

MAX_REWEIGHTS = 500
MAX_CHOICES = 1_000  # variables of the integer program
MAX_SECONDS = 3.0  # for its solver


def common_preference(game: Additive) -> Verdict | None:
    """No if agents disagree about one giver's actions; yes if their payoffs differ only in scale and origin."""
    if is_small(game):
        return None
    for giver, matrix in enumerate(game.matrices):
        places = np.array([ranks(row[: game.sizes[giver]]) for row in matrix])
        if found := say.disagreement(places):
            return no(game, say.DISAGREE, found[:2], *(moved(all_on(game, 0), giver, action) for action in found[2:]))
    effects = game.matrices - game.matrices[..., :1]
    scale = np.abs(effects).max((0, 2))
    if not scale.all():  # they agree on every giver, so nobody cares at all
        return YES
    effects = effects / scale[:, None]
    return YES if np.abs(effects - effects[:, :1]).max() <= 2 * (game.rounding / scale).max() else UNDECIDED


def agent_symmetric(game: Additive) -> Verdict:
    """An action must make the same difference whoever takes it."""
    effects = game.matrices - game.matrices[..., :1]
    if (differs := np.abs(effects - effects[0]) > 2 * game.rounding[:, None]).any():
        giver, receiver, action = first(differs)
        return no(game, say.PERMUTED, [receiver], *(moved(all_on(game, 0), seat, action) for seat in (0, giver)))
    return YES


def action_symmetric(game: Additive) -> Verdict:
    # The rotations of an agent's best outcome average to its mean payoff, so only a constant payoff is symmetric.
    if (cares := np.ptp(game.matrices, axis=2).sum(0) > game.rounding).any():
        gifts = game.matrices[:, seat := cares.argmax()]
        best = gifts.argmax(1)
        shift = np.take_along_axis(gifts, (best[:, None] + np.arange(game.k)) % game.k, 1).sum(0).argmin()
        return no(game, say.RELABELLED, [seat], best, (best + shift) % game.k)
    return YES


def weak(game: Additive) -> Verdict:
    """The best outcomes combine each giver's best actions freely, so each action's count can be pushed alone."""
    best = near_best(game.matrices[:, 0], 1)
    low, high = game.n // game.k, -(-game.n // game.k)
    if (overfull := best.sum(0) > high).any():
        action = overfull.argmax()
        return no(game, say.BEST, [], np.where(best[:, action], action, best.argmax(1)))
    if (underfull := best[best.sum(1) == 1].sum(0) < low).any():
        action = underfull.argmax()
        elsewhere = best & (np.arange(game.k) != action)
        return no(game, say.BEST, [], np.where(elsewhere.any(1), elsewhere.argmax(1), action))
    return YES


def strong(game: Additive) -> Verdict:
    """Leaving a crowd cannot pay when the crowd is on the better action."""
    liked = int(game.matrices[0, 0, 1] > game.matrices[0, 0, 0])
    return no(game, say.STEP, [0], moved(all_on(game, liked), 0, 1 - liked), all_on(game, liked))


def constant(game: Additive, everyone: bool) -> Verdict:
    return YES


def additive_form(game: Additive) -> Additive:
    return game


def equilibria(game: Additive, limit: int) -> Outcomes:
    return combined(game.dominant(), limit)


def dominant(game: Additive, strict: bool) -> list[Sequence[int]]:
    return [[] if strict and best.sum() > 1 else np.flatnonzero(best).tolist() for best in game.dominant()]


def best(game: Additive, limit: int) -> Outcomes:
    rounding = game.n * EPSILON * np.abs(game.matrices).sum(1).max(1, keepdims=True)
    return combined(near_best(game.totals[:, :-1], 1, rounding) & game.legal(), limit)


def rivals(game: Additive, outcome: list[int]) -> Iterator[Profile | None]:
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
