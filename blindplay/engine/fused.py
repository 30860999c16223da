"""The fused placement: the referee and the agents in one compiled loop."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from blindplay.engine.experiment import Experiment
from blindplay.engine.faults import referee_error
from blindplay.engine.fused_team import CHOOSE, COLLECT, FusedTeam, FusedTeamView
from blindplay.engine.interpreted import Teams
from blindplay.engine.record import Trace
from blindplay.engine.referee import NEVER, Referee
from blindplay.engine.referee_layout import referee_layout, trace_layout
from blindplay.engine.scores import Columns, Scores, Tick, TraceReader, gather_state, read_scores, snapshot
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Many
from blindplay.native.primitives import call, overwrite, wipe
from blindplay.native.settings import Settings
from blindplay.protocols.fields import Ints

TICK_SECONDS = 0.05
BATCH_BYTES = 2**20
FIXED_STEPS = 3 * 10**7  # a run of few agents that is this long repays a compile for its own sizes


@dataclass(frozen=True)
class LoopSettings(Settings):
    mix: bool  # each team is a kernel of its own


WITH: LoopSettings


class Batch:
    """Consecutive trials, and what is written down of them."""

    records: Any
    trace: Trace
    first: int
    count: int
    done: int
    pause: int  # the round after which to hand back control


class FusedLoop:
    """Plays the trials of a batch one after another, in the same memory."""

    referee: Referee
    team: FusedTeam
    teams: Ints  # in a mix: the addresses of each team's kernel, row and table
    playing: bool

    def run(self, batch: Batch, budget: int) -> int:
        """Play for about `budget` agent steps, or until the trace is full. Return what is left of them."""
        referee, trace = self.referee, batch.trace
        while batch.done < batch.count and budget > 0 and trace.count < len(trace.round):
            if not self.playing:
                wipe(referee)
                referee.begin(batch.first + batch.done)
            referee.resume(batch.pause)
            while not referee.paused and budget > 0:
                if WITH.mix:
                    for phase in range(2):
                        for at in range(len(self.teams)):
                            budget -= call(self.teams[at, 0], self.teams[at, 1], self.teams[at, 2], referee, phase)
                else:
                    budget -= self.team.run(referee, CHOOSE)
                    self.team.run(referee, COLLECT)
                referee.judge(trace)
                budget -= 1
            self.playing = not referee.over
            if self.playing:
                break
            overwrite(batch.records[batch.done], referee.record)
            batch.done += 1
        return budget


class Fused:
    """A fused loop with its memory, and room for batches of up to `size` trials. `fixed` is as for a Kernel."""

    def __init__(self, experiment: Experiment, size: int, fixed: bool = False) -> None:
        self.experiment, self.referee = experiment, referee_layout(experiment)
        self.teams = [FusedTeamView(experiment, group) for group in experiment.groups]
        self.record, trace = self.referee.parts["record"], trace_layout(experiment)
        self.size = max(1, min(size, BATCH_BYTES // self.record.size))
        batch = Layout(Batch, {"records": Many(self.record, self.size), "trace": trace})
        apart, given = len(self.teams) > 1 or bool(experiment.obstacle), {"referee": self.referee}
        rows = [team.attach(team.layout.allocate()) for team in self.teams if apart]
        if apart and not experiment.obstacle:
            kernels = [Kernel(team.layout, self.referee) for team in self.teams]
            places = [
                (x.address, row.ctypes.data, x.first.table.ctypes.data) for x, row in zip(kernels, rows, strict=True)
            ]
            given |= {"teams": np.array(places)}  # type: ignore[dict-item]
        elif not apart:
            given |= {"team": self.teams[0].layout}
        loop = Layout(FusedLoop, given, LoopSettings(mix="teams" in given))
        row, batch_row = loop.allocate(), batch.allocate()
        if not apart:
            self.teams[0].attach(loop.view(row, "team"))
        self.loop, self.playing = loop, loop.view(row, "playing")
        self.referee_row, self.records = loop.view(row, "referee"), batch.view(batch_row, "records")
        self.first, self.count, self.done, self.pause = (
            batch.view(batch_row, name) for name in ("first", "count", "done", "pause")
        )
        self.trace = TraceReader(experiment, trace, batch.view(batch_row, "trace"))
        self.shared = [group.plan.shared_state(group.values) for group in experiment.groups if group.plan.obstacle]
        self.shared += experiment.shared_states()
        if experiment.obstacle:
            self.interpreted = interpret(loop, row)
            self.interpreted.team = Teams(team.interpret() for team in self.teams)
            self._run: Any = partial(self.interpreted.run, interpret(batch, batch_row))
        else:
            self._run = Kernel(loop, batch, fixed and not apart, keeps_gil=experiment.interpreted).bind(row, batch_row)

    @property
    def round(self) -> int:
        """The last one that was played in the trial at hand."""
        return int(self.referee.view(self.referee_row, "play.round"))

    def begin(self, trials: range) -> None:
        self.first[()], self.count[()], self.done[()], self.pause[()] = trials.start, len(trials), 0, NEVER

    def reopen(self) -> None:
        """Go on with a stepped trial that has stopped, and let nothing but the cap end it."""
        self.referee.view(self.referee_row, "over")[()], self.playing[()], self.done[()] = False, True, 0
        self.loop.table[self.loop.fields["referee"].at + 1 + self.referee.fields["earliest_stop"].at] = NEVER
        if self.experiment.obstacle:
            self.interpreted.referee.earliest_stop = NEVER

    def play(self, budget: int) -> int:
        """Play on for about `budget` agent steps, and return how many that took."""
        try:
            left = self._run(budget)
        except (Exception, SystemExit) as error:
            trial, playing = int(self.first + self.done), int(self.referee.view(self.referee_row, "round"))
            for team in self.teams:
                team.blame(error, trial, playing)
            raise referee_error(self.experiment, error, trial, self.round) from None
        for shared in self.shared:
            shared.verify()
        self.trace.drain()
        return budget - left

    def state(self, names: tuple[str, ...]) -> Columns:
        """These fields of the agents, as [1, seat, ...]."""
        return gather_state(self.experiment, names, [(team.group.seats, team.state(names)) for team in self.teams], 1)

    def scores(self) -> Scores:
        """Of the batch, once it is over."""
        trials, state = range(int(self.first), int(self.first + self.count)), self.experiment.recording.state
        columns = read_scores(self.experiment, self.record, self.records[: len(trials)], trials)
        return Scores(columns, self.trace.take(), self.state(state))


def next_budget(budget: float, used: int, seconds: float) -> float:
    """The agent steps that would take one tick, at the last pace."""
    return max(1.0, min(100 * budget, used * TICK_SECONDS / seconds))


def play_fused(experiment: Experiment, trials: range, total: int = 0) -> Iterator[Tick]:
    """`total` is the number of trials in the whole run, if these are only a part of it."""
    steps = experiment.game.n * experiment.rounds * (total or len(trials)) * (not experiment.interpreted)
    fixed = experiment.game.n <= 8 and experiment.stop.when != "goal" and steps >= FIXED_STEPS
    # A fixed kernel has the batch's size compiled in, and must serve chunks of every length.
    fused = Fused(experiment, 1 if experiment.recording.state else BATCH_BYTES if fixed else len(trials), fixed)
    lengths = fused.record.view(fused.records, "rounds")
    budget, rounds, seconds = 1.0 if experiment.interpreted else 2000.0, 0, 0.0
    for start in range(trials.start, trials.stop, fused.size):
        part = range(start, min(start + fused.size, trials.stop))
        fused.begin(part)
        while True:
            began = time.perf_counter()
            used = fused.play(int(budget))
            budget = next_budget(budget, used, time.perf_counter() - began)
            done = int(fused.done)
            played, shown = int(lengths[:done].sum()), min(start + done, part[-1])
            scores = fused.scores() if done == len(part) else None
            picture = snapshot(fused.referee, fused.referee_row[None], shown)
            seconds += time.perf_counter() - began
            under_way = 0 if fused.referee.view(fused.referee_row, "over") else fused.round
            yield Tick(start - trials.start + done, rounds + played + under_way, seconds, picture, scores)
            if scores:
                break
        rounds += played
