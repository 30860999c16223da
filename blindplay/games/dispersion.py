"""Symmetric dispersion games (Grenager, Powers and Shoham)."""

from typing import Any

from blindplay.games.registry import named
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import MAX_SIZE, Game
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, one_of, real, whole


@named("dispersion")
class Dispersion(Game):
    """`n` agents try to spread evenly over `k` actions.

    `payoff` is `selfish` (1/count), `common` (1 at an MDO, else 0) or `occupied` (the number of actions in use).
    `selfishness` blends 1/count into either of the last two.
    """

    kind = "dispersion"
    disperses = True
    goal = "an MDO"

    selfishness: float
    pays_occupied: bool

    def __init__(self, n: int, k: int | None = None, payoff: str = "selfish", selfishness: float = 0.0) -> None:
        self.n = whole("n", n, 1, MAX_SIZE)
        self.k = self.n if k is None else whole("k", k, 1, MAX_SIZE)
        one_of("payoff", payoff, ("selfish", "common", "occupied"))
        blend = real("selfishness", selfishness, 0, 1)
        if payoff == "selfish" and blend:
            raise InputError("selfishness blends 1/count into a shared payoff: add payoff=common or payoff=occupied")
        self.selfishness = 1.0 if payoff == "selfish" else blend
        self.pays_occupied = payoff == "occupied"
        options: dict[str, Any] = {"n": self.n, "k": self.k}
        if payoff != "selfish":
            options |= {"payoff": payoff} | ({"selfishness": blend} if blend else {})
        self.name = format_spec(self.kind, options)

    def payoff(self, play: Play, seat: int, action: int) -> float:
        own = play.actions[seat]
        found = play.counts[action] - int(action == own)
        if self.selfishness == 1.0:
            return 1.0 / (found + 1)
        left = play.counts[own] - 1
        if self.pays_occupied:
            common = play.in_use() + int(found == 0) - int(left == 0)
        else:
            common = int(play.crowding + 2 * (found - left) == play.least)
        return self.selfishness / (found + 1) + (1.0 - self.selfishness) * common

    def welfare(self, play: Play) -> float:
        in_use = play.in_use()  # the selfish payoffs on one action add up to 1
        if self.selfishness == 1.0:
            return in_use
        common = in_use if self.pays_occupied else int(play.is_mdo())
        return self.selfishness * in_use + (1.0 - self.selfishness) * play.present() * common

    def at_goal(self, play: Play) -> bool:
        return play.is_mdo()

    def content(self) -> tuple[Any, ...]:
        return self.n, self.k, self.selfishness, self.pays_occupied

    def bounds(self) -> tuple[float, float]:
        # The same for every n, so that knowing the bounds does not reveal it.
        return 0.0, self.selfishness + (1 - self.selfishness) * (self.k if self.pays_occupied else 1)

    def best_welfare(self, present: int | None = None) -> float:
        n = self.n if present is None else present
        in_use = min(n, self.k)
        return self.selfishness * in_use + (1 - self.selfishness) * n * (in_use if self.pays_occupied else 1)

    def payoff_channel(self) -> str:
        if self.selfishness == 1:
            return "own-count"
        return "all-counts" if self.selfishness or self.pays_occupied else "mdo-bit"
