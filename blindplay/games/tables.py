"""Writes any game out as a table of payoffs."""

import math
from typing import cast

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.arrays import MAX_NUMBERS, finite_array, ranks
from blindplay.games.catalog import GameLike, load_game
from blindplay.games.dispersion import Dispersion
from blindplay.games.normal_form import MAX_AGENTS, NormalForm
from blindplay.games.one_shot import payoffs_at
from blindplay.games.partial import PartialDispersion
from blindplay.games.registry import family
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats, Ints
from blindplay.protocols.game import Game
from blindplay.protocols.identity import examine
from blindplay.protocols.kinds import is_builtin

SMALL = 300_000  # payoffs that take about a second to work out one by one

_tables: dict[str, Floats] = {}  # a report asks many times for a game's table, and once for its additive fit's


def table_size(game: Game) -> float:
    """The number of payoffs in the game's table."""
    return math.inf if game.n > MAX_AGENTS else game.n * math.prod(game.action_counts.tolist())


def is_small(game: Game) -> bool:
    """Whether a question that structure leaves open may be settled by going through every outcome."""
    return family(game) is NormalForm or table_size(game) <= SMALL


def fixed_game(game: GameLike) -> Game:
    """The game, or a refusal if its payoffs depend on more than the actions of one round."""
    game = load_game(game)
    if family(game) not in (NormalForm, Additive, Dispersion, PartialDispersion, WeightedDispersion):
        if is_small(game):
            payoff_table(game)
        else:
            last = game.action_counts - 1
            # A few payoffs cannot show that a user's draws affect none.
            profiles = [0 * last, last, np.arange(game.n) % (last + 1)]
            payoffs_at(game, profiles, [0, game.n - 1], may_draw=is_builtin(type(game)))
    return game


def payoff_table(game: GameLike) -> Floats:
    """The read-only array [a_1, ..., a_n, agent] of the payoffs of `game`."""
    game = load_game(game)
    if family(game) is NormalForm:
        return cast(NormalForm, game).table
    if table_size(game) > MAX_NUMBERS:
        raise InputError(f"{game.name} is too large for a table of {MAX_NUMBERS:,} payoffs and {MAX_AGENTS} agents")
    key = examine(game, stored=True).key()
    table = _tables[key] = _tables.pop(key) if key in _tables else _expand(game)
    for old in list(_tables)[:-2]:
        del _tables[old]
    return table


def to_normal_form(game: GameLike) -> NormalForm:
    """The same payoffs and names as `game`, as a table."""
    game = load_game(game)
    result = NormalForm(payoff_table(game), game.name, game.rounding)
    result.names = game.names
    return result


def preferences(game: Game) -> Ints:
    """[a_1, ..., a_n, agent]: the outcome's place in that agent's order, from the bottom."""
    table, rounding = payoff_table(game), np.broadcast_to(game.rounding, game.n)
    return np.stack([ranks(table[..., seat], rounding[seat]) for seat in range(game.n)], -1)


def _expand(game: Game) -> Floats:
    shape = game.action_counts.tolist()
    if family(game) is Additive:
        table = np.zeros((*shape, game.n))
        for giver, actions in enumerate(np.indices(shape, sparse=True)):
            table += cast(Additive, game).matrices[giver].T[actions]
        table.flags.writeable = False
        return table
    table = payoffs_at(game, np.ndindex(*shape), range(game.n))
    return finite_array(f"the payoffs of {game.name}", table).reshape(*shape, game.n)
