"""Builds a sound journal of today's format from one that is damaged, missing or older, and from the tables."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from blindplay.protocols.atomic import atomic
from blindplay.studies.chunks import Packed, between
from blindplay.studies.journal import Journal, chunk_of, entry_of
from blindplay.studies.manifest import Manifest
from blindplay.studies.salvage import rows_in
from blindplay.studies.schema import JOURNAL
from blindplay.studies.table_trials import TableTrials


def rebuild(folder: Path, manifest: Manifest, damaged: bool) -> list[str]:
    """Returns what the user should know. The old journal stays in its place until the new one is whole."""
    path, tables = folder / JOURNAL, TableTrials(folder, manifest)
    disputed: list[Packed] = []
    with atomic(path) as scratch:
        scratch.unlink(missing_ok=True)
        with closing(Journal(scratch, create=True)) as journal:
            for found, checked in _found(path):
                if isinstance(found, dict):
                    journal.add_cells([found])
                    continue
                # A chunk of format 1 needs the tables' word, or else a journal with nothing wrong in it.
                agree = checked or _agree(found, tables)
                if agree is False:
                    disputed.append(found)
                elif (agree or not damaged) and journal.lacks(found):
                    journal.add_packed(found)
            journal.add_cells(manifest["cells"])
            for key in tables.cells.keys() - {chunk.key for chunk in disputed}:
                for gap in journal.missing(key, tables.cells[key]["trials"]):
                    for scores in tables.read(key, gap):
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


def _agree(chunk: Packed, tables: TableTrials) -> bool | None:
    """None if the tables do not have these trials."""
    scores, verdicts = chunk.scores(), []
    for held in tables.read(chunk.key, range(chunk.start, chunk.stop)):
        ours = between(scores, held.rows["trial"][0], held.rows["trial"][-1] + 1)
        for a, b in (held.rows, ours.rows), (held.trace, ours.trace), (held.state, ours.state):
            verdicts.append(a.keys() == b.keys() and all(np.array_equal(a[x].ravel(), b[x].ravel(), True) for x in a))
    return all(verdicts) if verdicts else None
