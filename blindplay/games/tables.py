"""Writes any game out as a table of payoffs."""

import math
from functools import lru_cache

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.arrays import MAX_NUMBERS, ranks
from blindplay.games.normal_form import MAX_AGENTS, NormalForm
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats, Ints
from blindplay.protocols.game import Game
from blindplay.protocols.play import Play

SMALL = 300_000  # payoffs that take about a second to work out one by one


def family(game: Game) -> type:
    """The class whose formulas hold for the game. A subclass that brings methods of its own is another family."""
    for cls in type(game).__mro__:
        if any(hasattr(member, "__get__") and not name.startswith("__") for name, member in vars(cls).items()):
            return cls
    return Game


def table_size(game: Game) -> float:
    """The number of payoffs in the game's table."""
    return math.inf if game.n > MAX_AGENTS else game.n * math.prod(game.action_counts.tolist())


def is_small(game: Game) -> bool:
    """Whether a question that structure leaves open may be settled by going through every outcome."""
    return isinstance(game, NormalForm) or table_size(game) <= SMALL


def payoff_table(game: Game) -> Floats:
    """The read-only array [a_1, ..., a_n, agent] of payoffs."""
    if isinstance(game, NormalForm):
        return game.table
    if table_size(game) > MAX_NUMBERS:
        raise InputError(f"{game.name} is too large for a table of {MAX_NUMBERS:,} payoffs and {MAX_AGENTS} agents")
    return _expand(game)


def to_normal_form(game: Game) -> NormalForm:
    """The same payoffs and names, as a table."""
    result = NormalForm(payoff_table(game), game.name, game.rounding)
    result.names = game.names
    return result


def preferences(game: Game) -> Ints:
    """[a_1, ..., a_n, agent]: the outcome's place in that agent's order, from the bottom."""
    table, rounding = payoff_table(game), np.broadcast_to(game.rounding, game.n)
    return np.stack([ranks(table[..., seat], rounding[seat]) for seat in range(game.n)], -1)


@lru_cache(maxsize=2)  # a report asks many times for a game's table, and once for its additive fit's
def _expand(game: Game) -> Floats:
    shape = game.action_counts.tolist()
    table = np.zeros((*shape, game.n))
    if isinstance(game, Additive):
        for giver, actions in enumerate(np.indices(shape, sparse=True)):
            table += game.matrices[giver].T[actions]
    else:
        play = Play.of([0] * game.n, game.k)
        for profile in np.ndindex(*shape):
            for seat, action in enumerate(profile):
                if action != play.actions[seat]:
                    play.recount(play.actions[seat], action)
                    play.actions[seat] = action
            game.update(play)
            table[profile] = [game.payoff(play, seat, action) for seat, action in enumerate(profile)]
    table.flags.writeable = False
    return table
