"""A referee actor with its agent actors, as the program that started them sees them."""

from collections.abc import Iterator, Sequence
from typing import Any

import ray

from blindplay.actors.agent import AgentActor
from blindplay.actors.referee import RefereeActor
from blindplay.actors.shipping import check_actors, ship
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.scores import Tick
from blindplay.protocols.errors import BlindplayError

WATCH_SECONDS = 1


class Actors:
    """A referee actor and as many agent actors as have been needed so far. It can play one experiment after another.

    `num_cpus` and `memory` (in bytes) are what each actor reserves on its node.
    """

    def __init__(self, num_cpus: float = 0, memory: int = 0) -> None:
        self.options = dict(num_cpus=num_cpus, memory=memory, scheduling_strategy="SPREAD", enable_task_events=False)
        self.referee = self._start(RefereeActor)
        self.agents: list[Any] = []
        self.checked = 0  # how many of the actors are known to run this blindplay

    def grow(self, count: int) -> None:
        """Have at least this many agent actors. New ones start in the background."""
        self.agents += [self._start(AgentActor) for _ in range(count - len(self.agents))]

    def play(self, experiment: Experiment, trials: range, groups: Sequence[Group]) -> Iterator[Tick]:
        """Agent actor i holds `groups[i]`. A lost actor surfaces as a `ray.exceptions.RayError`."""
        self.grow(len(groups))
        check_actors([self.referee, *self.agents][self.checked :])
        self.checked = 1 + len(self.agents)
        ship(experiment)
        ray.get(self.referee.begin.remote(experiment, trials, groups, self.agents[: len(groups)]))
        while tick := self._advance(self.agents[: len(groups)]):
            if isinstance(tick, BlindplayError):
                raise tick
            yield tick

    def close(self) -> None:
        for actor in [self.referee, *self.agents]:
            ray.kill(actor)

    def _advance(self, agents: Sequence[Any]) -> Tick | BlindplayError | None:
        answer = self.referee.advance.remote()
        while not ray.wait([answer], timeout=WATCH_SECONDS)[0]:
            # A machine that loses power closes no connection, so the referee would wait for its agents for ever.
            ray.get([agent.__ray_ready__.remote() for agent in agents])
        return ray.get(answer)

    def _start(self, kind: Any) -> Any:
        return kind.options(**self.options).remote()
