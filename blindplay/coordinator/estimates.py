"""Means, shares and ratios of trials. An interval that could not be trusted to hold its level is withheld."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from blindplay.coordinator.digits import number, percent

LEVEL = 0.95
# Student's interval loses about skewness^2 / (4 trials) of its coverage, and a few trials cannot show their skewness.
FEWEST, PER_SKEWNESS = 30, 10
FEW, CONSTANT, SKEWED = "few trials", "all equal", "too skewed"


@dataclass(frozen=True)
class Estimate:
    """A figure with its confidence interval and standard error. Whatever is unknown is NaN.

    An infinite `high` makes `value` a lower bound, and a `low` of -inf an upper one.
    """

    value: float = math.nan  #: the figure itself
    low: float = math.nan  #: the lower end of its interval
    high: float = math.nan  #: the upper end
    se: float = math.nan  #: its standard error
    withheld: str = ""  #: why there is no interval
    percent: bool = False  # how it is shown

    @property
    def at_least(self) -> bool:
        return self.high == math.inf

    @property
    def at_most(self) -> bool:
        return self.low == -math.inf

    def within(self, least: float = -math.inf, most: float = math.inf) -> bool | None:
        """True if the whole interval lies from `least` to `most`, False if none of it does, and otherwise None."""
        if least <= self.low and self.high <= most:
            return True
        return False if self.high < least or self.low > most else None

    def clipped(self, least: float, most: float = math.inf) -> Self:
        """For a figure that cannot be under `least` or over `most`."""
        return replace(self, low=float(np.maximum(self.low, least)), high=float(np.minimum(self.high, most)))

    def __truediv__(self, other: "Estimate") -> "Estimate":
        """The ratio of two positive, independent estimates. Relative errors add in quadrature, each side on its own."""
        if not (self.value >= 0 and other.value > 0) or (self.at_least and other.at_least):
            return Estimate()
        if self.withheld or other.withheld:
            bounds = -math.inf if other.at_least else math.nan, math.inf if self.at_least else math.nan
            return Estimate(self.value / other.value, *bounds, withheld=self.withheld or other.withheld)
        if self.value == 0:
            return Estimate(0.0, 0.0, self.high / other.low if other.low > 0 else math.inf)
        (down, up), (other_down, other_up), ratio = self._errors(), other._errors(), self.value / other.value
        low = ratio / math.exp(math.hypot(down, other_up)) if other_up < math.inf else -math.inf
        return Estimate(ratio, low, ratio * math.exp(math.hypot(up, other_down)))

    def _errors(self) -> tuple[float, float]:
        return math.log(self.value / self.low) if self.low > 0 else math.inf, math.log(self.high / self.value)

    def texts(self, between: str = " to ") -> tuple[str, str]:
        """The figure and its interval in words, for two columns of a table. `between` joins the two ends."""
        if math.isnan(self.value):
            return "unknown", self.withheld
        value, low, high = map(percent if self.percent else number, (self.value, self.low, self.high))
        figure = "≥ " * self.at_least + "≤ " * self.at_most + value
        if self.withheld:
            return figure, f"no interval: {self.withheld}"
        if math.isnan(self.low) or math.isnan(self.high):
            return figure, ""
        return figure, f"above {low}" if self.at_least else f"below {high}" if self.at_most else low + between + high

    def __str__(self) -> str:
        figure, interval = self.texts(", ")
        return f"{figure} [{interval}]" if interval else figure


class Moments:
    """The running mean of trials' values, which may come a chunk at a time. Each value is a number or an array."""

    def __init__(self, values: ArrayLike = ()) -> None:
        self.count = 0
        self.origin: Any = 0.0  # the first trial's value; sums of distances from it lose little to rounding
        self.sums: Any = np.zeros(3)  # of those distances, their squares and their cubes
        self.add(values)

    @classmethod
    def of_sums(cls, count: int, origin: float, sums: ArrayLike) -> Self:
        """From the sums of `count` distances from `origin`, of their squares and of their cubes."""
        found = cls()
        found.count, found.origin, found.sums = count, origin, np.asarray(sums, np.float64)
        return found

    def add(self, values: ArrayLike) -> None:
        """`values` is [trial] or [trial, entry]."""
        if not len(sample := np.asarray(values, np.float64)):
            return
        if not self.count:
            self.origin, self.sums = sample[0].copy(), np.zeros((3, *sample.shape[1:]), np.longdouble)
        with np.errstate(all="ignore"):
            distances = sample - self.origin
            squares = distances * distances
            self.sums += [distances.sum(0), squares.sum(0), (squares * distances).sum(0)]
        self.count += len(sample)

    @property
    def mean(self) -> Any:
        """NaN if any trial lacks the value: the mean of the others would be biased."""
        with np.errstate(all="ignore"):
            return np.float64(self.origin + self.sums[0] / self.count)

    @property
    def se(self) -> Any:
        """The standard error of the mean."""
        with np.errstate(all="ignore"):
            return np.float64(np.sqrt(self._central()[0] / (self.count - 1)))

    def _central(self) -> tuple[Any, Any]:
        first, second, third = self.sums / self.count
        variance = second - first**2
        return np.where(variance < 1e-13 * second, 0, variance), third - 3 * first * second + 2 * first**3

    def estimates(self, level: float = LEVEL) -> list[Estimate]:
        """For each entry, the mean with Student's interval, lengthened on the side of the long tail."""
        with np.errstate(all="ignore"):
            variance, third = self._central()
            skewness = np.float64(third / variance**1.5)
            ends = self._ends(skewness, level) if self.count >= FEWEST else (self.mean, self.mean)
        columns = (np.ravel(column).tolist() for column in (self.mean, self.se, skewness, *ends))
        found = []
        for mean, se, skew, low, high in zip(*columns, strict=True):
            if not math.isfinite(mean):
                found.append(Estimate())
            elif self.count < FEWEST:
                found.append(Estimate(mean, se=se, withheld=FEW))
            elif se <= 1e-14 * abs(mean):  # a rare event may not have come up yet
                found.append(Estimate(mean, se=se, withheld=CONSTANT))
            elif not PER_SKEWNESS * skew * skew <= self.count:
                found.append(Estimate(mean, se=se, withheld=SKEWED))
            else:
                found.append(Estimate(mean, low, high, se))
        return found

    def _ends(self, skewness: Any, level: float) -> tuple[Any, Any]:
        half = student(self.count, level) * self.se
        longer = half * stretch(skewness, self.count, level)
        return self.mean - np.where(skewness < 0, longer, half), self.mean + np.where(skewness > 0, longer, half)

    def estimate(self, level: float = LEVEL) -> Estimate:
        (only,) = self.estimates(level)
        return only

    def capped_estimate(self, capped: int, cap: float, level: float = LEVEL) -> Estimate:
        """The mean of lengths of which `capped` were cut off at `cap`. If any was, it is only a lower bound."""
        found = self.estimate(level)
        if not capped:
            return found
        low = cap * share(capped, self.count, level).low if found.withheld else found.low
        return Estimate(found.value, low, math.inf)


def mean(values: ArrayLike, capped: ArrayLike = False, level: float = LEVEL) -> Estimate:
    """The mean of one number a trial. `capped` marks the trials whose true value is greater than the one given."""
    sample = np.asarray(values, np.float64)
    cut = sample[np.broadcast_to(np.asarray(capped, bool), sample.shape)]
    return Moments(sample).capped_estimate(len(cut), float(cut.min(initial=math.inf)), level)


def share(hits: int, count: int, level: float = LEVEL) -> Estimate:
    """Clopper and Pearson's interval, which holds its level for any count and however rare the event."""
    from scipy.special import betaincinv

    if not count:
        return Estimate(percent=True)
    low = float(betaincinv(hits, count - hits + 1, (1 - level) / 2)) if hits else 0.0
    high = float(betaincinv(hits + 1, count - hits, (1 + level) / 2)) if hits < count else 1.0
    return Estimate(hits / count, low, high, percent=True)


def mean_share(moments: Moments, level: float = LEVEL) -> Estimate:
    """The mean of values from 0 to 1. Where Student's interval is withheld, Hoeffding's holds for any such values."""
    from scipy.special import rel_entr

    found = replace(moments.estimate(level), percent=True)
    if not found.withheld:
        return found.clipped(0, 1)
    value, most = min(1, max(0, found.value)), math.log(2 / (1 - level)) / moments.count

    def edge(end: float) -> float:
        """By bisection, since SciPy's root finders take a third of a small run to import."""
        inside = value
        for _ in range(60):
            p = (inside + end) / 2
            inside, end = (p, end) if rel_entr(value, p) + rel_entr(1 - value, 1 - p) <= most else (inside, p)
        return end

    return replace(found, low=edge(0.0), high=edge(1.0), withheld="")


def paired_ratio(first: ArrayLike, second: ArrayLike, level: float = LEVEL) -> Estimate:
    """The ratio of the means of paired trials, with Fieller's interval."""
    top, bottom = np.asarray(first, np.float64), np.asarray(second, np.float64)
    below = Moments(bottom)
    if not (below.mean and math.isfinite(ratio := float(Moments(top).mean / below.mean))):
        return Estimate()
    rest = top - ratio * bottom
    residual = Moments(rest).estimate(level)
    if residual.withheld:
        return Estimate(ratio, withheld=residual.withheld)
    # The interval holds each ratio + d for which the mean of rest - d * bottom is not clearly other than 0.
    covariance, ends = np.cov(rest, bottom)[0, 1] / len(rest), []
    reaches = [(residual.value - residual.low) / residual.se, (residual.high - residual.value) / residual.se]
    for sign, width in zip((-1, 1), reaches if below.mean > 0 else reaches[::-1], strict=True):
        a, b = below.mean**2 - (width * below.se) ** 2, width**2 * covariance
        if a <= 0:
            return Estimate(ratio, withheld="the divisor may be 0")
        ends.append(float(ratio + (sign * math.sqrt(b * b + a * (width * residual.se) ** 2) - b) / a))
    return Estimate(ratio, ends[0], ends[1], float(residual.se / abs(below.mean)))


def stretch(skewness: Any, count: int, level: float) -> Any:
    """By what factor an interval must reach further into the long tail.

    It comes from Hall's cubic transformation of Student's statistic.
    """
    x, size = student(count, level) / math.sqrt(count), np.maximum(abs(skewness), 1e-6)
    return np.maximum(1, 3 * (1 - np.cbrt(1 - size * (x + size / (6 * count)))) / (size * x))


def student(count: int, level: float = LEVEL) -> float:
    """How many standard errors of a mean of `count` values its interval reaches to each side."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + level) / 2))


def known(values: Any) -> Any:
    """A number, or a list of them, as JSON holds it: None stands for NaN and the infinities."""
    return np.where(np.isfinite(values), np.asarray(values, float).astype(object), np.array(None)).tolist()
