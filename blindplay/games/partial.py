"""Partial dispersion games: agents dislike company, but also like some actions more than others."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blindplay.games.arrays import TIE, exceeds, finite_array, uniform
from blindplay.games.registry import named
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Flags, Floats
from blindplay.protocols.game import EQUILIBRIUM, MAX_SIZE, Game
from blindplay.protocols.play import Play
from blindplay.protocols.specs import flag, format_spec, real, whole


class PartialDispersion(Game):
    """A dispersion game in which agents also prefer some actions: each earns 1/count plus a bonus.

    Args:
        bonus: `bonus[agent][action]`, or one row that serves every agent.
        n: The number of agents, if `bonus` is one row.
        name: The game's name in results.
    """

    kind = "partial"
    disperses = True
    goal = EQUILIBRIUM

    bonus: Floats  # [seat, action], or a single row
    tie: float

    def __init__(self, bonus: ArrayLike, n: int | None = None, name: str = "partial") -> None:
        given = finite_array("bonus", bonus)
        if given.ndim not in (1, 2) or not given.size:
            raise InputError(f"bonus must be [action] or [agent][action], not of the shape {given.shape}")
        if given.ndim == 1 and n is None:
            raise InputError("n is needed when one row of bonuses serves every agent")
        self.n, self.k = whole("n", len(given) if n is None else n, 1, MAX_SIZE), given.shape[-1]
        if given.ndim == 2 and len(given) != self.n:
            raise InputError(f"bonus must hold {self.n} rows, one per agent, not {len(given)}")
        rows = np.atleast_2d(given)
        self.bonus = rows[:1] if (rows == rows[0]).all() else rows
        self.name, self.tie, self.rounding = name, TIE, np.array([TIE])

    def payoff(self, play: Play, seat: int, action: int) -> float:
        count = play.counts[action] + int(action != play.actions[seat])
        return 1.0 / count + self.bonus[min(seat, len(self.bonus) - 1), action]

    def welfare(self, play: Play) -> float:
        total = float(play.in_use())  # the shares of one action add up to 1
        for seat in range(self.n):
            if play.actions[seat] < self.k:
                total += self.bonus[min(seat, len(self.bonus) - 1), play.actions[seat]]
        return total

    def at_goal(self, play: Play) -> bool:
        if len(self.bonus) == 1:  # everyone is tempted by the same action, and the worst off most
            worst = math.inf
            for action in range(self.k):
                if play.counts[action] > 0:
                    worst = min(worst, 1.0 / play.counts[action] + self.bonus[0, action])
            return not self.tempted(play, 0, worst)
        for seat in range(self.n):
            own = play.actions[seat]
            if own < self.k and self.tempted(play, seat, 1.0 / play.counts[own] + self.bonus[seat, own]):
                return False
        return True

    def tempted(self, play: Play, row: int, earned: float) -> bool:
        """Whether joining some action pays more than `earned`. Joining one's own a second time never does."""
        for action in range(self.k):
            offer = 1.0 / (play.counts[action] + 1) + self.bonus[row, action]
            if offer - earned > self.tie * (1.0 + max(abs(offer), abs(earned))):
                return True
        return False

    def content(self) -> tuple[Any, ...]:
        return self.n, self.bonus

    def bounds(self) -> tuple[float, float]:
        return float(self.bonus.min()), 1 + float(self.bonus.max())

    def best_welfare(self, present: int | None = None) -> float:
        n = self.n if present is None else present
        if len(self.bonus) == 1:
            return float(n * self.bonus.max() + np.sort(self._gains()[0])[::-1][:n].sum())
        return self._assigned_welfare if n == self.n else math.nan

    def _gains(self) -> Floats:
        """[row, action]: the welfare gained if that agent leaves its best bonus to be the first on the action."""
        return np.maximum(self.bonus - self.bonus.max(1, keepdims=True) + 1, 0)

    @cached_property
    def _assigned_welfare(self) -> float:
        from scipy.optimize import linear_sum_assignment

        gains = self._gains()
        return float(self.bonus.max(1).sum() + gains[linear_sum_assignment(gains, maximize=True)].sum())

    def dominant(self) -> Flags:
        flags = self.dominant_rows()
        return np.broadcast_to(flags, (self.n, self.k)) if flags.any() else super().dominant()

    def dominant_rows(self, strict: bool = False) -> Flags:
        """[row, action]: whether sharing the action with everyone beats being alone on any other."""
        if self.k == 1:
            return np.ones(self.bonus.shape, bool)
        second, first = np.hsplit(np.sort(self.bonus)[:, -2:], 2)
        crowded, alone = self.bonus + 1 / self.n, 1 + np.where(self.bonus == first, second, first)
        return exceeds(crowded, alone, TIE) if strict else ~exceeds(alone, crowded, TIE)

    def payoff_channel(self) -> str:
        return "own-count"


@named("niches")
def niches(
    n: int, k: int | None = None, strength: float = 0.5, aligned: bool = False, seed: int = 0
) -> PartialDispersion:
    """n producers choose among k niches, and earn 1/count plus a random bonus on [0, strength).

    With `aligned`, all producers value the niches alike.
    """
    n = whole("n", n, 1, MAX_SIZE)
    k, seed = n if k is None else whole("k", k, 1, MAX_SIZE), whole("seed", seed, 0)
    strength, aligned = real("strength", strength, 0), flag("aligned", aligned)
    name = format_spec("niches", {"n": n, "k": k, "strength": strength, "aligned": aligned, "seed": seed})
    return PartialDispersion(strength * uniform(name, [seed, n, k], (k,) if aligned else (n, k)), n, name)


@named("anti-battle-of-the-sexes")
def anti_battle_of_the_sexes(bonus: float = 0.25) -> PartialDispersion:
    """Two exes choose between two parties. The better one pays `bonus` more, but they would rather not meet."""
    name = format_spec("anti-battle-of-the-sexes", {"bonus": real("bonus", bonus, 0)})
    return PartialDispersion([bonus, 0], 2, name).set_names(["better", "worse"])
