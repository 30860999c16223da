"""Runs the metrics of one trial, inside the referee."""

import math
from dataclasses import dataclass
from typing import Any

from blindplay.native.primitives import preset
from blindplay.native.settings import Settings
from blindplay.protocols.play import Play


@dataclass(frozen=True)
class MeterSettings(Settings):
    single: bool  # the metric has one value
    more: bool  # another meter follows


WITH: MeterSettings


class Meter:
    """One metric, and the next meter."""

    metric: Any
    first: int  # where its values lie among those of all metrics
    width: int
    next: "Meter"

    def begin(self) -> None:
        preset(self.metric)
        if WITH.more:
            self.next.begin()

    def update(self, game: Any, play: Play) -> None:
        self.metric.rounds += 1
        self.metric.update(game, play)
        if WITH.more:
            self.next.update(game, play)

    def read(self, game: Any, play: Play, values: Any, row: int) -> None:
        for index in range(self.width):
            if self.metric.rounds == 0:
                values[row, self.first + index] = math.nan
            elif WITH.single:
                values[row, self.first] = self.metric.value(game, play)
            else:
                values[row, self.first + index] = self.metric.value(game, play, index)
        if WITH.more:
            self.next.read(game, play, values, row)
