"""How soon anonymous agents could possibly disperse.

With n <= k, an MDO in round t gives every agent its own action, and so its own history of t actions. Agents that follow
one rule and have played alike so far draw their next actions independently from one distribution, whatever they have
heard. By induction from the last round, the chance that all histories differ is greatest when every such draw is
uniform, since c independent draws are likeliest to differ under the uniform distribution. So

    P(T <= t) <= (1 - 1 / k^t) (1 - 2 / k^t) ... (1 - (n - 1) / k^t).

For large n = k, this is 0 at t = 1, e^(-1/2) at t = 2 and 1 after that, so E[T] >= 3 - e^(-1/2) in the limit.
"""

import math
from itertools import count

import numpy as np

from blindplay.engine.experiment import Experiment
from blindplay.games.catalog import GameLike, load_game
from blindplay.games.dispersion import Dispersion
from blindplay.protocols.errors import InputError
from blindplay.protocols.kinds import is_builtin


def lower_bound(game: GameLike) -> float:
    """No rule that all agents follow reaches an MDO in fewer rounds on average, on any built-in channel.

    `game` is a dispersion game with n <= k. The agents may know anything but their seats.
    """
    game = load_game(game)
    if type(game) is not Dispersion or game.n > game.k:
        raise InputError(f"the lower bound is for dispersion games with n <= k, which {game.name} is not")
    total = 1.0
    for rounds in count(1):
        late = -math.expm1(_log_distinct(game.n, float(game.k) ** rounds))
        if total + late == total:
            break
        total += late
    return total


def _log_distinct(n: int, size: float) -> float:
    """Of the chance that n uniform draws among `size` things all differ."""
    if n <= 10**5:
        return float(np.log1p(-np.arange(n) / size).sum())
    # The series of the logarithm. Where its later terms would matter, the chance is below the least float.
    pairs = n * (n - 1) / 2 / size
    return -pairs * (1 + (2 * n - 1) / (6 * size))


def bound_for(experiment: Experiment) -> float | None:
    """The lower bound on the rounds to the goal, if nothing in the experiment sets its agents apart."""
    game, limits, definition = experiment.game, experiment.restrictions, experiment.groups[0].plan.definition
    alike = len(experiment.groups) == 1 and "seat" not in definition.knows and all(map(is_builtin, definition.sees))
    together = not limits.shock and limits.revise == "all"
    fits = type(game) is Dispersion and game.n <= game.k and experiment.stop.when == "goal"
    return lower_bound(game) if alike and together and fits else None
