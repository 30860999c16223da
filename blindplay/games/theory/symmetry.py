"""Common action, common preference, agent symmetry and action symmetry (dispersion paper, Definitions 1, 3 and 4).

Actions are matched by position, and preferences are the orders that payoffs give to outcomes.
"""

import numpy as np

from blindplay.games.additive import Additive
from blindplay.games.arrays import exceeds, ranks
from blindplay.games.dispersion import Dispersion
from blindplay.games.partial import PartialDispersion
from blindplay.games.tables import is_small, preferences
from blindplay.games.theory.verdict import UNDECIDED, YES, Verdict, all_on, first, moved, no
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.fields import Ints
from blindplay.protocols.game import Game

_DISAGREE = "{} prefers A to B, and {} does not"
_PERMUTED = "{} is not indifferent between A and B, in which agents have traded actions"
_RELABELLED = "{} is not indifferent between A and B, which differ only in the actions' names"


def is_common_action(game: Game) -> Verdict:
    """Every agent has the same number of actions."""
    counts = game.action_counts
    few, many = counts.argmin(), counts.argmax()
    if counts[few] == counts[many]:
        return YES
    return no(game, f"{{}} has {counts[many]} actions and {{}} has {counts[few]}", (many, few))


def is_common_preference(game: Game) -> Verdict:
    """Every agent puts the outcomes in the same order."""
    if game.n == 1 or game.k == 1 or _shares_alike(game):
        return YES
    if isinstance(game, Dispersion):
        return no(game, _DISAGREE, (0, 1), moved(all_on(game, 0), 0, 1), moved(all_on(game, 0), 1, 1))
    if isinstance(game, PartialDispersion | WeightedDispersion) and game.n > 2:
        apart = moved(all_on(game, 0), 1, 1)  # then the third agent leaves the first for the second
        return no(game, _DISAGREE, (0, 1), moved(apart, 2, 1), apart)
    if isinstance(game, Additive) and not is_small(game):
        return _additive_preference(game)
    if not is_small(game):
        return UNDECIDED
    places = preferences(game)
    if found := _disagreement(places.reshape(-1, game.n).T):
        return no(game, _DISAGREE, found[:2], *(np.array(np.unravel_index(i, places.shape[:-1])) for i in found[2:]))
    return YES


def is_agent_symmetric(game: Game) -> Verdict:
    """Nobody cares who plays what, only how many play each action. An agent that likes to be alone does care."""
    if (common := is_common_action(game)).holds is False:
        return common
    if game.n == 1 or game.k == 1 or _shares_alike(game):
        return YES
    if isinstance(game, Dispersion | PartialDispersion | WeightedDispersion) and game.n > 2:
        liked = int(isinstance(game, PartialDispersion) and game.bonus[0, 1] > game.bonus[0, 0])
        crowd = all_on(game, 1 - liked)
        return no(game, _PERMUTED, [0], moved(crowd, 0, liked), moved(crowd, 1, liked))
    if isinstance(game, Additive):  # an action must make the same difference whoever takes it
        effects = game.matrices - game.matrices[..., :1]
        if (differs := np.abs(effects - effects[0]) > 2 * game.rounding[:, None]).any():
            giver, receiver, action = first(differs)
            return no(game, _PERMUTED, [receiver], *(moved(all_on(game, 0), seat, action) for seat in (0, giver)))
        return YES
    if not is_small(game):
        return UNDECIDED
    places = preferences(game)
    for seat in range(1, game.n):  # these swaps generate every permutation
        if (differs := places != places.swapaxes(0, seat)).any():
            *outcome, agent = first(differs)
            return no(game, _PERMUTED, [agent], outcome, moved(moved(outcome, 0, outcome[seat]), seat, outcome[0]))
    return YES


def is_action_symmetric(game: Game) -> Verdict:
    """Nobody minds if the actions are renamed."""
    if (common := is_common_action(game)).holds is False:
        return common
    if game.k == 1 or isinstance(game, Dispersion | WeightedDispersion):
        return YES
    if isinstance(game, PartialDispersion):
        if (cares := exceeds(game.bonus.max(1), game.bonus.min(1), game.rounding)).any():
            bonus = game.bonus[seat := cares.argmax()]
            return no(game, _RELABELLED, [seat], all_on(game, bonus.argmax()), all_on(game, bonus.argmin()))
        return YES
    if isinstance(game, Additive):
        # The rotations of an agent's best outcome average to its mean payoff, so only a constant payoff is symmetric.
        if (cares := np.ptp(game.matrices, axis=2).sum(0) > game.rounding).any():
            gifts = game.matrices[:, seat := cares.argmax()]
            best = gifts.argmax(1)
            shift = np.take_along_axis(gifts, (best[:, None] + np.arange(game.k)) % game.k, 1).sum(0).argmin()
            return no(game, _RELABELLED, [seat], best, (best + shift) % game.k)
        return YES
    if not is_small(game):
        return UNDECIDED
    places, actions = preferences(game), np.arange(game.k)
    for renamed in (np.where(actions < 2, 1 - actions, actions), np.roll(actions, 1)):  # these generate the rest
        if (differs := places != places[np.ix_(*[renamed] * game.n)]).any():
            *outcome, agent = first(differs)
            return no(game, _RELABELLED, [agent], outcome, renamed[outcome])
    return YES


def _shares_alike(game: Game) -> bool:
    """Whether the game rewards dispersion alone, and all agents fare well or badly together."""
    if isinstance(game, Dispersion):
        return game.n == 2 or game.selfishness == 0
    return isinstance(game, WeightedDispersion) and game.n == 2


def _disagreement(places: Ints) -> tuple[int, int, int, int] | None:
    """From [agent, item]: two agents and two items, such that only the first agent prefers the first item."""
    order = places[0].argsort(kind="stable")
    steps = np.sign(np.diff(places[:, order]))
    if not (differs := steps != steps[0]).any():
        return None
    other, step = first(differs)
    low, high = order[step : step + 2]
    if steps[0, step]:
        return 0, other, high, low
    return (other, 0, high, low) if steps[other, step] > 0 else (other, 0, low, high)


def _additive_preference(game: Additive) -> Verdict:
    """No if agents disagree about one giver's actions; yes if their payoffs differ only in scale and origin."""
    for giver, matrix in enumerate(game.matrices):
        places = np.array([ranks(row[: game.sizes[giver]]) for row in matrix])
        if found := _disagreement(places):
            return no(game, _DISAGREE, found[:2], *(moved(all_on(game, 0), giver, action) for action in found[2:]))
    effects = game.matrices - game.matrices[..., :1]
    scale = np.abs(effects).max((0, 2))
    if not scale.all():  # they agree on every giver, so nobody cares at all
        return YES
    effects = effects / scale[:, None]
    return YES if np.abs(effects - effects[:, :1]).max() <= 2 * (game.rounding / scale).max() else UNDECIDED
