"""Agents who were alone take a rank and park on action 0, which leaves the rest all the room."""

from blindplay.channels.counts import AllCounts, Singles
from blindplay.protocols.fields import Flags, Indices, IntPerAction
from blindplay.protocols.streams import Rng
from blindplay.rules.simple import SeatingRule


class Park(SeatingRule):
    """Take the next rank when alone, wait on action 0, and play the rank once everyone has one.

    R agents hold a rank, at first none. The others pick uniformly among the actions other than 0 (among all while
    R = 0). Leaving out the parking action, the agent on the j-th single, counted from 0, takes rank R + j.
    """

    name = "park"
    sees, knows = Singles, ("labels", "n", "clock")
    parked: int
    ranked: bool
    rank: int

    class Summary:
        before: IntPerAction  # the singles among lower actions
        total: int

        def read(self, singles: Flags) -> None:
            total = 0
            for action in range(len(singles)):
                self.before[action] = total
                total += singles[action]
            self.total = total

    def act(self, rng: Rng) -> int:
        if self.ranked:
            self.settled = self.parked >= self.n
            return self.rank % self.k if self.settled else 0
        return 1 + rng.integers(self.k - 1) if self.parked and self.k > 1 else rng.integers(self.k)

    def learn(self, singles: Flags, summary: Summary) -> None:
        counted = self.parked - int(self.parked > 0 and singles[0])  # a lone parked agent shows as a single again
        if singles[self.action] and not self.ranked:
            self.ranked, self.rank = True, counted + summary.before[self.action]
        self.parked = counted + summary.total


class ParkBlocks(SeatingRule):
    """As park, but each colliding group gets a block of the actions to itself.

    The groups divide all k actions into consecutive blocks in proportion to their sizes, and each member picks
    uniformly within its block. The R parked agents are subtracted from the count of action 0 before it is read. When no
    group is left, everyone plays their rank.
    """

    name = "park-blocks"
    sees, knows = AllCounts, ("labels", "clock")
    parked: int
    ranked: bool
    rank: int
    done: bool
    first: int
    width: int

    class Summary:
        """It leaves out action 0, whose count only an agent can correct."""

        singles_before: IntPerAction
        crowd_before: IntPerAction  # the colliding agents on lower actions
        singles: int
        crowd: int

        def read(self, counts: Indices) -> None:
            singles = crowd = 0
            for action in range(1, len(counts)):
                self.singles_before[action], self.crowd_before[action] = singles, crowd
                singles += counts[action] == 1
                crowd += counts[action] * (counts[action] > 1)
            self.singles, self.crowd = singles, crowd

    def start(self, rng: Rng) -> None:
        self.width = self.k

    def act(self, rng: Rng) -> int:
        if self.ranked:
            self.settled = self.done
            return self.rank % self.k if self.done else 0
        return self.first + rng.integers(self.width)

    def learn(self, counts: Indices, summary: Summary) -> None:
        action, on_zero = self.action, counts[0] - self.parked
        single_on_zero, crowd_on_zero = int(on_zero == 1), on_zero * (on_zero > 1)
        crowd = summary.crowd + crowd_on_zero
        count = counts[action] if action else on_zero
        if not self.ranked and count == 1:
            self.ranked = True
            self.rank = self.parked + (single_on_zero + summary.singles_before[action] if action else 0)
        elif not self.ranked and count > 1:
            before = crowd_on_zero + summary.crowd_before[action] if action else 0
            self.first = self.k * before // crowd
            self.width = max(1, self.k * (before + count) // crowd - self.first)
        self.parked += single_on_zero + summary.singles
        self.done = crowd == 0
