"""The format of a message between the referee and a host: a header, and then numbers of 8, 4 and 1 bytes.

Both ends know what the numbers mean (see `engine.mail`), so a message holds no names and no gaps.
"""

import struct
from typing import Any

HEADER = struct.Struct("<4q")  # the round, the number of trials, and the bytes in the first two sections
FAULT = 0  # in place of the round
NOBODY = -1  # in place of the agent at fault

Bytes = Any  # or a view of them


def encode(round: int, trials: int, eights: Bytes, fours: Bytes, ones: Bytes) -> bytes:
    return b"".join((HEADER.pack(round, trials, len(eights), len(fours)), eights, fours, ones))


def decode(data: bytes) -> tuple[int, int, Bytes, Bytes, Bytes]:
    """The arguments of `encode`."""
    round, trials, eights, fours = HEADER.unpack_from(data)
    view, second = memoryview(data), HEADER.size + eights
    return round, trials, view[HEADER.size : second], view[second : second + fours], view[second + fours :]


def encode_fault(cause: str, trial: int = 0, agent: int = NOBODY) -> bytes:
    """A host's answer when it has no actions to give. The trial counts within the batch, and the agent in the team."""
    return encode(FAULT, 0, struct.pack("<2q", trial, agent), b"", cause.encode(errors="backslashreplace"))


def decode_fault(data: bytes) -> tuple[str, int, int]:
    """The arguments of `encode_fault`."""
    _, _, numbers, _, cause = decode(data)
    trial, agent = struct.unpack("<2q", numbers)
    return str(cause, "utf-8"), trial, agent
