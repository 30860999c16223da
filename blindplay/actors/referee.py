"""The referee actor: a process that holds the game, and sends each agent actor its feedback."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import ray

from blindplay.actors.agent import listen
from blindplay.actors.shipping import ship
from blindplay.actors.wire import Wire, connect
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.lockstep import play_hosted
from blindplay.engine.scores import Tick
from blindplay.protocols.errors import BlindplayError


class RemoteHosts:
    """The agent actors, as `play_hosted` calls them. Each round's messages go by wire, and all else through Ray."""

    def __init__(self) -> None:
        self.actors: Sequence[Any] = []
        self.wires: list[Wire] = []
        self.joined: dict[Any, Wire] = {}  # by actor, for one experiment after another
        self.owing: deque[int] = deque()  # those whose reply has not been read

    def join(self, actors: Sequence[Any]) -> None:
        node = ray.get_runtime_context().get_node_id()
        new = [actor for actor in actors if actor not in self.joined]
        for actor, invitation in zip(new, ray.get([x.__ray_call__.remote(listen, node) for x in new]), strict=True):
            try:
                self.joined[actor] = connect(invitation)
            except OSError as error:
                ray.get(actor.__ray_ready__.remote())  # if it has died, Ray says why
                raise BlindplayError(
                    f"the referee cannot reach an agent actor at {invitation.host}, port {invitation.port} ({error}); "
                    "the cluster's firewall must let its nodes connect to one another on any TCP port"
                ) from None
        self.actors, self.wires = actors, [self.joined[actor] for actor in actors]

    def call(self, method: str, arguments: Iterable[tuple[int, Any]]) -> list[Any]:
        return ray.get([getattr(self.actors[number], method).remote(value) for number, value in arguments])

    def step(self, messages: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
        for number, message in messages:
            try:
                self.wires[number].send_bytes(message)
            except OSError:
                raise self._lost(number) from None
            self.owing.append(number)
        while self.owing:
            yield self._receive()

    def settle(self) -> None:
        """Wait out a round that an error has cut short, so that the next experiment finds the actors idle."""
        while self.owing:
            self._receive()

    def _receive(self) -> tuple[int, bytes]:
        number = self.owing.popleft()
        try:
            return number, self.wires[number].recv_bytes()
        except OSError:
            raise self._lost(number) from None

    def _lost(self, number: int) -> Exception:
        """One of Ray's errors, so that the trials are played again on new actors."""
        self.owing.clear()
        while self.joined:  # replies may be left in them
            self.joined.popitem()[1].close()
        try:
            ray.get(self.actors[number].__ray_ready__.remote())
        except ray.exceptions.RayError as error:
            return error
        return ray.exceptions.RayError("its connection to the referee broke")


@ray.remote
class RefereeActor:
    """Drives the rounds, and hands back progress when asked."""

    def __init__(self) -> None:
        self.hosts = RemoteHosts()

    def begin(self, experiment: Experiment, trials: range, groups: Sequence[Group], agents: Sequence[Any]) -> None:
        def play() -> Iterator[Tick]:
            self.hosts.join(agents)
            yield from play_hosted(experiment, trials, groups, self.hosts)

        ship(experiment)
        self.ticks = play()

    def advance(self) -> Tick | BlindplayError | None:
        try:
            return next(self.ticks, None)
        except BlindplayError as error:
            return error  # raised here, it would reach the user wrapped in Ray's trace
        except SystemExit as error:  # Ray would end the actor without a word
            return BlindplayError(f"SystemExit: {error}")
        finally:
            self.hosts.settle()
