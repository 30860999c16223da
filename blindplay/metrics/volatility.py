"""How much the attendance of a game of two actions swings."""

from typing import Any

from blindplay.protocols.errors import InputError
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play


class Volatility(Metric):
    """The mean of A^2 / N, where A more of the N agents chose one action than the other. Coin flips give 1.

    In el-farol, A is twice the gap between the crowd and the capacity, which is the same if half of the agents fit.
    """

    name, higher_is_better = "volatility", False
    total: float

    def prepare(self, game: Any) -> None:
        if game.k != 2:
            raise InputError(f"volatility needs a game of two actions, and {game.name} has {game.k}")
        self.capacity = game.capacity if game.kind == "el-farol" else 0

    def update(self, game: Any, play: Play) -> None:
        second = play.counts[1]
        attendance = 2 * (second - self.capacity) if self.capacity else second - play.counts[0]
        self.total += attendance * attendance / play.present()

    def value(self, game: Any, play: Play) -> float:
        return self.total / self.rounds
