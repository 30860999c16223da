"""Ranking the agents by what they have played."""

from typing import Annotated

from blindplay.channels.profile import FullProfile
from blindplay.protocols.fields import Indices, IntPerAction
from blindplay.protocols.streams import Rng
from blindplay.rules.simple import SeatingRule

ROOM = 16  # with n <= k, an action draws more agents than this with probability below 1/17!


class HistoryRank(SeatingRule):
    """Play uniformly until no other agent has the same history, then play that history's lexicographic rank.

    A history that is unique already has its final rank, so an agent need not wait for the others. It keeps only the
    number of lower histories and the seats that share its own, which is O(1) state. A first round in which some action
    holds more than 16 agents is played again.
    """

    name = "history-rank"
    sees, knows = FullProfile, "labels"
    begun: bool
    rank: int
    size: int
    tied: Annotated[Indices, lambda self: ROOM]  # its own seat is among them, but it cannot tell which

    class Summary:
        counts: IntPerAction
        before: IntPerAction  # the agents on lower actions
        seats: Annotated[Indices, lambda self: (self.k, ROOM)]
        overflows: bool

        def read(self, profile: Indices) -> None:
            for action in range(len(self.counts)):
                self.counts[action] = 0
            for seat in range(len(profile)):
                action = profile[seat]
                if action >= 0:
                    self.seats[action, self.counts[action] % ROOM] = seat
                    self.counts[action] += 1
            total, self.overflows = 0, False
            for action in range(len(self.counts)):
                self.before[action] = total
                total += self.counts[action]
                self.overflows |= self.counts[action] > ROOM

    def act(self, rng: Rng) -> int:
        self.settled = self.begun and self.size <= 1
        return self.rank % self.k if self.settled else rng.integers(self.k)

    def learn(self, profile: Indices, summary: Summary) -> None:
        if self.begun:
            kept = 0
            for place in range(self.size):
                seat = self.tied[place]
                self.rank += 0 <= profile[seat] < self.action
                self.tied[kept] = seat
                kept += profile[seat] == self.action
            self.size = kept
        elif not summary.overflows:
            self.begun, self.rank, self.size = True, summary.before[self.action], summary.counts[self.action]
            for place in range(self.size):
                self.tied[place] = summary.seats[self.action, place]
