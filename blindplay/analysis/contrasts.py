"""The difference and the ratio of two means, from trials that were played on the same draws."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blindplay.coordinator.estimates import LEVEL, Estimate, known, mean, paired_ratio
from blindplay.coordinator.measures import Measure
from blindplay.engine.scores import Columns

BOTH_CAPPED = "both hit the cap"


@dataclass(frozen=True)
class Contrast:
    """`first` minus `second`, and `first` over `second`."""

    first: str
    second: str
    difference: Estimate
    ratio: Estimate
    trials: int
    entry: str = ""  # the agent or the action, if the metric has a value for each

    def summary(self) -> dict[str, Any]:
        """For JSON. A figure that capped trials leave unknown is None, and only one end of its interval is known."""
        found: dict[str, Any] = {"first": self.first, "second": self.second}
        for name, prefix, one in (("difference", "", self.difference), ("ratio", "ratio_", self.ratio)):
            found[name] = None if one.at_least or one.at_most else known(one.value)
            found |= {f"{prefix}low": known(one.low), f"{prefix}high": known(one.high)}
        return found | {"withheld": self.difference.withheld or None, "trials": self.trials}


def corrected(count: int) -> float:
    """Bonferroni's level for each of `count` intervals, so that all of them hold together 95% of the time."""
    return 1 - (1 - LEVEL) / max(1, count)


def paired(measure: Measure, first: Columns, second: Columns, level: float = LEVEL) -> list[tuple[Estimate, Estimate]]:
    """The difference and the ratio for each entry of the measure. Row i of both must be the same trial."""
    a, b = (np.asarray(rows[measure.column], float).reshape(len(rows["capped"]), -1).T for rows in (first, second))
    # Only the rounds are cut short by the cap. Every other measure describes the rounds that were played.
    short = [measure.column == "rounds" and bool(rows["capped"].any()) for rows in (first, second)]
    if all(short):
        return [(Estimate(withheld=BOTH_CAPPED),) * 2]
    apart = (measure.of(rows, (1 + level) / 2) for rows in (first, second))
    found = []
    for x, y, one, other in zip(a, b, *apart, strict=True):
        difference, ratio = mean(x - y, level=level), paired_ratio(x, y, level)
        # The two means may have intervals where their differences have none. Both hold at once, so this one does.
        low, high = one.low - other.high, one.high - other.low
        if difference.withheld and (x != y).any() and not (math.isnan(low) or math.isnan(high)):
            difference = replace(difference, low=low, high=high, withheld="")
        if short[0]:
            difference, ratio = (replace(figure, high=math.inf) for figure in (difference, ratio))
        if short[1]:
            difference, ratio = (replace(figure, low=-math.inf) for figure in (difference, ratio))
        found.append((difference, ratio))
    return found
