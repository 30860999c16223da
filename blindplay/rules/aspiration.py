"""Rules that judge a payoff against an aspiration."""

from typing import Annotated

from blindplay.channels.payoffs import OwnPayoff
from blindplay.protocols.fields import Between, PerAction, Probability
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.sum_tree import descend, grow, plant


def another(action: int, k: int, rng: Rng) -> int:
    """Uniform among the other actions, if there are any."""
    return (action + 1 + rng.integers(max(1, k - 1))) % k


class Aspiring(Rule):
    """A rule with a fixed aspiration."""

    sees, knows = OwnPayoff, ("bounds", "kind")
    aspiration: float = None  # type: ignore[assignment]

    def prepare(self) -> None:
        if self.aspiration is None:  # in a dispersion game, sharing an action with one other must disappoint
            self.aspiration = self.lowest + (0.75 if self.disperses else 0.5) * (self.highest - self.lowest)


class WinStayLoseShift(Aspiring):
    """Repeat an action that paid at least the aspiration; otherwise switch to another, drawn uniformly.

    After a loss it still stays with probability `inertia`. By default that is 0, and the aspiration is halfway between
    the payoff bounds. In a dispersion game the aspiration is three quarters of the way up, which suits n <= k, and the
    inertia is 1/2, since two agents that always switch between two actions never part.
    """

    name = "win-stay-lose-shift"
    inertia: Probability = None  # type: ignore[assignment]
    next: int

    def prepare(self) -> None:
        super().prepare()
        if self.inertia is None:
            self.inertia = 0.5 if self.disperses else 0.0

    def start(self, rng: Rng) -> None:
        self.next = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.next

    def learn(self, payoff: float, rng: Rng) -> None:
        self.asleep = payoff >= self.aspiration
        stays = self.asleep or rng.random() < self.inertia
        self.next = self.action if stays else another(self.action, self.k, rng)


class BushMosteller(Aspiring):
    """Make an action likelier when it pays more than the aspiration, and less likely when it pays less.

    The stimulus s is payoff - aspiration, divided by the greatest size that this can have. If s >= 0, the action takes
    the share `rate` * s of every other action's probability. If s < 0, it gives the share `rate` * |s| of its own to
    the others, evenly. By default the aspiration is halfway between the payoff bounds; in a dispersion game it is
    three quarters of the way up, which suits n <= k.
    """

    name = "bush-mosteller"
    rate: Probability = 0.5
    # An action's probability is scale * weight + offset, so that changing all of them takes one step.
    weights: PerAction
    scale: float
    offset: float
    tree: PerAction

    def prepare(self) -> None:
        super().prepare()
        self.reach = max(abs(self.highest - self.aspiration), abs(self.lowest - self.aspiration)) or 1.0

    def start(self, rng: Rng) -> None:
        self.scale, self.offset = 1.0, 1 / self.k

    def act(self, rng: Rng) -> int:
        return descend(self.tree, rng.random(), self.scale, self.offset)

    def learn(self, payoff: float) -> None:
        step = self.rate * min(1.0, max(-1.0, (payoff - self.aspiration) / self.reach))
        if step >= 0:
            self.scale, self.offset = self.scale * (1 - step), self.offset * (1 - step)
            if self.scale < 1e-280:
                self.rescale()
            self.shift(step)
        elif self.k > 1:
            given = -step * (self.scale * self.weights[self.action] + self.offset)
            self.offset += given / (self.k - 1)
            self.shift(-given - given / (self.k - 1))
            if self.offset * self.k > 1000:  # the weights would cancel it, and lose their digits
                self.rescale()

    def shift(self, chance: float) -> None:
        self.weights[self.action] += chance / self.scale
        grow(self.tree, self.action, chance / self.scale)

    def rescale(self) -> None:
        for action in range(self.k):
            self.weights[action] = self.scale * self.weights[action] + self.offset
        self.scale, self.offset = 1.0, 0.0
        plant(self.tree, self.weights)


class Satisficing(Rule):
    """Explore, fix the aspiration at the mean payoff so far, then switch whenever the payoff falls below it.

    It plays uniformly until it has heard `explore` payoffs. A switch goes to another action, drawn uniformly.
    """

    name = "satisficing"
    sees = OwnPayoff
    explore: Annotated[int, Between(1)] = 50
    seen: int
    aspiration: float
    next: int

    def act(self, rng: Rng) -> int:
        return rng.integers(self.k) if self.seen < self.explore else self.next

    def learn(self, payoff: float, rng: Rng) -> None:
        if self.seen < self.explore:
            self.seen += 1
            self.aspiration += (payoff - self.aspiration) / self.seen
        self.asleep = self.seen == self.explore and payoff >= self.aspiration
        self.next = self.action if payoff >= self.aspiration else another(self.action, self.k, rng)
