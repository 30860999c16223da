"""Turns payoffs as users hold them, in arrays, lists or data frames, into one table."""

from typing import Any

import numpy as np

from blindplay.games.arrays import finite_array
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats

_FORMS = "a table of the shape (actions of agent 1, ..., actions of agent n, n), or a tuple of one array per agent"


def as_table(payoffs: Any, table_expected: bool = False) -> tuple[Floats, list[list[str]] | None]:
    """The table [a_1, ..., a_n, agent], and each agent's labels if the payoffs carry any.

    Nested lists that could also be an array per agent are refused, unless the caller has asked for a table.
    """
    if _is_frame(payoffs):
        raise InputError("a data frame holds the payoffs of one agent: pass a pair, such as (A, B) or (A, -A)")
    if not isinstance(payoffs, list | tuple):
        return _checked(finite_array("the payoffs", payoffs)), None
    labels = None
    if any(map(_is_frame, payoffs)):
        payoffs, labels = _aligned(payoffs)
    table = finite_array("the payoffs", payoffs)
    by_agent = np.moveaxis(table, 0, -1)
    pair_of_lists = isinstance(payoffs, tuple) and any(isinstance(item, list) for item in payoffs)
    if any(getattr(item, "ndim", 0) for item in payoffs):
        if not _is_table(by_agent.shape):
            raise InputError(
                f"each of n agents needs a payoff array with n axes, not {len(table)} of the shape {table.shape[1:]}"
            )
    elif not _is_table(by_agent.shape) or (table_expected and _is_table(table.shape) and not pair_of_lists):
        return _checked(table), None
    elif _is_table(table.shape) and not np.array_equal(table, by_agent):
        raise InputError(
            f"nested lists of shape {table.shape} could be one table or an array per agent: "
            "pass np.array(table), or (np.array(first), np.array(second), ...)"
        )
    return finite_array("the payoffs", by_agent), labels


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "loc")


def _aligned(frames: Any) -> tuple[list[Any], list[list[str]] | None]:
    """Both frames in the order of the first one's labels."""
    if len(frames) != 2 or not all(map(_is_frame, frames)):
        raise InputError("data frames come as a pair: the payoffs of the row agent, and those of the column agent")
    first, second = frames
    for axis, ours, theirs in zip(("row", "column"), first.axes, second.axes, strict=True):
        if ours.equals(theirs):
            continue
        if not (ours.is_unique and theirs.is_unique) or set(ours) != set(theirs):
            raise InputError(
                f"the two frames must have the same {axis} labels, each once, not {ours[:8].tolist()} and "
                f"{theirs[:8].tolist()}; in both, the rows are the first agent's actions"
            )
        second = second.reindex(ours, axis=int(axis == "column"))
    # pandas numbers unlabelled axes from 0, and results show positions from 1.
    labels = [[""] * len(x) if type(x).__name__ == "RangeIndex" else list(map(str, x)) for x in first.axes]
    return [first.to_numpy(), second.to_numpy()], labels if any(map(any, labels)) else None


def _checked(table: Floats) -> Floats:
    if not _is_table(table.shape):
        raise InputError(f"payoffs are {_FORMS}, not of the shape {table.shape}")
    return table


def _is_table(shape: tuple[int, ...]) -> bool:
    return len(shape) >= 2 and shape[-1] == len(shape) - 1 and 0 not in shape
