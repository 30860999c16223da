"""Finds the cells of a study that were played on the same draws, and contrasts them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from blindplay.analysis import means
from blindplay.analysis.contrasts import corrected, paired
from blindplay.analysis.evidence import Entry, Evidence, fixed_length
from blindplay.analysis.series import grouped, legend, settings
from blindplay.analysis.tables import Table
from blindplay.engine.scores import Columns

ROWS, TRIALS = 100, 10**6
ALL_PAIRS = 4  # with more rules than this, each is set against the first only


def contrast_table(data: Evidence, cells: Sequence[Entry]) -> tuple[Table, int]:
    """A row for each measure of each pair, and how many more rows there was no room for."""
    wanted = [(a, b, column) for a, b in _pairs(cells) for column in _columns(a, b)]
    shown, rows = wanted[:ROWS], []
    names = [legend([settings(a), settings(b)]) for a, b, _ in shown]
    common = [{key: held for key, held in settings(a).items() if settings(b).get(key) == held} for a, b, _ in shown]
    places = legend(common)[1] if shown else []
    for (a, b, column), (_, arms), place in zip(shown, names, places, strict=True):
        count = min(a["figures"]["trials"], b["figures"]["trials"], TRIALS)
        measure = means.measures(a)[column].overall
        first, second = (_first(data, cell, column, count) for cell in (a, b))
        ((difference, ratio),) = paired(measure, first, second, corrected(len(shown)))
        rows.append([place or "all", *arms, measure.words, str(difference), str(ratio), f"{count:,}"])
    return Table(["setting", "A", "B", "measure", "A - B", "A / B", "trials"], rows), len(wanted) - len(shown)


def _pairs(cells: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Rules under the same restrictions, and each rule's first restrictions with its others."""

    def conditions(cell: Entry) -> str:
        return repr(
            (cell["game"]["fingerprint"], *map(cell["columns"].get, ("game", "seed", "stop", "cap", "burn_in")))
        )

    # The trials that an unfinished cell has so far may favour short ones.
    finished = [cell for cell in cells if cell["figures"]["status"] == "finished"]
    for same in grouped(finished, conditions):
        arms = [twins[0] for twins in grouped(same, lambda cell: repr((cell["columns"]["rule"], cell["restrictions"])))]
        for rules in grouped(arms, lambda cell: repr(cell["restrictions"])):
            yield from combinations(rules, 2) if len(rules) <= ALL_PAIRS else ((rules[0], one) for one in rules[1:])
        for first, *others in grouped(arms, lambda cell: cell["columns"]["rule"]):
            yield from ((first, one) for one in others)


def _columns(a: Entry, b: Entry) -> list[str]:
    # A metric with other parameters is another measure.
    shared = [
        one["column"] for one in a.get("metrics", ()) if one in b.get("metrics", ()) and one["entries"] != "action"
    ]
    capped = a["figures"]["capped"] or b["figures"]["capped"]
    return [*(["welfare"] if fixed_length(a) else ["rounds"] + ["converged"] * bool(capped)), *shared]


def _first(data: Evidence, cell: Entry, column: str, count: int) -> Columns:
    parts, read = [], 0
    for batch in data.read("trials", cell, [column, "capped"]):
        parts.append((means.values(batch, column).mean(1), batch["capped"].to_numpy()))
        if (read := read + len(batch)) >= count:
            break
    figures, capped = (np.concatenate(part)[:count] for part in zip(*parts, strict=True))
    return {column: figures, "capped": capped}
