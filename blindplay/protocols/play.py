"""The true state of one trial. Games, channels and metrics read it; rules never do."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np

from blindplay.protocols.fields import Indices


class Play:
    """Who played what in one round.

    In a game that allows absence, an absent agent is parked on action k, and `counts` has an entry for that too.
    The referee keeps `counts`, `crowding`, `occupied` and `stable` only if some code reads them.
    """

    n: int  #: the number of agents
    k: int  #: the number of actions
    round: int  #: from 1
    actions: Annotated[Indices, lambda self: self.n]  #: each agent's action
    counts: Annotated[Indices, lambda self: self.k + self.parking]  #: how many chose each action
    absent: int  #: how many agents are absent
    everyone: bool  #: nobody is absent
    crowding: int  #: the sum of squared counts, which is least exactly at an MDO
    least: int  # the crowding of an MDO of those present
    occupied: int  #: entries of `counts` above zero
    stable: int  #: rounds since an agent last revised its policy
    key: int  # of the game's random stream

    def clear(self) -> None:
        """Put everyone on the last entry of `counts`, which must be zero."""
        last = len(self.counts) - 1
        for seat in range(self.n):
            self.actions[seat] = last
        self.counts[last] = self.n
        self.crowding = self.n * self.n
        self.occupied = 1

    def recount(self, old: int, new: int) -> None:
        """One agent goes from `old` to `new`, which may be the same action."""
        left = self.counts[old] - 1
        self.counts[old] = left
        found = self.counts[new]
        self.counts[new] = found + 1
        self.crowding += 2 * (found - left)
        self.occupied += int(found == 0) - int(left == 0)

    def count_all(self) -> None:
        """One pass over the agents for each action. Nobody may be absent."""
        left, self.crowding, self.occupied = self.n, 0, 0
        self.counts[len(self.counts) - 1] = 0
        for action in range(self.k):
            count = np.int32(0)  # a narrow sum takes twice as many at a time
            for seat in range(self.n if action < self.k - 1 else 0):
                count = np.int32(count + (np.int32(self.actions[seat]) == np.int32(action)))
            self.counts[action] = found = int(count) if action < self.k - 1 else left
            left -= found
            self.crowding += found * found
            self.occupied += found > 0

    def expect(self, present: int) -> None:
        """Set the goal for this many agents."""
        self.absent, self.everyone = self.n - present, present == self.n
        low, extra = present // self.k, present % self.k
        self.least = self.k * low * low + extra * (2 * low + 1) + self.absent * self.absent

    def present(self) -> int:
        """How many agents take part in this round."""
        return self.n - self.absent

    def in_use(self) -> int:
        """How many actions somebody chose."""
        return self.occupied - int(self.absent > 0)

    def is_mdo(self) -> bool:
        """Whether those present are spread over the actions as evenly as can be."""
        return self.crowding == self.least

    @classmethod
    def of(cls, profile: Sequence[int], k: int, parking: bool = True) -> Self:
        """The state in which everyone plays `profile`, for use outside compiled code."""
        play = cls()
        play.n, play.k, play.round, play.stable, play.key = len(profile), k, 1, 0, 0
        play.actions, play.counts = np.zeros(play.n, np.int64), np.zeros(k + parking, np.int64)  # type: ignore[assignment]
        play.clear()
        play.expect(sum(action < k for action in profile))
        for seat, action in enumerate(profile):
            play.recount(play.actions[seat], action)
            play.actions[seat] = action
        return play
