"""The means of a stored cell. Their intervals depend on how the trials are spread, so the trials are read."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from blindplay.analysis.evidence import Entry, Evidence
from blindplay.coordinator.estimates import Estimate, Moments
from blindplay.coordinator.measures import Measure, applicable
from blindplay.protocols.fields import Floats
from blindplay.studies.schema import anonymous

PEAK = Measure("peak", "agents on the fullest action at the end", False, least=1)


def measures(cell: Entry) -> dict[str, Measure]:
    """Those that mean something in this cell, by column."""
    goal, shock = "the goal" * bool(cell["game"]["goal"]), bool({"crash", "join"} & cell["restrictions"].keys())
    peak = anonymous(cell) and cell["recorded"]["actions"] and cell["recorded"]["rounds"]
    metrics = [Measure.metric(one["column"], one["entries"]) for one in cell.get("metrics", ())]
    return applicable(cell["columns"]["stop"], goal, shock, [PEAK] * bool(peak) + metrics)


def metrics(cells: Iterable[Entry], *entries: str) -> list[str]:
    """The columns of the cells' metrics that have such entries."""
    found = (one for cell in cells for one in cell.get("metrics", ()))
    return list(dict.fromkeys(one["column"] for one in found if one["entries"] in entries))


def has_mean(cell: Entry, column: str) -> bool:
    """Whether the cell has that measure, and every trial a value for it. This reads no trials."""
    if not (cell["figures"]["trials"] and column in measures(cell)):
        return False
    held = cell["figures"].get(f"{column}_mean", 0)
    return column == "rounds" or None not in (held if isinstance(held, list) else [held])


def estimate(data: Evidence, cell: Entry, column: str) -> Estimate:
    """The mean of a measure, over the agents too if each has a value. It is unknown where the cell lacks it."""
    measure, figures = measures(cell).get(column), cell["figures"]
    if measure is None or measure.entries == "action":
        return Estimate()
    if "moments" not in cell:  # one reading serves all measures
        wanted = {name: one for name, one in measures(cell).items() if one.entries != "action" and one is not PEAK}
        cell["moments"] = {name: Moments() for name in wanted}
        for batch in data.read("trials", cell, list(wanted)):
            for name, moments in cell["moments"].items():
                moments.add(values(batch, name).mean(1))
    if measure is PEAK and column not in cell["moments"]:
        cell["moments"][column] = Moments(np.fromiter(_peaks(data, cell), float))
    return measure.estimates(cell["moments"][column], figures["capped"], cell["columns"]["cap"])[0]


def entry_estimates(data: Evidence, cell: Entry, column: str) -> list[Estimate]:
    """The mean of each agent's or each action's value."""
    moments = Moments()
    for batch in data.read("trials", cell, [column]):
        moments.add(values(batch, column))
    return moments.estimates()


def words(cells: Iterable[Entry], column: str) -> str:
    """What to call the mean of this measure in these cells, or nothing if none has it."""
    found = {own[column].overall.words for own in map(measures, cells) if column in own}
    if column == "converged" and len(found) > 1:
        return "share of trials that met their stop or, with none, ended at the goal"
    return min(found, default="")


def values(batch: pa.Table, column: str) -> Floats:
    """[row, entry], with NaN for a missing value."""
    array = batch[column].combine_chunks()
    flat = array.flatten() if pa.types.is_list(array.type) else array
    return flat.to_numpy(zero_copy_only=False).astype(np.float64).reshape(len(batch), -1)


def with_ends(batches: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, Any]]:
    """Batches of a trace, each with a flag for the rows that end a trial.

    A trial may go on in the next batch, so each batch's final row waits for it.
    """
    held = None
    for batch in batches:
        rows = batch if held is None else pa.concat_tables([held, batch])
        held = rows.slice(len(rows) - 1)
        if len(rows) > 1:
            yield rows.slice(0, len(rows) - 1), np.diff(rows["trial"].to_numpy()) != 0
    if held is not None:
        yield held, np.ones(1, bool)


def _peaks(data: Evidence, cell: Entry) -> Iterator[int]:
    """How far from balance each trial ended, capped or not."""
    for rows, last in with_ends(data.read("trace", cell, ["trial", "actions"])):
        if last.any():
            ends = values(rows.filter(last), "actions").astype(np.int64)
            yield from (np.bincount(actions[actions >= 0]).max() for actions in ends)
