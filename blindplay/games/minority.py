"""The minority game (Challet and Zhang): it pays to be on the less crowded of two sides."""

from typing import Any

from blindplay.games.registry import named
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import EQUILIBRIUM, MAX_SIZE, Game
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, one_of, whole
from blindplay.protocols.streams import Rng

LONGEST_MEMORY = 24


@named("minority")
class Minority(Game):
    """An odd number of agents choose between two sides, and those on the smaller side earn 1.

    The game keeps a history of `memory` bits for agents to act on: the last minority sides (`history=real`), or a
    fresh random number in each round (`history=random`).
    """

    kind = "minority"
    anonymous = True
    goal = EQUILIBRIUM

    memory: int
    real: bool
    history: int

    def __init__(self, n: int = 101, memory: int = 5, history: str = "real") -> None:
        self.n, self.k = whole("n", n, 1, MAX_SIZE), 2
        if self.n % 2 == 0:
            raise InputError(f"minority needs an odd n, so that one side is the smaller, and not {self.n}")
        self.memory = whole("memory", memory, 1, LONGEST_MEMORY)
        self.real = one_of("history", history, ("real", "random")) == "real"
        self.name = format_spec(self.kind, {"n": self.n, "memory": self.memory, "history": history})
        self.set_names(["-1", "+1"])

    def start(self, rng: Rng) -> None:
        self.history = rng.integers(1 << self.memory)

    def update(self, play: Play, rng: Rng) -> None:  # type: ignore[override]
        if self.real:  # a tie, which takes an absent agent, goes to a coin
            side = int(play.counts[1] < play.counts[0]) if play.counts[1] != play.counts[0] else rng.integers(2)
            self.history = (2 * self.history + side) & ((1 << self.memory) - 1)
        else:
            self.history = rng.integers(1 << self.memory)

    def payoff(self, play: Play, seat: int, action: int) -> float:
        return float(2 * (play.counts[action] + int(action != play.actions[seat])) < play.present())

    def welfare(self, play: Play) -> float:
        return min(play.counts[0], play.counts[1]) * (play.counts[0] != play.counts[1])

    def at_goal(self, play: Play) -> bool:
        """Nobody could join a minority. A gap of 2 takes an absent agent, and a move would only make it a tie."""
        return abs(play.counts[1] - play.counts[0]) <= 2

    def content(self) -> tuple[Any, ...]:
        return self.n, self.memory, self.real

    def facts(self) -> dict[str, Any]:
        return {"memory": self.memory}

    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    def best_welfare(self, present: int | None = None) -> float:
        return float(((self.n if present is None else present) - 1) // 2)

    def payoff_channel(self) -> str:
        return "attendance"
