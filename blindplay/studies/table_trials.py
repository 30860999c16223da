"""Reads trials back from a study's tables, as the journal held them."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from blindplay.engine.scores import Columns, Scores
from blindplay.studies.manifest import Manifest, vouches
from blindplay.studies.schema import measures

CHUNK_TRIALS = 1024


class TableTrials:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.shapes = manifest.get("shapes", {})
        ordered = sorted(manifest["cells"], key=lambda cell: cell["trials"])
        self.cells = {cell["key"]: cell for cell in ordered if not cell.get("error")}
        self.files = {name: _File(folder / f"{name}.parquet", manifest) for name in ("trials", "trace", "state")}

    def read(self, key: str, trials: range) -> Iterator[Scores]:
        """What sound tables have of these trials, in consecutive runs."""
        try:
            if key in self.cells and len(numbers := self.files["trials"].find(self.cells[key], trials)[0]):
                for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1):
                    for part in np.split(run, range(CHUNK_TRIALS, len(run), CHUNK_TRIALS)):
                        yield self._scores(self.cells[key], range(part[0], part[-1] + 1))
        except (pa.ArrowException, OSError, ValueError, KeyError, IndexError):  # damaged, or without this cell
            return

    def _scores(self, cell: dict[str, Any], trials: range) -> Scores:
        rows = self.files["trials"].columns(cell, trials)
        trace = self.files["trace"].columns(cell, trials) if cell["recorded"]["rounds"] else {}
        state = {}
        for name in cell["recorded"]["state"]:
            shape = self.shapes.get(cell["key"], {}).get(name, [-1])  # format 1 kept none
            values = self.files["state"].columns(cell, trials, name)["values"]
            state[name] = values.reshape(len(trials), cell["game"]["n"], *shape)
        return Scores(rows, trace, state)


class _File:
    """Finds a cell's rows by their place, since a filter would scan the whole file for each cell."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self.held: tuple[range, Any] = range(0), None  # the row groups that were read last

    @cached_property
    def file(self) -> pq.ParquetFile | None:
        return pq.ParquetFile(self.path) if vouches(self.manifest, self.path) else None

    @cached_property
    def index(self) -> tuple[dict[str, tuple[Any, Any]], Any]:
        """Each cell's column `trial` in order, with the row of each entry, and the first row of each group."""
        if not self.file:
            return {}, None
        table = pq.read_table(self.path, columns=["cell", "trial"], read_dictionary=["cell"])
        counts, trials = table["cell"].combine_chunks().value_counts(), table["trial"].to_numpy()
        edges = np.cumsum([0, *counts.field("counts").to_pylist()])
        spans = zip(counts.field("values").to_pylist(), edges, edges[1:], strict=False)
        groups = [self.file.metadata.row_group(at).num_rows for at in range(self.file.num_row_groups)]
        rows = {id: first + np.argsort(trials[first:end], kind="stable") for id, first, end in spans}
        return {id: (trials[own], own) for id, own in rows.items()}, np.cumsum([0, *groups])

    def find(self, cell: dict[str, Any], trials: range) -> tuple[Any, Any]:
        """The entries of the index for these trials."""
        numbers, rows = self.index[0][cell["id"]]
        wanted = slice(*np.searchsorted(numbers, [trials.start, trials.stop]))
        return numbers[wanted], rows[wanted]

    def columns(self, cell: dict[str, Any], trials: range, field: str | None = None) -> Columns:
        places, starts = np.sort(self.find(cell, trials)[1]), self.index[1]
        low, high = np.searchsorted(starts, places[[0, -1]], "right") - 1
        if self.file and self.held[0] != (groups := range(low, high + 1)):
            self.held = groups, self.file.read_row_groups(groups)
        table = self.held[1].take(places - starts[low])
        if field is not None:
            table = table.filter(np.array(table["field"].to_pylist()) == field)
        single = {metric["column"] for metric in cell.get("metrics", ()) if metric["entries"] == "one"}
        return {name: _array(table[name], name in single) for name in measures(self.path.stem, [cell])}


def _array(column: pa.ChunkedArray, single: bool) -> Any:
    values = column.combine_chunks()
    if not pa.types.is_list(values.type):
        return values.to_numpy(zero_copy_only=False)
    return values.flatten().to_numpy(zero_copy_only=False).reshape(len(values), *([] if single else [-1]))
