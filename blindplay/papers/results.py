"""Picks trials out of the stored study, and measures them."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from blindplay.analysis.growth import Growth, fit_growth
from blindplay.coordinator.estimates import Estimate, Moments, mean
from blindplay.papers.experiments import sampled_rounds
from blindplay.protocols.fields import Floats, Ints
from blindplay.studies.load import Study

Rows: TypeAlias = pd.DataFrame


@dataclass(frozen=True)
class Results:
    trials: Rows
    trace: Rows
    state: Rows

    @classmethod
    def of(cls, study: Study) -> Self:
        return cls(*(study.table(name).to_pandas() for name in ("trials", "trace", "state")))

    def rows(self, name: str, family: str = "", **columns: Any) -> Rows:
        """The trials of a block that have these values. `family` is a rule's name without its parameters."""
        rows = self.trials[self.trials["name"] == name]
        if family:
            rows = rows[rows["rule"].str.startswith(family)]
        for column, value in columns.items():
            rows = rows[rows[column] == value]
        return rows

    def traced(self, rows: Rows, round: int) -> Rows:
        """That round of each of these trials."""
        return rows[["cell", "trial"]].merge(self.trace[self.trace["round"] == round])

    def settled(self, rows: Rows, horizon: int) -> Ints:
        """[trial, seat]: each of two agents' commonest action in the rounds sampled up to `horizon`."""
        samples = np.array([self.traced(rows, round)["actions"].tolist() for round in sampled_rounds(horizon)])
        if not samples.size:
            return np.zeros((0, 2), np.int64)
        return (samples[..., None] == np.arange(samples.max() + 1)).sum(0).argmax(-1)

    def urns(self, rows: Rows) -> Floats:
        """[trial, seat, action]: that action's share of each of two agents' urns, when the trial ended."""
        state = rows[["cell", "trial"]].merge(self.state).sort_values(["cell", "trial", "seat"])
        balls = np.array(state["values"].tolist()).reshape(len(rows), 2, -1)
        return balls / balls.sum(-1, keepdims=True)


def mean_rounds(rows: Rows) -> Estimate:
    return mean(rows["rounds"], rows["capped"])


def growth(rows: Rows) -> Growth:
    if rows.empty or rows["capped"].any():
        return Growth("cannot tell", reason="no data" if rows.empty else "some trials hit the cap")
    sizes = {n: Moments(rounds) for n, rounds in rows.groupby("n")["rounds"] if len(rounds) > 1}
    return fit_growth(list(sizes), [one.mean for one in sizes.values()], [one.se for one in sizes.values()])
