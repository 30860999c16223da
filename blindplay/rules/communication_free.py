"""Communication-free learning, from channel selection in wireless networks."""

from typing import Annotated, Literal

import numpy as np

from blindplay.channels.counts import Collided
from blindplay.protocols.fields import Floats, Probability
from blindplay.protocols.streams import Rng
from blindplay.rules.simple import SeatingRule


class CommunicationFree(SeatingRule):
    """Keep an action on which it was alone; after each collision, drift back towards uniform play.

    It draws from probabilities p, at first uniform. If alone on a, then p(a) = 1. After a collision, every p(j) becomes
    (1 - b) p(j) + b / k. So p is always a mix of one action and the uniform law, and its state is O(1). With
    `spread=others`, the action that collided gets nothing added, and each other gets b / (k - 1); the state is O(k).
    """

    name, source = "communication-free", "Leith, Decentralised Constraint Satisfaction (scss.tcd.ie/Doug.Leith/cfl.htm)"
    sees = Collided
    b: Probability = 0.1
    spread: Literal["all", "others"] = "all"
    home: int
    loyalty: float  # the weight of `home` in the mix
    # The running totals of the remainder of p. They go on past k, to fill whole vectors.
    passed: Annotated[Floats, lambda self: self.size]

    def prepare(self) -> None:
        self.size = -(-self.k // 8) * 8 if self.spread == "others" and self.k > 1 else 0
        self.share = self.b / max(1, self.k - 1)

    def start(self, rng: Rng) -> None:
        for action in range(self.size):
            self.passed[action] = (action + 1) / self.k

    def act(self, rng: Rng) -> int:
        target = rng.random() - self.loyalty
        if not self.size:
            return self.home if target < 0 else rng.integers(self.k)
        drawn = 0
        for action in range(self.size):
            drawn += self.passed[action] <= target
        return self.home if target < 0 else min(drawn, self.k - 1)

    def learn(self, collided: bool) -> None:
        """With no branch on `collided`, which is a coin flip."""
        played, kept, share = self.action, (1 - self.b) * collided, self.share * collided
        for action in range(self.size):
            others = np.int32(action + (action < played))  # most processors turn only narrow vectors into floats
            self.passed[action] = kept * self.passed[action] + share * others
        self.home = self.home if collided else played
        self.loyalty = kept * self.loyalty + (not collided)
        self.asleep = not collided
