"""The summary of one cell, from its trials a chunk at a time."""

import math
from bisect import bisect_left
from collections import Counter
from itertools import accumulate
from typing import Any

import numpy as np

from blindplay.coordinator.intervals import mean_interval
from blindplay.engine.scores import Columns
from blindplay.studies.schema import MEANS, QUANTILES


class Tally:
    def __init__(self) -> None:
        self.trials = self.converged = self.capped = 0
        self.origin: Any = 0.0  # the first trial's values; sums of distances from them lose little to rounding
        self.sums = np.zeros((2, len(MEANS)), np.longdouble)
        self.lengths: Counter[int] = Counter()  # of the trials that were not capped

    def add(self, rows: Columns) -> None:
        values = np.array([rows[name] for name in MEANS], float)
        if not self.trials:
            self.origin = values[:, 0].copy()
        values -= self.origin[:, None]
        self.sums += values.sum(1), np.square(values).sum(1)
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
        for name, origin, total, squares in zip(
            MEANS, self.origin.tolist(), *self.sums.astype(float).tolist(), strict=True
        ):
            found[f"{name}_mean"] = origin + total / count
            if count > 1 and math.isfinite(total):
                found[f"{name}_se"] = math.sqrt(max(0, squares - total * total / count) / (count - 1) / count)
        if self.capped:
            found["rounds_at_least"] = found.pop("rounds_mean")
            found.pop("rounds_se", None)
        elif count > 1:
            found["rounds_low"], found["rounds_high"] = mean_interval(found["rounds_mean"], found["rounds_se"], count)
        # Capped trials are longer than all others, so the quantiles below their share are exact.
        lengths = sorted(self.lengths)
        reached = list(accumulate(self.lengths[length] for length in lengths))
        for name, percent in QUANTILES.items():
            if (place := bisect_left(reached, -(-percent * count // 100))) < len(lengths):
                found[name] = lengths[place]
        # Twelve digits hide the rounding that depends on how the trials were cut into chunks.
        return counts | {name: float(f"{value:.12g}") for name, value in found.items() if math.isfinite(value)}
