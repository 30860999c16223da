"""When a run that was given a `precision` has played enough trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from blindplay.coordinator.estimates import CONSTANT, Estimate
from blindplay.coordinator.measures import choose_measure
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Columns
from blindplay.protocols.specs import real, whole

BUDGET = 10**6
FIRST = 200  # stopping any sooner favours samples that happen to look steady, and the interval loses its level


@dataclass(frozen=True)
class Precision:
    """Play until the 95% interval is within `relative` times the mean, or `budget` trials are played.

    The trials are judged only at fixed counts, and each time only the first so many. So the stopping point depends
    neither on the order in which trials finish nor on how many are stored already.
    """

    relative: float
    budget: int = BUDGET
    column: str = ""  # what it judges, if not the main measure

    def __post_init__(self) -> None:
        object.__setattr__(self, "relative", real("precision", self.relative, 1e-9, 0.5))
        object.__setattr__(self, "budget", whole("trials", self.budget, 1))

    def counts(self) -> Iterator[int]:
        """200, 300, 400, 600, 800, 1,200, ..., and last the budget."""
        count = FIRST
        while count < self.budget:
            yield count
            count = count * 3 // 2 if count % 3 else count * 4 // 3
        yield self.budget

    def met(self, estimates: Sequence[Estimate]) -> bool:
        """Whether every interval is narrow enough. A lower bound, or a mean without an interval, never is."""
        return all(_reach(x) <= self.relative * abs(x.value) for x in estimates)

    def needed(self, estimates: Sequence[Estimate], count: int) -> float:
        """Roughly how many trials it takes, judged from `count` of them. It is infinite if they cannot tell."""
        shares = [_reach(x) / abs(x.value) if x.low * x.high > 0 else np.inf for x in estimates if not self.met([x])]
        return float(f"{count * (max(shares, default=self.relative) / self.relative) ** 2:.2g}")

    def settled(self, estimates: Sequence[Estimate], count: int) -> bool:
        """Whether to stop at `count` trials: each estimate is narrow enough, or more trials would not make it so."""
        return count >= self.budget or all(self.met([one]) or self._hopeless(one, count) for one in estimates)

    def _hopeless(self, one: Estimate, count: int) -> bool:
        # A capped trial, or one without a value, stays among the first trials however many follow.
        unknown = one.at_least or one.at_most or np.isnan(one.value)
        # A mean of 0 may be a rare event that is still to come. Any other constant has no spread to narrow.
        return bool(unknown or (one.withheld == CONSTANT and one.value and count * self.relative >= 10))

    def wanted(self, experiment: Experiment, rows: Columns) -> int:
        """How many trials the run should have, given the rows of trials 0, 1, 2, ... in order.

        If that is more than `rows` holds, play up to it and ask again. Otherwise keep just that many.
        `rows` may be empty, and needs only the columns "capped" and the one that is judged.
        """
        played = len(rows.get("capped", ()))
        judge = partial(main_estimates, experiment, rows, column=self.column)
        return next(n for n in self.counts() if n > played or self.settled(judge(n), n))


def _reach(one: Estimate) -> float:
    return max(one.high - one.value, one.value - one.low)


def main_estimates(experiment: Experiment, rows: Columns, count: int | None = None, column: str = "") -> list[Estimate]:
    """The mean of each entry of `column`, or else of the main measure, over the first `count` trials."""
    measure = choose_measure(experiment, column)
    return measure.of({name: rows[name][:count] for name in (measure.column, "capped")})
