"""What finished trials leave behind, and what a trial in progress shows."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from blindplay.engine.experiment import Experiment
from blindplay.native.layout import Layout, Rows
from blindplay.protocols.errors import InputError

Columns = dict[str, NDArray[Any]]
SHOWN_SEATS, SHOWN_ACTIONS, SHOWN_TRIALS = 8, 4096, 256


@dataclass(frozen=True)
class Scores:
    """`rows` and `state` have an entry for each trial, and `trace` one for each recorded round of each trial."""

    rows: Columns
    trace: Columns = field(default_factory=dict)
    state: Columns = field(default_factory=dict)  # [trial, seat, ...], NaN where an agent has no such entry

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        tables = [[part.rows for part in parts], [part.trace for part in parts], [part.state for part in parts]]
        return cls(*({name: np.concatenate([one[name] for one in table]) for name in table[0]} for table in tables))

    def __len__(self) -> int:
        return len(self.rows["trial"])


class Snapshot(NamedTuple):
    trial: int
    round: int
    counts: NDArray[np.int32]  # of the first actions, in that trial
    actions: NDArray[np.int32]  # [trial, seat], of the first seats in the first trials in progress
    profile: NDArray[np.int32]  # of many more seats, in that trial


class Tick(NamedTuple):
    """Progress since play began, with the trials that finished since the last tick."""

    done: int
    rounds: int  # summed over trials
    seconds: float  # of play, without start-up and compiling
    snapshot: Snapshot | None
    scores: Scores | None


def scores_of(ticks: Iterable[Tick]) -> Scores:
    """Play to the end."""
    return Scores.join([tick.scores for tick in ticks if tick.scores])


def snapshot(layout: Layout, referees: Rows, trial: int) -> Snapshot:
    """`referees` are the rows of trials in progress, of which `trial` is the first."""
    k, actions = layout.parts["play"].given["k"], layout.view(referees[:SHOWN_TRIALS], "play.actions")
    counts = layout.view(referees[0], "play.counts") if layout.settings.counts else np.bincount(actions[0], None, k)
    shown = counts[: min(k, SHOWN_ACTIONS)].astype(np.int32), actions[:, :SHOWN_SEATS].astype(np.int32)
    return Snapshot(
        trial, int(layout.view(referees[0], "play.round")), *shown, actions[0, :SHOWN_ACTIONS].astype(np.int32)
    )


def read_scores(experiment: Experiment, layout: Layout, rows: Rows, trials: range) -> Columns:
    """Turn the Record rows of finished trials into columns."""
    record = {name: layout.view(rows, name).copy() for name in layout.fields}
    rounds, shock, fixed = record["rounds"], experiment.restrictions.shock, experiment.stop.when == "never"
    counted = np.where(rounds > experiment.burn_in, rounds - experiment.burn_in, math.nan)
    goal_rounds = record["goal_rounds"] - record["burnt_goal_rounds"] if experiment.game.goal else math.nan
    columns = {
        "trial": np.arange(trials.start, trials.stop),
        "rounds": rounds,
        "converged": record["at_goal"] if fixed else record["stopped"],
        "capped": ~record["stopped"] & (not fixed),
        "first_goal": np.where(record["goal_rounds"] > 0, record["rounds_before_goal"] + 1, math.nan),
        "goal_share": goal_rounds / counted,
        "welfare": record["welfare"] / counted,
        "regret": _best_welfare(experiment, rounds, counted) - record["welfare"] / counted,
        "recovery": np.where((record["recovered"] > 0) & (shock > 0), record["recovered"] - shock, math.nan),
        "digest": record["digest"],
    }
    if not experiment.game.anonymous:
        columns["outcome"] = _actions(experiment, record["outcome"])
    return columns | _metrics(experiment, record["values"][:, 0])


class TraceReader:
    """Empties a Trace into columns."""

    def __init__(self, experiment: Experiment, layout: Layout, row: Rows) -> None:
        self.experiment, self.count = experiment, layout.view(row, "count")
        self.arrays = {name: layout.view(row, name) for name, field in layout.fields.items() if field.kind == "array"}
        self.parts: list[Columns] = []

    @property
    def room(self) -> int:
        return len(self.arrays["round"]) - int(self.count)

    def drain(self) -> None:
        if self.count:
            self.parts.append({name: values[: self.count].copy() for name, values in self.arrays.items()})
            self.count[()] = 0

    def take(self) -> Columns:
        """All since the last call, by trial and then by round."""
        self.drain()
        if not self.parts:
            return {}
        trace, self.parts = {name: np.concatenate([part[name] for part in self.parts]) for name in self.arrays}, []
        if (np.diff(trace["trial"]) < 0).any():
            order = np.argsort(trace["trial"], kind="stable")
            trace = {name: values[order] for name, values in trace.items()}
        actions, values = trace.pop("actions"), trace.pop("values")
        trace |= {"actions": _actions(self.experiment, actions)} if self.experiment.recording.actions else {}
        return trace | _metrics(self.experiment, values)


def _metrics(experiment: Experiment, values: NDArray[Any]) -> Columns:
    columns, first = {}, 0
    for metric in experiment.metrics:
        columns[metric.column] = (
            values[:, first] if metric.entries == "one" else values[:, first : first + metric.width]
        )
        first += metric.width
    return columns


def _actions(experiment: Experiment, actions: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.where(actions < experiment.game.k, actions, np.int32(-1))


def _best_welfare(experiment: Experiment, rounds: NDArray[np.int64], counted: NDArray[Any]) -> Any:
    """The mean, over each trial's counted rounds, of the best welfare of those present."""
    game, limits = experiment.game, experiment.restrictions
    if not limits.shock:
        return game.best_welfare()
    crashing, joining = limits.turnover(game.n)
    starts, total = sorted({1, limits.crash_round, limits.join_round}), np.zeros(len(rounds))
    for start, end in zip(starts, [*starts[1:], math.inf], strict=True):
        present = game.n - joining * (start < limits.join_round) - crashing * (start >= limits.crash_round)
        first = max(start, experiment.burn_in + 1)
        total += game.best_welfare(present) * np.clip(rounds + 1 - first, 0, max(0, end - first))
    return total / counted


def gather_state(
    experiment: Experiment, names: Sequence[str], teams: Sequence[tuple[Any, Columns]], trials: int
) -> Columns:
    """Put the teams' [trial, agent, ...] arrays, each given with its seats, into the order of the seats."""
    state = {}
    for name in names:
        found = [(seats, values[name]) for seats, values in teams if name in values]
        shape = np.max([values.shape[2:] for _, values in found], axis=0).astype(int)
        state[name] = np.full((trials, experiment.game.n, *shape), math.nan)
        for seats, values in found:
            state[name][(slice(None), seats, *map(slice, values.shape[2:]))] = _floats(name, values)
    return state


def _floats(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """State is kept as floats, which hold only some of the whole numbers past 2^53."""
    if values.dtype.kind in "iuO":
        for value in values[(values > 2**53) | (values < -(2**53))].tolist():
            if isinstance(value, int | np.integer) and (
                abs(int(value)) > sys.float_info.max or float(value) != int(value)
            ):
                raise InputError(
                    f"the state `{name}` holds a whole number past 2^53, which would be rounded when recorded as a "
                    "float; split it over two fields, or read it with `held` of `blindplay.step`"
                )
    return values
