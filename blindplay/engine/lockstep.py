"""Plays an experiment whose agents live in hosts. One message each way a round carries a whole batch of trials."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.host import Host
from blindplay.engine.layouts import messages_layout, team_layout, team_referee_layouts
from blindplay.engine.referee_batch import Lockstep
from blindplay.engine.referee_layout import referee_layout
from blindplay.engine.role import Role
from blindplay.engine.scores import Columns, Scores, Tick, gather_state

TICK_SECONDS = 0.1
BATCH_BYTES, BATCH_TRIALS = 2**27, 2**14
INTERPRETED_AGENTS = 10**5  # in one batch, each an object of unknown size


class Hosts(Protocol):
    def call(self, method: str, arguments: Iterable[tuple[int, Any]]) -> list[Any]:
        """Call a method of `Host` on the hosts with these numbers, each with its own argument."""

    def step(self, messages: Iterable[tuple[int, bytes]]) -> Iterable[tuple[int, bytes]]:
        """Give each message to the host with that number. Their replies come in order, once all have gone out."""


class LocalHosts:
    """Hosts in this process."""

    def __init__(self, count: int) -> None:
        self.hosts = [Host() for _ in range(count)]

    def call(self, method: str, arguments: Iterable[tuple[int, Any]]) -> list[Any]:
        return [getattr(self.hosts[number], method)(argument) for number, argument in arguments]

    def step(self, messages: Iterable[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
        sent = dict(messages)
        return list(zip(sent, self.call("step", sent.items()), strict=True))


def trial_bytes(experiment: Experiment, groups: Sequence[Group]) -> int:
    """The memory that one trial takes, at the referee and the hosts together."""
    size = referee_layout(experiment).size
    for group in groups:
        role = Role.of(experiment, group)
        size += sum(layout.size for layout in (team_layout(role), *team_referee_layouts(experiment, group)))
        size += 3 * messages_layout(role).size  # the host's, and a packed copy at each end
    return size


def compile_referee(experiment: Experiment, groups: Sequence[Group]) -> None:
    Lockstep(experiment, groups)


def compile_hosted(experiment: Experiment, groups: Sequence[Group]) -> None:
    """Fill the cache once, so that the actors do not all compile the same code."""
    compile_referee(experiment, groups)
    for group in groups:
        if not group.plan.obstacle:
            Host().assign(Role.of(experiment, group))


def play_hosted(experiment: Experiment, trials: range, groups: Sequence[Group], hosts: Hosts) -> Iterator[Tick]:
    """Host number i holds `groups[i]`."""
    hosts.call("assign", enumerate(Role.of(experiment, group) for group in groups))
    limit = INTERPRETED_AGENTS // experiment.game.n if experiment.interpreted else BATCH_TRIALS
    size = max(1, min(limit, BATCH_BYTES // trial_bytes(experiment, groups)))
    lockstep, shared = Lockstep(experiment, groups), experiment.shared_states()
    finished, seconds = 0, 0.0  # the rounds of the batches so far, and the time without the caller's
    for start in range(0, len(trials), size):
        batch, rounds, began = trials[start : start + size], finished, time.perf_counter()
        lockstep.begin(batch)
        while lockstep.playing:
            rounds += lockstep.playing
            for number, reply in hosts.step(lockstep.feedback()):
                lockstep.collect(number, reply)
            lockstep.judge()
            if lockstep.playing and time.perf_counter() - began > TICK_SECONDS:
                shown, seconds = lockstep.snapshot(), seconds + time.perf_counter() - began
                yield Tick(start + len(batch) - lockstep.playing, rounds, seconds, shown, None)
                began = time.perf_counter()
        _verify(groups, hosts, shared)
        scores = Scores(lockstep.rows(), lockstep.trace.take(), _state(experiment, groups, hosts, len(batch)))
        finished, seconds = finished + int(scores.rows["rounds"].sum()), seconds + time.perf_counter() - began
        yield Tick(start + len(batch), finished, seconds, lockstep.snapshot(), scores)


def _verify(groups: Sequence[Group], hosts: Hosts, shared: Iterable[Any]) -> None:
    """Refuse interpreted code that has kept anything outside its own state."""
    interpreted = [(number, None) for number, group in enumerate(groups) if group.plan.obstacle]
    for error in filter(None, hosts.call("verify", interpreted)):
        raise error
    for outside in shared:
        outside.verify()


def _state(experiment: Experiment, groups: Sequence[Group], hosts: Hosts, trials: int) -> Columns:
    if not (names := experiment.recording.state):
        return {}
    found = hosts.call("state", enumerate([names] * len(groups)))
    return gather_state(experiment, names, [(group.seats, x) for group, x in zip(groups, found, strict=True)], trials)
