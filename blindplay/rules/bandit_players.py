"""Players of multi-player bandits that rank their arms by an index."""

import math
from typing import Literal

from blindplay.channels.arms import ArmDraw
from blindplay.channels.counts import Collided
from blindplay.channels.payoffs import OwnPayoff
from blindplay.protocols.fields import PerAction
from blindplay.protocols.streams import Rng
from blindplay.rules.arm_indexes import IndexRule

THESIS = "Besson's thesis, chapter 5"


class SelfishUcb(IndexRule):
    """Play the action of highest index, as if alone. A collision is just a poor payoff.

    After t pulls, n of them on an action, `index=ucb` is its mean payoff plus sqrt(2 ln t / n), and `index=klucb` is
    the greatest q with n kl(mean, q) <= ln t. Payoffs are scaled to lie from 0 to 1. Untried actions come first.
    """

    name, source = "selfish-ucb", THESIS
    sees, knows = OwnPayoff, "bounds"

    def prepare(self) -> None:
        super().prepare()
        self.unit = 1 / ((self.highest - self.lowest) or 1.0)

    def act(self, rng: Rng) -> int:
        if not self.is_safe():
            self.take_highest(rng)
        return self.arm

    def learn(self, payoff: float) -> None:
        self.count(self.action, (payoff - self.lowest) * self.unit)


class SensingRule(IndexRule):
    """It hears its arm's draw and whether it collided, and aims at one of the n best arms."""

    sees, knows = (ArmDraw, Collided), "n"

    def prepare(self) -> None:
        super().prepare()
        self.places = min(self.n, self.k)


class RhoRand(SensingRule):
    """Play the arm of r-th highest index. Draw r from 1 to n at the start, and again after each collision.

    `index` is as in selfish-ucb, but of the arm's draws.
    """

    name, source = "rho-rand", THESIS
    rank: int
    keeps_rank: bool

    def act(self, rng: Rng) -> int:
        if not self.keeps_rank:
            self.rank, self.keeps_rank = rng.integers(self.places), True
        self.arm = self.any_at(self.ranked(self.rank, self.index_of(self.arm))[0], rng)
        return self.arm

    def learn(self, draw: float, collided: bool) -> None:
        self.count(self.action, draw)
        if collided and self.action == self.arm:
            self.keeps_rank = False


class McTopM(SensingRule):
    """Keep an arm while it is among the n of highest index. A round alone seats a player, who then ignores collisions.

    It first plays the highest index k times. Then an unseated player who collides draws again among its top n. One
    whose arm drops out of them loses its seat, and draws among those that overtook the arm. If both happen at once,
    `order=code` follows the collision, as the authors' code does, and `order=paper` the drop, as they print it.
    `chairs=false` seats nobody, which is RandTopM. `index` is as in selfish-ucb, but of the arm's draws.
    """

    name, source = "mc-top-m", THESIS
    order: Literal["code", "paper"] = "code"
    chairs: bool = True
    seated: bool
    collided: bool
    last_arm: int  # the last feedback was about this arm, ...
    last_index: float  # ... which had this index ...
    last_level: float  # ... at this level
    previous: PerAction  # klUCB only, whose tangents move: every index before that feedback

    def prepare(self) -> None:
        super().prepare()
        self.drop_first = self.order == "paper"

    def start(self, rng: Rng) -> None:
        for arm in range(self.k):
            # The top must hold n arms and no more, so a trace of a win puts equal arms in an order of its own.
            self.base[arm], self.wins[arm] = math.inf, 1e-8 * rng.random()

    def act(self, rng: Rng) -> int:
        if self.heard < self.k:
            self.take_highest(rng)
            self.seated = False
        elif (self.collided > self.seated) | (not self.is_safe()):
            own, pushed = self.index_of(self.arm), self.collided > self.seated
            least, outside = self.ranked(self.places - 1, own)
            if own < least or pushed:
                self.move(least, own < least and (self.drop_first or not pushed), rng)
            self.watch(outside)
        return self.arm

    def move(self, least: float, overtaken: bool, rng: Rng) -> None:
        """Draw among the arms whose index is at least `least`. If `overtaken`, prefer those that were not ahead."""
        ceiling, top, risen = self.before(self.arm), 0, 0
        for arm in range(len(self.base)):
            high = self.index_of(arm) >= least
            top, risen = top + high, risen + (high & (self.before(arm) <= ceiling))
        any_will_do = not (overtaken and risen > 0)
        skipped, chosen = rng.integers(top if any_will_do else risen), 0
        for arm in range(len(self.base)):
            skipped -= (self.index_of(arm) >= least) & (any_will_do | (self.before(arm) <= ceiling))
            chosen += skipped >= 0
        self.arm, self.seated, self.collided = chosen, False, False

    def before(self, arm: int) -> float:
        """Its index before the last feedback."""
        if self.curved:
            return self.previous[arm]
        return self.last_index if arm == self.last_arm else self.base[arm] + self.slope[arm] * self.last_level

    def learn(self, draw: float, collided: bool) -> None:
        for arm in range(self.k * self.curved):
            self.previous[arm] = self.index_of(arm)
        self.last_arm, self.last_index, self.last_level = self.action, self.index_of(self.action), self.level
        self.count(self.action, draw)
        if self.action == self.arm:
            self.collided = collided
            self.seated |= self.chairs & (not collided)
