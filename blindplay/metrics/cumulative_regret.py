"""The welfare that was lost on the way."""

import math
from typing import Any

import numpy as np

from blindplay.protocols.errors import InputError
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play


class CumulativeRegret(Metric):
    """The best welfare of those present less their expected welfare, summed over the rounds."""

    name, higher_is_better = "cumulative-regret", False
    total: float

    def prepare(self, game: Any) -> None:
        if math.isnan(best := game.best_welfare()):
            raise InputError(f"cumulative-regret needs the best welfare, and that of {game.name} is not known")
        self.best = np.full(self.n, math.nan)  # by the number absent
        for absent in self.absent_counts:
            self.best[absent] = game.best_welfare(self.n - absent) if absent else best

    def update(self, game: Any, play: Play) -> None:
        self.total += self.best[play.absent] - game.welfare(play)

    def value(self, game: Any, play: Play) -> float:
        return self.total
