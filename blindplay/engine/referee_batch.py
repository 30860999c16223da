"""The referee's side of a batch of trials that are played in step, with their agents in hosts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.faults import illegal_action, referee_error, rule_error
from blindplay.engine.layouts import team_referee_layouts
from blindplay.engine.mail import Contents, Mailbox
from blindplay.engine.packing import PACK_FEEDBACK, UNPACK_MOVES
from blindplay.engine.record import Trace
from blindplay.engine.referee import NEVER
from blindplay.engine.referee_layout import referee_layout, trace_layout
from blindplay.engine.scores import SHOWN_TRIALS, Columns, Snapshot, TraceReader, read_scores, snapshot
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Many, Rows
from blindplay.protocols.errors import BlindplayError
from blindplay.protocols.fields import Indices
from blindplay.protocols.messages import NOBODY, decode_fault

BEGIN, JUDGE = range(2)
DELIVER, COLLECT = range(2)


class RefereeBatch:
    """The referee of each trial. Trials are numbered within the batch."""

    referees: Any
    trace: Trace
    first: int  # the number that trial 0 has in the run
    count: int
    live: Annotated[Indices, lambda self: self.size]  # the trials in play
    current: int  # the trial at hand, to name it if a user's code raises

    def run(self, _: Any, phase: int) -> int:
        """Return how many trials are still in play."""
        count = 0
        for place in range(len(self.live) if phase == BEGIN else self.count):
            self.current = trial = place if phase == BEGIN else self.live[place]
            referee = self.referees[trial]
            if phase == BEGIN:
                referee.begin(self.first + trial)
                referee.resume(NEVER)
            else:
                referee.judge(self.trace)
            self.live[count] = trial
            count += not referee.over
        self.count = count
        return count


class TeamRefereeBatch:
    """The referee's side of one team, and its messages, in each trial."""

    team_referees: Any
    messages: Any

    def run(self, batch: RefereeBatch, phase: int) -> int:
        for place in range(batch.count):
            batch.current = trial = batch.live[place]
            if phase == DELIVER:
                self.team_referees[trial].deliver(self.messages[trial], batch.referees[trial])
            else:
                self.team_referees[trial].collect(self.messages[trial], batch.referees[trial])
        return 0


class Link:
    """The referee's end of the messages with one host."""

    def __init__(self, experiment: Experiment, group: Group) -> None:
        self.group = group
        self.team_referee, messages = team_referee_layouts(experiment, group)
        self.contents = Contents(messages)

    def open(self, batch: Layout, batch_row: Rows, interpreted: Any) -> None:
        """`interpreted` is the RefereeBatch, if that is not compiled."""
        size = batch.given["size"]
        given = {"team_referees": Many(self.team_referee, size), "messages": Many(self.contents.layout, size)}
        layout = Layout(TeamRefereeBatch, given)
        row = layout.allocate()
        self.team_referees, self.messages = layout.view(row, "team_referees"), layout.view(row, "messages")
        self.mailbox = Mailbox(self.contents, self.messages, np.zeros(size, np.int32), batch.view(batch_row, "live"))
        if interpreted:
            self.run: Callable[[int], int] = partial(interpret(layout, row).run, interpreted)
        else:
            self.run = Kernel(layout, batch).bind(row, batch_row)

    def illegal_action(self, trial: int) -> tuple[int, str] | None:
        return illegal_action(self.team_referee, self.team_referees[trial], self.contents.layout, self.messages[trial])


class Lockstep:
    """Referees one batch after another. Link number i is for the host of `groups[i]`. Making one compiles it."""

    def __init__(self, experiment: Experiment, groups: Sequence[Group]) -> None:
        self.experiment, self.referee = experiment, referee_layout(experiment)
        self.links = [Link(experiment, group) for group in groups]
        self._open(range(0))

    def begin(self, trials: range) -> None:
        self._open(trials)
        self.round, self.playing = 1, self._guarded(self._run, BEGIN)

    def feedback(self) -> Iterator[tuple[int, bytes]]:
        """A message for each host that has an agent awake. Each can be sent while the next is written."""
        for number, link in enumerate(self.links):
            self._guarded(link.run, DELIVER)
            if message := link.mailbox.write(PACK_FEEDBACK, self.playing):
                yield number, message

    def collect(self, number: int, reply: bytes) -> None:
        """Moves change the play, so all feedback must have been written."""
        link = self.links[number]
        if not link.mailbox.read(UNPACK_MOVES, reply):
            cause, trial, agent = decode_fault(reply)
            if agent == NOBODY:
                raise BlindplayError(f"an actor of rule {link.group.plan.name} failed: {cause}")
            raise rule_error(link.group, agent, self.trials[trial], self.round, cause)
        try:
            link.run(COLLECT)
        except ValueError:
            trial = int(self.layout.view(self.row, "current"))
            if found := link.illegal_action(trial):
                raise rule_error(link.group, found[0], self.trials[trial], self.round, found[1]) from None
            raise

    def judge(self) -> None:
        if self.trace.room < self.playing:
            self.trace.drain()
        self.round, self.playing = self.round + 1, self._guarded(self._run, JUDGE)

    def snapshot(self) -> Snapshot:
        """Of the trials in play, or of all once they are over."""
        if not self.playing:
            return snapshot(self.referee, self.referees, self.trials[0])
        most = min(self.playing, max(1, SHOWN_TRIALS * 1024 // self.referee.size), SHOWN_TRIALS)
        shown = self.layout.view(self.row, "live")[:most]
        rows = self.referees[shown] if most > 1 else self.referees[shown[0], None]  # a large row is not copied
        return snapshot(self.referee, rows, self.trials[shown[0]])

    def rows(self) -> Columns:
        """Of the finished batch."""
        records = self.referee.view(self.referees, "record")
        return read_scores(self.experiment, self.referee.parts["record"], records, self.trials)

    def _open(self, trials: range) -> None:
        size, self.trials = len(trials), trials
        given = {"size": size, "referees": Many(self.referee, size), "trace": trace_layout(self.experiment, size)}
        self.layout = layout = Layout(RefereeBatch, given | {"first": trials.start})
        self.row = row = layout.allocate()  # untouched, so it takes no memory until the last batch has gone
        self.referees = layout.view(row, "referees")
        self.trace = TraceReader(self.experiment, layout.parts["trace"], layout.view(row, "trace"))
        interpreted = interpret(layout, row) if self.experiment.obstacle else None
        self._run = partial(interpreted.run, None) if interpreted else Kernel(layout, layout).bind(row, row)
        for link in self.links:
            link.open(layout, row, interpreted)

    def _guarded(self, run: Callable[[int], int], phase: int) -> int:
        """Run a phase in which the user's game, channels or metrics may raise."""
        try:
            return run(phase)
        except (Exception, SystemExit) as error:
            trial = int(self.layout.view(self.row, "current"))
            round = int(self.referee.view(self.referees[trial], "play.round"))
            raise referee_error(self.experiment, error, self.trials[trial], round) from None
