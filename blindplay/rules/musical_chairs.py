"""Musical Chairs, for multi-player bandits."""

import math
from typing import Annotated

from blindplay.channels.arms import ArmDraw
from blindplay.channels.counts import Collided
from blindplay.protocols.fields import Between, IntPerAction, PerAction
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import best


class MusicalChairs(Rule):
    """Play at random for `explore` rounds, then draw among the best arms until alone, and stay there for good.

    It is not told the number of players. After C collisions in T rounds it takes that to be
    1 + ln(1 - C/T) / ln(1 - 1/k), rounded, and draws among so many arms. By default `explore` is 50 k.
    """

    name, source = "musical-chairs", "Rosenski, Shamir and Szlak"
    sees = ArmDraw, Collided
    explore: Annotated[int, Between(1)] = None  # type: ignore[assignment]
    heard: int
    collisions: int
    pulls: PerAction
    means: PerAction
    players: int  # its estimate, once it has explored
    chairs: IntPerAction  # the best arms, first to last
    since: int  # the first round in which it drew among them

    def prepare(self) -> None:
        self.explore = self.explore or 50 * self.k

    def act(self, rng: Rng) -> int:
        if self.heard < self.explore:
            return rng.integers(self.k)
        if not self.players:
            self.players, self.since = self.estimate(), self.round
            for place in range(self.players):
                self.chairs[place] = best(self.means, rng)
                self.means[self.chairs[place]] = -math.inf
        return self.chairs[rng.integers(self.players)]

    def estimate(self) -> int:
        if self.collisions == self.heard or self.k == 1:
            return self.k
        others = math.log(1 - self.collisions / self.heard) / math.log(1 - 1 / self.k)
        return min(self.k, int(others + 1.5))

    def learn(self, draw: float, collided: bool) -> None:
        if not self.players:
            self.heard, self.collisions = self.heard + 1, self.collisions + collided
            self.pulls[self.action] += 1
            self.means[self.action] += (draw - self.means[self.action]) / self.pulls[self.action]
        elif not collided and self.round >= self.since:
            self.settled = True
