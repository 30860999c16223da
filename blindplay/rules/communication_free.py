"""Communication-free learning, from channel selection in wireless networks."""

from blindplay.channels.counts import Collided
from blindplay.protocols.fields import Probability
from blindplay.protocols.streams import Rng
from blindplay.rules.simple import SeatingRule


class CommunicationFree(SeatingRule):
    """Keep an action on which it was alone; after each collision, drift back towards uniform play.

    It draws from probabilities p, at first uniform. If alone on a, then p(a) = 1. After a collision, every p(j) becomes
    (1 - b) p(j) + b / k. So p is always a mix of one action and the uniform law, and its state is O(1).
    """

    name, source = "communication-free", "Leith, Decentralised Constraint Satisfaction (scss.tcd.ie/Doug.Leith/cfl.htm)"
    sees = Collided
    b: Probability = 0.1
    home: int
    loyalty: float  # the weight of `home` in the mix

    def act(self, rng: Rng) -> int:
        return self.home if rng.random() < self.loyalty else rng.integers(self.k)

    def learn(self, collided: bool) -> None:
        self.asleep = not collided
        if collided:
            self.loyalty *= 1 - self.b
        else:
            self.home, self.loyalty = self.action, 1.0
