"""Scores rules by playing them on the engine, and counts the work that this takes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from blindplay.coordinator.measures import Measure
from blindplay.engine.experiment import Experiment
from blindplay.engine.fused import play_fused
from blindplay.engine.scores import Columns, scores_of
from blindplay.protocols.fields import Floats
from blindplay.protocols.streams import shift
from blindplay.search.automaton import Automaton
from blindplay.search.source import packed
from blindplay.search.space import Space

SETUP = 100_000  # agent steps that take about as long as setting up a candidate
WORST = 1e100  # the loss of a trial without a value; its square is still a float


def unseen_trials(key: int, count: int) -> range:
    """Trials far beyond those that any run or report plays."""
    first = 2**61 + shift(key, 4)
    return range(first, first + count)


@dataclass
class Objective:
    experiment: Experiment  # of the table rule
    space: Space
    measure: Measure
    hold: int  # rounds that the goal must last; only the first of them counts
    work: int = 0  # agent steps so far

    @property
    def timed(self) -> bool:
        """Whether a trial that is cut short is known to be bad."""
        return self.measure.column == "rounds" and not self.measure.higher_is_better

    def cap(self, rounds: float) -> int:
        """A cap that leaves a trial about this many rounds to reach the goal. Other measures need whole trials."""
        experiment = self.experiment
        if not self.timed:
            return experiment.rounds
        least = max(experiment.restrictions.shock, experiment.burn_in) + experiment.stop.window
        return min(experiment.rounds, least + math.ceil(rounds))

    def play(self, rule: Automaton | Experiment, trials: range, cap: int) -> Columns:
        if isinstance(rule, Automaton):
            table = {"table": packed(rule, self.space)}
            groups = tuple(replace(group, values={**group.values, **table}) for group in self.experiment.groups)
            experiment = replace(self.experiment, groups=groups, rounds=cap)
        else:
            experiment = replace(rule, rounds=cap)
        rows = scores_of(play_fused(experiment, trials)).rows
        self.work += SETUP + experiment.game.n * int(rows["rounds"].sum())
        return rows

    def values(self, rows: Columns) -> Floats:
        """The measure in each trial. One for each agent is averaged over them."""
        values = np.asarray(rows[self.measure.column], float)
        return (values if values.ndim == 1 else values.mean(1)) - (self.hold - 1)

    def losses(self, rows: Columns, lenient: bool = False) -> Floats:
        """Lower is better. Unless `lenient`, a capped trial is charged as stuck for good, which mostly it is."""
        values = self.values(rows)
        if self.timed:
            return values if lenient else np.where(rows["capped"], self.experiment.rounds, values)
        return np.where(np.isfinite(values), -values if self.measure.higher_is_better else values, WORST)
