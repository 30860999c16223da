"""Search without repeats."""

from blindplay.channels.counts import Collided
from blindplay.protocols.streams import Rng, derive, permute
from blindplay.rules.simple import SeatingRule


def swept(key: int, step: int, k: int) -> int:
    """The action at this step of a walk that visits all k actions in a new random order on each pass."""
    return permute(derive(key, step // k), step % k, k, False)


class PrivateSweep(SeatingRule):
    """Visit the actions in a private random order, and keep the first on which it is alone.

    The order is drawn anew after each pass. It moves on only when it hears of a collision, so lost feedback costs one
    round and not a whole pass.
    """

    name = "private-sweep"
    sees = Collided
    key: int
    step: int

    def start(self, rng: Rng) -> None:
        self.key = rng.bits()

    def act(self, rng: Rng) -> int:
        return swept(self.key, self.step, self.k)

    def learn(self, collided: bool) -> None:
        self.step += 1
        self.settled = not collided
