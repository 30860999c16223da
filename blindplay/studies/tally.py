"""The summary of one cell, from its trials a chunk at a time."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from typing import Any

import numpy as np

from blindplay.coordinator.estimates import Moments, known
from blindplay.engine.scores import Columns
from blindplay.studies.schema import MEANS, QUANTILES, TABLES


class Tally:
    def __init__(self) -> None:
        self.trials = self.converged = self.capped = 0
        self.moments: dict[str, Moments] = defaultdict(Moments)
        self.lengths: Counter[int] = Counter()  # of the trials that were not capped

    def add(self, rows: Columns) -> None:
        for name, values in rows.items():
            if name in MEANS or name not in TABLES["trials"]:  # any other column is a metric's
                self.moments[name].add(values)
        self.trials += len(rows["trial"])
        self.converged += int(np.count_nonzero(rows["converged"]))
        self.capped += int(np.count_nonzero(rows["capped"]))
        self.lengths.update(rows["rounds"][~rows["capped"]].tolist())

    def figures(self) -> dict[str, Any]:
        """A figure that capped trials leave unknown is absent, and so is the mean of a column with gaps."""
        count, found = self.trials, {}
        counts = {"trials": count, "converged": self.converged, "capped": self.capped}
        if not count:
            return counts
        for name, moments in self.moments.items():
            found[f"{name}_mean"], found[f"{name}_se"] = moments.mean, moments.se
        if self.capped:
            found["rounds_at_least"] = found.pop("rounds_mean")
            del found["rounds_se"]
        else:
            estimate = self.moments["rounds"].estimate()
            found["rounds_low"], found["rounds_high"] = estimate.low, estimate.high
        # Capped trials are longer than all others, so the quantiles below their share are exact.
        lengths = sorted(self.lengths)
        reached = list(accumulate(self.lengths[length] for length in lengths))
        for name, percent in QUANTILES.items():
            if (place := bisect_left(reached, -(-percent * count // 100))) < len(lengths):
                found[name] = lengths[place]
        rounded = {name: _rounded(known(value)) for name, value in found.items()}
        return counts | {name: value for name, value in rounded.items() if value is not None}


def _rounded(value: Any) -> Any:
    """Twelve digits hide the rounding that depends on how the trials were cut into chunks."""
    if isinstance(value, list):
        return list(map(_rounded, value))
    return None if value is None else float(f"{value:.12g}")
