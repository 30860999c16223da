"""How far what agents learn falls short of what a planner could arrange."""

import math
from typing import Any

from blindplay.protocols.errors import InputError
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play


class PriceOfAnarchy(Metric):
    """The mean total cost of what was played, over the least total cost of any outcome. It is 1 at best.

    Where payoffs are gains and not costs, it is the best welfare over the mean welfare. If the game cannot work out its
    best welfare, give it as `best`, which for costs is negative. It is missing if an agent was absent in a counted
    round.
    """

    name, higher_is_better = "price-of-anarchy", False
    best: float = None  # type: ignore[assignment]
    total: float
    incomplete: bool

    def prepare(self, game: Any) -> None:
        if self.best is None:
            self.best = float(game.best_welfare())
        if math.isnan(self.best):
            raise InputError(
                f"the best welfare of {game.name} is not known; give it, as in price-of-anarchy:best=-498 for a least "
                "total cost of 498"
            )
        if self.best == 0:
            raise InputError(f"the price of anarchy is a ratio, and the best welfare of {game.name} is 0")

    def update(self, game: Any, play: Play) -> None:
        self.total += game.welfare(play)
        self.incomplete |= not play.everyone

    def value(self, game: Any, play: Play) -> float:
        share = self.total / self.rounds / self.best
        if self.incomplete or share <= 0:
            return math.nan
        return share if self.best < 0 else 1 / share
