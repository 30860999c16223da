"""Additive games (Kochenderfer): each agent's action contributes an amount to every agent's payoff."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blindplay.games.arrays import EPSILON, check_size, finite_array, near_best, uniform
from blindplay.games.registry import named
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Flags, Floats, Ints
from blindplay.protocols.game import EQUILIBRIUM, Game
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, real, whole


class Additive(Game):
    """A game in which each agent's action adds a fixed amount to every agent's payoff. It is never expanded to a table.

    Args:
        matrices: `matrices[giver][receiver][action]` is what that action of the giver adds to the receiver's payoff.
            The matrices may differ in width. In `self.matrices`, narrow ones are padded with copies of their last
            column.
        name: The game's name in results.
    """

    kind = "additive"
    goal = EQUILIBRIUM

    # Each has one column more than there are actions: an absent agent gives nothing and is content.
    gifts: Floats  # [receiver, giver, action]
    totals: Floats  # [giver, action], summed over receivers
    best: Flags  # [seat, action]

    def __init__(self, matrices: Sequence[ArrayLike] | Floats, name: str = "additive") -> None:
        if not np.iterable(matrices) or not len(matrices):
            raise InputError("contributions must be indexed by giver, receiver and action")
        given = [finite_array(f"the contributions of agent {i + 1}", matrix) for i, matrix in enumerate(matrices)]
        self.n, self.name = len(given), name
        for giver, matrix in enumerate(given):
            if matrix.ndim != 2 or len(matrix) != self.n or not matrix.size:
                raise InputError(
                    f"the contributions of agent {giver + 1} need {self.n} rows, one per receiver, "
                    f"and a column per action, not the shape {matrix.shape}"
                )
        self.sizes = np.array([matrix.shape[1] for matrix in given], np.int64)
        self.k = int(self.sizes.max())
        check_size(name, self.n * self.n * self.k)
        self.matrices = np.array([matrix.take(range(self.k), 1, mode="clip") for matrix in given])
        self.matrices.flags.writeable = False
        self.rounding = self.n * EPSILON * np.abs(self.matrices).max(2).sum(0)
        self.gifts = np.ascontiguousarray(np.pad(self.matrices.transpose(1, 0, 2), ((0, 0), (0, 0), (0, 1))))
        self.totals = self.gifts.sum(0)
        self.best = np.ascontiguousarray(np.pad(self.dominant(), ((0, 0), (0, 1)), constant_values=True))

    def payoff(self, play: Play, seat: int, action: int) -> float:
        total = -0.0  # adding to this costs nothing
        for giver in range(self.n):
            total += self.gifts[seat, giver, action if giver == seat else play.actions[giver]]
        return total

    def welfare(self, play: Play) -> float:
        total = 0.0
        if play.everyone:
            for giver in range(self.n):
                total += self.totals[giver, play.actions[giver]]
        else:
            for seat in range(self.n):
                if play.actions[seat] < self.k:
                    total += self.payoff(play, seat, play.actions[seat])
        return total

    def at_goal(self, play: Play) -> bool:
        content = True
        for seat in range(self.n):
            content &= self.best[seat, play.actions[seat]]
        return content

    def content(self) -> tuple[Any, ...]:
        return (self.matrices,) if self.sizes.min() == self.k else (self.matrices, self.sizes)

    def bounds(self) -> tuple[float, float]:
        return float(self.matrices.min(2).sum(0).min()), float(self.matrices.max(2).sum(0).max())

    def bounds_with_absence(self) -> tuple[float, float]:
        own = np.eye(self.n, dtype=bool)  # any other agent may give nothing
        low, high = self.matrices.min(2), self.matrices.max(2)
        low, high = np.where(own, low, low.clip(max=0)), np.where(own, high, high.clip(min=0))
        return float(low.sum(0).min()), float(high.sum(0).max())

    def best_welfare(self, present: int | None = None) -> float:
        return float(self.matrices.sum(1).max(1).sum()) if present in (None, self.n) else math.nan

    def dominant(self) -> Flags:
        return near_best(np.einsum("iia->ia", self.matrices), 1) & self.legal()

    def legal(self) -> Flags:
        """[seat, action]: whether the agent has that action."""
        return np.arange(self.k) < self.sizes[:, None]

    @property
    def action_counts(self) -> Ints:
        return self.sizes


@named("prisoners-dilemma")
def prisoners_dilemma(shift: float = 0.0) -> Additive:
    """The Prisoner's Dilemma; action 1 defects. `shift` is added to every contribution."""
    matrices = np.array([[[0, -1], [1, 4]], [[1, 4], [0, -1]]]) + real("shift", shift)
    return Additive(matrices, format_spec("prisoners-dilemma", {"shift": shift} if shift else {}))


@named("six-actions")
def six_actions() -> Additive:
    """The additive paper's game of two agents and six actions; (6,5) is dominant."""
    return Additive([[[0, 1, 0, 5, 2, 6], [1, 4, 0, 3, 2, 2]], [[0, 4, 3, 2, 3, 4], [1, 1, 5, 1, 6, 3]]], "six-actions")


@named("additive")
def random_additive(n: int, m: int = 2, seed: int = 0) -> Additive:
    """A random additive game of n agents and m actions, with contributions uniform on [0, 1)."""
    n, m, seed = whole("n", n, 1), whole("m", m, 1), whole("seed", seed, 0)
    name = format_spec("additive", {"n": n, "m": m, "seed": seed})
    return Additive(uniform(name, [seed, n, m], (n, n, m)), name)
