"""Measured values with their 95% intervals, and the test that every measured verdict rests on."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from blindplay.coordinator.intervals import mean_interval, share_interval


@dataclass(frozen=True)
class Estimate:
    """NaN stands for no data. An infinite `high` makes `value` a lower bound, and a `low` of -inf an upper one."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    percent: bool = False

    def within(self, least: float = -math.inf, most: float = math.inf) -> bool | None:
        """True if the whole interval lies in this range, False if none of it does, and otherwise None."""
        if least <= self.low and self.high <= most:
            return True
        return False if self.high < least or self.low > most else None

    def always(self) -> bool | None:
        """For a share: one miss refutes "always", and it takes enough trials to put the share above 99%."""
        return False if self.value < 1 else self.within(0.99)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        """The ratio of two positive estimates. Their relative errors add in quadrature, each side on its own."""
        if not (self.value >= 0 and other.value > 0) or self.high == other.high == math.inf:
            return Estimate()
        if self.value == 0:
            return Estimate(0.0, 0.0, self.high / other.low if other.low > 0 else math.inf)
        (down, up), (other_down, other_up), ratio = self._errors(), other._errors(), self.value / other.value
        low = ratio / math.exp(math.hypot(down, other_up)) if other_up < math.inf else -math.inf
        return Estimate(ratio, low, ratio * math.exp(math.hypot(up, other_down)))

    def _errors(self) -> tuple[float, float]:
        return math.log(self.value / self.low) if self.low > 0 else math.inf, math.log(self.high / self.value)

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "no data"
        value, low, high = map(self._number, (self.value, self.low, self.high))
        if self.high == math.inf or self.low == -math.inf:
            return f"at least {low}" if self.high == math.inf else f"at most {high}"
        return f"{value} [{low}, {high}]"

    def _number(self, x: float) -> str:
        if self.percent:
            return f"{100 * x:.1f}%"
        return f"{x:,.0f}" if abs(x) >= 100 else f"{x:#.3g}".rstrip(".")


def mean(values: ArrayLike, capped: bool = False) -> Estimate:
    """If some values were `capped`, the true mean may be any amount greater."""
    sample = np.asarray(values, np.float64)
    if len(sample) < 2:
        return Estimate()
    low, high = mean_interval(sample.mean(), sample.std(ddof=1) / math.sqrt(len(sample)), len(sample))
    return Estimate(float(sample.mean()), float(low), math.inf if capped else float(high))


def share(hits: ArrayLike) -> Estimate:
    """The share of trials that are hits."""
    sample = np.asarray(hits, bool)
    if not len(sample):
        return Estimate(percent=True)
    return Estimate(float(sample.mean()), *share_interval(int(sample.sum()), len(sample)), percent=True)
