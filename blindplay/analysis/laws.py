"""Distributions of the round in which play first reaches an MDO."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.specs import real, whole

NEGLIGIBLE = 1e-18  # tables end where less probability than this remains


class ExactTime(ABC):
    """The law of the convergence time T. The first round counts as 1."""

    rounds_mean: float  #: the mean of T
    rounds_sd: float  #: its standard deviation

    def cdf(self, rounds: ArrayLike) -> Floats:
        """P(T <= rounds), in the shape of `rounds`."""
        return self._cdf(np.floor(np.maximum(_numbers(rounds), 0)))

    def pmf(self, rounds: ArrayLike) -> Floats:
        """P(T = rounds), in the shape of `rounds`."""
        t = _numbers(rounds)
        return self._pmf(np.floor(np.maximum(t, 1))) * ((t >= 1) & (t == np.floor(t)))

    def quantile(self, q: float) -> int:
        """The first round by which the share `q` of the trials has converged."""
        if not 0 <= real("q", q) < 1:
            raise InputError(f"q must be at least 0 and below 1, not {q}")
        # The slack keeps rounding from pushing an exact tie, such as a median at P = 1/2, one round up.
        return max(1, self._quantile(q - 1e-12 * min(q, 1 - q)))

    def grid(self, points: int = 1000, coverage: float = 0.9999) -> Floats:
        """Every round up to the `coverage` quantile, or `points` evenly spaced ones where there are more."""
        last = self.quantile(coverage)
        return np.linspace(1, float(last), min(whole("points", points, 2), last)).round()

    @abstractmethod
    def _cdf(self, t: Floats) -> Floats: ...

    @abstractmethod
    def _pmf(self, t: Floats) -> Floats: ...

    @abstractmethod
    def _quantile(self, q: float) -> int: ...

    def __repr__(self) -> str:
        return f"<ExactTime mean={self.rounds_mean:.6g} sd={self.rounds_sd:.6g}>"


class Geometric(ExactTime):
    """Every round succeeds with probability exp(log_p), which may be very near 0 or 1."""

    def __init__(self, log_p: float) -> None:
        self._p, miss = math.exp(log_p), abs(math.expm1(log_p))
        self._log_miss = math.log1p(-self._p) if self._p < 0.5 else math.log(max(miss, 5e-324))
        self.rounds_mean = 1 / self._p
        self.rounds_sd = math.sqrt(miss) / self._p

    def _cdf(self, t: Floats) -> Floats:
        return -np.expm1(t * self._log_miss)

    def _pmf(self, t: Floats) -> Floats:
        return self._p * np.exp((t - 1) * self._log_miss)

    def _quantile(self, q: float) -> int:
        return math.ceil(math.log1p(-q) / self._log_miss)


class Tabulated(ExactTime):
    """`table()` lists P(T = 1), P(T = 2) and so on. It is called only if more than the moments is wanted."""

    def __init__(self, mean: float, variance: float, table: Callable[[], Floats]) -> None:
        self.rounds_mean, self.rounds_sd = float(mean), math.sqrt(variance)
        self._table = table

    @cached_property
    def _masses(self) -> Floats:
        return np.concatenate([[0], self._table(), [0]])

    @cached_property
    def _totals(self) -> Floats:
        totals = self._masses.cumsum()
        return totals / totals[-1]

    def _cdf(self, t: Floats) -> Floats:
        return self._totals[np.minimum(t, len(self._totals) - 1).astype(int)]

    def _pmf(self, t: Floats) -> Floats:
        return self._masses[np.minimum(t, len(self._masses) - 1).astype(int)]

    def _quantile(self, q: float) -> int:
        return int(np.searchsorted(self._totals, q))


def absorption_time(first: Floats, transitions: Floats) -> ExactTime:
    """The time for a Markov chain to reach state 0, when round 1 ends in a state drawn from `first`."""
    # A state of its own for "not yet started" makes round 1 a step like any other.
    steps = np.pad(np.vstack([transitions[1:], first]), ((0, 0), (0, 1)))
    done, moving = steps[:, 0], steps[:, 1:]
    finishes = done > 0
    while (more := ~finishes & (moving @ finishes > 0)).any():
        finishes |= more
    if not finishes.all():
        raise InputError("play can get stuck short of an MDO, so the mean number of rounds is infinite")

    system = np.eye(len(moving)) - moving
    means = np.linalg.solve(system, np.ones(len(moving)))
    # The law of total variance adds only positive terms, where E[T^2] - E[T]^2 would cancel.
    spread = (steps * (1 + np.append(0, means) - means[:, None]) ** 2).sum(axis=1)
    variance = max(np.linalg.solve(system, spread)[-1], 0)
    return Tabulated(means[-1], variance, lambda: _absorption_table(done, moving))


def _absorption_table(done: Floats, moving: Floats) -> Floats:
    """P(T = t), in strides of 64 rounds, since freeze needs about 40 n rounds of table."""
    ends, stride = done[:, None], moving
    for _ in range(6):
        stride = np.where(stride > 1e-150, stride, 0)  # subnormal products are very slow
        ends, stride = np.hstack([ends, stride @ ends]), stride @ stride
    mass, table = np.eye(len(done))[-1], []
    while mass.sum() > NEGLIGIBLE:
        table.append(mass @ ends)
        mass = mass @ stride
        mass[mass < 1e-150] = 0
    return np.concatenate(table)


def _numbers(rounds: ArrayLike) -> Floats:
    try:
        t = np.asarray(rounds, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"rounds must be numbers, not {rounds!r}") from None
    if np.isnan(t).any():
        raise InputError("rounds must be numbers, but one is NaN")
    return t
