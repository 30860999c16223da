"""What finished trials leave behind, and what a trial in progress shows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from blindplay.engine.experiment import Experiment
from blindplay.native.layout import Layout, Rows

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
    counts = layout.view(referees[0], "play.counts")[:-1]
    actions = layout.view(referees, "play.actions")[:SHOWN_TRIALS, :SHOWN_SEATS]
    return Snapshot(
        trial, int(layout.view(referees[0], "play.round")) - 1, counts[:SHOWN_ACTIONS].copy(), actions.copy()
    )


def read_scores(experiment: Experiment, layout: Layout, rows: Rows, trials: range, state: Columns) -> Scores:
    """Turn the Record rows of finished trials into columns."""
    score = {name: layout.view(rows, name).copy() for name in layout.fields}
    rounds, shock, fixed = score["rounds"], experiment.restrictions.shock, experiment.stop.when == "never"
    numbers = np.arange(trials.start, trials.stop)
    columns = {
        "trial": numbers,
        "rounds": rounds,
        "converged": score["at_goal"] if fixed else score["stopped"],
        "capped": ~score["stopped"] & (not fixed),
        "first_goal": np.where(score["goal_rounds"] > 0, score["rounds_before_goal"] + 1, math.nan),
        "goal_share": score["goal_rounds"] / rounds,
        "welfare": score["welfare"] / rounds,
        "regret": _best_welfare(experiment, rounds) - score["welfare"] / rounds,
        "recovery": np.where((score["recovered"] > 0) & (shock > 0), score["recovered"] - shock, math.nan),
        "digest": score["digest"],
    }
    if not experiment.game.disperses:
        columns["outcome"] = _actions(experiment, score["outcome"])
    if not (experiment.recording.rounds or experiment.recording.actions):
        return Scores(columns, {}, state)
    reached = np.arange(len(experiment.marks)) < score["traced"][:, None]
    trace = {
        "trial": np.repeat(numbers, score["traced"]),
        "round": np.minimum(experiment.marks, rounds[:, None])[reached],
        "at_goal": score["trace_goal"][reached],
        "welfare": score["trace_welfare"][reached],
        "digest": score["trace_digest"][reached],
    }
    if experiment.recording.actions:
        trace["actions"] = _actions(experiment, score["trace_actions"][reached])
    return Scores(columns, trace, state)


def _actions(experiment: Experiment, actions: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.where(actions < experiment.game.k, actions, np.int32(-1))


def _best_welfare(experiment: Experiment, rounds: NDArray[np.int64]) -> Any:
    """The mean, over each trial's rounds, of the best welfare of those present."""
    game, limits = experiment.game, experiment.restrictions
    if not limits.shock:
        return game.best_welfare()
    crashing, joining = limits.turnover(game.n)
    starts, total = sorted({1, limits.crash_round, limits.join_round}), np.zeros(len(rounds))
    for start, end in zip(starts, [*starts[1:], math.inf], strict=True):
        present = game.n - joining * (start < limits.join_round) - crashing * (start >= limits.crash_round)
        total += game.best_welfare(present) * np.clip(rounds + 1 - start, 0, end - start)
    return total / rounds


def gather_state(experiment: Experiment, teams: Sequence[tuple[Any, Columns]], trials: int) -> Columns:
    """Put the teams' [trial, agent, ...] arrays, each given with its seats, into the order of the seats."""
    state = {}
    for name in experiment.recording.state:
        found = [(seats, values[name]) for seats, values in teams if name in values]
        shape = np.max([values.shape[2:] for _, values in found], axis=0).astype(int)
        state[name] = np.full((trials, experiment.game.n, *shape), math.nan)
        for seats, values in found:
            state[name][(slice(None), seats, *map(slice, values.shape[2:]))] = values
    return state
