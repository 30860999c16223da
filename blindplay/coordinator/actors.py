"""The Ray actors of the placements `actors` and `pooled`: a referee, and a host for each team."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import ray

from blindplay.coordinator.placement import ACTORS_PER_NODE
from blindplay.coordinator.ray_session import private_instance
from blindplay.coordinator.shipping import ship
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.host import Host
from blindplay.engine.lockstep import compile_hosted, play_hosted
from blindplay.engine.scores import Tick
from blindplay.protocols.errors import BlindplayError

# Actors that ask for CPUs would wait for ever on a small machine. None has a name, so none can be looked up.
_OPTIONS: dict[str, Any] = {"num_cpus": 0, "scheduling_strategy": "SPREAD", "enable_task_events": False}
AgentActor: Any = ray.remote(**_OPTIONS)(Host)


class RemoteHosts:
    def __init__(self, actors: Sequence[Any]) -> None:
        self.actors = actors

    def call(self, method: str, arguments: Iterable[tuple[int, Any]]) -> list[Any]:
        return ray.get([getattr(self.actors[number], method).remote(value) for number, value in arguments])


class Umpire:
    """Drives the rounds, and hands back progress when asked."""

    def begin(self, experiment: Experiment, trials: range, groups: Sequence[Group], agents: Sequence[Any]) -> None:
        ship(experiment)
        self.ticks = play_hosted(experiment, trials, groups, RemoteHosts(agents))

    def advance(self) -> Tick | BlindplayError | None:
        try:
            return next(self.ticks, None)
        except BlindplayError as error:
            return error  # raised here, it would reach the user wrapped in Ray's trace


RefereeActor: Any = ray.remote(**_OPTIONS)(Umpire)


class Actors:
    """A referee actor and as many agent actors as have been needed so far. It can play one experiment after another."""

    def __init__(self) -> None:
        self.referee = RefereeActor.remote()
        self.agents: list[Any] = []

    def play(self, experiment: Experiment, trials: range, groups: Sequence[Group]) -> Iterator[Tick]:
        """Agent actor i holds `groups[i]`. A lost actor surfaces as a `ray.exceptions.RayError`."""
        self.agents += [AgentActor.remote() for _ in groups[len(self.agents) :]]
        compile_hosted(experiment, groups)  # while the actors start
        ship(experiment)
        ray.get(self.referee.begin.remote(experiment, trials, groups, self.agents[: len(groups)]))
        while tick := ray.get(self.referee.advance.remote()):
            if isinstance(tick, BlindplayError):
                raise tick
            yield tick

    def close(self) -> None:
        for actor in [self.referee, *self.agents]:
            ray.kill(actor)


# Starting actors takes longer than most runs, so one cast waits for the next run. Not so on anyone else's cluster.
_spare: WeakKeyDictionary[object, Actors] = WeakKeyDictionary()


def hire() -> Actors:
    instance = private_instance()
    return (instance and _spare.pop(instance, None)) or Actors()


def release(cast: Actors) -> None:
    """For a cast that has finished its work."""
    instance = private_instance()
    if not instance or len(cast.agents) > ACTORS_PER_NODE or _spare.setdefault(instance, cast) is not cast:
        cast.close()
