"""The agents of the minority game."""

from typing import Annotated, Any

from blindplay.channels.attendance import Attendance, History
from blindplay.protocols.fields import Ints
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng, shift


class StrategyTables(Rule):
    """Hold two random tables from histories to sides, and follow the one that has scored better.

    With the sides as -1 and +1, each round takes (a table's side) x (the attendance) off that table's score. A coin
    decides which table starts half a point ahead, so there are no ties. The first move is random. It acts on the last
    history that it heard, and a late attendance scores what the tables said in the round that it is about.
    """

    name = "strategy-tables"
    sees, knows = (Attendance, History), ("memory", "labels", "delay")
    columns = True

    memory: int
    delay: int
    tables: Annotated[Ints, lambda self: (2**self.memory + 31) // 32]  # two bits for each history
    lead: int  # of the first table's score over the second's, halved and rounded down
    sides: int  # the two bits of the last history; the lower is the first table's
    past: Annotated[Ints, lambda self: self.delay + 1]  # for late feedback: 4 x a round, plus its sides

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return History.objection(game)

    def start(self, rng: Rng) -> None:
        for word in range(len(self.tables)):
            self.tables[word] = rng.bits()
        self.lead = rng.integers(2) - 1
        self.sides = 3 * rng.integers(2)

    def act(self, rng: Rng) -> int:
        if self.delay:
            self.past[self.round % len(self.past)] = 4 * self.round + self.sides
        return self.sides >> int(self.lead < 0) & 1

    def learn(self, attendance: int, history: int) -> None:
        sides = self.sides
        if self.delay:
            past = self.past[self.round % len(self.past)]
            sides = past & 3 if past >> 2 == self.round else 0  # it may have sat that round out
        self.lead += (attendance if sides == 2 else 0) - (attendance if sides == 1 else 0)
        history &= (1 << self.memory) - 1
        self.sides = shift(self.tables[history >> 5], 2 * (history & 31)) & 3
