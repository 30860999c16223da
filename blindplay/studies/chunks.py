"""Consecutive trials of one cell, packed for the journal."""

from typing import NamedTuple, Self

import msgpack
import numpy as np
import pyarrow as pa

from blindplay.engine.scores import Scores
from blindplay.protocols.errors import BlindplayError
from blindplay.studies.damage import checksum

LARGEST_COLUMN = 2**32 - 1  # bytes, in msgpack


class Packed(NamedTuple):
    key: str
    start: int
    stop: int
    size: int  # before compression
    data: bytes

    @classmethod
    def of(cls, key: str, scores: Scores) -> Self:
        tables = [scores.rows, scores.trace, scores.state]
        if any(values.nbytes > LARGEST_COLUMN for table in tables for values in table.values()):
            raise BlindplayError("one trial recorded over 4 GB, which is too much to store; record fewer rounds")
        data = msgpack.packb([{k: (v.dtype.str, v.shape, v.tobytes()) for k, v in table.items()} for table in tables])
        start = int(scores.rows["trial"][0])
        return cls(key, start, start + len(scores), len(data), pa.compress(data, "zstd", asbytes=True))

    def checksum(self) -> str:
        """It covers the key and the span, so that no chunk can pass for other trials."""
        return checksum(f"{self.key} {self.start} {self.stop} {self.size} ".encode(), self.data)

    def scores(self) -> Scores:
        return Scores(
            *(
                {name: np.frombuffer(data, dtype).reshape(shape) for name, (dtype, shape, data) in table.items()}
                for table in msgpack.unpackb(pa.decompress(self.data, self.size, "zstd"))
            )
        )

    def legible(self) -> bool:
        """All that can be asked of a chunk of format 1, which has no checksum."""
        try:
            return self.scores().rows["trial"].tolist() == list(range(self.start, self.stop))
        except Exception:  # three libraries, each with its own errors
            return False


def between(scores: Scores, start: int, stop: int) -> Scores:
    """Only the trials from `start` to `stop` - 1."""
    tables = (scores.rows, scores.rows), (scores.trace, scores.trace), (scores.state, scores.rows)
    parts = []
    for table, numbered in tables:
        wanted = slice(*np.searchsorted(numbered["trial"], [start, stop])) if table else slice(0)
        parts.append({name: values[wanted] for name, values in table.items()})
    return Scores(*parts)
