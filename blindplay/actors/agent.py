"""The agent actor: a process that holds one team, and knows only its role and its messages."""

import threading
from contextlib import closing, suppress

import ray

from blindplay.actors.wire import LOOPBACK, Invitation, Listener
from blindplay.engine.host import Host
from blindplay.protocols.definition import explain
from blindplay.protocols.messages import encode_fault


@ray.remote
class AgentActor(Host):
    """It has no name and holds no handle, so it can call neither the referee nor another agent."""


def listen(host: Host, referee_node: str) -> Invitation:
    """Run in an agent actor. A thread then answers the referee, and leaves the actor free for Ray's calls."""
    own, address = ray.get_runtime_context().get_node_id(), LOOPBACK
    if own != referee_node:
        (address,) = (node["NodeManagerAddress"] for node in ray.nodes() if node["NodeID"] == own)
    listener = Listener(address)
    threading.Thread(target=_serve, args=(host, listener), daemon=True).start()
    return listener.invitation


def _serve(host: Host, listener: Listener) -> None:
    with closing(listener.accept()) as wire, suppress(OSError):
        while True:
            message = wire.recv_bytes()
            try:
                reply = host.step(message)
            except BaseException as error:  # such as a lack of memory; the referee must not be left waiting
                reply = encode_fault(explain(error))
            wire.send_bytes(reply)
