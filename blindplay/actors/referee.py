"""The referee actor: a process that holds the game, and sends each agent actor its feedback."""

from collections.abc import Iterable, Sequence
from typing import Any

import ray

from blindplay.actors.shipping import ship
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.lockstep import play_hosted
from blindplay.engine.scores import Tick
from blindplay.protocols.errors import BlindplayError


class RemoteHosts:
    """The agent actors, as `play_hosted` calls them."""

    def __init__(self, actors: Sequence[Any]) -> None:
        self.actors = actors

    def call(self, method: str, arguments: Iterable[tuple[int, Any]]) -> list[Any]:
        return ray.get([getattr(self.actors[number], method).remote(value) for number, value in arguments])


@ray.remote
class RefereeActor:
    """Drives the rounds, and hands back progress when asked."""

    def begin(self, experiment: Experiment, trials: range, groups: Sequence[Group], agents: Sequence[Any]) -> None:
        ship(experiment)
        self.ticks = play_hosted(experiment, trials, groups, RemoteHosts(agents))

    def advance(self) -> Tick | BlindplayError | None:
        try:
            return next(self.ticks, None)
        except BlindplayError as error:
            return error  # raised here, it would reach the user wrapped in Ray's trace
        except SystemExit as error:  # Ray would end the actor without a word
            return BlindplayError(f"SystemExit: {error}")
