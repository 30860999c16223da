"""Communication-free learning, from channel selection in wireless networks."""

from typing import Annotated, Literal

from blindplay.channels.counts import Collided
from blindplay.protocols.fields import Floats, Probability
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import locate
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
    rest: Annotated[Floats, lambda self: self.k * self.uneven]  # the remainder of p; stale while loyalty is 1

    def prepare(self) -> None:
        self.uneven = self.spread == "others" and self.k > 1
        self.share = self.b / max(1, self.k - 1)

    def start(self, rng: Rng) -> None:
        for action in range(len(self.rest)):
            self.rest[action] = 1 / self.k

    def act(self, rng: Rng) -> int:
        draw = rng.random()
        if draw < self.loyalty:
            return self.home
        return locate(self.rest, draw - self.loyalty)[0] if self.uneven else rng.integers(self.k)

    def learn(self, collided: bool) -> None:
        self.asleep = not collided
        if collided:
            if self.uneven:
                kept, played, share = (1 - self.b) * (self.loyalty < 1), self.action, self.share
                for action in range(self.k):
                    self.rest[action] = kept * self.rest[action] + (0.0 if action == played else share)
            self.loyalty *= 1 - self.b
        else:
            self.home, self.loyalty = self.action, 1.0
