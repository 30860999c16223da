"""Finds what a study varied, and groups its cells into series that differ in one setting."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from blindplay.analysis.evidence import Entry, fixed_length
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.specs import parse_value
from blindplay.studies.grid import TAKEN
from blindplay.studies.schema import FIRST, UNRESTRICTED

T = TypeVar("T")
Settings = dict[str, Any]
NAMES = ("name", "rule", "game")  # shown without their keys


@dataclass(frozen=True)
class Series:
    settings: Settings  # what its cells have in common
    x: list[float]  # ascending
    cells: list[Entry]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def settings(cell: Entry) -> Settings:
    """All that sets a cell apart, each fact once: options are taken out of the names of its game and rule."""
    if "settings" not in cell:
        found = {key: str(value) if isinstance(value, list | dict) else value for key, value in cell["columns"].items()}
        rule, options = _parts(found["rule"])
        # A column of one of these names is not the game's option.
        taken = {*TAKEN, *(x for x, _ in options if f"rule_{x}" not in found)} - {"n", "k"}
        found["game"], own = _parts(found["game"])
        found |= {key: held for x, held in own if (key := f"game_{x}" if x in taken else x) not in found}
        # Where the rules of a mix disagree on a parameter, only the full name tells.
        if all(x in found.keys() - FIRST or f"rule_{x}" in found for x, _ in options):
            found["rule"] = rule
        cell["settings"] = {key: found[key] for key in NAMES if key in found} | found | cell["restrictions"]
    return cell["settings"]


def _parts(spec: str) -> tuple[str, list[tuple[str, Any]]]:
    """The names in `a:x=1 + b:y=2 #hash`, and their options."""
    option = re.compile(r"[:,](\w+)=(.*?)(?=,\w+=| \+ | #|$)")
    return option.sub("", spec), [(key, parse_value(text)) for key, text in option.findall(spec)]


def value(cell: Entry, key: str) -> Any:
    return settings(cell).get(key, UNRESTRICTED.get(key) if not key.endswith("_round") else None)


def select(cells: Sequence[Entry], where: Mapping[str, Any]) -> list[Entry]:
    """The played cells that match. A list allows any of its values, and `cell` takes ids."""
    known = {"cell", *UNRESTRICTED, *(key for cell in cells for key in settings(cell))} if where else set()
    for key, wanted in where.items():
        if key not in known:
            raise unknown("setting", key, known)
        allowed = list(wanted) if isinstance(wanted, list | tuple | set | range) else [wanted]
        if key == "cell":
            ids = set(allowed)
            cells = [cell for cell in cells if cell["id"] in ids]
        else:
            cells = [c for c in cells if value(c, key) in allowed or c["columns"].get(key, ...) in allowed]
    if not (played := [cell for cell in cells if cell["figures"]["trials"]]):
        raise InputError(f"no cell with {label(where)} has trials" if where else "no cell has any trials yet")
    return played


def axes(cells: Sequence[Entry]) -> list[str]:
    """The numeric settings along which some cells form a series, n first."""
    keys = dict.fromkeys(["n", *(key for cell in cells for key in settings(cell))])
    idle = ("seed", "game_seed", "k" if "ratio" in keys else "")
    varied = [key for key in keys if key not in idle and len({value(cell, key) for cell in cells}) > 1]
    return [key for key in varied if any(len(one.x) > 1 for one in along(cells, key))]


def along(cells: Sequence[Entry], x: str) -> list[Series]:
    """Every cell that has a number for `x` is in exactly one series."""
    numbered = [cell for cell in cells if type(value(cell, x)) in (int, float)]
    # n, k and their ratio are tied, so with one as the axis either of the others may be the one held still.
    holds = {"n": ["ratio", "k"], "k": ["n"], "ratio": ["n", "k"]}.get(x, [])
    loose = {x, "cap", f"{x}_round", *(["n", "k", "ratio"] if holds else [])}
    found = []
    for group in grouped(numbered, lambda cell: frozenset(i for i in settings(cell).items() if i[0] not in loose)):
        shared = {key: held for key, held in settings(group[0]).items() if key not in loose}
        found.extend(min([_split(group, x, shared, [hold]) for hold in holds or [""]], key=lambda split: len(split)))
    return found


def _split(cells: list[Entry], x: str, shared: Settings, holds: list[str]) -> list[Series]:
    def held(cell: Entry) -> Settings:
        own = {"ratio": value(cell, "n") / value(cell, "k")} | settings(cell)
        return {key: own[key] for key in holds if key in own and key != x}

    found = []
    for group in grouped(cells, lambda cell: tuple(held(cell).values())):
        group.sort(key=lambda cell: value(cell, x))
        xs = [value(cell, x) for cell in group]
        # A cap that grows with the axis does not break a series, but the length of fixed-length play does.
        if "cap" not in holds and (len(set(xs)) < len(xs) or fixed_length(group[0])):
            found += _split(group, x, shared, [*holds, "cap"])
        elif f"{x}_round" not in holds and len({value(cell, f"{x}_round") for cell in group} - {None}) > 1:
            found += _split(group, x, shared, [*holds, f"{x}_round"])
        else:
            found.append(Series(shared | held(group[0]), xs, group))
    return found


def legend(many: Sequence[Settings]) -> tuple[str, list[str]]:
    """A title from what all have in common, and for each a label from the rest."""
    common = {key: held for key, held in many[0].items() if all(one.get(key) == held for one in many)}
    if len(many) == 1 or not all(one.keys() - common.keys() for one in many):
        common.pop("rule", None)
    implied = {"seed": common.get("seed"), "stop": "goal", "ratio": 1, "cap": 10**6}
    title = {key: held for key, held in common.items() if implied.get(key) != held}
    rest = [{key: held for key, held in one.items() if key not in common} for one in many]
    quiet = [{key: held for key, held in one.items() if key == "seed" or implied.get(key) != held} for one in rest]
    return label(title), [label(short or full) for short, full in zip(quiet, rest, strict=True)]


def label(shown: Mapping[str, Any]) -> str:
    def part(key: str, held: Any) -> str:
        if key in NAMES:
            return str(held)
        name = {"ratio": "n/k", "cap": "rounds"}.get(key, key)
        return name if held is True else f"{name}={held:.6g}" if isinstance(held, float) else f"{name}={held}"

    square = "n" in shown and shown["n"] == shown.get("k")
    return ", ".join(part(key, held) for key, held in shown.items() if not (square and key == "k"))
