"""Writes a study's folder: one writer at a time, and every file whole or not at all."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa
import pyarrow.parquet as pq

from blindplay.protocols.atomic import SCRATCH, atomic
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.studies.damage import DamageError, file_checksum
from blindplay.studies.journal import Journal
from blindplay.studies.manifest import Manifest, is_study, new_manifest, read_manifest, vouches, write_manifest
from blindplay.studies.repair import rebuild
from blindplay.studies.schema import FORMAT, FORMAT_VERSION, JOURNAL, SUMMARY, TABLES
from blindplay.studies.tables import Tables

LOCK = ".blindplay.lock"
LITTER = (".DS_Store", "lost+found")
DERIVED = [SUMMARY, "summary.parquet", *(f"{table}.parquet" for table in TABLES)]


class Store:
    def __init__(self, folder: Path, journal: Journal, manifest: Manifest, note: Callable[[str], None]) -> None:
        self.folder, self.journal, self.manifest = folder, journal, manifest
        broken = [name for name in manifest["files"] if not vouches(manifest, folder / name)]
        self.whole = not broken and manifest["format_version"] == FORMAT_VERSION
        for name in broken:
            note(f"{folder / name} is {'damaged' if (folder / name).exists() else 'missing'}, and is written again")

    def holds(self, study: Any, cells: list[dict[str, Any]]) -> bool:
        """Whether exactly this study is here, finished and with all its tables."""
        old = self.manifest
        same = old["status"] == "finished" and old["study"] == study and old["cells"] == cells
        return same and self.whole

    def begin(self, study: Any, cells: list[dict[str, Any]]) -> None:
        earlier = {cell["id"] for cell in self.manifest["cells"]}
        self.journal.add_cells(cells)
        self.journal.commit()
        self.manifest = new_manifest(study, cells)
        write_manifest(self.folder, self.manifest)
        if earlier - {cell["id"] for cell in cells}:  # the tables would pass for results of the new cells
            for name in DERIVED:
                (self.folder / name).unlink(missing_ok=True)

    def write_tables(self) -> None:
        """Derive them from the journal. They count once `conclude` has written the manifest, which vouches for them."""
        self.journal.commit()
        tables, files = Tables(self.journal, self.manifest["cells"]), [SUMMARY, "summary.parquet"]
        recorded = [cell["recorded"] for cell in self.manifest["cells"]]
        wanted = {"trace": any(one["rounds"] for one in recorded), "state": any(one["state"] for one in recorded)}
        for table in TABLES:
            path = self.folder / f"{table}.parquet"
            if not wanted.get(table, True):
                path.unlink(missing_ok=True)
                continue
            files.append(path.name)
            schema = tables.schema(table).with_metadata({"format": FORMAT, "format_version": str(FORMAT_VERSION)})
            with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
                for batch in tables.batches(table):
                    writer.write_table(batch)
        summary = tables.summary()
        with atomic(self.folder / "summary.parquet") as scratch:
            pq.write_table(summary, scratch)
        with atomic(self.folder / SUMMARY) as scratch:
            _write_csv(summary, scratch)
        checksums = {name: file_checksum(self.folder / name) for name in files}
        self.manifest |= {"files": files, "checksums": checksums, "shapes": tables.shapes}

    def conclude(self, status: str, audit: list[dict[str, Any]]) -> None:
        self.journal.commit()
        self.manifest |= {"status": status, "audit": audit}
        write_manifest(self.folder, self.manifest)


@contextmanager
def open_store(out: str | os.PathLike[str], note: Callable[[str], None] = lambda text: None) -> Iterator[Store]:
    """Locks the folder, and first mends whatever is damaged in it, with a `note` for each thing."""
    folder = Path(out).expanduser()
    lock = filelock.FileLock(folder / LOCK, blocking=False)
    try:
        _check_ours(folder)
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another process is writing to {folder}; wait for it, or choose another folder") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        manifest = _mend(folder, note)
        with closing(Journal(folder / JOURNAL)) as journal:
            yield Store(folder, journal, manifest, note)
    except (OSError, sqlite3.OperationalError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise BlindplayError(
            f"cannot write to {folder}: {cause}. The trials stored so far are safe, and the same command resumes"
        ) from error
    except sqlite3.DatabaseError as error:
        raise DamageError(folder / JOURNAL, str(error)) from error
    finally:
        lock.release()


def _check_ours(folder: Path) -> None:
    if not folder.exists() or is_study(folder):
        return
    if names := {path.name for path in folder.iterdir()} - {LOCK, SCRATCH, f"{SCRATCH}-journal", *LITTER}:
        raise InputError(f"{folder} holds other files, such as {min(names)}; choose a new or empty folder")


def _mend(folder: Path, note: Callable[[str], None]) -> Manifest:
    """Leaves a sound journal of today's format, and returns the manifest as far as it can be believed."""
    manifest, new = None, not is_study(folder)
    try:
        manifest = None if new else read_manifest(folder)
    except DamageError as damage:
        note(f"{damage.path} is damaged ({damage.problem}), and is written again")
    damaged = current = False
    try:
        if not new:
            with closing(Journal(folder / JOURNAL)) as journal:
                journal.check()
                current = journal.version == FORMAT_VERSION
    except DamageError as damage:
        note(f"{damage.path} is damaged ({damage.problem}). Its sound trials are kept, and the rest are played again")
        damaged = True
    known = manifest or new_manifest({}, [])
    for text in [] if current else rebuild(folder, known, damaged):
        note(text)
    if not manifest:
        write_manifest(folder, known)
    return known


def _write_csv(table: pa.Table, path: Path) -> None:
    def field(value: Any) -> str:
        """A gap is left bare, or some readers would take its whole column for text."""
        if not isinstance(value, str | list):
            return "" if value is None else repr(value)
        text = json.dumps(value) if isinstance(value, list) else value
        inert = "'" * text.lstrip().startswith(tuple("=+-@"))  # a spreadsheet would run it as a formula
        return '"' + inert + text.replace('"', '""') + '"'

    # The mark tells spreadsheets that this is UTF-8. Quotes keep those that split at `;` from starting a cell there.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for row in [table.column_names, *zip(*table.to_pydict().values(), strict=True)]:
            file.write(",".join(map(field, row)) + "\r\n")
