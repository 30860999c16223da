"""Common action, common preference, agent symmetry and action symmetry (dispersion paper, Definitions 1, 3 and 4).

Actions are matched by position, and preferences are the orders that payoffs give to outcomes.
"""

import numpy as np

from blindplay.games.catalog import GameLike, load_game
from blindplay.games.tables import fixed_game, preferences
from blindplay.games.theory import verdict as say
from blindplay.games.theory.dispatch import answer
from blindplay.games.theory.verdict import YES, Verdict, first, moved, no
from blindplay.protocols.game import Game


def is_common_action(game: GameLike) -> Verdict:
    """Whether every agent of `game` has the same number of actions."""
    game = load_game(game)
    counts = game.action_counts
    few, many = counts.argmin(), counts.argmax()
    if counts[few] == counts[many]:
        return YES
    return no(game, f"{{}} has {counts[many]} actions and {{}} has {counts[few]}", (many, few))


def is_common_preference(game: GameLike) -> Verdict:
    """Whether every agent of `game` puts the outcomes in the same order."""
    game = fixed_game(game)
    return YES if game.n == 1 or game.k == 1 else answer(game, _common_preference)


def is_agent_symmetric(game: GameLike) -> Verdict:
    """Whether in `game` nobody cares who plays what, only how many play each action.

    An agent that likes to be alone does care.
    """
    game = fixed_game(game)
    return is_common_action(game) and (YES if game.n == 1 or game.k == 1 else answer(game, _agent_symmetric))


def is_action_symmetric(game: GameLike) -> Verdict:
    """Whether no payoff of `game` changes when the actions are renamed."""
    game = fixed_game(game)
    return is_common_action(game) and (YES if game.k == 1 else answer(game, _action_symmetric))


def _common_preference(game: Game) -> Verdict:
    places = preferences(game)
    if found := say.disagreement(places.reshape(-1, game.n).T):
        return no(game, say.DISAGREE, found[:2], *(np.array(np.unravel_index(i, places.shape[:-1])) for i in found[2:]))
    return YES


def _agent_symmetric(game: Game) -> Verdict:
    places = preferences(game)
    for seat in range(1, game.n):  # these swaps generate every permutation
        if (differs := places != places.swapaxes(0, seat)).any():
            *outcome, agent = first(differs)
            return no(game, say.PERMUTED, [agent], outcome, moved(moved(outcome, 0, outcome[seat]), seat, outcome[0]))
    return YES


def _action_symmetric(game: Game) -> Verdict:
    places, actions = preferences(game), np.arange(game.k)
    for renamed in (np.where(actions < 2, 1 - actions, actions), np.roll(actions, 1)):  # these generate the rest
        if (differs := places != places[np.ix_(*[renamed] * game.n)]).any():
            *outcome, agent = first(differs)
            return no(game, say.RELABELLED, [agent], outcome, renamed[outcome])
    return YES
