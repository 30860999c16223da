"""The optimistic indexes by which bandit players rank their arms: UCB and klUCB."""

import math
from typing import Literal

import numpy as np

from blindplay.protocols.fields import IntPerAction, PerAction
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng

TABULATED = 2**14  # pulls up to which roots and logarithms are looked up
ROUNDING = 1e-12
REACH = 1e-3  # how far the level may move from where klUCB's tangents touch; they then err by less than 10^-6


def level_after(pulls: int) -> float:
    """After one pull only one arm has been tried, so its index does not matter."""
    return math.sqrt(2.0 * math.log(max(pulls, 2)))


def kl_bound(mean: float, budget: float) -> float:
    """The greatest q with kl(mean, q) <= budget, by Newton's method on y = -ln(1 - q), in which kl is convex."""
    if mean >= 1.0:
        return 1.0
    rest = 1.0 - mean
    target = budget - rest * math.log(rest) - (mean * math.log(mean) if mean > 0 else 0.0)
    y, pinsker = target / rest, mean + math.sqrt(budget / 2)  # both are too great
    if pinsker < 1.0:
        y = min(y, -math.log(1.0 - pinsker))
    for _ in range(50):
        q = -math.expm1(-y)
        step = (rest * y - mean * math.log(q) - target) * q / (q - mean)
        y -= step
        if step < 1e-9:
            break
    return -math.expm1(-y)


class IndexRule(Rule):
    """Keeps each arm's index as a line in the level sqrt(2 ln t), where t counts the pulls that it has heard of.

    UCB is such a line. klUCB is curved, so its tangent stands in for it while the level stays near.
    """

    index: Literal["ucb", "klucb"] = "ucb"
    heard: int
    level: float
    anchor: float  # the level at which the tangents touch
    pulls: IntPerAction
    wins: PerAction
    base: PerAction
    slope: PerAction
    arm: int  # the one that it means to play; feedback that is late, or after a tremble, may be about another

    # A line that stays above the arms that must not overtake its own. It spares a look at each in most rounds.
    guard: float
    guard_slope: float

    def prepare(self) -> None:
        self.curved = self.index == "klucb"
        self.levels, self.widths = LEVELS, WIDTHS

    def start(self, rng: Rng) -> None:
        for arm in range(self.k):
            self.base[arm] = math.inf  # untried arms come first
        self.guard = math.inf

    def index_of(self, arm: int) -> float:
        return self.base[arm] + self.slope[arm] * self.level

    def count(self, arm: int, reward: float) -> None:
        """Take in one pull. Noise can push a reward outside 0 to 1."""
        pulls, wins = self.pulls[arm] + 1, self.wins[arm] + reward
        self.pulls[arm], self.wins[arm] = pulls, wins
        self.heard += 1
        if self.curved or arm != self.arm:
            self.guard = math.inf
        self.level = self.levels[self.heard] if self.heard < len(self.levels) else level_after(self.heard)
        if not self.curved:
            width = self.widths[pulls] if pulls < len(self.widths) else 1.0 / math.sqrt(pulls)
            self.base[arm], self.slope[arm] = wins * width * width, width
            return
        stale = self.level - self.anchor > REACH
        if stale:
            self.anchor = self.level
        for other in range(self.k):
            if other == arm or (stale and self.pulls[other] > 0):
                self.touch(other)

    def touch(self, arm: int) -> None:
        pulls, level = self.pulls[arm], self.anchor
        mean = min(1.0, max(0.0, self.wins[arm] / pulls))
        q = kl_bound(mean, level * level / (2.0 * pulls))
        slope = level * q * (1.0 - q) / (pulls * (q - mean)) if q > mean else 0.0
        self.base[arm], self.slope[arm] = q - slope * level, slope

    def watch(self, rival: float) -> None:
        """Set the guard over the arms whose index is at most `rival`."""
        steepest = 0.0
        for slope in self.slope:
            steepest = max(steepest, slope)
        self.guard, self.guard_slope = rival - steepest * self.level + ROUNDING, steepest

    def is_safe(self) -> bool:
        return self.index_of(self.arm) > self.guard + self.guard_slope * self.level

    def take_highest(self, rng: Rng) -> None:
        """Ties are broken at random."""
        best, first, second = 0, -math.inf, -math.inf
        for arm in range(len(self.base)):
            index = self.index_of(arm)
            best = arm if index > first else best
            first, second = max(first, index), max(second, min(first, index))
        self.arm = best if first > second else self.any_at(first, rng)
        self.watch(second)

    def any_at(self, index: float, rng: Rng) -> int:
        """A random one of the arms that have this index."""
        chosen, ties = 0, 0
        for arm in range(len(self.base)):
            if self.index_of(arm) == index:
                ties += 1
                if ties == 1 or rng.integers(ties) == 0:
                    chosen = arm
        return chosen

    def ranked(self, rank: int, guess: float) -> tuple[float, float]:
        """The index that has `rank` others before it, and the next lower one. It walks from the index `guess`."""
        while True:
            above, level_with, higher, lower = 0, 0, math.inf, -math.inf
            for arm in range(len(self.base)):
                index = self.index_of(arm)
                above, level_with = above + (index > guess), level_with + (index == guess)
                higher = min(higher, index if index > guess else math.inf)
                lower = max(lower, index if index < guess else -math.inf)
            if above <= rank < above + level_with:
                return guess, lower
            if above == rank + 1:
                return higher, guess
            guess = higher if above > rank else lower


LEVELS = np.array([level_after(pulls) for pulls in range(TABULATED)])
WIDTHS = 1 / np.sqrt(np.arange(TABULATED).clip(1))
