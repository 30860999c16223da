"""Games given by a table of payoffs."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blindplay.games.arrays import near_best
from blindplay.games.payoffs import as_table
from blindplay.games.registry import named
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Flags, Floats, Ints
from blindplay.protocols.game import EQUILIBRIUM, Game
from blindplay.protocols.play import Play

MAX_AGENTS = 31  # a table has an axis per agent and one more, and parts of NumPy stop at 32


class NormalForm(Game):
    """A game given by a table of payoffs.

    Args:
        table: `table[a_1, ..., a_n, i]` is agent i's payoff. It may also be a tuple of one array per agent, or a pair
            of data frames, whose labels are kept.
        name: The game's name in results.
        rounding: The error that computing the table may have left in a payoff, for everyone or for each agent.
    """

    kind = "normal-form"
    goal = EQUILIBRIUM
    allows_absence = False

    # Compiled arrays have a fixed number of dimensions, so outcomes are numbered.
    strides: Ints  # [seat]
    rows: Floats  # [outcome, seat]
    stable: Flags  # [outcome]

    def __init__(self, table: ArrayLike, name: str = "normal-form", rounding: ArrayLike = 0.0) -> None:
        payoffs, labels = as_table(table, table_expected=True)
        self.name, self.shape = name, payoffs.shape[:-1]
        self.n, self.k = len(self.shape), max(self.shape)
        if self.n > MAX_AGENTS:
            raise InputError(f"a payoff table holds at most {MAX_AGENTS} agents, not {self.n}")
        self.strides = np.array([math.prod(self.shape[seat + 1 :]) for seat in range(self.n)], np.int64)
        self.rows = payoffs.reshape(-1, self.n)
        self.rounding = np.zeros(self.n) + np.asarray(rounding, float)
        self.stable = equilibrium_flags(payoffs, self.rounding).ravel()
        if labels:
            self.set_names(labels)

    def outcome(self, play: Play) -> int:
        index = 0
        for seat in range(self.n):
            index += self.strides[seat] * play.actions[seat]
        return index

    def payoff(self, play: Play, seat: int, action: int) -> float:
        return self.rows[self.outcome(play) + self.strides[seat] * (action - play.actions[seat]), seat]

    def welfare(self, play: Play) -> float:
        index = self.outcome(play)
        total = 0.0
        for seat in range(self.n):
            total += self.rows[index, seat]
        return total

    def at_goal(self, play: Play) -> bool:
        return self.stable[self.outcome(play)]

    @property
    def table(self) -> Floats:
        return self.rows.reshape(*self.shape, self.n)

    @property
    def action_counts(self) -> Ints:
        return np.array(self.shape, np.int64)

    def content(self) -> tuple[Any, ...]:
        return (self.table,)

    def bounds(self) -> tuple[float, float]:
        return float(self.rows.min()), float(self.rows.max())

    def best_welfare(self, present: int | None = None) -> float:
        return float(self.rows.sum(1).max()) if present in (None, self.n) else math.nan

    def dominant(self) -> Flags:
        flags = np.zeros((self.n, self.k), bool)
        for seat, count in enumerate(self.shape):
            flags[seat, :count] = self.best_replies(seat).all(1)
        return flags if flags.any() else super().dominant()

    def best_replies(self, seat: int) -> Flags:
        """[action, what the others play]: whether the action is a best reply."""
        payoffs = np.moveaxis(self.table[..., seat], seat, 0).reshape(self.shape[seat], -1)
        return near_best(payoffs, 0, self.rounding[seat])


def equilibrium_flags(table: Floats, rounding: Any = 0.0) -> Flags:
    """For each outcome, whether it is a pure equilibrium."""
    stable = np.ones(table.shape[:-1], bool)
    for seat, error in enumerate(np.broadcast_to(rounding, stable.ndim)):
        stable &= near_best(table[..., seat], seat, error)
    return stable


@named("matching-pennies")
def matching_pennies() -> NormalForm:
    """The first agent wins if the coins match, the second if they differ. No pure equilibrium; not additive."""
    match = np.array([[1, -1], [-1, 1]])
    return NormalForm((match, -match), "matching-pennies").set_names(["heads", "tails"])


@named("three-founders")
class ThreeFounders(NormalForm):
    """Three founders share three roles, and Bob is a terrible CEO: a weak dispersion game that is not strong.

    Everyone earns the number of roles filled, less 2 if Bob is the only CEO.
    """

    disperses = True

    def __init__(self) -> None:
        table = np.zeros((3, 3, 3, 3))
        for alice, bob, charlie in itertools.product(range(3), repeat=3):
            table[alice, bob, charlie] = len({alice, bob, charlie}) - 2 * (bob == 0 and 0 not in (alice, charlie))
        super().__init__(table, "three-founders")
        self.set_names(["CEO", "COO", "CFO"], ["Alice", "Bob", "Charlie"])
