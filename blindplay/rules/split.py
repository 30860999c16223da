"""Splitting an interval of actions by coin flips."""

from blindplay.channels.counts import OwnCount
from blindplay.protocols.streams import Rng
from blindplay.rules.simple import SeatingRule


class Split(SeatingRule):
    """A group of c agents owns c consecutive actions, and splits them in two by coin flips until each has one.

    An agent keeps (s, c), at first (0, n). It plays s or s+c-1 on a fair coin and sees the count m. If it took the
    right end, it adds c-m to s. Then c becomes m, and at c = 1 it stays for good.
    """

    name = "split"
    sees, knows = OwnCount, ("labels", "n")
    first: int
    size: int

    def start(self, rng: Rng) -> None:
        self.size = min(self.n, self.k)

    def act(self, rng: Rng) -> int:
        return self.first + rng.integers(2) * (self.size - 1)

    def learn(self, count: int) -> None:
        size = min(count, self.size)  # only a false count, or a stranger in the interval, makes it larger
        if self.action != self.first:
            self.first += self.size - size
        self.size = size
        self.settled = size == 1
