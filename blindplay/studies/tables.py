"""Turns the journal's chunks into flat tables, a bounded batch at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from blindplay.engine.scores import Columns
from blindplay.studies.journal import Journal
from blindplay.studies.schema import BRIEF, FIGURES, FIRST, TABLES, UNRESTRICTED
from blindplay.studies.tally import Tally

BATCH_ROWS, BATCH_BYTES = 2**14, 2**21
OPENING_SEATS = 256


class Tables:
    """The tables of these cells, which are entries of a manifest."""

    def __init__(self, journal: Journal, cells: Sequence[dict[str, Any]]) -> None:
        self.journal, self.entries = journal, cells
        self.figures: dict[str, dict[str, Any]] = {}
        # The trials that a failed cell did finish are a biased sample.
        self.sound = [(place, cell) for place, cell in enumerate(cells) if not cell.get("error")]

    @cached_property
    def cells(self) -> pa.Table:
        rows = [{"cell": e["id"]} | e["columns"] | UNRESTRICTED | e["restrictions"] for e in self.entries]
        found = dict.fromkeys(name for row in rows for name in row) | dict.fromkeys([*BRIEF, *UNRESTRICTED])
        names = [*(name for name in FIRST if name in found), *(x for x in found if x not in (*FIRST, *UNRESTRICTED))]
        return pa.table({name: _column([row.get(name) for row in rows]) for name in [*names, *UNRESTRICTED]})

    def schema(self, table: str) -> pa.Schema:
        absent = {
            "outcome": all(cell["game"]["disperses"] for cell in self.entries),
            "actions": table == "trace" and not any(cell["recorded"]["actions"] for cell in self.entries),
        }
        described = self.cells.schema if table == "trials" else self.cells.select(BRIEF).schema
        return pa.schema([*described, *(item for item in TABLES[table].items() if not absent.get(item[0]))])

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
        figures = pa.Table.from_pylist(rows, pa.schema(FIGURES))
        return pa.table([*self.cells.columns, *figures.columns], [*self.cells.column_names, *FIGURES])

    def _rows(self, cell: dict[str, Any]) -> Iterator[Columns]:
        """Sums them up on the way, which spares `summary` a second reading."""
        tally = Tally()
        for scores in self.journal.read(cell["key"], cell["trials"]):
            tally.add(scores.rows)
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
        described = self.cells.select([name for name in schema.names if name not in TABLES[table]])
        arrays = described.take(np.repeat([place for place, _ in held], lengths)).columns
        for field in list(schema)[len(arrays) :]:
            parts = [columns.get(field.name) for _, columns in held]
            if pa.types.is_list(field.type):
                arrays.append(pa.concat_arrays([_lists(x, n, field.type) for x, n in zip(parts, lengths, strict=True)]))
            else:
                arrays.append(pa.array(np.concatenate(parts), field.type, from_pandas=True))  # type: ignore[arg-type]
        return pa.table(arrays, schema=schema)


def _length(columns: Columns) -> int:
    return len(columns["trial"])


def _column(values: list[Any]) -> pa.Array:
    """Numbers, flags or text. Cells that disagree about a column's type make it text."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds in ({int}, {bool}) and all(abs(value or 0) < 2**63 for value in values):
        return pa.array(values)
    if kinds and kinds <= {int, float}:
        return pa.array([None if value is None else float(value) for value in values])
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _lists(values: Any, count: int, kind: pa.DataType) -> pa.Array:
    if values is None:
        return pa.nulls(count, kind)
    return pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * values.shape[1], values.ravel(), kind)


def _state(trials: Any, name: str, values: Any) -> Columns:
    count, seats = values.shape[:2]
    return {
        "trial": np.repeat(trials, seats),
        "seat": np.tile(np.arange(seats), count),
        "field": np.full(count * seats, name, object),
        "values": values.reshape(count * seats, -1),
    }
