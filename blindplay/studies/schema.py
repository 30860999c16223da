"""The names and columns of a stored study."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from blindplay.protocols.restrictions import Restrictions

FORMAT, FORMAT_VERSION = "blindplay-study", 2
MANIFEST, JOURNAL, SUMMARY = "manifest.json", "journal.sqlite", "summary.csv"

UNRESTRICTED = asdict(Restrictions())
MEANS = ("rounds", "goal_share", "welfare", "regret", "recovery")
QUANTILES = {"rounds_q10": 10, "rounds_q25": 25, "rounds_median": 50, "rounds_q75": 75, "rounds_q90": 90}

_INT, _REAL, _FLAG, _ACTIONS = pa.int64(), pa.float64(), pa.bool_(), pa.list_(pa.int32())

# Each table also has columns that describe the cell: all of them in `trials` and `summary`, and BRIEF elsewhere.
BRIEF = ("cell", "rule", "n")
TABLES = {
    "trials": {"trial": _INT, "rounds": _INT, "converged": _FLAG, "capped": _FLAG}
    | dict.fromkeys(("first_goal", *MEANS[1:]), _REAL)
    | {"digest": _INT, "outcome": _ACTIONS},
    "trace": {"trial": _INT, "round": _INT, "at_goal": _FLAG, "welfare": _REAL, "digest": _INT, "actions": _ACTIONS},
    "state": {"trial": _INT, "seat": _INT, "field": pa.string(), "values": pa.list_(_REAL)},
    "openings": {"round": _INT, "at_goal": _FLAG, "welfare": _REAL, "actions": _ACTIONS},
}
FIGURES = (
    {"status": pa.string(), "trials": _INT, "converged": _INT, "capped": _INT}
    | {f"{name}_{figure}": _REAL for name in MEANS for figure in ("mean", "se")}
    | dict.fromkeys(("rounds_low", "rounds_high", "rounds_at_least", *QUANTILES), _REAL)
)
FIRST = ("cell", "name", "game", "rule", "n", "k", "channel", "seed", "stop", "cap", "burn_in")
RESERVED = {*FIRST, *UNRESTRICTED, *TABLES["trials"], *FIGURES}


def anonymous(cell: dict[str, Any]) -> bool:
    """Whether only counts matter in the cell's game, so that no outcomes are stored. Format 1 said `disperses`."""
    return bool(cell["game"].get("anonymous", cell["game"]["disperses"]))


def measures(table: str, cells: Sequence[dict[str, Any]]) -> dict[str, pa.DataType]:
    """The columns of `table` that come from play, for these entries of a manifest."""
    absent = {
        "outcome": all(map(anonymous, cells)),
        "actions": table == "trace" and not any(cell["recorded"]["actions"] for cell in cells),
    }
    found = {name: kind for name, kind in TABLES[table].items() if not absent.get(name)}
    return found | (metric_columns(cells) if table in ("trials", "trace") else {})


def figures(cells: Iterable[dict[str, Any]]) -> dict[str, pa.DataType]:
    """The columns of the summary that come from play."""
    return FIGURES | {f"{name}_{x}": kind for name, kind in metric_columns(cells).items() for x in ("mean", "se")}


def metric_columns(cells: Iterable[dict[str, Any]]) -> dict[str, pa.DataType]:
    """A column holds lists if any cell's metric has an entry for each agent or action."""
    found: dict[str, pa.DataType] = {}
    for metric in (metric for cell in cells for metric in cell.get("metrics", ())):
        found[metric["column"]] = found.get(metric["column"], _REAL) if metric["entries"] == "one" else pa.list_(_REAL)
    return found
