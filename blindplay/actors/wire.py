"""A connection between the referee actor and one agent actor, which carries bytes and nothing else.

A call through Ray takes some ten times as long. Ray hands over the address and the key.
"""

import secrets
import socket
import struct
import threading
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import answer_challenge, deliver_challenge
from typing import Any, NamedTuple

LOOPBACK = "127.0.0.1"
LENGTH = struct.Struct("<Q")
SMALL = 2**14  # bytes; a larger message is not copied only to put its length before it
CONNECT_SECONDS = 10
PROOF_SECONDS = 10  # for a caller to show that it has the key


class Invitation(NamedTuple):
    host: str
    port: int
    key: bytes


class Wire:
    """Each end sends only when the other waits for it, so messages of any size get through."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        connection.settimeout(None)
        self.reader = open(connection.fileno(), "rb", closefd=False)  # noqa: SIM115 (`makefile` would run Python)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send_bytes(self, data: bytes) -> None:
        if len(data) < SMALL:
            self.socket.sendall(LENGTH.pack(len(data)) + data)
        else:
            self.socket.sendall(LENGTH.pack(len(data)))
            self.socket.sendall(data)

    def recv_bytes(self, maxlength: int | None = None) -> bytes:
        """Raises a ConnectionError once the other end has gone."""
        (size,) = LENGTH.unpack(self._read(LENGTH.size))
        if maxlength is not None and size > maxlength:
            raise ConnectionError("the message is too long")
        return self._read(size)

    def close(self) -> None:
        self.socket.close()

    def _read(self, size: int) -> bytes:
        if len(data := self.reader.read(size)) < size:
            raise ConnectionError("the other end has closed")
        return data


class Listener:
    """Waits on a free port of `host` for the one caller that has its invitation."""

    def __init__(self, host: str) -> None:
        self.socket = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        self.invitation = Invitation(host, self.socket.getsockname()[1], secrets.token_bytes(32))

    def accept(self) -> Wire:
        """It then listens no more."""
        with self.socket:
            while True:
                connection, _ = self.socket.accept()
                deadline = threading.Timer(PROOF_SECONDS, _hang_up, [connection])
                deadline.start()
                try:
                    wire: Any = Wire(connection)
                    deliver_challenge(wire, self.invitation.key)
                    answer_challenge(wire, self.invitation.key)
                except (OSError, AuthenticationError, AssertionError):  # Python 3.11 asserts the form of a challenge
                    connection.close()
                else:
                    return wire
                finally:
                    deadline.cancel()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def connect(invitation: Invitation) -> Wire:
    """Each end proves to the other that it has the key, without sending it."""
    wire: Any = Wire(socket.create_connection((invitation.host, invitation.port), CONNECT_SECONDS))
    try:
        answer_challenge(wire, invitation.key)
        deliver_challenge(wire, invitation.key)
    except BaseException:
        wire.close()
        raise
    return wire
