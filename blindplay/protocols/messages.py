"""The format of a message between the referee and a host: a header, and then numbers of 8, 4 and 1 bytes.

Both ends know what the numbers mean (see `engine.mail`), so a message holds no names and no gaps.
"""

import struct

HEADER = struct.Struct("<4q")  # the round, the number of trials, and the bytes in the first two sections
FAULT = 0  # in place of the round
NOBODY = -1  # in place of the agent at fault


def encode_fault(cause: str, trial: int = 0, agent: int = NOBODY) -> bytes:
    """A host's answer when it has no actions to give. The trial counts within the batch, and the agent in the team."""
    return HEADER.pack(FAULT, trial, agent, 0) + cause.encode(errors="backslashreplace")


def decode_fault(data: bytes) -> tuple[str, int, int]:
    """The arguments of `encode_fault`, for any answer that does not hold actions."""
    round, trial, agent, _ = HEADER.unpack_from(data)
    return (data[HEADER.size :].decode(), trial, agent) if round == FAULT else ("its answer was garbled", 0, NOBODY)
