"""Constant difference and additivity, which differ from three agents on, and conversion to additive form."""

from typing import NamedTuple

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.arrays import TIE
from blindplay.games.catalog import GameLike
from blindplay.games.tables import fixed_game, payoff_table
from blindplay.games.theory import verdict as say
from blindplay.games.theory.dispatch import answer, by_family
from blindplay.games.theory.verdict import YES, Verdict, all_on, first
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game


class AdditiveFit(NamedTuple):
    """The nearest additive `game`, with the root mean square and the largest of its errors."""

    game: Additive
    rms_error: float
    max_error: float


def has_constant_difference(game: GameLike) -> Verdict:
    """Whether in `game` a switch changes the mover's own payoff by an amount that the others cannot affect."""
    return _judge(fixed_game(game), everyone=False)


def is_additive(game: GameLike) -> Verdict:
    """Whether in `game` a switch changes every agent's payoff by an amount that the others cannot affect."""
    return _judge(fixed_game(game), everyone=True)


def to_additive(game: GameLike) -> Additive:
    """`game` in additive form, by the additive paper's Theorem 2 as repaired for three or more agents."""
    game = fixed_game(game)
    if known := by_family(game, "additive_form"):
        return known
    if not (verdict := is_additive(game)):
        outcomes = ", ".join(f"{name} = {outcome}" for name, outcome in zip("ABCD", verdict.outcomes, strict=True))
        raise InputError(f"{game.name} is not additive: {verdict.reason}" + (f" ({outcomes})" if game.n <= 20 else ""))
    table, matrices = payoff_table(game), []
    origin = (0,) * game.n
    for giver in range(game.n):
        alone = np.moveaxis(table, giver, -1)[origin[1:]]  # [receiver, action]
        matrix = alone - table[origin][:, None]
        payee = (giver + 1) % game.n  # each agent's payoff at the origin comes from exactly one giver
        matrix[payee] = alone[payee]
        matrices.append(matrix)
    return _named_like(game, Additive(matrices, game.name))


def nearest_additive(game: GameLike) -> AdditiveFit:
    """The additive game with the least squared error from `game`: the main effects of each agent's action."""
    game = fixed_game(game)
    if is_additive(game).holds:
        return AdditiveFit(to_additive(game), 0.0, 0.0)
    table, seats = payoff_table(game), range(game.n)
    mean = table.mean(tuple(seats))
    effects = [table.mean(tuple(s for s in seats if s != giver)) - mean + mean / game.n for giver in seats]
    fitted = _named_like(game, Additive([effect.T for effect in effects], f"additive fit of {game.name}"))
    errors = np.abs(table - payoff_table(fitted))
    worst = float(errors.max())
    rms = worst * float(np.sqrt(np.mean((errors / worst) ** 2))) if worst else 0.0  # scaled, lest squares overflow
    return AdditiveFit(fitted, rms, worst)


def _judge(game: Game, everyone: bool) -> Verdict:
    return YES if game.n == 1 or game.k == 1 else answer(game, _constant, everyone)


def _constant(game: Game, everyone: bool) -> Verdict:
    table = payoff_table(game)
    for receiver, rounding in enumerate(np.broadcast_to(game.rounding, game.n)):
        payoffs = table[..., receiver]
        # Rounding of the payoffs themselves, and of larger terms that cancelled when they were summed.
        tolerance = game.n * TIE * np.abs(payoffs).max() + 1e-12 * np.ptp(payoffs) + 4 * rounding
        for mover in range(game.n) if everyone else [receiver]:
            change = payoffs - payoffs.take([0], mover)
            at_origin = change[tuple(slice(None) if seat == mover else slice(1) for seat in range(game.n))]
            if (varies := np.abs(change - at_origin) > tolerance).any():
                outcome = first(varies)
                return say.not_constant(game, mover, receiver, outcome[mover], all_on(game, 0), outcome)
    return YES


def _named_like(original: Game, game: Additive) -> Additive:
    game.names = original.names
    return game
