"""Finds the sleeping agents whose feedback a move may have changed, without a look at the others."""

from typing import Annotated

from blindplay.protocols.fields import Indices


class Watchlist:
    """A linked list of sleepers for each action. Links hold 1 + a seat, so that zero ends a list."""

    first: Annotated[Indices, lambda self: self.actions]
    after: Annotated[Indices, lambda self: self.seats]
    roused: Annotated[Indices, lambda self: self.seats]  # taken off the lists ...
    count: int
    round: int  # ... in this round

    def add(self, seat: int, action: int) -> None:
        self.after[seat], self.first[action] = self.first[action], seat + 1

    def rouse(self, action: int, round: int) -> None:
        """Somebody joined or left this action."""
        link, count = self.first[action], self.count if self.round == round else 0
        while link:
            self.roused[count] = link - 1
            link, count = self.after[link - 1], count + 1
        self.first[action], self.count, self.round = 0, count, round
