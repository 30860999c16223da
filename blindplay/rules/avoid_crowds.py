"""The diners of the Kolkata Paise Restaurant problem."""

from blindplay.channels.counts import OwnCount
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng


class AvoidCrowds(Rule):
    """After a round in a crowd of c, stay with probability 1/c; otherwise pick uniformly among the other actions.

    With many agents and as many actions, about 80% of the actions are then in use in each round.
    """

    name, source = "avoid-crowds", "the Kolkata Paise Restaurant problem, as in arXiv:2311.05705"
    sees = OwnCount
    next: int

    def start(self, rng: Rng) -> None:
        self.next = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.next

    def learn(self, crowd: int, rng: Rng) -> None:
        self.next = self.action
        if self.k > 1 and rng.integers(crowd) > 0:
            other = rng.integers(self.k - 1)
            self.next = other + int(other >= self.action)
