"""The dispersion paper's special-purpose strategies."""

from typing import Annotated, Any, Literal

from blindplay.channels.counts import AllCounts, Collided, MdoBit, Singles
from blindplay.channels.neighbours import has_graph
from blindplay.protocols.fields import Flags, Indices, IntPerAction, NonNegative, PerAction
from blindplay.protocols.rule import Rule
from blindplay.protocols.specs import listed
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import bisect, list_unmarked

PAPER = "Grenager, Powers and Shoham, Dispersion Games"


class DispersionRule(Rule):
    """A rule whose aim is an MDO."""

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return None if game.disperses else "it is a rule for dispersion games"


class SeatingRule(DispersionRule):
    """A rule whose aim is an action of its own for each agent."""

    @classmethod
    def objection(cls, game: Any) -> str | None:
        if has_graph(game):  # only neighbours need different actions
            return "it needs all n agents to meet" if "n" in listed(cls.knows) else super().objection(game)
        crowded = "it needs n <= k, so that each agent can be alone; extended-simple and flow take any n and k"
        return super().objection(game) or (crowded if game.n > game.k else None)


class Naive(DispersionRule):
    """Play uniformly at random until the outcome is an MDO."""

    name, source = "naive", PAPER
    sees = MdoBit

    def act(self, rng: Rng) -> int:
        return rng.integers(self.k)

    def learn(self, mdo: bool) -> None:
        self.asleep = mdo


class Freeze(SeatingRule):
    """Play uniformly at random until first alone, then keep that action for good."""

    name, source = "freeze", PAPER
    sees = Collided

    def act(self, rng: Rng) -> int:
        return rng.integers(self.k)

    def learn(self, collided: bool) -> None:
        self.settled = not collided


class BasicSimple(SeatingRule):
    """Stay if alone; otherwise pick uniformly among the actions that did not hold exactly one agent."""

    name, source = "basic-simple", f"{PAPER}, Definition 8"
    sees, symmetric = Singles, True
    next: int

    class Summary:
        open: Annotated[Indices, lambda self: self.k]
        size: int

        def read(self, singles: Flags) -> None:
            self.size = list_unmarked(singles, self.open, self.size)

    def start(self, rng: Rng) -> None:
        self.next = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.next

    def learn(self, singles: Flags, summary: Summary, rng: Rng) -> None:
        size = summary.size
        self.asleep = singles[self.action]
        if size > 0:  # drawing also when it stays is cheaper than a branch on a coin flip
            self.next = summary.open[rng.integers(size)]


class ExtendedSimple(DispersionRule):
    """On an action with count c over its quota, stay with probability quota / c; otherwise move to one under quota.

    The n mod k fullest actions (ties by index) have quota ceil(n/k) and the rest floor(n/k); every quota is 1 if
    n < k. With `reading=published`: stay if c <= floor(n/k), else with probability (n/k) / c, and move to an action
    under ceil(n/k). A target is drawn in proportion to its free places to the power `emptier`.
    """

    name, source = "extended-simple", f"{PAPER}, Definition 9, repaired"
    sees, knows = AllCounts, "labels"
    reading: Literal["repaired", "published"] = "repaired"
    emptier: NonNegative = 0.0

    def prepare(self) -> None:
        self.published = self.reading == "published"

    class Summary:
        k: int
        published: bool
        emptier: float
        low: int
        keep: PerAction  # how many agents an action keeps, on average
        targets: IntPerAction
        passed: PerAction  # running total of the targets' weights
        size: int

        def read(self, counts: Indices) -> None:
            n = 0
            for count in counts:
                n += count
            self.low, extra = n // self.k, n % self.k
            high = self.low + int(extra > 0)
            if self.published:
                cut, ties = -1, 0
            elif n < self.k:
                self.low, cut, ties = 1, -1, 0
            else:
                cut, ties = _cut(counts, extra, n)
            self.size, total = 0, 0.0
            for action in range(self.k):
                count = counts[action]
                fullest = count > cut or (count == cut and ties > 0)
                ties -= count == cut
                quota = high if fullest else self.low
                self.keep[action] = n / self.k if self.published else quota
                if count < quota:
                    total += float(quota - count) ** self.emptier if self.emptier else 1.0
                    self.targets[self.size], self.passed[self.size] = action, total
                    self.size += 1

    def start(self, rng: Rng) -> None:
        self.action = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.action

    def learn(self, counts: Indices, summary: Summary, rng: Rng) -> None:
        count, size = counts[self.action], summary.size
        self.asleep = count <= summary.low
        target = self.action  # under late feedback, staying means going back to the action that the counts are about
        if not self.asleep and size and rng.random() * count >= summary.keep[self.action]:
            place = bisect(summary.passed, size, rng) if self.emptier else rng.integers(size)
            target = summary.targets[place]
        self.action = target


def _cut(counts: Indices, fullest: int, n: int) -> tuple[int, int]:
    """The `fullest` actions are those with a count above the first number, and the second number of those at it."""
    low, high, above = 0, n // max(1, fullest), 0  # no more than that many actions hold more than `high`
    while fullest and low < high:
        middle, over = (low + high) // 2, 0
        for count in counts:
            over += count > middle
        if over >= fullest:
            low = middle + 1
        else:
            high, above = middle, over
    return high, fullest - above
