"""Reads a stored study."""

import json
import os
import sqlite3
import warnings
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import one_of
from blindplay.studies.journal import Journal
from blindplay.studies.schema import FORMAT, FORMAT_VERSION, JOURNAL, MANIFEST, TABLES
from blindplay.studies.tables import Tables


def load(folder: str | os.PathLike[str], *, frames: str = "pandas", earlier: bool = False) -> "Study":
    """The study in `folder`, finished or not, with its tables as `frames`: "pandas", "polars" or "arrow".

    With `earlier`, it also has the cells and trials that the folder keeps from earlier versions of the study.
    """
    study = Study(Path(folder).expanduser(), frames, earlier)
    if study.status == "audit failed":
        warnings.warn(f"the study in {folder} failed its audit, so its rows cannot be trusted", stacklevel=2)
    return study


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{folder} holds no study: cannot read its {MANIFEST}: {error.strerror}") from None
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{folder} holds no study: its {MANIFEST} is damaged, or is another program's")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder} is stored in format {manifest.get('format_version')}, and this blindplay reads format "
            f"{FORMAT_VERSION}; upgrade blindplay"
        )
    return manifest


class Study:
    """A stored study. Each table is read on first use, and has a column `cell` that is a key of `cells`."""

    def __init__(self, folder: Path, frames: str = "pandas", earlier: bool = False) -> None:
        self.folder, self.earlier = folder.absolute(), earlier
        self.frames = one_of("kind of frame", frames, ("pandas", "polars", "arrow"))
        self.manifest = read_manifest(folder)
        self._stamp = self._stat()
        self.status: str = self.manifest["status"]
        self.audit: list[dict[str, Any]] = self.manifest["audit"]
        self.cells: dict[str, dict[str, Any]] = {cell["id"]: cell for cell in self.manifest["cells"]}
        if earlier:
            with closing(self._journal()) as journal:
                for cell in journal.cells():
                    self.cells[cell["id"]] = self.cells.get(cell["id"], cell) | {"trials": cell["trials"]}

    @cached_property
    def trials(self) -> Any:
        """A row for each trial."""
        return self._frame("trials")

    @cached_property
    def summary(self) -> Any:
        """A row for each cell."""
        return self._frame("summary")

    @cached_property
    def trace(self) -> Any:
        """A row for each recorded round of each trial."""
        return self._frame("trace")

    @cached_property
    def state(self) -> Any:
        """A row for each recorded field of each agent, at the end of each trial."""
        return self._frame("state")

    @cached_property
    def openings(self) -> Any:
        """Who played what in the first rounds of trial 0, for a few cells."""
        return self._frame("openings")

    def table(self, name: str, cell: str | None = None) -> pa.Table:
        """One of the tables above in Arrow's form, or only one cell's rows of it."""
        one_of("table", name, ["summary", *TABLES])
        cells = list(self.cells.values()) if cell is None else [self.cells[one_of("cell", cell, self.cells)]]
        path = self.folder / f"{name}.parquet"
        # The folder may have taken another study since this one was opened.
        if self.manifest["files"] and not self.earlier and self._stamp == self._stat():
            if path.name not in self.manifest["files"]:
                return Tables(None, cells).schema(name).empty_table()  # type: ignore[arg-type]
            if path.exists():
                return pq.read_table(path, filters=cell and [("cell", "=", cell)])
        with closing(self._journal()) as journal:
            tables = Tables(journal, cells)
            if name == "summary":
                return tables.summary()
            return pa.concat_tables([tables.schema(name).empty_table(), *tables.batches(name)])

    def _stat(self) -> tuple[int, int]:
        found = (self.folder / MANIFEST).stat()
        return found.st_ino, found.st_mtime_ns

    def _journal(self) -> Journal:
        try:
            return Journal(self.folder / JOURNAL)
        except sqlite3.Error as error:
            raise InputError(f"cannot read {self.folder / JOURNAL}: {error}") from None

    def _frame(self, name: str) -> Any:
        table = self.table(name)
        if self.frames == "polars":
            try:
                import polars
            except ImportError:
                raise InputError("polars is not installed: pip install polars") from None
            return polars.from_arrow(table)
        return table.to_pandas() if self.frames == "pandas" else table

    def __repr__(self) -> str:
        return f"<study of {len(self.cells):,} cells in {self.folder}, {self.status}>"
