"""Trials in which some teams are played from outside, a round at a time, against the usual referee."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.faults import referee_error
from blindplay.engine.fused_team import CHOOSE, COLLECT, FusedTeam, FusedTeamView
from blindplay.engine.inbox import Inbox
from blindplay.engine.layouts import team_referee_layouts
from blindplay.engine.messages import Messages
from blindplay.engine.record import Trace
from blindplay.engine.referee import NEVER, Referee
from blindplay.engine.referee_layout import referee_layout, trace_layout
from blindplay.engine.scores import Scores, TraceReader, read_scores
from blindplay.engine.stepper import stepped
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Rows
from blindplay.native.primitives import wipe

JUDGE = -1


class EmptyTeam:
    """Takes the place of a team whose choices are written from outside."""

    def run(self, messages: Messages, _: int) -> int:
        return 0


class Judge:
    trace: Trace

    def run(self, referee: Referee, trial: int) -> int:
        """Begin that trial or, for JUDGE, end the round. Returns whether the trial is over."""
        if trial == JUDGE:
            referee.judge(self.trace)
        else:
            wipe(referee)
            referee.begin(trial)
            referee.resume(NEVER)
        return int(referee.over)


class OpenTrial:
    """The agents of the groups `outside` get their feedback in `inboxes`, and choose there. Nothing else plays them."""

    def __init__(self, experiment: Experiment, outside: Sequence[Group]) -> None:
        self.experiment = experiment = stepped(experiment)
        self.referee = referee_layout(experiment)
        self.referee_row = self.referee.allocate()
        self.interpreted = interpret(self.referee, self.referee_row) if experiment.obstacle else None
        judge = Layout(Judge, {"trace": trace_layout(experiment)})
        self.judge = self._bind(judge, row := judge.allocate())
        self.trace = TraceReader(experiment, judge.parts["trace"], judge.view(row, "trace"))
        self.teams = [FusedTeamView(experiment, group) for group in experiment.groups if group not in outside]
        self.ruled, self.open, self.inboxes = [], [], []
        for team in self.teams:
            row = team.attach(team.layout.allocate())
            self.ruled.append(self._bind(team.layout, row, team.interpret() if experiment.obstacle else None))
        for group in outside:
            team_referee, messages = team_referee_layouts(experiment, group)
            layout = Layout(
                FusedTeam, {"team_referee": team_referee, "messages": messages, "team": Layout(EmptyTeam, {})}
            )
            self.open.append(self._bind(layout, row := layout.allocate()))
            self.inboxes.append(Inbox(group, messages, layout.view(row, "messages"), self.referee, self.referee_row))
        self.shared = [x.plan.shared_state(x.values) for x in experiment.groups if x.plan.obstacle]
        self.shared += experiment.shared_states()

    def _bind(self, layout: Layout, row: Rows, interpreted: Any = None) -> Callable[[int], int]:
        if self.experiment.obstacle:
            return partial((interpreted or interpret(layout, row)).run, self.interpreted)
        return Kernel(layout, self.referee).bind(row, self.referee_row)

    def begin(self, trial: int) -> None:
        self.trial = trial
        self.trace.take()
        self._run(trial)

    def play(self) -> bool:
        """One round, with the choices in the inboxes. Returns whether the trial is over."""
        return self._run(JUDGE)

    def _run(self, what: int) -> bool:
        try:
            if what == JUDGE:
                for team in self.ruled:
                    team(CHOOSE)
                for team in self.ruled + self.open:
                    team(COLLECT)
            over = self.judge(what)
            for team in self.open:  # also after the last round, which the rules never hear of
                team(CHOOSE)
        except (Exception, SystemExit) as error:
            playing, judged = (int(self.referee.view(self.referee_row, name)) for name in ("round", "play.round"))
            for view in self.teams:
                view.blame(error, self.trial, playing)
            raise referee_error(self.experiment, error, self.trial, judged) from None
        self.trace.drain()
        for shared in self.shared if over else ():
            shared.verify()
        return bool(over)

    def scores(self) -> Scores:
        """Once the trial is over."""
        record = self.referee.view(self.referee_row, "record")[None]
        rows = read_scores(self.experiment, self.referee.parts["record"], record, range(self.trial, self.trial + 1))
        return Scores(rows, self.trace.take())
