"""Lets compiled code read a game's or a metric's lists of numbers as arrays, where that cannot change a meaning."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

import numpy as np

from blindplay.engine.traits import Traits
from blindplay.protocols.inspection import names_in
from blindplay.protocols.source import syntax

READERS = {"len", "min", "max", "sum", "enumerate", "zip"}  # they treat a list of numbers and an array alike


def as_tables(values: Mapping[str, Any], traits: Traits) -> dict[str, Any]:
    """Those of the values that are such lists, or lists of equally long lists, as arrays."""
    tables = {}
    for name, value in values.items():
        if type(value) in (list, tuple) and name in traits.mentioned:
            with suppress(ValueError):  # its rows differ in length
                array = np.array(value)
                users = [function for function in traits.played if name in names_in(function)]
                if array.size and array.dtype.kind in "bif" and all(_reads(x, name, array.ndim) for x in users):
                    tables[name] = array
    return tables


def _reads(function: FunctionType, name: str, depth: int) -> bool:
    """Whether it only takes entries of the field, or goes through them. `*`, `+` and `==` would differ on an array."""
    if (tree := syntax(function.__code__)) is None:
        return False
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for node in (node for node in parents if isinstance(node, ast.Attribute) and node.attr == name):
        part: Any = node
        left = depth
        while left and isinstance(above := parents[part], ast.Subscript) and above.value is part:
            if isinstance(above.slice, ast.Slice | ast.Tuple):
                return False
            part, left = above, left - 1
        above = parents[part]
        reader = getattr(getattr(above, "func", None), "id", "")
        looped = left == 1 and (reader in READERS or getattr(above, "iter", None) is part)
        if not isinstance(part.ctx, ast.Load) or not (left == 0 or looped or reader == "len"):
            return False
    return True
