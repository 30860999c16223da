"""Builds a sound journal of today's format from one that is damaged, missing or older, and from the tables."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from blindplay.engine.scores import Columns, Scores
from blindplay.protocols.atomic import atomic
from blindplay.studies.chunks import Packed, between
from blindplay.studies.journal import Journal, chunk_of, entry_of
from blindplay.studies.manifest import Manifest, vouches
from blindplay.studies.salvage import rows_in
from blindplay.studies.schema import JOURNAL, measures


def rebuild(folder: Path, manifest: Manifest, damaged: bool) -> list[str]:
    """Returns what the user should know. The old journal stays in its place until the new one is whole."""
    path, tables = folder / JOURNAL, StoredTables(folder, manifest)
    disputed: list[Packed] = []
    with atomic(path) as scratch:
        scratch.unlink(missing_ok=True)
        with closing(Journal(scratch, create=True)) as journal:
            for found, checked in _found(path):
                if isinstance(found, dict):
                    journal.add_cells([found])
                    continue
                # A chunk of format 1 needs the tables' word, or else a journal with nothing wrong in it.
                agree = checked or tables.agree(found)
                if agree is False:
                    disputed.append(found)
                elif (agree or not damaged) and _lacks(journal, found):
                    journal.add_packed(found)
            journal.add_cells(manifest["cells"])
            for key, scores in tables.lacked_by(journal, {chunk.key for chunk in disputed}):
                journal.add(key, scores)
            journal.commit()
        notes = [
            f"the journal and the tables disagree on trials {x.start} to {x.stop - 1} of {tables.cells[x.key]['title']}"
            ", so neither is believed"
            for x in disputed
        ]
        if disputed or (damaged and path.exists()):
            aside = Path(tempfile.mkdtemp(prefix="damaged-", dir=folder))
            for name in [JOURNAL, *manifest["files"] * bool(disputed)]:
                if (folder / name).exists():
                    shutil.copy(folder / name, aside)
            notes.append(f"the damaged files are kept in {aside}, which you may delete")
        for leftover in "journal", "wal", "shm":  # SQLite would apply these to the new file
            path.with_name(f"{JOURNAL}-{leftover}").unlink(missing_ok=True)
    return notes


def _found(path: Path) -> Iterator[tuple[Packed | dict[str, Any], bool]]:
    """Chunks and cells' entries, each with whether a checksum vouches for it."""
    pieces: dict[Any, dict[Any, Any]] = defaultdict(dict)
    for row in rows_in(path):
        if len(row) in (2, 3) and (entry := entry_of(row)):
            yield entry, len(row) == 3
        elif len(row) == 5 and (chunk := chunk_of([row])):
            yield chunk, False
        elif len(row) == 7 and isinstance(row[5], int):
            held = pieces[row[:5]]
            held[row[5]] = row
            if chunk := chunk_of([held[piece] for piece in sorted(held)]):
                del pieces[row[:5]]
                yield chunk, True


def _lacks(journal: Journal, chunk: Packed) -> bool:
    return any(gap.start <= chunk.start for gap in journal.missing(chunk.key, chunk.stop) if gap.stop == chunk.stop)


class StoredTables:
    """The trials that the sound tables hold, as the journal held them."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        ordered = sorted(manifest["cells"], key=lambda cell: cell["trials"])
        self.cells = {cell["key"]: cell for cell in ordered if not cell.get("error")}
        self.sound: dict[str, bool] = {}
        self.last: tuple[str, Scores | None] = ("", None)

    def agree(self, chunk: Packed) -> bool | None:
        """None if the tables do not have these trials."""
        if chunk.key not in self.cells or (held := self._scores(self.cells[chunk.key])) is None:
            return None
        if not len(held := between(held, chunk.start, chunk.stop)):
            return None
        ours = between(chunk.scores(), held.rows["trial"][0], held.rows["trial"][-1] + 1)
        pairs = (held.rows, ours.rows), (held.trace, ours.trace), (held.state, ours.state)
        return all(
            a.keys() == b.keys() and all(np.array_equal(a[x].ravel(), b[x].ravel(), equal_nan=True) for x in a)
            for a, b in pairs
        )

    def lacked_by(self, journal: Journal, disputed: set[str]) -> Iterator[tuple[str, Scores]]:
        for key, cell in self.cells.items():
            gaps = journal.missing(key, cell["trials"])
            if gaps and key not in disputed and (scores := self._scores(cell)):
                for gap in gaps:
                    numbers = between(scores, gap.start, gap.stop).rows["trial"]
                    for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if len(numbers) else ():
                        yield key, between(scores, run[0], run[-1] + 1)

    def _scores(self, cell: dict[str, Any]) -> Scores | None:
        if self.last[0] != cell["key"]:
            try:
                self.last = cell["key"], self._read(cell)
            except (pa.ArrowException, OSError, ValueError, KeyError):  # it is damaged, or has no such rows
                self.last = cell["key"], None
        return self.last[1]

    def _read(self, cell: dict[str, Any]) -> Scores:
        rows = self._columns("trials", cell)
        trace = self._columns("trace", cell) if cell["recorded"]["rounds"] else {}
        state = {}
        for name in cell["recorded"]["state"]:
            values = self._columns("state", cell, ("field", "=", name))["values"]
            shape = self.manifest.get("shapes", {}).get(cell["key"], {}).get(name, [-1])
            state[name] = values.reshape(len(rows["trial"]), cell["game"]["n"], *shape)
        return Scores(rows, trace, state)

    def _columns(self, name: str, cell: dict[str, Any], *filters: Any) -> Columns:
        path = self.folder / f"{name}.parquet"
        if name not in self.sound:
            self.sound[name] = vouches(self.manifest, path)
        if not self.sound[name]:
            raise ValueError(f"{path} is missing or damaged")
        wanted = measures(name, [cell])
        table = pq.read_table(path, columns=list(wanted), filters=[("cell", "=", cell["id"]), *filters])
        single = {metric["column"] for metric in cell.get("metrics", ()) if metric["entries"] == "one"}
        columns = {}
        for column in wanted:
            values = table[column].combine_chunks()
            if pa.types.is_list(values.type):
                shape = [] if column in single else [-1]
                columns[column] = values.flatten().to_numpy(zero_copy_only=False).reshape(len(values), *shape)
            else:
                columns[column] = values.to_numpy(zero_copy_only=False)
        return columns
