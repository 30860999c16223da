"""What is measured in a trial: the built-in columns and the metrics, with their words and their estimates."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from blindplay.coordinator.estimates import LEVEL, Estimate, Moments, mean_share, share
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Columns
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import flag, listed, parse_spec


@dataclass(frozen=True)
class Measure:
    """A column that has a value for each trial."""

    column: str
    words: str
    higher_is_better: bool | None = None
    entries: str = "one"  # or a value for each "agent" or "action"
    least: float = -math.inf

    @classmethod
    def metric(cls, column: str, entries: str, higher_is_better: bool | None = None) -> Self:
        return cls(column, column.replace("_", " "), higher_is_better, entries)

    @property
    def overall(self) -> Self:
        """The mean over the agents, if each has a value."""
        return replace(self, words=f"{self.words}, mean of agents", entries="one") if self.entries == "agent" else self

    def estimates(self, moments: Moments, capped: int = 0, cap: float = 0, level: float = LEVEL) -> list[Estimate]:
        """The mean of each entry, from trials of which `capped` were cut off after `cap` rounds."""
        if self.column == "converged":
            hits = np.ravel(moments.mean * moments.count) if moments.count else [0]
            return [share(round(count), moments.count, level) for count in hits]
        if self.column == "goal_share":
            return [mean_share(moments, level)]
        found = [moments.capped_estimate(capped, cap, level)] if self.column == "rounds" else moments.estimates(level)
        return [one.clipped(self.least) for one in found]

    def of(self, rows: Columns, level: float = LEVEL) -> list[Estimate]:
        """The mean of each entry, over these trials."""
        values, capped = rows[self.column], rows["capped"]
        cap = values[capped].min() if capped.any() and self.column == "rounds" else 0
        return self.estimates(Moments(values), int(capped.sum()), cap, level)


BUILT_IN = {
    one.column: one
    for one in (
        Measure("rounds", "mean rounds", False, least=1),
        Measure("converged", "share of trials that met the stop", True),
        Measure("goal_share", "share of rounds at the goal", True),
        Measure("welfare", "welfare a round", True),
        Measure("regret", "welfare lost a round", False),  # against the best outcome; no agent's own regret
        Measure("recovery", "rounds to recover", False, least=0),
    )
}


def measures(experiment: Experiment) -> dict[str, Measure]:
    """Those that mean something in this experiment, by column."""
    metrics = [Measure.metric(x.column, x.entries, x.higher_is_better) for x in experiment.metrics]
    return applicable(str(experiment.stop), experiment.game.goal, bool(experiment.restrictions.shock), metrics)


def applicable(stop: str, goal: str, shock: bool, metrics: Iterable[Measure]) -> dict[str, Measure]:
    """The measures of trials with this stop, in a game with this goal if any, where agents may crash or join."""
    fixed = stop == "never"
    absent = {
        "rounds": fixed,
        "converged": fixed and not goal,
        "goal_share": not goal,
        "recovery": not (goal and shock),
    }
    found = {column: one for column, one in BUILT_IN.items() if not absent.get(column)}
    if "converged" in found:
        found["converged"] = replace(found["converged"], words=f"share of trials that {success(stop, goal)}")
    return found | {one.column: one for one in metrics}


def main_measure(experiment: Experiment) -> str:
    """The column that an experiment is judged by: its first metric, or else rounds, or in fixed-length play welfare."""
    return main_column(str(experiment.stop), [metric.column for metric in experiment.metrics])


def main_column(stop: str, metrics: Sequence[str]) -> str:
    return metrics[0] if metrics else "welfare" if stop == "never" else "rounds"


def built_in(metrics: Any) -> list[str]:
    """The columns of the built-in measures that are named among these."""
    names = (one.strip().replace("-", "_") for one in listed(metrics) if isinstance(one, str))
    return [name for name in names if name in BUILT_IN]


def split_metric(metric: Any) -> tuple[str, dict[str, Any]]:
    """For one metric or built-in measure: the column if it is built in, and the settings that have it measured."""
    if isinstance(metric, list | tuple):
        if len(metric) > 1:
            raise InputError(f"choose one metric to judge by, not {len(metric)}")
        metric = metric[0] if metric else None
    if named := built_in(metric):
        return named[0], {}
    return "", {} if metric is None else {"metric": metric}


def choose_measure(experiment: Experiment, column: str) -> Measure:
    """The measure of that column, or the main one if `column` is empty."""
    found = measures(experiment)
    if column and column not in found:
        raise InputError(f"these trials have no {column}; choose a metric, or one of {', '.join(found)}")
    return found[column or main_measure(experiment)]


def directed(measure: Measure, maximize: bool | None) -> Measure:
    """The measure, once it is known which way is better. `maximize` overrides what it says itself."""
    if measure.entries == "action":
        raise InputError(f"{measure.words} has a value for each action, so it has no best; write a metric of one value")
    if maximize is None and measure.higher_is_better is None:
        raise InputError(f"say whether {measure.words} is better high or low, with --maximize or --minimize")
    return measure if maximize is None else replace(measure, higher_is_better=flag("maximize", maximize))


def success(stop: str, goal: str = "the goal") -> str:
    """What the column `converged` says of a trial. It does not say that play would have stayed there."""
    when, options = parse_spec(stop)
    if when == "never":
        return f"ended at {goal}"
    return f"reached {goal}" if when == "goal" and not options else "met the stop"
