"""Turns the journal's chunks into flat tables, a bounded batch at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from blindplay.engine.scores import Columns
from blindplay.studies.arrays import from_list, from_numpy
from blindplay.studies.journal import Journal
from blindplay.studies.schema import BRIEF, FIRST, UNRESTRICTED, figures, measures
from blindplay.studies.tally import Tally

BATCH_ROWS, BATCH_BYTES = 2**14, 2**21
OPENING_SEATS = 256


class Tables:
    """The tables of these cells, which are entries of a manifest."""

    def __init__(self, journal: Journal, cells: Sequence[dict[str, Any]]) -> None:
        self.journal, self.entries = journal, cells
        self.figures: dict[str, dict[str, Any]] = {}
        self.schemas: dict[str, pa.Schema] = {}
        self.shapes: dict[str, dict[str, list[int]]] = {}  # by key and field, since `state` holds flat lists
        # The trials that a failed cell did finish are a biased sample.
        self.sound = [(place, cell) for place, cell in enumerate(cells) if not cell.get("error")]

    @cached_property
    def cells(self) -> pa.Table:
        rows = [{"cell": e["id"]} | e["columns"] | UNRESTRICTED | e["restrictions"] for e in self.entries]
        found = dict.fromkeys(name for row in rows for name in row) | dict.fromkeys([*BRIEF, *UNRESTRICTED])
        names = [*(name for name in FIRST if name in found), *(x for x in found if x not in (*FIRST, *UNRESTRICTED))]
        return pa.table({name: _column([row.get(name) for row in rows]) for name in [*names, *UNRESTRICTED]})

    def schema(self, table: str) -> pa.Schema:
        if table not in self.schemas:
            described = self.cells.schema if table == "trials" else self.cells.select(BRIEF).schema
            self.schemas[table] = pa.schema([*described, *measures(table, self.entries).items()])
        return self.schemas[table]

    def batches(self, table: str) -> Iterator[pa.Table]:
        held: list[tuple[int, Columns]] = []
        rows = size = 0
        for place, cell in self.sound:
            for columns in self._parts(table, cell):
                held.append((place, columns))
                rows, size = rows + _length(columns), size + sum(values.nbytes for values in columns.values())
                if rows >= BATCH_ROWS or size >= BATCH_BYTES:
                    yield self._batch(table, held)
                    held, rows, size = [], 0, 0
        if held:
            yield self._batch(table, held)

    def summary(self) -> pa.Table:
        rows = []
        for cell in self.entries:
            if cell.get("error"):
                rows.append({"status": "failed"} | Tally().figures())
                continue
            if cell["id"] not in self.figures:
                deque(self._rows(cell), maxlen=0)
            rows.append(self.figures[cell["id"]])
        kinds = figures(self.entries)
        columns = [from_list([_figure(row.get(name), kind) for row in rows], kind) for name, kind in kinds.items()]
        return pa.table([*self.cells.columns, *columns], [*self.cells.column_names, *kinds])

    def _rows(self, cell: dict[str, Any]) -> Iterator[Columns]:
        """Sums them up on the way, which spares `summary` a second reading."""
        tally = Tally()
        for scores in self.journal.read(cell["key"], cell["trials"]):
            tally.add(scores.rows)
            if scores.state:
                self.shapes[cell["key"]] = {name: list(values.shape[2:]) for name, values in scores.state.items()}
            yield scores.rows
        status = "finished" if tally.trials == cell["trials"] else "unfinished"
        self.figures[cell["id"]] = {"status": status} | tally.figures()

    def _parts(self, table: str, cell: dict[str, Any]) -> Iterable[Columns]:
        chunks = self.journal.read(cell["key"], cell["trials"])
        if table == "trials":
            return self._rows(cell)
        if table == "trace" and cell["recorded"]["rounds"]:
            return (scores.trace for scores in chunks)
        if table == "state" and cell["recorded"]["state"]:
            return (_state(scores.rows["trial"], *field) for scores in chunks for field in scores.state.items())
        if table == "openings" and cell.get("opening"):
            traces = (scores.trace for scores in self.journal.read(cell["opening"], 1))
            return (trace | {"actions": trace["actions"][:, :OPENING_SEATS]} for trace in traces)
        return ()

    def _batch(self, table: str, held: list[tuple[int, Columns]]) -> pa.Table:
        schema, lengths = self.schema(table), [_length(columns) for _, columns in held]
        described = self.cells if table == "trials" else self.cells.select(BRIEF)
        arrays = described.take(from_numpy(np.repeat([place for place, _ in held], lengths))).columns
        for field in list(schema)[len(arrays) :]:
            parts = [columns.get(field.name) for _, columns in held]
            if pa.types.is_list(field.type):
                arrays.append(pa.concat_arrays([_lists(x, n, field) for x, n in zip(parts, lengths, strict=True)]))
            else:
                filled = [np.full(n, np.nan) if x is None else x for x, n in zip(parts, lengths, strict=True)]
                values = np.concatenate(filled)
                array = from_list(values.tolist(), field.type) if values.dtype == object else from_numpy(values)
                arrays.append(array.cast(field.type))
        return pa.table(arrays, schema=schema)


def _length(columns: Columns) -> int:
    return len(columns["trial"])


def _column(values: list[Any]) -> pa.Array:
    """Numbers, flags or text. Cells that disagree about a column's type make it text."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds in ({int}, {bool}) and all(abs(value or 0) < 2**63 for value in values):
        return from_list(values, pa.int64() if kinds == {int} else pa.bool_())
    if kinds and kinds <= {int, float}:
        return from_list(values, pa.float64())
    return from_list([None if value is None else str(value) for value in values], pa.string())


def _lists(values: Any, count: int, field: pa.Field) -> pa.Array:
    if values is None:
        return pa.nulls(count, field.type)
    width = values.shape[1] if values.ndim > 1 else 1
    entries = from_numpy(values.ravel(), gaps=field.name != "values")  # a state's NaN is a value, and no gap
    return pa.ListArray.from_arrays(from_numpy(np.arange(count + 1, dtype=np.int32) * width), entries, field.type)


def _figure(value: Any, kind: pa.DataType) -> Any:
    return [value] if isinstance(value, float) and pa.types.is_list(kind) else value


def _state(trials: Any, name: str, values: Any) -> Columns:
    count, seats = values.shape[:2]
    return {
        "trial": np.repeat(trials, seats),
        "seat": np.tile(np.arange(seats), count),
        "field": np.full(count * seats, name, object),
        "values": values.reshape(count * seats, -1),
    }
