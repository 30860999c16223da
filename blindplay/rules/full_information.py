"""Rules without regret that hear what every action would have paid."""

import math
from typing import Annotated

from blindplay.channels.payoffs import ActionPayoffs
from blindplay.protocols.fields import Floats, NonNegative, PerAction, Positive
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.payoff_scale import scaled
from blindplay.rules.samplers import weighted


class Hedge(Rule):
    """Play each action in proportion to exp(r S), where S is the sum of what it would have paid.

    Payoffs are scaled to [0, 1]. After t of them, r is `rate` * t^-`decay`. By default that is sqrt(8 ln k / t), with
    which the regret a round falls as 1 / sqrt(t). A rate given alone is constant.
    """

    name = "hedge"
    sees, knows = ActionPayoffs, "bounds"
    rate: NonNegative = None  # type: ignore[assignment]
    decay: NonNegative = None  # type: ignore[assignment]
    seen: int
    sums: PerAction
    weights: PerAction
    total: float

    def prepare(self) -> None:
        if self.decay is None:
            self.decay = 0.5 if self.rate is None else 0.0
        if self.rate is None:
            self.rate = math.sqrt(8 * math.log(self.k))

    def act(self, rng: Rng) -> int:
        return weighted(self.weights, self.total, rng) if self.seen else rng.integers(self.k)

    def learn(self, payoffs: Floats) -> None:
        self.seen += 1
        for action in range(self.k):
            self.sums[action] += scaled(payoffs[action], self.lowest, self.highest)
        rate, top, total = self.rate * float(self.seen) ** -self.decay, max(self.sums), 0.0
        for action in range(self.k):
            self.weights[action] = math.exp(rate * (self.sums[action] - top))
            total += self.weights[action]
        self.total = total


class InternalRegretMatching(Rule):
    """Switch from a to b in proportion to the regret for not having played b whenever it played a.

    With R(a, b) that regret, averaged over all rounds so far and in units of the range of the payoffs, it switches
    with probability max(R(a, b), 0) / `mu`, and otherwise stays. By default `mu` is k, so that it may always stay, and
    the outcomes played then near the correlated equilibria. Its state is k x k numbers.
    """

    name, source = "internal-regret-matching", "after Hart and Mas-Colell"
    sees, knows = ActionPayoffs, "bounds"
    mu: Positive = None  # type: ignore[assignment]
    regrets: Annotated[Floats, lambda self: (self.k, self.k)]
    seen: int
    next: int

    def prepare(self) -> None:
        if self.mu is None:
            self.mu = float(self.k)
        self.unit = self.mu * ((self.highest - self.lowest) or 1.0)

    def start(self, rng: Rng) -> None:
        self.next = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.next

    def learn(self, payoffs: Floats, rng: Rng) -> None:
        own, total = self.action, 0.0
        self.seen += 1
        for action in range(self.k):
            self.regrets[own, action] += payoffs[action] - payoffs[own]
            total += max(0.0, self.regrets[own, action])
        # With a small `mu` the chances can add up to more than 1, and are then scaled down alike.
        self.next, target = own, rng.random() * max(total, self.unit * self.seen)
        for action in range(self.k if target < total else 0):
            target -= max(0.0, self.regrets[own, action])
            if target < 0:
                self.next = action
                break
