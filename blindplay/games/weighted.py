"""Weighted dispersion games, the extension that the dispersion paper proposes."""

import math
import re
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from blindplay.games.arrays import EPSILON, MAX_NUMBERS, TIE, finite_array, uniform
from blindplay.games.registry import named
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.game import EQUILIBRIUM, Game
from blindplay.protocols.numerals import OnlyCount
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, listed, parse_value, real, whole


class WeightedDispersion(Game):
    """An agent earns its weight divided by the load of its action, the total weight there.

    Args:
        weights: Each agent's weight.
        k: The number of actions.
        name: The game's name in results.
    """

    kind = "weighted"
    disperses = True
    goal = EQUILIBRIUM
    scratch = True

    weights: Floats
    tie: float
    loads: Annotated[Floats, lambda self: self.k + 1]

    def __init__(self, weights: ArrayLike, k: int | None = None, name: str = "weighted") -> None:
        self.weights, self.name = finite_array("weights", weights), name
        if self.weights.ndim != 1 or not self.weights.size:
            raise InputError(f"weights must be a list with a number per agent, not of the shape {self.weights.shape}")
        if self.weights.min() <= 0:
            raise InputError(f"weights must be above 0, but one is {self.weights.min()}")
        self.n = len(self.weights)
        self.k = self.n if k is None else whole("k", k, 1, MAX_NUMBERS)
        self.tie = TIE + EPSILON * math.sqrt(self.n)  # a load is a sum, and its rounding errors add like a random walk
        self.loads = np.zeros(self.k + 1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, loads=np.zeros(state["k"] + 1))  # Ray delivers arrays read-only

    def update(self, play: Play) -> None:
        # Summed afresh in seat order, so that the rounding does not depend on how the agents got there.
        for action in range(self.k + 1):
            self.loads[action] = 0.0
        for seat in range(self.n):
            self.loads[play.actions[seat]] += self.weights[seat]

    def payoff(self, play: Play, seat: int, action: int) -> float:
        weight = self.weights[seat]
        return weight / (self.loads[action] + (0.0 if action == play.actions[seat] else weight))

    def welfare(self, play: Play) -> float:
        return float(play.in_use())  # the payoffs on one action add up to 1

    def at_goal(self, play: Play) -> bool:
        lightest = math.inf
        for action in range(self.k):
            lightest = min(lightest, self.loads[action])
        for seat in range(self.n):
            own = play.actions[seat]
            if own < self.k and self.loads[own] * (1.0 - self.tie) > lightest + self.weights[seat]:
                return False
        return True

    def content(self) -> tuple[Any, ...]:
        return self.k, self.weights

    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    def best_welfare(self, present: int | None = None) -> float:
        return float(min(self.n if present is None else present, self.k))


@named("weighted")
def weighted(
    n: int | None = None, k: int | None = None, weights: str | ArrayLike | None = None, seed: int | None = None
) -> WeightedDispersion:
    """Agents carry weights and earn weight/load. Give `weights=3+2+1`, or n for random weights on [1, 10)."""
    if weights is None:
        if n is None:
            raise InputError("weighted needs n or weights, as in weighted:n=8,k=3 or weighted:weights=3+2+1,k=2")
        n, seed = whole("n", n, 1), whole("seed", 0 if seed is None else seed, 0)
        game = WeightedDispersion(1 + 9 * uniform(f"weighted:n={n}", [seed, n], (n,)), k)
        game.name = format_spec("weighted", {"n": n, "k": game.k, "seed": seed})
        return game
    if seed is not None:
        raise InputError("seed draws random weights, so it cannot go with given weights")
    if isinstance(weights, OnlyCount):
        raise InputError("join the weights with +, as in weights=300+200")
    if isinstance(weights, str):
        weights = [real("each weight in a+b+c", parse_value(part)) for part in re.split(r"(?<![eE])\+", weights)]
    game = WeightedDispersion(listed(weights), k)
    if n is not None and whole("n", n) != game.n:
        raise InputError(f"n is {n}, but there are {game.n} weights")
    joined = "+".join(repr(weight).removesuffix(".0") for weight in game.weights.tolist())
    game.name = format_spec("weighted", {"weights": joined, "k": game.k})
    return game
