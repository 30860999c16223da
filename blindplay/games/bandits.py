"""Multi-player bandits: players pull Bernoulli arms, and those who collide earn nothing."""

import math
import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blindplay.games.arrays import MAX_NUMBERS, finite_array
from blindplay.games.registry import named, toml_kind
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats, Ints
from blindplay.protocols.game import Game
from blindplay.protocols.numerals import OnlyCount
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, is_listed, listed, real, whole
from blindplay.protocols.streams import Rng, shift, skip

PLAYERS, ARMS = 6, 9
SHOWN_MEANS = 100  # a name spells out no more


class Bandits(Game):
    """A player alone on an arm earns its draw, which is 1 or 0. `means` is one row for all, or a row for each."""

    kind = "bandits"
    disperses = True
    default_stop = "never"

    cells: Floats  # the rows of means, end to end
    stride: int  # from one player's row to the next: 0 if all have the same
    odds: Ints  # each mean as a share of 2^53
    enough: Floats  # by the number present: the best welfare, less a rounding error
    alone: Floats  # by the players on an arm; a comparison would be a branch, which is often guessed wrong
    luck: int  # decides this round's draws
    earned: float

    def __init__(self, means: ArrayLike, n: int | None = None, name: str = "bandits") -> None:
        given, self.name = finite_array("means", means), name
        if given.ndim not in (1, 2) or not given.size:
            raise InputError(f"means must be a number for each arm, or such a row for each player, not {given.shape}")
        if outside := given[(given < 0) | (given > 1)].tolist():
            raise InputError(f"means are chances, from 0 to 1, but one is {outside[0]:g}")
        self.means = np.atleast_2d(given)
        rows, self.k = self.means.shape
        self.personal, self.stride = rows > 1, self.k * (rows > 1)
        self.cells = self.means.ravel()
        self.odds = np.round(self.cells * 2.0**53).astype(np.int64)
        if n is None and given.ndim == 1:
            raise InputError("bandits needs the number of players beside one row of means, as in n=2,means=0.1+0.5+0.9")
        self.n = rows if n is None else whole("n", n, 1, MAX_NUMBERS)
        self.alone = np.eye(1, self.n + 2, 1)[0]
        if self.personal and self.n != rows:
            raise InputError(f"n is {self.n}, but there are {rows} rows of means")
        # With a row each, the best allocation depends on who is present, so a goal could not always be told.
        self.anonymous, self.goal = not self.personal, "" if self.personal else "a best allocation"
        self.enough = np.full(self.n + 1, math.inf) if self.personal else self.best * (1 - 1e-12)

    def update(self, play: Play, rng: Rng) -> None:  # type: ignore[override]
        earned = 0.0
        for seat in range(self.n):
            arm = play.actions[seat]
            if arm < self.k:
                earned += self.cells[seat * self.stride + arm] * self.alone[play.counts[arm]]
        self.luck, self.earned = rng.bits(), earned

    def free(self, play: Play, seat: int, arm: int) -> float:
        """1 if no other player is on the arm, or else 0."""
        return self.alone[play.counts[arm] + (play.actions[seat] != arm)]

    def draw(self, play: Play, seat: int, arm: int) -> float:
        """What the arm yields in this round. Players who have the same row get the same draw."""
        cell = seat * self.stride + arm
        return float(shift(shift(Rng(skip(self.luck, cell)).bits(), 11) - self.odds[cell], 63))  # the sign bit

    def payoff(self, play: Play, seat: int, action: int) -> float:
        return self.cells[seat * self.stride + action] * self.free(play, seat, action)

    def realised(self, play: Play, seat: int, action: int, rng: Rng) -> float:
        return self.draw(play, seat, action) * self.free(play, seat, action)

    def welfare(self, play: Play) -> float:
        return self.earned

    def at_goal(self, play: Play) -> bool:
        return self.earned >= self.enough[play.present()]

    def content(self) -> tuple[Any, ...]:
        return self.n, self.means

    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    def best_welfare(self, present: int | None = None) -> float:
        return float(self.best[self.n if present is None else present])

    @cached_property
    def best(self) -> Floats:
        """By the number present. Where they outnumber the arms, one arm is given up to all who are left over."""
        present = np.arange(self.n + 1)
        if not self.personal:
            totals = np.append(0, np.sort(self.means[0])[::-1].cumsum())
            return totals[np.where(present > self.k, self.k - 1, present)]
        from scipy.optimize import linear_sum_assignment

        values = np.vstack([self.means, np.full((int(self.n > self.k), self.k), 2.0)])  # a row that is sure of an arm
        seats, arms = linear_sum_assignment(values, maximize=True)
        return np.where(present == self.n, values[seats, arms][seats < self.n].sum(), math.nan)


def _keys(game: Bandits) -> dict[str, Any]:
    return {"n": game.n, "means": (game.means if game.personal else game.means[0]).tolist()}


@named("bandits")
@toml_kind("bandits", Bandits, _keys, numbers=("means",))
def bandits(n: int | None = None, k: int | None = None, means: str | ArrayLike | None = None) -> Bandits:
    """Players pull arms that pay 1 or 0, and colliders get 0. Arm i has the mean i/(k+1), or give `means=0.1+0.5+0.9`.

    By default there are 6 players and 9 arms. `means=0.9+0.1;0.2+0.8` gives each player a row of its own.
    """
    if means is None:
        k = whole("k", ARMS if k is None else k, 1, MAX_NUMBERS)
        game = Bandits(np.arange(1, k + 1) / (k + 1), PLAYERS if n is None else n)
        game.name = format_spec("bandits", {"n": game.n, "k": k})
        return game
    if isinstance(means, OnlyCount):
        raise InputError("join the means with +, as in means=0.1+0.5+0.9")
    game = Bandits(_rows(means) if isinstance(means, str) else means if is_listed(means) else listed(means), n)
    if k is not None and whole("k", k) != game.k:
        raise InputError(f"k is {k}, but the means are those of {game.k} arms")
    options: dict[str, Any] = {"k": game.k, "means": f"#{game.fingerprint[:6]}"}
    if game.means.size <= SHOWN_MEANS:
        options = {"means": ";".join("+".join(map(repr, row)) for row in game.means.tolist())}
    game.name = format_spec("bandits", {"n": game.n} | options)
    return game


def _rows(text: str) -> list[Any]:
    rows = [[real("each mean in a+b+c", x.strip()) for x in re.split(r"(?<![eE])\+", row)] for row in text.split(";")]
    if len({len(row) for row in rows}) > 1:
        raise InputError("each player's row of means must have a number for every arm")
    return rows if len(rows) > 1 else rows[0]
