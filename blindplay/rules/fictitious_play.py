"""Stochastic fictitious play with a bounded memory of outcomes."""

from typing import Annotated, Literal

from blindplay.channels.payoffs import ActionPayoffs
from blindplay.protocols.fields import Between, Floats, NonNegative, PerAction
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import best


class FictitiousPlay(Rule):
    """Play a best reply to the last `memory` outcomes (0: all of them), with ties broken at random.

    Each action's expected payoff is first changed by a uniform amount within ±`perturbation`, which is added or, with
    `form=multiplicative`, is a share of that payoff.
    """

    name, source = "fictitious-play", "Grenager, Powers and Shoham"
    sees = ActionPayoffs
    memory: Annotated[int, Between(0)] = 100
    perturbation: NonNegative = 0.01
    form: Literal["additive", "multiplicative"] = "additive"
    seen: int
    history: Annotated[Floats, lambda self: (self.memory, self.k)]  # what each action would have paid
    totals: PerAction
    values: PerAction

    def prepare(self) -> None:
        self.multiplies = self.form == "multiplicative"

    def act(self, rng: Rng) -> int:
        remembered = max(1, min(self.seen, self.memory) if self.memory else self.seen)
        for action in range(self.k):
            expected = self.totals[action] / remembered
            change = rng.uniform(-self.perturbation, self.perturbation)
            self.values[action] = expected + (change * expected if self.multiplies else change)
        return best(self.values, rng)

    def learn(self, payoffs: Floats) -> None:
        slot = self.seen % self.memory if self.memory else 0
        self.seen += 1
        for action in range(self.k):
            if not self.memory:
                self.totals[action] += payoffs[action]
            elif payoffs[action] != self.history[slot, action]:
                self.totals[action] += payoffs[action] - self.history[slot, action]
                self.history[slot, action] = payoffs[action]
                if self.perturbation == 0 or self.multiplies:
                    # Here a tie decides the choice, and the rounding left by a subtraction would break it.
                    self.totals[action] = 0.0
                    for past in range(self.memory):
                        self.totals[action] += self.history[past, action]
