"""The referee's loop when agents live in hosts. Trials are lanes: one message each way a round carries them all."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Protocol

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.faults import illegal_action, rule_error
from blindplay.engine.host import Host
from blindplay.engine.layouts import Role, desk_layouts, post_layout, referee_layout, team_layout
from blindplay.engine.mail import Mailbox
from blindplay.engine.scores import SHOWN_TRIALS, Tick, gather_state, read_scores, snapshot
from blindplay.native.compiler import Kernel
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
    first: int
    count: int
    live: Annotated[Indices, lambda self: self.size]


class TeamReferees:
    """One team's desk and post in every lane. Beginning and judging, which concern no team, go through the first."""

    desks: Any
    posts: Any

    def run(self, referees: Referees, phase: int) -> int:
        live = 0
        for place in range(referees.count):
            lane = place if phase == BEGIN else referees.live[place]
            referee = referees.lanes[lane]
            if phase == BEGIN:
                referee.begin(referees.first + lane)
            elif phase == DELIVER:
                self.desks[lane].deliver(self.posts[lane], referee)
            elif phase == COLLECT:
                self.desks[lane].collect(self.posts[lane], referee)
            else:
                referee.judge()
            referees.live[live] = lane
            live += not referee.over
        referees.count = live
        return live


class Link:
    """The referee's end of the line to one host."""

    def __init__(self, experiment: Experiment, group: Group) -> None:
        self.group = group
        self.desk, self.post = desk_layouts(experiment, group)

    def open(self, referees: Layout, referees_row: Rows) -> None:
        size = referees.given["size"]
        layout = Layout(TeamReferees, {"desks": Many(self.desk, size), "posts": Many(self.post, size)})
        row = layout.allocate()
        self.desks, self.posts = layout.view(row, "desks"), layout.view(row, "posts")
        self.mailbox = Mailbox(self.post, self.posts)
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
                if found := illegal_action(self.desk, self.desks[lane], self.post, self.posts[lane]):
                    raise rule_error(self.group, found[0], trials[lane], round, found[1]) from None
            raise


def trial_bytes(experiment: Experiment, groups: Sequence[Group]) -> int:
    """The memory that one trial takes, at the referee and the hosts together."""
    roles = [Role.of(experiment, group) for group in groups]
    layouts = [layout for group in groups for layout in desk_layouts(experiment, group)]
    layouts += [referee_layout(experiment), *map(team_layout, roles), *map(post_layout, roles)]
    return sum(layout.size for layout in layouts)


def _open(referee: Layout, links: list[Link], size: int) -> tuple[Layout, Rows]:
    """Make room for this many trials. With none, it only compiles, and frees the last batch."""
    layout = Layout(Referees, {"size": size, "lanes": Many(referee, size)})
    row = layout.allocate()
    for link in links:
        link.open(layout, row)
    return layout, row


def compile_hosted(experiment: Experiment, groups: Sequence[Group]) -> None:
    """Fill the cache once, so that the actors do not all compile the same code."""
    _open(referee_layout(experiment), [Link(experiment, group) for group in groups], 0)
    for group in groups:
        if not group.plan.obstacle:
            Host().assign(Role.of(experiment, group))


def play_hosted(experiment: Experiment, trials: range, groups: Sequence[Group], hosts: Hosts) -> Iterator[Tick]:
    """Host number i holds `groups[i]`."""
    hosts.call("assign", enumerate(Role.of(experiment, group) for group in groups))
    limit = INTERPRETED_AGENTS // experiment.game.n if experiment.interpreted else BATCH_LANES
    batch = max(1, min(limit, BATCH_BYTES // trial_bytes(experiment, groups)))
    referee, links = referee_layout(experiment), [Link(experiment, group) for group in groups]
    finished, seconds = 0, 0.0
    for start in range(trials.start, trials.stop, batch):
        _open(referee, links, 0)
        began = time.perf_counter()
        part = range(start, min(start + batch, trials.stop))
        layout, row = _open(referee, links, len(part))
        referees, live = layout.view(row, "lanes"), layout.view(row, "live")
        layout.view(row, "first")[()], layout.view(row, "count")[()] = start, len(part)
        playing, round, rounds = links[0].run(BEGIN), 0, finished
        while playing:
            round, rounds = round + 1, rounds + playing
            _play_round(links, hosts, live[:playing], part, round)
            playing = links[0].run(JUDGE)
            if playing and time.perf_counter() - began > TICK_SECONDS:
                lanes = live[: min(playing, max(1, SHOWN_TRIALS * 1024 // referee.size), SHOWN_TRIALS)]
                shown = snapshot(referee, referees[lanes], part[lanes[0]])
                seconds += time.perf_counter() - began
                yield Tick(part.stop - trials.start - playing, rounds, seconds, shown, None)
                began = time.perf_counter()
        interpreted = [(number, None) for number, group in enumerate(groups) if group.plan.obstacle]
        for error in filter(None, hosts.call("verify", interpreted)):
            raise error
        state = {}
        if names := experiment.recording.state:
            found = hosts.call("state", enumerate([names] * len(groups)))
            state = gather_state(experiment, [(g.seats, x) for g, x in zip(groups, found, strict=True)], len(part))
        scores = read_scores(experiment, referee.parts["score"], referee.view(referees, "score"), part, state)
        finished, seconds = finished + int(scores.rows["rounds"].sum()), seconds + time.perf_counter() - began
        yield Tick(part.stop - trials.start, finished, seconds, snapshot(referee, referees, start), scores)
        del row, referees, live  # before the next batch is allocated


def _play_round(links: list[Link], hosts: Hosts, live: Any, trials: range, round: int) -> None:
    called = []

    def messages() -> Iterator[tuple[int, bytes]]:
        """Each is sent as soon as it is written, so that its host works meanwhile."""
        for number, link in enumerate(links):
            link.run(DELIVER)
            if message := link.mailbox.write_feedback(live):
                called.append((link, message["lanes"]))
                yield number, encode(message)

    replies = hosts.call("step", messages())
    for (link, lanes), reply in zip(called, replies, strict=True):
        link.collect(lanes, reply, trials, round)
