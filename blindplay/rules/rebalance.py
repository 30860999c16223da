"""Better replies at a pace that sets itself, for weighted dispersion games."""

from blindplay.channels.payoffs import ActionPayoffs
from blindplay.protocols.fields import Floats
from blindplay.protocols.streams import Rng
from blindplay.rules.simple import DispersionRule

ROUNDING = 1e-13  # a smaller gain is an error in summing the loads


def gain(own: float, other: float) -> float:
    """The share of its load that an agent would shed by moving, since a payoff is its weight over the load."""
    share = 1 - own / other if other > own > 0 else 0.0
    return share if share > ROUNDING else 0.0


class Rebalance(DispersionRule):
    """Move to a better action with a chance that follows the gain, and grow bolder while nothing happens.

    Action j has the gain g_j = max(0, 1 - own payoff / payoff of j), and G is their sum. The agent moves with
    probability min(1/2, b G / k), to an action drawn in proportion to its gain. With b = 1, the weight that is expected
    to leave an action is no more than it takes to level the loads, so crowds do not overshoot. The boldness b starts at
    1. It doubles in each round in which G is positive and has not changed, and otherwise halves, down to 1, so the last
    few agents that can gain do not wait long. There is nothing to tune.
    """

    name = "rebalance"
    sees = ActionPayoffs
    next: int
    boldness: float
    gains: float  # G in the last round

    def start(self, rng: Rng) -> None:
        self.next, self.boldness = rng.integers(self.k), 1.0

    def act(self, rng: Rng) -> int:
        return self.next

    def learn(self, payoffs: Floats, rng: Rng) -> None:
        if self.action != self.next:  # the feedback is late, or the hand trembled
            return
        own, gains = payoffs[self.action], 0.0
        for payoff in payoffs:
            gains += gain(own, payoff)
        self.boldness = 2 * self.boldness if gains == self.gains > 0 else max(1.0, self.boldness / 2)
        self.gains = gains
        if rng.random() < min(0.5, self.boldness * gains / self.k):
            left = rng.random() * gains
            for action in range(self.k):
                if left >= 0 and gain(own, payoffs[action]) > 0:
                    self.next = action
                left -= gain(own, payoffs[action])
