"""The referee's loop when agents live in hosts. Trials are lanes: one message each way a round carries them all."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Protocol

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.faults import illegal_action, referee_error, rule_error
from blindplay.engine.host import Host
from blindplay.engine.layouts import messages_layout, team_layout, team_referee_layouts
from blindplay.engine.mail import Mailbox
from blindplay.engine.record import Trace
from blindplay.engine.referee import NEVER
from blindplay.engine.referee_layout import referee_layout, trace_layout
from blindplay.engine.role import Role
from blindplay.engine.scores import SHOWN_TRIALS, Scores, Tick, TraceReader, gather_state, read_scores, snapshot
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Many, Rows
from blindplay.protocols.fields import Indices
from blindplay.protocols.messages import decode, encode

BEGIN, DELIVER, COLLECT, JUDGE = range(4)
TICK_SECONDS = 0.1
BATCH_BYTES, BATCH_LANES = 2**27, 2**14
INTERPRETED_AGENTS = 10**5  # in one batch, each an object of unknown size


class Hosts(Protocol):
    def call(self, method: str, arguments: Iterable[tuple[int, Any]]) -> list[Any]:
        """Call a method of `Host` on the hosts with these numbers, each with its own argument."""


class LocalHosts:
    """Hosts in this process."""

    def __init__(self, count: int) -> None:
        self.hosts = [Host() for _ in range(count)]

    def call(self, method: str, arguments: Iterable[tuple[int, Any]]) -> list[Any]:
        return [getattr(self.hosts[number], method)(argument) for number, argument in arguments]


class Referees:
    lanes: Any
    trace: Trace
    lane: int  # the one at hand, to name it if it raises
    first: int
    count: int
    live: Annotated[Indices, lambda self: self.size]


class TeamReferees:
    """The referee's side of one team, and its messages, in every lane. The first also begins and judges."""

    team_referees: Any
    messages: Any

    def run(self, referees: Referees, phase: int) -> int:
        live = 0
        for place in range(referees.count):
            referees.lane = lane = place if phase == BEGIN else referees.live[place]
            referee = referees.lanes[lane]
            if phase == BEGIN:
                referee.begin(referees.first + lane)
                referee.resume(NEVER)
            elif phase == DELIVER:
                self.team_referees[lane].deliver(self.messages[lane], referee)
            elif phase == COLLECT:
                self.team_referees[lane].collect(self.messages[lane], referee)
            else:
                referee.judge(referees.trace)
            referees.live[live] = lane
            live += not referee.over
        referees.count = live
        return live


class Link:
    """The referee's end of the line to one host."""

    def __init__(self, experiment: Experiment, group: Group) -> None:
        self.group = group
        self.team_referee, self.layout = team_referee_layouts(experiment, group)

    def open(self, referees: Layout, referees_row: Rows, interpreted: Any) -> None:
        """`interpreted` is the Referees, if they are not compiled."""
        size = referees.given["size"]
        layout = Layout(
            TeamReferees, {"team_referees": Many(self.team_referee, size), "messages": Many(self.layout, size)}
        )
        row = layout.allocate()
        self.team_referees, self.messages = layout.view(row, "team_referees"), layout.view(row, "messages")
        self.mailbox = Mailbox(self.layout, self.messages)
        if interpreted:
            self.run: Any = partial(interpret(layout, row).run, interpreted)
        else:
            self.run = Kernel(layout, referees).bind(row, referees_row)

    def collect(self, lanes: Any, reply: bytes, trials: range, round: int) -> None:
        moves = decode(reply)
        if "error" in moves:
            raise rule_error(self.group, moves["agent"], trials[moves["lane"]], round, moves["error"])
        self.mailbox.read_moves(lanes, moves)
        try:
            self.run(COLLECT)
        except ValueError:
            for lane in lanes:
                if found := illegal_action(
                    self.team_referee, self.team_referees[lane], self.layout, self.messages[lane]
                ):
                    raise rule_error(self.group, found[0], trials[lane], round, found[1]) from None
            raise


def trial_bytes(experiment: Experiment, groups: Sequence[Group]) -> int:
    """The memory that one trial takes, at the referee and the hosts together."""
    roles = [Role.of(experiment, group) for group in groups]
    layouts = [layout for group in groups for layout in team_referee_layouts(experiment, group)]
    layouts += [referee_layout(experiment), *map(team_layout, roles), *map(messages_layout, roles)]
    return sum(layout.size for layout in layouts)


def _open(experiment: Experiment, referee: Layout, links: list[Link], size: int) -> tuple[Layout, Rows]:
    """Make room for this many trials. With none, it only compiles, and frees the last batch."""
    layout = Layout(Referees, {"size": size, "lanes": Many(referee, size), "trace": trace_layout(experiment, size)})
    row = layout.allocate()
    interpreted = interpret(layout, row) if experiment.obstacle else None
    for link in links:
        link.open(layout, row, interpreted)
    return layout, row


def compile_referee(experiment: Experiment, groups: Sequence[Group]) -> None:
    _open(experiment, referee_layout(experiment), [Link(experiment, group) for group in groups], 0)


def compile_hosted(experiment: Experiment, groups: Sequence[Group]) -> None:
    """Fill the cache once, so that the actors do not all compile the same code."""
    compile_referee(experiment, groups)
    for group in groups:
        if not group.plan.obstacle:
            Host().assign(Role.of(experiment, group))


def play_hosted(experiment: Experiment, trials: range, groups: Sequence[Group], hosts: Hosts) -> Iterator[Tick]:
    """Host number i holds `groups[i]`."""
    hosts.call("assign", enumerate(Role.of(experiment, group) for group in groups))
    limit = INTERPRETED_AGENTS // experiment.game.n if experiment.interpreted else BATCH_LANES
    batch = max(1, min(limit, BATCH_BYTES // trial_bytes(experiment, groups)))
    referee, links = referee_layout(experiment), [Link(experiment, group) for group in groups]
    finished, seconds, shared = 0, 0.0, experiment.shared_states()
    for start in range(trials.start, trials.stop, batch):
        _open(experiment, referee, links, 0)
        began = time.perf_counter()
        part = range(start, min(start + batch, trials.stop))
        layout, row = _open(experiment, referee, links, len(part))
        referees, live = layout.view(row, "lanes"), layout.view(row, "live")
        layout.view(row, "first")[()], layout.view(row, "count")[()] = start, len(part)
        trace = TraceReader(experiment, layout.parts["trace"], layout.view(row, "trace"))
        guard = partial(_guarded, experiment, layout, row)
        playing, round, rounds = guard(links[0], BEGIN), 0, finished
        while playing:
            round, rounds = round + 1, rounds + playing
            _play_round(links, guard, hosts, live[:playing], part, round)
            if trace.room < playing:
                trace.drain()
            playing = guard(links[0], JUDGE)
            if playing and time.perf_counter() - began > TICK_SECONDS:
                lanes = live[: min(playing, max(1, SHOWN_TRIALS * 1024 // referee.size), SHOWN_TRIALS)]
                shown = snapshot(referee, referees[lanes], part[lanes[0]])
                seconds += time.perf_counter() - began
                yield Tick(part.stop - trials.start - playing, rounds, seconds, shown, None)
                began = time.perf_counter()
        interpreted = [(number, None) for number, group in enumerate(groups) if group.plan.obstacle]
        for error in filter(None, hosts.call("verify", interpreted)):
            raise error
        for outside in shared:
            outside.verify()
        state = {}
        if names := experiment.recording.state:
            found = hosts.call("state", enumerate([names] * len(groups)))
            state = gather_state(
                experiment, names, [(g.seats, x) for g, x in zip(groups, found, strict=True)], len(part)
            )
        scores = Scores(
            read_scores(experiment, referee.parts["record"], referee.view(referees, "record"), part),
            trace.take(),
            state,
        )
        finished, seconds = finished + int(scores.rows["rounds"].sum()), seconds + time.perf_counter() - began
        yield Tick(part.stop - trials.start, finished, seconds, snapshot(referee, referees, start), scores)
        del row, referees, live, trace, guard  # before the next batch is allocated


def _guarded(experiment: Experiment, layout: Layout, row: Rows, link: Link, phase: int) -> int:
    """Run a phase in which the user's game, channels or metrics may raise."""
    try:
        return link.run(phase)
    except (Exception, SystemExit) as error:
        lane = int(layout.view(row, "lane"))
        where = int(layout.view(row, "first")) + lane, int(layout.view(row, "lanes.play.round")[lane])
        raise referee_error(experiment, error, *where) from None


def _play_round(links: list[Link], guard: Any, hosts: Hosts, live: Any, trials: range, round: int) -> None:
    called = []

    def messages() -> Iterator[tuple[int, bytes]]:
        """Each is sent as soon as it is written, so that its host works meanwhile."""
        for number, link in enumerate(links):
            guard(link, DELIVER)
            if message := link.mailbox.write_feedback(live):
                called.append((link, message["lanes"]))
                yield number, encode(message)

    replies = hosts.call("step", messages())
    for (link, lanes), reply in zip(called, replies, strict=True):
        link.collect(lanes, reply, trials, round)
