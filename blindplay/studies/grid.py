"""Reads a study, and expands its lists into the settings of single cells."""

import inspect
import itertools
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from blindplay.coordinator.setup import RESTRICTIONS
from blindplay.games.catalog import is_game_file, load_game, named_games
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.game import Game
from blindplay.protocols.specs import format_spec, parse_spec, real, whole
from blindplay.rules.catalog import load_rule

AXES = ("channel", *RESTRICTIONS, "stress", "rounds", "stop", "seed")
SINGLE = ("name", "trials", "placement", "record", "record_actions", "record_state", "audit")
KEYS = ("game", "ratio", "rule", "mix", "parameters", *AXES, *SINGLE)
RIVALS = {"rule": "mix", "mix": "rule", "k": "ratio", "ratio": "k"}  # a block that sets one drops the other
MAX_CELLS = 10**6

StudyLike = str | os.PathLike[str] | Mapping[str, Any]
Options = dict[str, Any]


@dataclass(frozen=True)
class Point:
    """The settings of one cell."""

    game: Game
    plans: list[Plan]
    settings: Options  # from AXES and SINGLE
    options: Options  # the game's, by their study keys


def read_study(study: StudyLike) -> tuple[Mapping[str, Any], Path]:
    """The study's keys, and the folder that its file names are relative to."""
    if isinstance(study, Mapping):
        return study, Path()
    if not isinstance(study, str | os.PathLike):
        raise InputError(f"a study is a TOML file or a dict, not {study!r}")
    path = Path(study).expanduser()
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent
    except OSError as error:
        raise InputError(f"cannot read the study {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def expand(study: Mapping[str, Any], folder: Path) -> list[Point]:
    top = {key: value for key, value in study.items() if key != "cells"}
    blocks = study.get("cells", [{}])
    if not (isinstance(blocks, list | tuple) and blocks and all(isinstance(block, Mapping) for block in blocks)):
        raise InputError("cells must be a list of tables, each headed [[cells]]")
    for table in (top, *blocks):
        _check_keys(table, ["cells"] if table is top else [])
    points: list[Point] = []
    used: list[set[str]] = []
    loader = Loader(folder)
    for block in blocks:
        dropped = {RIVALS.get(key) for key in block}
        merged = {key: value for key, value in top.items() if key not in dropped} | dict(block)
        tables = [table.get("parameters", {}) for table in (top, block)]
        merged["parameters"] = {x: {**tables[0].get(x, {}), **tables[1].get(x, {})} for t in tables for x in t}
        used.append(set())
        points += _points(merged, loader, used[-1])
        _check_used(block, used[-1])
    _check_used({k: v for k, v in top.items() if not all(RIVALS.get(k) in b for b in blocks)}, set().union(*used))
    return points


@cache
def _game_keys(name: str) -> dict[str, str]:
    """The study keys of a named game, each with the option that it sets."""
    options = inspect.signature(named_games()[name]).parameters
    keys = {f"game_{option}" if option in KEYS else option: option for option in options}
    return keys | ({"ratio": "ratio"} if {"n", "k"} <= keys.keys() else {})


def _check_keys(table: Mapping[str, Any], extra: list[str]) -> None:
    valid = {*KEYS, *extra, *(key for name in named_games() for key in _game_keys(name))}
    for key, value in table.items():
        if key not in valid:
            if isinstance(value, Mapping) and key not in ("parameter", "params"):
                raise InputError(f"unknown table {key!r}; a rule's parameters go under [parameters.RULE]")
            raise unknown("study key", key, valid)
    tables = table.get("parameters", {})
    if not isinstance(tables, Mapping) or not all(isinstance(one, Mapping) for one in tables.values()):
        raise InputError("parameters must hold a table for each rule, as in [parameters.q-learning]")


def _check_used(table: Mapping[str, Any], used: set[str]) -> None:
    for key in table:
        if (key == "ratio" or key not in KEYS) and key not in used:
            raise InputError(f"{key} has no effect, since none of the games that it is set for has that option")
    rules = [key.removeprefix("rule ") for key in used if key.startswith("rule ")]
    for name in table.get("parameters", {}):
        if name not in rules:
            raise unknown("rule under `parameters`", name, rules)


def _axis(key: str, value: Any, lists: tuple[type, ...] = (list, tuple, range, np.ndarray)) -> list[Any]:
    if not isinstance(value, lists):
        return [value]
    values = np.atleast_1d(value).tolist() if isinstance(value, np.ndarray) else list(value)  # type: ignore[call-overload]
    if not values:
        raise InputError(f"{key} is an empty list")
    return values


def _product(axes: Mapping[str, list[Any]]) -> list[Options]:
    _check_size(*axes.values())
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _check_size(*axes: list[Any]) -> None:
    if np.prod([float(len(axis)) for axis in axes]) > MAX_CELLS:
        raise InputError(f"the study's lists make more than {MAX_CELLS:,} cells")


class Loader:
    """Reads each file once, however many cells name it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plans: dict[Any, Plan] = {}

    def rule(self, rule: Any) -> Plan:
        if not isinstance(rule, str | type | os.PathLike):
            return load_rule(rule)
        if rule not in self.plans:
            given = os.fspath(rule) if isinstance(rule, os.PathLike) else rule
            is_file = isinstance(given, str) and ".py:" in given + ":"
            self.plans[rule] = load_rule(self._path(given) if is_file else given)
        return self.plans[rule]

    def games(self, game: Any, block: Mapping[str, Any], used: set[str]) -> Iterator[tuple[Game, Options]]:
        if not isinstance(game, str | os.PathLike):
            yield load_game(game), {}
            return
        name = parse_spec(game)[0] if isinstance(game, str) and game.partition(":")[0] in named_games() else None
        if name is None:
            path = self._path(game)
            yield load_game(Path(path) if os.path.exists(path) or is_game_file(os.fspath(game)) else game), {}
            return
        keys, given = _game_keys(name), parse_spec(str(game))[1]
        used |= keys.keys() & block.keys()
        for chosen in _product({key: _axis(key, block[key]) for key in keys if key in block}):
            options = {keys[key]: value for key, value in chosen.items()}
            try:
                if twice := options.keys() & given.keys():
                    raise InputError(f"{min(twice)} is set both in the game's name and as a key")
                built = load_game(name, **_without_ratio(given | options))
            except InputError as error:
                raise InputError(f"cell {format_spec(name, given | options)}: {error}") from None
            yield built, {key: given[option] for key, option in keys.items() if option in given} | chosen

    def _path(self, file: Any) -> str:
        return os.path.join(self.folder, os.path.expanduser(file))


def _without_ratio(options: Options) -> Options:
    if "ratio" not in options:
        return options
    ratio = real("ratio", options.pop("ratio"), 1e-9)
    if ("n" in options) == ("k" in options):
        raise InputError("ratio is n/k, so it needs one of n and k, and not both")
    if "n" in options:
        return options | {"k": max(1, round(whole("n", options["n"], 1) / ratio))}
    return options | {"n": max(1, round(whole("k", options["k"], 1) * ratio))}


def _populations(block: Mapping[str, Any], loader: Loader, used: set[str]) -> Iterator[list[Plan]]:
    mixes = [[rule] for rule in _axis("rule", block["rule"])] if "rule" in block else []
    if "mix" in block:
        mix = _axis("mix", block["mix"])
        mixes += [_axis("mix", one) for one in mix] if any(isinstance(one, list | tuple) for one in mix) else [mix]
    for mix in mixes:
        plans = [loader.rule(rule) for rule in mix]
        tables = {plan.definition.name: block["parameters"].get(plan.definition.name, {}) for plan in plans}
        used |= {f"rule {name}" for name in tables}
        for plan in plans:
            if twice := plan.options.keys() & tables[plan.definition.name].keys():
                raise InputError(f"{min(twice)} of {plan.name} is set both in its name and under `parameters`")
        # An array is one value of a parameter, and not an axis.
        sweeps = {x: _product({k: _axis(k, v, (list, range)) for k, v in table.items()}) for x, table in tables.items()}
        for chosen in _product(sweeps):
            yield [load_rule(plan, chosen[plan.definition.name]) for plan in plans]


def _points(block: Mapping[str, Any], loader: Loader, used: set[str]) -> list[Point]:
    if "game" not in block or not ("rule" in block or "mix" in block):
        raise InputError('a study needs a game and a rule or a mix, as in game = "dispersion:n=8" and rule = "freeze"')
    games = [one for game in _axis("game", block["game"], (list,)) for one in loader.games(game, block, used)]
    populations = list(_populations(block, loader, used))
    single = {key: block[key] for key in SINGLE if key in block}
    conditions = _product({key: _axis(key, block[key]) for key in AXES if key in block})
    _check_size(games, populations, conditions)
    return [
        Point(game, plans, single | chosen, options)
        for plans, (game, options), chosen in itertools.product(populations, games, conditions)
    ]
