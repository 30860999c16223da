"""Play to a precision, in stages: after each, the trials so far say whether more are needed."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from blindplay.coordinator.backlog import Work
from blindplay.coordinator.measures import choose_measure
from blindplay.coordinator.precision import BUDGET, Precision, main_estimates
from blindplay.coordinator.run import gather
from blindplay.coordinator.watcher import Watcher
from blindplay.coordinator.workers import Workers
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores
from blindplay.metrics.catalog import MEASURES
from blindplay.protocols.specs import listed, whole

DEFAULT_TRIALS = 100


class Stage(NamedTuple):
    trials: int
    met: bool | None  # None until these are played, and found to be the last


def budget(experiment: Experiment, trials: Any, precision: Any, metrics: Any) -> tuple[int, Precision | None]:
    """The most trials to play, and the precision that may end play sooner. It judges the first of the `metrics`."""
    if precision is None:
        return whole("trials", DEFAULT_TRIALS if trials is None else trials, 1), None
    first = listed(metrics)[:1]
    named = [name for x in first if isinstance(x, str) and (name := x.replace("-", "_")) in MEASURES]
    measure = choose_measure(experiment, named[0] if named else "")
    found = Precision(precision, BUDGET if trials is None else trials, measure.column)
    return found.budget, found


def stage_of(precision: Precision, experiment: Experiment, chunks: Iterable[Scores]) -> Stage:
    """`chunks` come in order. Those after a gap are ignored, so that the order of play decides nothing."""
    names, parts, played = ("capped", precision.column), [], 0
    for scores in chunks:
        if scores.rows["trial"][0] != played:
            break
        parts.append([scores.rows[name] for name in names])
        played += len(scores)
    rows = dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=False))
    trials = precision.wanted(experiment, rows)
    if trials > played:
        return Stage(trials, None)
    return Stage(trials, precision.met(main_estimates(experiment, rows, trials, precision.column)))


def extend(work: Work, trials: int, missing: list[range]) -> None:
    work.trials, work.missing, work.done = trials, missing, trials - sum(map(len, missing))


def in_stages(
    precision: Precision, experiment: Experiment, _: int, placement: str, workers: Workers, watch: Watcher
) -> tuple[Work, list[Scores]]:
    """A player that stores nothing."""
    work, parts = Work("", experiment, placement, 0, []), list[Scores]()
    while not work.error and (stage := stage_of(precision, experiment, parts)).met is None:
        extend(work, stage.trials, [range(work.trials, stage.trials)])
        gather(work, parts, workers, watch)
    return work, parts


def shortfall(measure: str, trials: int, most: int) -> str:
    """Why a precision was not met."""
    if trials == most:
        return f"the precision of {measure} was not met in {trials:,} trials; a higher `trials` allows more"
    return f"more trials would not meet the precision of {measure}: it never varied, or some trials leave it unknown"
