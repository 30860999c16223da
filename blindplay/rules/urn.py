"""The urn scheme."""

from blindplay.channels.payoffs import OwnPayoff
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import PerAction, Positive
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import weighted


class Urn(Rule):
    """Draw a ball to choose an action, then add as many balls of that kind as the payoff plus `shift`.

    The urn starts with `balls` of each kind. By default the shift is the least that leaves no payoff negative.
    """

    name, source = "urn", "Kochenderfer, after Posch"
    sees, knows = OwnPayoff, "bounds"
    balls: Positive = 50.0
    shift: float = None  # type: ignore[assignment]
    urn: PerAction
    total: float

    def prepare(self) -> None:
        if self.shift is None:
            self.shift = max(0.0, -self.lowest)
        if self.lowest + self.shift < 0:
            raise InputError(f"an urn cannot take a negative payoff: shift must be at least {-self.lowest:g}")

    def start(self, rng: Rng) -> None:
        for action in range(self.k):
            self.urn[action] = self.balls
        self.total = self.k * self.balls

    def act(self, rng: Rng) -> int:
        return weighted(self.urn, self.total, rng)

    def learn(self, payoff: float) -> None:
        added = max(0.0, payoff + self.shift)  # noise can push a payoff below the bounds
        self.urn[self.action] += added
        self.total += added
