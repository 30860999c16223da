"""The urn scheme."""

from typing import Annotated

from blindplay.channels.payoffs import OwnPayoff
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats, PerAction, Positive
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import weighted
from blindplay.rules.sum_tree import FEW, descend, grow, plant, tree_size


class Urn(Rule):
    """Draw a ball to choose an action, then add as many balls of that kind as the payoff plus `shift`.

    The urn starts with `balls` of each kind. By default the shift is the least that leaves no payoff negative.
    """

    name, source = "urn", "Kochenderfer, after Posch"
    sees, knows = OwnPayoff, "bounds"
    balls: Positive = 50.0
    shift: float = None  # type: ignore[assignment]
    urn: PerAction
    tree: Annotated[Floats, lambda self: tree_size(self.k)]
    total: float

    def prepare(self) -> None:
        if self.shift is None:
            self.shift = max(0.0, -self.lowest)
        if self.lowest + self.shift < 0:
            raise InputError(f"an urn cannot take a negative payoff: shift must be at least {-self.lowest:g}")

    def start(self, rng: Rng) -> None:
        for action in range(self.k):
            self.urn[action] = self.balls
        if self.k > FEW:
            plant(self.tree, self.urn)
        self.total = self.k * self.balls

    def act(self, rng: Rng) -> int:
        if self.k > FEW:
            return descend(self.tree, rng.random() * self.total, 1.0, 0.0)
        return weighted(self.urn, self.total, rng)

    def learn(self, payoff: float) -> None:
        added = max(0.0, payoff + self.shift)  # noise can push a payoff below the bounds
        self.urn[self.action] += added
        self.total += added
        if self.k > FEW:
            grow(self.tree, self.action, added)
