"""The agents of the minority game."""

from typing import Annotated, Any

from blindplay.channels.attendance import Attendance, History
from blindplay.protocols.fields import Ints
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng


class StrategyTables(Rule):
    """Hold two random tables from histories to sides, and follow the one that has scored better.

    With the sides as -1 and +1, each round takes (a table's side) x (the attendance) off that table's score. A coin
    decides which table starts half a point ahead, so there are no ties. The first move is random.
    """

    name = "strategy-tables"
    sees, knows = (Attendance, History), ("memory", "labels")
    columns = True

    memory: int
    tables: Annotated[Ints, lambda self: (2**self.memory + 31) // 32]  # two bits for each history
    lead: int  # of the first table's score over the second's, halved and rounded up
    second: int  # what the second table says for this round, ...
    lean: int  # ... and how the first differs from it

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return History.objection(game)

    def start(self, rng: Rng) -> None:
        for word in range(len(self.tables)):
            self.tables[word] = rng.bits()
        self.lead = rng.integers(2)
        self.second = rng.integers(2)

    def act(self, rng: Rng) -> int:
        return self.second + self.lean * (self.lead > 0)

    def learn(self, attendance: int, history: int) -> None:
        self.lead -= self.lean * attendance
        history &= (1 << self.memory) - 1
        bits = self.tables[history >> 5] >> 2 * (history & 31)
        self.second = bits >> 1 & 1
        self.lean = (bits & 1) - self.second
