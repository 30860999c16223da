"""One way to read trials, whether they are in a study's folder or in the results of runs."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from blindplay.coordinator.result import Result
from blindplay.engine.scores import Scores
from blindplay.protocols.errors import InputError
from blindplay.studies.cells import Cell, describe_cells
from blindplay.studies.load import Study, load
from blindplay.studies.schema import figures
from blindplay.studies.tables import Tables

# A cell's entry in the manifest, with its row of the summary under "figures". Unknown figures are None.
Entry = dict[str, Any]


class Evidence:
    def __init__(self, source: Study | Sequence[Result]) -> None:
        self.source = source

    @cached_property
    def cells(self) -> list[Entry]:
        if isinstance(self.source, Study):
            entries, summary = list(self.source.cells.values()), self.source.table("summary")
        else:
            entries, summary = list(self._memory.entries), self._memory.summary()
        rows = {row["cell"]: row for row in summary.select(["cell", *figures(entries)]).to_pylist()}
        return [entry | {"figures": rows[entry["id"]]} for entry in entries]

    def read(self, table: str, cell: Entry, columns: list[str]) -> Iterator[pa.Table]:
        """Some columns of one cell's rows, in order and a bounded batch at a time."""
        study = self.source
        if not isinstance(study, Study):
            yield from (batch.select(columns) for batch in Tables(self._memory.journal, [cell]).batches(table))
        else:
            yield from study.batches(table, cell["id"], columns)

    @cached_property
    def _memory(self) -> Any:
        assert not isinstance(self.source, Study)
        cells = {Cell(result.experiment, result.trials, result.placement): result.scores for result in self.source}
        longest: dict[str, Scores] = {}
        for cell in sorted(cells, key=lambda cell: -cell.trials):
            # A result holds its game and classes themselves, which the user may have changed since it was played.
            if not _begins_with(longest.setdefault(cell.key, cells[cell]), cells[cell]):
                raise InputError(
                    f"two results of {cell.title} differ, so something that it uses was changed between the runs; "
                    "make that a parameter of the rule, or give each run a game of its own"
                )
        journal: Any = _Memory(longest)
        return Tables(journal, describe_cells(list(cells)))


def _begins_with(whole: Scores, part: Scores) -> bool:
    columns = ((whole.rows[name][: len(part)], column) for name, column in part.rows.items())
    return all(np.array_equal(ours, theirs, equal_nan=True) for ours, theirs in columns)


class _Memory:
    """Stands in for a journal, so that runs are summarised by the same code as studies."""

    def __init__(self, scores: dict[str, Scores]) -> None:
        self.scores = scores

    def read(self, key: str, trials: int) -> list[Scores]:
        return [self.scores[key]]


Source = Study | Result | Sequence[Result] | Evidence | str | os.PathLike[str]


def evidence(source: Source) -> Evidence:
    if isinstance(source, Evidence):
        return source
    if isinstance(source, Study | str | os.PathLike):
        return Evidence(source if isinstance(source, Study) else load(source))
    results = source if isinstance(source, list | tuple) else [source]
    if not results or not all(isinstance(result, Result) for result in results):
        raise InputError(f"expected a study, its folder, or one or more results of `run`, not {type(source).__name__}")
    return Evidence(results)  # type: ignore[arg-type]


def fixed_length(cell: Entry) -> bool:
    return cell["columns"]["stop"] == "never"
