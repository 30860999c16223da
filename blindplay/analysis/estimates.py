"""The curves and counts behind a report's figures. A capped trial is never taken for a finished one."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from blindplay.analysis.evidence import Entry, Evidence
from blindplay.analysis.exact import ExactTime, exact, has_exact
from blindplay.analysis.growth import Growth, fit_growth
from blindplay.analysis.means import values, with_ends
from blindplay.analysis.series import Series
from blindplay.coordinator.estimates import Moments
from blindplay.coordinator.measures import BUILT_IN
from blindplay.games.dispersion import Dispersion
from blindplay.studies.schema import anonymous

FIT_TRIALS = 10  # with fewer, standard errors are too rough to serve as weights
OUTCOME_TRIALS = 10**6  # each may end in an outcome of its own, so this bounds the memory


def exact_law(cell: Entry) -> ExactTime | None:
    """The law of the cell's rounds, if theory covers just this experiment."""
    game, (rule, *others) = cell["game"], cell["rules"]
    plain = rule["builtin"] and not others and not cell["restrictions"] and cell["columns"]["stop"] == "goal"
    if not (plain and game["kind"] == Dispersion.kind and game["name"].partition(":")[0] == "dispersion"):
        return None
    same = Dispersion(game["n"], game["k"])
    return exact(same, rule["spec"]) if has_exact(same, rule["spec"]) else None


def growth(series: Series) -> tuple[Growth, list[float]]:
    """The fit to a series along n, and the sizes that it used: those with enough trials, none capped."""
    points = [(n, cell["figures"]) for n, cell in zip(series.x, series.cells, strict=True)]
    usable = [(n, one["rounds_mean"], one["rounds_se"]) for n, one in points if _fit_for_growth(one)]
    sizes = [n for n, _, _ in usable]
    if len(usable) < 3 <= len(points):
        return Growth("cannot tell", reason=f"fewer than 3 sizes have {FIT_TRIALS} trials and none capped"), sizes
    return fit_growth(*np.array(usable).reshape(-1, 3).T), sizes


def _fit_for_growth(figures: Entry) -> bool:
    return figures["trials"] >= FIT_TRIALS and not figures["capped"]


def converged_by(data: Evidence, cell: Entry) -> "pd.Series[float]":
    """For each round in which some trial stopped, the share of all trials that had by then."""
    counts = pd.Series(dtype=float)
    for batch in data.read("trials", cell, ["rounds", "capped"]):
        rows = batch.to_pandas()
        counts = counts.add(rows["rounds"][~rows["capped"]].value_counts(), fill_value=0)
    return counts.sort_index().cumsum() / cell["figures"]["trials"]


def learning_curve(
    data: Evidence, cell: Entry, column: str, entry: int | None = None, action: int | None = None
) -> pd.DataFrame:
    """`mean`, `low` and `high` of a column of the trace by round: of one `entry`, or else of the mean of its entries.

    With `action`, it is how often that entry of the column "actions" is this action.
    A trial that has ended keeps its last value. Leaving it out would average over the slow trials only.
    """
    sums, origin = None, np.nan
    for rows, last in with_ends(data.read("trace", cell, ["trial", "round", column])):
        held = values(rows, column).mean(1) if entry is None else values(rows, column)[:, entry]
        held = held if action is None else (held == action).astype(float)
        known = np.isfinite(held)
        origin = held[known][0] if np.isnan(origin) and known.any() else origin  # keeps the squares small
        powers = {power: np.where(known, held - origin, 0) ** power for power in (1, 2, 3)}
        terms = pd.DataFrame({"last": last, "round": rows["round"].to_numpy(), "known": known.astype(int)} | powers)
        part = terms.groupby(["last", "round"]).sum()
        sums = part if sums is None else sums.add(part, fill_value=0)
    assert sums is not None
    ended = sums.loc[True].sort_index().cumsum()
    running = sums.drop(True, level="last").droplevel("last")
    # Only the recorded rounds are known of every trial; the others are in the trace because one trial ended there.
    marks = running.index.union(ended.index[-1:])
    totals = running.reindex(marks, fill_value=0) + ended.reindex(marks, method="ffill").fillna(0)
    count = cell["figures"]["trials"]
    totals.loc[totals["known"] < count, [1, 2, 3]] = np.nan
    moments = Moments.of_sums(count, origin, totals[[1, 2, 3]].to_numpy().T)
    found = BUILT_IN["converged"].estimates(moments) if column in ("at_goal", "actions") else moments.estimates()
    return pd.DataFrame([(one.value, one.low, one.high) for one in found], marks, ["mean", "low", "high"])


def has_outcomes(cell: Entry) -> bool:
    return has_labels(cell) and not anonymous(cell)


def has_labels(cell: Entry) -> bool:
    return len(cell["game"].get("labels", ())) == cell["game"]["n"]


def outcomes(data: Evidence, cell: Entry) -> Counter[str]:
    """How many trials ended in each outcome, by its labels. It counts the first million or so."""
    counts: Counter[tuple[int, ...]] = Counter()
    for batch in data.read("trials", cell, ["outcome"]):
        actions = batch["outcome"].combine_chunks().flatten().to_numpy().reshape(len(batch), -1)
        counts.update(map(tuple, actions.tolist()))
        if counts.total() >= OUTCOME_TRIALS:
            break
    labels, named = [[*own, "absent"] for own in cell["game"]["labels"]], Counter[str]()
    for outcome, count in counts.items():
        named["(" + ", ".join(own[action] for own, action in zip(labels, outcome, strict=True)) + ")"] += count
    return named


def history(data: Evidence, cell: Entry) -> pd.DataFrame:
    """`round`, `at_goal` and `actions` of the cell's first trial, as far as they were kept."""
    if cell.get("opening"):
        batches = list(data.read("openings", cell, ["round", "at_goal", "actions"]))
        return pa.concat_tables(batches).to_pandas() if batches else pd.DataFrame()
    first = next(data.read("trace", cell, ["trial", "round", "at_goal", "actions"])).to_pandas()
    return first[first["trial"] == first["trial"].iloc[0]]
