"""Every finished chunk of trials that a folder has ever held, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import pyarrow as pa

from blindplay.engine.scores import Scores

BUSY_SECONDS = 600
TABLES = """
CREATE TABLE IF NOT EXISTS chunks (key TEXT, start INTEGER, stop INTEGER, size INTEGER, data BLOB, UNIQUE (key, start));
CREATE TABLE IF NOT EXISTS cells (id TEXT PRIMARY KEY, entry TEXT);
"""


class Journal:
    """Nothing counts until `commit`, which is atomic. Reads are short, so that a reader never holds up the writer."""

    def __init__(self, path: Path, create: bool = False) -> None:
        # Also a reader must be able to roll back what a killed writer left half done.
        self.db = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}", BUSY_SECONDS, uri=True
        )
        if create:
            self.db.executescript(TABLES)

    def add(self, key: str, scores: Scores) -> None:
        tables = [scores.rows, scores.trace, scores.state]
        data = msgpack.packb([{k: (v.dtype.str, v.shape, v.tobytes()) for k, v in table.items()} for table in tables])
        start, packed = int(scores.rows["trial"][0]), pa.compress(data, "zstd", asbytes=True)
        self.db.execute("INSERT INTO chunks VALUES (?,?,?,?,?)", (key, start, start + len(scores), len(data), packed))

    def read(self, key: str, trials: int) -> Iterator[Scores]:
        """What there is of the first `trials` trials, in order."""
        for start, stop in self._spans(key, trials):
            found = self.db.execute("SELECT size, data FROM chunks WHERE key=? AND start=?", (key, start))
            for size, packed in found.fetchall():
                rows, trace, state = (
                    {name: np.frombuffer(data, dtype).reshape(shape) for name, (dtype, shape, data) in table.items()}
                    for table in msgpack.unpackb(pa.decompress(packed, size, "zstd"))
                )
                if stop > trials:
                    rows, state = ({name: x[: trials - start] for name, x in table.items()} for table in (rows, state))
                    trace = {name: values[trace["trial"] < trials] for name, values in trace.items()}
                yield Scores(rows, trace, state)

    def missing(self, key: str, trials: int) -> list[range]:
        edges = [0, *(edge for span in self._spans(key, trials) for edge in span), trials]
        return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop]

    def forget(self, key: str) -> None:
        self.db.execute("DELETE FROM chunks WHERE key=?", (key,))

    def add_cells(self, entries: Iterable[dict[str, Any]]) -> None:
        self.db.executemany("REPLACE INTO cells VALUES (?,?)", ((e["id"], json.dumps(e)) for e in entries))

    def cells(self) -> list[dict[str, Any]]:
        """Every cell that has trials here, with `trials` reaching to the last of them."""
        last = dict(self.db.execute("SELECT key, max(stop) FROM chunks GROUP BY key").fetchall())
        entries = [json.loads(entry) for (entry,) in self.db.execute("SELECT entry FROM cells").fetchall()]
        return [entry | {"trials": last[entry["key"]]} for entry in entries if entry["key"] in last]

    def commit(self) -> None:
        self.db.commit()

    def close(self) -> None:
        self.db.close()

    def _spans(self, key: str, trials: int) -> list[tuple[int, int]]:
        query = "SELECT start, stop FROM chunks WHERE key=? AND start<? ORDER BY start"
        return self.db.execute(query, (key, trials)).fetchall()
