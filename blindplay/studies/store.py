"""Writes a study's folder: one writer at a time, and every file whole or not at all."""

import csv
import json
import os
import platform
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa
import pyarrow.parquet as pq

from blindplay.engine.experiment import HISTORY_VERSION
from blindplay.protocols.atomic import SCRATCH, atomic
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.studies.journal import Journal
from blindplay.studies.load import read_manifest
from blindplay.studies.schema import FORMAT, FORMAT_VERSION, JOURNAL, MANIFEST, SUMMARY, TABLES
from blindplay.studies.tables import Tables

LOCK = ".blindplay.lock"
DERIVED = [SUMMARY, "summary.parquet", *(f"{table}.parquet" for table in TABLES)]
LIBRARIES = ("blindplay", "numba", "numpy", "pyarrow", "ray")


class Store:
    def __init__(self, folder: Path, journal: Journal) -> None:
        self.folder, self.journal = folder, journal
        self.manifest = read_manifest(folder)

    def holds(self, study: Any, cells: list[dict[str, Any]]) -> bool:
        """Whether exactly this study is here, finished and with all its tables."""
        old = self.manifest
        same = old["status"] == "finished" and old["study"] == study and old["cells"] == cells
        return same and all((self.folder / name).exists() for name in old["files"])

    def begin(self, study: Any, cells: list[dict[str, Any]]) -> None:
        earlier = {cell["id"] for cell in self.manifest["cells"]}
        self.journal.add_cells(cells)
        self.journal.commit()
        self.manifest = _manifest(study, cells)
        _write_manifest(self.folder, self.manifest)
        if earlier - {cell["id"] for cell in cells}:  # the tables would pass for results of the new cells
            for name in DERIVED:
                (self.folder / name).unlink(missing_ok=True)

    def finish(self, status: str, audit: list[dict[str, Any]]) -> None:
        """Derive the tables from the journal. The manifest comes last, and vouches for them."""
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
        self.manifest |= {"status": status, "audit": audit, "files": files}
        _write_manifest(self.folder, self.manifest)


@contextmanager
def open_store(out: str | os.PathLike[str]) -> Iterator[Store]:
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
        if not (folder / MANIFEST).exists():
            _write_manifest(folder, _manifest({}, []))
        with closing(Journal(folder / JOURNAL, create=True)) as journal:
            yield Store(folder, journal)
    except (OSError, sqlite3.OperationalError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise BlindplayError(
            f"cannot write to {folder}: {cause}. The trials stored so far are safe, and the same command resumes"
        ) from error
    except sqlite3.DatabaseError as error:
        raise BlindplayError(f"{folder / JOURNAL} is damaged ({error}); choose another folder") from error
    finally:
        lock.release()


def _check_ours(folder: Path) -> None:
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir()} - {LOCK, SCRATCH, ".DS_Store", "lost+found"}
    if names and MANIFEST not in names:
        raise InputError(f"{folder} holds other files, such as {min(names)}; choose a new or empty folder")
    if names and read_manifest(folder)["cells"] and JOURNAL not in names:
        raise InputError(f"{folder} has lost its {JOURNAL}, so it can be read but not resumed; choose another folder")


def _manifest(study: Any, cells: list[dict[str, Any]]) -> dict[str, Any]:
    seeds = sorted({cell["columns"]["seed"] for cell in cells})
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "history_version": HISTORY_VERSION,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "status": "running",
        "seed": seeds[0] if len(seeds) == 1 else seeds,
        "study": study,
        "files": [],
        "audit": [],
        "cells": cells,
    }


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """A line for each key, and for each cell."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in manifest.items() if key != "cells"]
    lines.append('"cells": [\n' + ",\n".join(map(json.dumps, manifest["cells"])) + "\n]")
    with atomic(folder / MANIFEST) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _write_csv(table: pa.Table, path: Path) -> None:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that begins like a formula."""
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    # The mark tells spreadsheets that this is UTF-8. Quotes keep those that split at `;` from starting a cell there.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(inert, table.column_names))
        writer.writerows(map(inert, row) for row in zip(*table.to_pydict().values(), strict=True))
