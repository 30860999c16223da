"""The distributed stochastic algorithm, from distributed constraint optimisation."""

from blindplay.channels.neighbours import NeighbourCounts
from blindplay.protocols.fields import Indices, Probability
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng


class Dsa(Rule):
    """In a clash, with probability `p`, move to another colour that the fewest neighbours have.

    Ties are broken at random, and it stays if its own colour is the only one with the fewest. This is variant B, which
    also makes moves that gain nothing. With too few spare colours it can be stuck for good.
    """

    name, source = "dsa", "DSA-B, as in pyDcop"
    sees = NeighbourCounts
    p: Probability = 0.7

    def start(self, rng: Rng) -> None:
        self.action = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.action

    def learn(self, counts: Indices, rng: Rng) -> None:
        own = target = self.action  # under late feedback, staying means going back to the colour that it is about
        self.asleep = counts[own] == 0
        if not self.asleep and rng.random() < self.p:
            fewest, ties = counts[own], 0
            for colour in range(self.k):
                if colour != own and counts[colour] <= fewest:
                    ties = 1 if counts[colour] < fewest else ties + 1
                    fewest, target = counts[colour], colour if rng.integers(ties) == 0 else target
        self.action = target
