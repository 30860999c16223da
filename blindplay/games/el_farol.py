"""Arthur's El Farol bar: an evening there is good unless too many come."""

from typing import Any

from blindplay.games.registry import named
from blindplay.protocols.game import EQUILIBRIUM, MAX_SIZE, Game
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, whole

STAY, GO = 0, 1


@named("el-farol")
class ElFarol(Game):
    """Each of n agents stays at home, which pays 0, or goes to a bar.

    Going pays 1 if at most `capacity` agents go, and -1 if more do. By default the capacity is 60% of n.
    """

    kind = "el-farol"
    anonymous = True
    goal = EQUILIBRIUM

    capacity: int

    def __init__(self, n: int = 100, capacity: int | None = None) -> None:
        self.n, self.k = whole("n", n, 1, MAX_SIZE), 2
        self.capacity = round(0.6 * self.n) if capacity is None else whole("capacity", capacity, 1, self.n)
        self.name = format_spec(self.kind, {"n": self.n, "capacity": self.capacity})
        self.set_names(["stay", "go"])

    def payoff(self, play: Play, seat: int, action: int) -> float:
        if action == STAY:
            return 0.0
        return 1.0 if play.counts[GO] + int(play.actions[seat] != GO) <= self.capacity else -1.0

    def welfare(self, play: Play) -> float:
        return play.counts[GO] if play.counts[GO] <= self.capacity else -play.counts[GO]

    def at_goal(self, play: Play) -> bool:
        return play.counts[GO] == min(self.capacity, play.present())

    def content(self) -> tuple[Any, ...]:
        return self.n, self.capacity

    def facts(self) -> dict[str, Any]:
        return {"capacity": self.capacity}

    def bounds(self) -> tuple[float, float]:
        return -1.0, 1.0

    def best_welfare(self, present: int | None = None) -> float:
        return float(min(self.capacity, self.n if present is None else present))

    def payoff_channel(self) -> str:
        return "own-count"
