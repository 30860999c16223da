"""Price competition in the logit market of Calvano, Calzolari, Denicolò and Pastorello (2020)."""

import math
from typing import Any

import numpy as np

from blindplay.games.arrays import MAX_NUMBERS
from blindplay.games.registry import named
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.game import Game
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, real, whole

DEFAULTS = {"quality": 2.0, "cost": 1.0, "outside": 0.0, "differentiation": 0.25, "margin": 0.1}
MAX_EXPONENT = 300  # so that no attraction, nor a sum of them, overflows or vanishes
MAX_LABELS = 1000


@named("pricing")
class Pricing(Game):
    """n firms choose among k prices. Each earns (price - cost) times its share of a logit demand.

    A firm's share is in proportion to exp((quality - price) / differentiation), and that of not buying to
    exp(outside / differentiation). The prices are evenly spaced, and reach past the Nash and the monopoly price by
    `margin` times the distance between these.
    """

    kind = "pricing"
    default_stop = "stable:window=100000"
    scratch = True

    markups: Floats  # by price
    attractions: Floats  # by price, as multiples of that of not buying; an absent firm's comes last, and is 0
    takings: Floats  # their products
    total: float  # of all attractions in this round
    earned: float  # of all takings

    def __init__(
        self,
        n: int = 2,
        k: int = 15,
        quality: float = 2.0,
        cost: float = 1.0,
        outside: float = 0.0,
        differentiation: float = 0.25,
        margin: float = 0.1,
    ) -> None:
        self.n, self.k = whole("n", n, 2, MAX_NUMBERS), whole("k", k, 2, MAX_NUMBERS)
        self.options = {name: real(name, x) for name, x in (("quality", quality), ("cost", cost), ("outside", outside))}
        self.options |= {"differentiation": real("differentiation", differentiation, 1e-9)}
        self.options |= {"margin": real("margin", margin, 0)}
        quality, cost, outside, unit, margin = self.options.values()
        changed = {name: x for name, x in self.options.items() if x != DEFAULTS[name]}
        self.name = format_spec("pricing", {"n": self.n, "k": self.k} | changed)

        # Markups are worked out in units of the differentiation, in which one number describes the market.
        appeal = (quality - cost - outside) / unit
        if not abs(appeal) <= MAX_EXPONENT:
            raise InputError(f"(quality - cost - outside) / differentiation must be within ±{MAX_EXPONENT}")
        nash, monopoly = self._markup(appeal, 1), self._markup(appeal, self.n)
        if monopoly - nash < 1e-6:
            raise InputError(f"hardly anyone buys in {self.name}, so Nash and monopoly prices are one; raise quality")
        grid = np.linspace(nash - margin * (monopoly - nash), monopoly + margin * (monopoly - nash), self.k)
        if not np.abs(appeal - grid).max() <= MAX_EXPONENT:
            raise InputError(f"with a margin of {margin:g}, demand at the extreme prices is out of range; lower it")
        self.markups, self.prices = grid * unit, cost + grid * unit
        self.attractions = np.append(np.exp(appeal - grid), 0.0)
        self.takings = np.append(self.markups, 0.0) * self.attractions
        self.nash_price, self.monopoly_price = cost + nash * unit, cost + monopoly * unit
        self.nash_profit, self.monopoly_profit = (unit * x * self._share(appeal, x) for x in (nash, monopoly))
        if self.k <= MAX_LABELS:
            places = max(2, 1 - math.floor(math.log10(self.markups[1] - self.markups[0])))
            labels = [f"{price:.{places}f}" for price in self.prices]
            self.set_names(labels if len(set(labels)) == self.k else None)

    def _share(self, appeal: float, markup: float) -> float:
        """Of each firm, when all have this markup."""
        return 1 / (self.n + math.exp(markup - appeal))

    def _markup(self, appeal: float, cartel: int) -> float:
        """The common markup from which no group of `cartel` firms gains by moving together."""
        from scipy.optimize import brentq

        def excess(markup: float) -> float:
            return markup * (1 - cartel * self._share(appeal, markup)) - 1

        return float(brentq(excess, 0, max(appeal, 0) + math.log(self.n) + 3, xtol=1e-14))

    def update(self, play: Play) -> None:
        total, earned = 1.0, 0.0
        for seat in range(self.n):
            total, earned = total + self.attractions[play.actions[seat]], earned + self.takings[play.actions[seat]]
        self.total, self.earned = total, earned

    def payoff(self, play: Play, seat: int, action: int) -> float:
        own = play.actions[seat]
        if action == own:
            return self.takings[action] / self.total
        rest = self.total - self.attractions[own]
        if rest < 1e-3 * self.total:  # the difference has lost digits, which happens to one firm at most
            rest = 1.0
            for other in range(self.n):
                rest += self.attractions[play.actions[other]] * (other != seat)
        return self.takings[action] / (rest + self.attractions[action])

    def welfare(self, play: Play) -> float:
        return self.earned / self.total

    def content(self) -> tuple[Any, ...]:
        return self.n, self.k, *self.options.values()

    def bounds(self) -> tuple[float, float]:
        alone = self._profits(1)  # rivals only bring a profit, or a loss, nearer to 0
        return min(0.0, float(alone.min())), float(alone.max())

    def best_welfare(self, present: int | None = None) -> float:
        """Under logit demand, one price for all is best."""
        firms = self.n if present is None else present
        return firms * float(self._profits(firms).max())

    def _profits(self, firms: int) -> Floats:
        """Of each of so many firms, for each price that all may set."""
        return self.takings[:-1] / (1 + firms * self.attractions[:-1])
