"""The fused placement: the referee and the agents in one compiled loop."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from blindplay.engine.experiment import Experiment
from blindplay.engine.fused_team import CHOOSE, COLLECT, FusedTeam, FusedTeamView
from blindplay.engine.layouts import referee_layout
from blindplay.engine.referee import Referee
from blindplay.engine.scores import Tick, gather_state, read_scores, snapshot
from blindplay.native.compiler import Kernel
from blindplay.native.layout import Layout, Many
from blindplay.native.primitives import call, overwrite, wipe
from blindplay.protocols.fields import Ints

MIXED = False  # a constant that each Layout sets

TICK_SECONDS = 0.05
SHEET_BYTES = 2**20
FIXED_STEPS = 3 * 10**7  # a run of few agents that is this long repays a compile for its own sizes


class Batch:
    """The scores of a batch of trials."""

    scores: Any
    first: int
    count: int
    done: int


class FusedLoop:
    """Plays the trials of a sheet one after another, in the same memory."""

    referee: Referee
    side: FusedTeam
    sides: Ints  # in a mixed population: the addresses of each side's kernel, row and table
    playing: bool

    def run(self, sheet: Batch, budget: int) -> int:
        """Play for about `budget` agent steps, and return what is left of them."""
        referee = self.referee
        while sheet.done < sheet.count and budget > 0:
            if not self.playing:
                wipe(referee)
                referee.begin(sheet.first + sheet.done)
            while not referee.over and budget > 0:
                if MIXED:
                    for phase in range(2):
                        for at in range(len(self.sides)):
                            budget -= call(self.sides[at, 0], self.sides[at, 1], self.sides[at, 2], referee, phase)
                else:
                    budget -= self.side.run(referee, CHOOSE)
                    self.side.run(referee, COLLECT)
                referee.judge()
                budget -= 1
            self.playing = not referee.over
            if referee.over:
                overwrite(sheet.scores[sheet.done], referee.score)
                sheet.done += 1
        return budget


def play_fused(experiment: Experiment, trials: range, total: int = 0) -> Iterator[Tick]:
    """`total` is the number of trials in the whole run, if these are only a part of it."""
    referee, sides = referee_layout(experiment), [FusedTeamView(experiment, group) for group in experiment.groups]
    mixed, score = len(sides) > 1, referee.parts["score"]
    given: dict[str, Any] = {"side": sides[0].layout}
    if mixed:
        rows = [side.attach(side.layout.allocate()) for side in sides]
        layouts = [side.layout for side in sides]
        places = [(Kernel(x, referee).address, row.ctypes.data, x.table.ctypes.data) for x, row in zip(layouts, rows)]  # noqa: B905
        given = {"sides": np.array(places)}
    match = Layout(FusedLoop, {"referee": referee, "MIXED": mixed} | given)
    batch = 1 if experiment.recording.state else max(1, SHEET_BYTES // score.size)
    sheet = Layout(Batch, {"scores": Many(score, batch)})
    steps = experiment.game.n * experiment.rounds * (total or len(trials)) * (not experiment.interpreted)
    fixed = not mixed and experiment.game.n <= 4 and experiment.stop.when != "goal" and steps >= FIXED_STEPS
    match_row, sheet_row = match.allocate(), np.empty(sheet.size, np.uint8)
    run = Kernel(match, sheet, fixed, keeps_gil=experiment.interpreted).bind(match_row, sheet_row)
    referee_row = match.view(match_row, "referee")
    if not mixed:
        sides[0].attach(match.view(match_row, "side"))
    first, count, done = (sheet.view(sheet_row, name) for name in ("first", "count", "done"))
    scores = sheet.view(sheet_row, "scores")

    watched = [group.plan.shared_state(group.values) for group in experiment.groups if group.plan.obstacle]
    budget, rounds, seconds = 1.0 if experiment.interpreted else 2000.0, 0, 0.0
    for start in range(trials.start, trials.stop, batch):
        part = range(start, min(start + batch, trials.stop))
        first[()], count[()], done[()] = start, len(part), 0
        while done < count:
            began = time.perf_counter()
            try:
                used = int(budget) - run(int(budget))
            except (Exception, SystemExit) as error:
                where = start + int(done), int(referee.view(referee_row, "play.round"))
                for side in sides:
                    side.blame(error, *where)
                raise
            took = time.perf_counter() - began
            for shared in watched:
                shared.verify()
            budget = max(1.0, min(100 * budget, used * TICK_SECONDS / took))
            played = int(score.view(scores[:done], "rounds").sum())
            if done < count:
                shown = snapshot(referee, referee_row[None], start + int(done))
                seconds += time.perf_counter() - began
                yield Tick(start - trials.start + int(done), rounds + played + shown.round, seconds, shown, None)
        teams = [(side.group.seats, side.state(experiment.recording.state)) for side in sides]
        finished = read_scores(experiment, score, scores[: len(part)], part, gather_state(experiment, teams, 1))
        rounds, seconds = rounds + played, seconds + time.perf_counter() - began
        yield Tick(part.stop - trials.start, rounds, seconds, snapshot(referee, referee_row[None], part[-1]), finished)
