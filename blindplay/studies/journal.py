"""Every finished chunk of trials that a folder has ever held, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from blindplay.engine.scores import Scores
from blindplay.studies.chunks import Packed, between
from blindplay.studies.damage import DamageError, checksum

BUSY_SECONDS = 600
PAGE = 4096
PIECE_BYTES = 2**26  # a chunk is cut into rows of this size, since SQLite holds at most 1 GB in one
SCHEMAS = {
    1: [
        "CREATE TABLE chunks (key TEXT, start INTEGER, stop INTEGER, size INTEGER, data BLOB, UNIQUE (key, start))",
        "CREATE TABLE cells (id TEXT PRIMARY KEY, entry TEXT)",
    ],
    2: [
        "CREATE TABLE chunks (key TEXT, start INTEGER, stop INTEGER, size INTEGER, checksum TEXT, piece INTEGER, "
        "data BLOB, UNIQUE (key, start, piece))",
        "CREATE TABLE cells (id TEXT PRIMARY KEY, entry TEXT, checksum TEXT)",
    ],
}
HEADER = b"SQLite format 3\0\x10\0\1\1\0\x40\x20\x20"  # the part that never changes, with PAGE in it
# These are the machine's troubles. Any other error of SQLite's comes from what is in the file.
NOT_DAMAGE = ("BUSY", "LOCKED", "NOMEM", "READONLY", "IOERR", "FULL", "CANTOPEN", "PERM")


class Journal:
    """Nothing counts until `commit`, which is atomic. Reads are short, so that a reader never holds up the writer."""

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path, self.version = path, 2
        if not (create or path.exists()):
            raise DamageError(path, "it is missing")
        # Also a reader must be able to roll back what a killed writer left half done.
        self.db = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}", timeout=BUSY_SECONDS, uri=True
        )
        try:
            if create:
                self.db.executescript(f"PRAGMA page_size={PAGE}; BEGIN; {'; '.join(SCHEMAS[2])}; COMMIT")
            else:
                self.version = self._version()
        except BaseException:
            self.close()
            raise

    def add(self, key: str, scores: Scores) -> None:
        self.add_packed(Packed.of(key, scores))

    def add_packed(self, chunk: Packed) -> None:
        head, data = (*chunk[:4], chunk.checksum()), memoryview(chunk.data)
        pieces = enumerate(data[at : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES))
        try:
            self.db.executemany("INSERT INTO chunks VALUES (?,?,?,?,?,?,?)", ((*head, *piece) for piece in pieces))
        except KeyboardInterrupt:  # the finished chunks are then committed, and half of this one must not be
            self.db.execute("DELETE FROM chunks WHERE key=? AND start=?", chunk[:2])
            raise

    def read(self, key: str, trials: int) -> Iterator[Scores]:
        """What there is of the first `trials` trials, in order."""
        for start, stop in self._spans(key, trials):
            if chunk := self._chunk(key, start):  # else the writer has just forgotten it
                yield between(chunk.scores(), 0, trials) if stop > trials else chunk.scores()

    def missing(self, key: str, trials: int) -> list[range]:
        edges = [0, *(edge for span in self._spans(key, trials) for edge in span), trials]
        return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop]

    def lacks(self, chunk: Packed) -> bool:
        """Whether none of its trials is here."""
        query = "SELECT stop FROM chunks WHERE key=? AND start<? ORDER BY start DESC LIMIT 1"
        return all(stop <= chunk.start for (stop,) in self._ask(query, chunk.key, chunk.stop))

    def forget(self, key: str) -> None:
        self.db.execute("DELETE FROM chunks WHERE key=?", (key,))

    def add_cells(self, entries: Iterable[dict[str, Any]]) -> None:
        texts = ((entry["id"], json.dumps(entry)) for entry in entries)
        self.db.executemany("REPLACE INTO cells VALUES (?,?,?)", ((id, x, checksum(x.encode())) for id, x in texts))

    def cells(self) -> list[dict[str, Any]]:
        """Every cell that has trials here, with `trials` reaching to the last of them."""
        last = dict(self._ask("SELECT key, max(stop) FROM chunks GROUP BY key"))
        entries = [entry_of(row) for row in self._ask("SELECT * FROM cells")]
        if not all(entries):
            raise DamageError(self.path, "the description of a cell does not match its checksum")
        return [entry | {"trials": last[entry["key"]]} for entry in entries if entry and entry["key"] in last]

    def check_structure(self) -> None:
        """A checksum cannot speak for a chunk that a broken index hides."""
        if self._ask("PRAGMA integrity_check(1)") != [("ok",)]:
            raise DamageError(self.path, "SQLite finds its pages inconsistent")

    def check(self) -> None:
        """Read all of it."""
        self.check_structure()
        self.cells()
        for key, start in self._ask("SELECT DISTINCT key, start FROM chunks"):
            self._chunk(key, start)

    def commit(self) -> None:
        self.db.commit()

    def close(self) -> None:
        self.db.close()

    def _version(self) -> int:
        schema = [sql for (sql,) in self._ask("SELECT sql FROM sqlite_master WHERE type='table'")]
        with self.path.open("rb") as file:
            header = file.read(72)
        if header.startswith(HEADER) and header[44:] == b"\0\0\0\4" + bytes(11) + b"\1" + bytes(12):
            for version, tables in SCHEMAS.items():
                if schema == tables:
                    return version
        raise DamageError(self.path, "it does not begin as a journal does")

    def _chunk(self, key: str, start: int) -> Packed | None:
        order = " ORDER BY piece" * (self.version > 1)
        if not (rows := self._ask(f"SELECT * FROM chunks WHERE key=? AND start=?{order}", key, start)):
            return None
        if not (chunk := chunk_of(rows)):
            raise DamageError(self.path, f"the chunk from trial {start} of the key {key} is not as it was stored")
        return chunk

    def _spans(self, key: str, trials: int) -> list[tuple[int, int]]:
        spans = self._ask("SELECT DISTINCT start, stop FROM chunks WHERE key=? AND start<? ORDER BY start", key, trials)
        if not all(type(edge) is int for span in spans for edge in span):
            raise DamageError(self.path, f"a chunk of the key {key} has lost its span")
        return spans

    def _ask(self, query: str, *values: Any) -> list[Any]:
        try:
            return self.db.execute(query, values).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(NOT_DAMAGE):
                raise
            raise DamageError(self.path, "SQLite cannot read it") from error


def chunk_of(rows: list[Any]) -> Packed | None:
    """The chunk that these rows of `chunks` hold in pieces, if it is sound as far as its format can tell."""
    if not all(isinstance(row[-1], bytes) for row in rows):
        return None
    key, start, stop, size, *stated, _ = rows[0]
    chunk = Packed(key, start, stop, size, b"".join(row[-1] for row in rows))
    if not stated:
        return chunk if isinstance(key, str) and chunk.legible() else None
    alike = [row[:-1] for row in rows] == [(*chunk[:4], chunk.checksum(), piece) for piece in range(len(rows))]
    return chunk if alike and all(type(number) is int for number in chunk[1:4]) else None


def entry_of(row: Any) -> dict[str, Any] | None:
    """Likewise for a row of `cells`."""
    id, text, *stated = row
    if not isinstance(text, str) or stated not in ([], [checksum(text.encode())]):
        return None
    try:
        entry = json.loads(text)
        return entry if entry["id"] == id and entry["key"] else None
    except (ValueError, KeyError, TypeError):
        return None
