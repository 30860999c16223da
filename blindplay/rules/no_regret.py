"""Rules that do about as well as the best fixed action in hindsight."""

import math
from typing import Annotated

from blindplay.channels.payoffs import ActionPayoffs, OwnPayoff
from blindplay.protocols.fields import Between, Floats, PerAction
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.payoff_scale import scaled
from blindplay.rules.samplers import weighted
from blindplay.rules.sum_tree import draw, grow, plant, tree_size


class Exp3(Rule):
    """Exponential weights on payoff estimates, mixed with uniform exploration.

    It plays a with probability p(a) = (1 - gamma) w(a) / sum(w) + gamma / k. With the payoff scaled to x in [0, 1],
    w(a) is then multiplied by exp(gamma x / (k p(a))). Late feedback is weighted by the p(a) of the time it arrives.
    """

    name = "exp3"
    sees, knows = OwnPayoff, "bounds"
    gamma: Annotated[float, Between(1e-100, 1)] = 0.1
    logs: PerAction  # kept beside the weights, so that one that has underflowed can recover
    weights: PerAction
    tree: Annotated[Floats, lambda self: tree_size(self.k)]
    total: float

    def start(self, rng: Rng) -> None:
        for action in range(self.k):
            self.weights[action] = 1.0
        plant(self.tree, self.weights)
        self.total = self.k

    def act(self, rng: Rng) -> int:
        return rng.integers(self.k) if rng.random() < self.gamma else draw(self.tree, self.weights, self.total, rng)

    def learn(self, payoff: float) -> None:
        played, old = self.action, self.weights[self.action]
        chance = (1 - self.gamma) * old / self.total + self.gamma / self.k
        self.logs[played] += self.gamma * scaled(payoff, self.lowest, self.highest) / (self.k * chance)
        self.weights[played] = math.exp(self.logs[played])
        self.total += self.weights[played] - old
        grow(self.tree, played, self.weights[played] - old)
        if self.logs[played] > 100:
            origin, self.total = self.logs[played], 0.0
            for action in range(self.k):
                self.logs[action] -= origin
                self.weights[action] = math.exp(self.logs[action])
                self.total += self.weights[action]
            plant(self.tree, self.weights)


class RegretMatching(Rule):
    """Play each action in proportion to the regret for not having played it all along, where that is positive.

    Each round adds to an action's regret what it would have paid, less what the action played did. While no regret is
    positive it repeats its action, the first of which is uniform. This is the unconditional variant: it keeps one
    regret for each action, so its long-run play nears the coarse correlated equilibria. The conditional variant, which
    keeps a regret for each pair of actions and nears the correlated equilibria, is a different rule.
    """

    name = "regret-matching"
    sees = ActionPayoffs
    regrets: PerAction
    weights: PerAction
    total: float
    last: int

    def start(self, rng: Rng) -> None:
        self.last = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return weighted(self.weights, self.total, rng) if self.total > 0 else self.last

    def learn(self, payoffs: Floats) -> None:
        total, earned = 0.0, payoffs[self.action]
        for action in range(self.k):
            self.regrets[action] += payoffs[action] - earned
            self.weights[action] = max(0.0, self.regrets[action])
            total += self.weights[action]
        self.total, self.last = total, self.action
