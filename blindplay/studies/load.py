"""Reads a stored study."""

import os
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import one_of
from blindplay.studies.damage import DamageError
from blindplay.studies.journal import Journal
from blindplay.studies.manifest import WHOLE, read_manifest, vouches
from blindplay.studies.schema import JOURNAL, MANIFEST, TABLES
from blindplay.studies.tables import Tables

Places = dict[str, list[tuple[int, int, int]]]  # of each cell's rows: a row group, the first of them, and their count


def load(folder: str | os.PathLike[str], *, frames: str = "pandas", earlier: bool = False) -> "Study":
    """Open a stored study, finished or not.

    A damaged table is named in a warning, and its rows come from the journal. Any other damage raises an error.

    Args:
        folder: Where `sweep` or `run` stored it.
        frames: The kind of its tables: "pandas", "polars" or "arrow".
        earlier: Also give the cells and trials that the folder keeps from earlier versions of the study.
    """
    study = Study(Path(folder).expanduser(), frames, earlier)
    if study.status == "audit failed":
        warnings.warn(f"the study in {folder} failed its audit, so its rows cannot be trusted", stacklevel=2)
    for name in study.manifest["files"]:
        study._sound(name)
    return study


class Study:
    """A stored study, as `load` opens it from `folder`, `frames` and `earlier`.

    Each table is read on first use, and has a column `cell` that is a key of `cells`.
    """

    def __init__(self, folder: Path, frames: str = "pandas", earlier: bool = False) -> None:
        self.folder, self.earlier = folder.absolute(), earlier
        self.frames = one_of("kind of frame", frames, ("pandas", "polars", "arrow"))
        self.manifest = read_manifest(folder)
        self._stamp = self._stat()
        self._files: dict[str, bool] = {}  # whether each matches its checksum
        self._places: dict[str, tuple[pq.FileMetaData, Places]] = {}  # by table
        self._journal_checked = False
        self.status: str = self.manifest["status"]
        self.audit: list[dict[str, Any]] = self.manifest["audit"]
        self.cells: dict[str, dict[str, Any]] = {cell["id"]: cell for cell in self.manifest["cells"]}
        if earlier:
            with self._journal() as journal:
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
        """The table `name`, such as "trace", in Arrow's form. With `cell`, only that cell's rows."""
        one_of("table", name, ["summary", *TABLES])
        cells = list(self.cells.values()) if cell is None else [self.cells[one_of("cell", cell, self.cells)]]
        path = self.folder / f"{name}.parquet"
        if self.manifest["files"] and not self.earlier and path.name not in self.manifest["files"]:
            return Tables(None, cells).schema(name).empty_table()  # type: ignore[arg-type]
        if self._sound(path.name):
            with _naming_damage(path), pq.ParquetFile(path) as file:
                return file.read() if cell is None else pq.read_table(path, filters=[("cell", "=", cell)])
        with self._journal() as journal:
            tables = Tables(journal, cells)
            if name == "summary":
                return tables.summary()
            return pa.concat_tables([tables.schema(name).empty_table(), *tables.batches(name)])

    def batches(self, name: str, cell: str, columns: list[str]) -> Iterator[pa.Table]:
        """These `columns` of the rows of `cell` in the table `name`, in order and a bounded batch at a time."""
        path = self.folder / f"{name}.parquet"
        if self._sound(path.name):
            with _naming_damage(path):
                if name not in self._places:
                    self._places[name] = _places(path)
                metadata, places = self._places[name]
                with pq.ParquetFile(path, metadata=metadata) as file:
                    for group, start, count in places.get(cell, ()):
                        yield file.read_row_group(group, columns, use_threads=False).slice(start, count)
        else:
            with self._journal() as journal:
                yield from (batch.select(columns) for batch in Tables(journal, [self.cells[cell]]).batches(name))

    def _sound(self, file: str) -> bool:
        """Whether this table may be read from its file."""
        path = self.folder / file
        # The folder may have taken another study since this one was opened.
        if self.earlier or file not in self.manifest["files"] or self._stamp != self._stat() or not path.exists():
            return False
        if file not in self._files:
            self._files[file] = vouches(self.manifest, path)
            if not self._files[file]:
                problem = DamageError(path, "it does not match its checksum, so the journal is read instead")
                warnings.warn(str(problem), stacklevel=3)
        return self._files[file]

    def _stat(self) -> tuple[int, int]:
        found = (self.folder / MANIFEST).stat()
        return found.st_ino, found.st_mtime_ns

    @contextmanager
    def _journal(self) -> Iterator[Journal]:
        try:
            with closing(Journal(self.folder / JOURNAL)) as journal:
                if not self._journal_checked:
                    journal.check_structure()
                    for cell in self.manifest["cells"] if self.status in WHOLE else ():
                        if not cell.get("error") and journal.missing(cell["key"], cell["trials"]):
                            raise DamageError(journal.path, f"it has lost trials of {cell['title']}")
                    self._journal_checked = True
                yield journal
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


def _places(path: Path) -> tuple[pq.FileMetaData, Places]:
    """The rows of a cell follow one another."""
    places: Places = {}
    with pq.ParquetFile(path, read_dictionary=["cell"]) as file:
        for group in range(file.num_row_groups):
            start, cells = 0, file.read_row_group(group, ["cell"], use_threads=False)["cell"]
            for run in cells.value_counts().to_pylist():
                places.setdefault(run["values"], []).append((group, start, run["counts"]))
                start += run["counts"]
        return file.metadata, places


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    """For format 1, whose tables have no checksum to fail first."""
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):
            raise InputError(f"cannot read {path}: {error}") from None
        raise DamageError(path, "it is not whole Parquet") from error
