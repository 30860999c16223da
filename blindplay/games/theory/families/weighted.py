"""The theory of weighted dispersion games."""

import heapq

import numpy as np

from blindplay.games.tables import is_small
from blindplay.games.theory.families import crowding
from blindplay.games.theory.outcomes import Outcomes
from blindplay.games.theory.verdict import YES, Verdict
from blindplay.games.weighted import WeightedDispersion

constant, dominant = crowding.constant, crowding.dominant


def common_preference(game: WeightedDispersion) -> Verdict:
    return YES if game.n == 2 else crowding.no_common_preference(game)


def agent_symmetric(game: WeightedDispersion) -> Verdict:
    return YES if game.n == 2 else crowding.not_agent_symmetric(game)


def action_symmetric(game: WeightedDispersion) -> Verdict:
    return YES


weak = strong = common_preference  # which only two agents have, and they care about nothing but company


def equilibria_are_mdos(game: WeightedDispersion) -> bool:
    return game.k == 1 or game.n <= game.k or not np.ptp(game.weights)


def equilibria(game: WeightedDispersion, limit: int) -> Outcomes | None:
    """Each agent in order of weight joins the lightest action, which leaves nobody wishing to move."""
    if is_small(game):
        return None
    loads, outcome, weights = [(0.0, action) for action in range(game.k)], [0] * game.n, game.weights.tolist()
    for seat in np.argsort(-game.weights, kind="stable").tolist():
        load, outcome[seat] = loads[0]
        heapq.heapreplace(loads, (load + weights[seat], outcome[seat]))
    return Outcomes([tuple(outcome)][:limit], None)
