"""Reads a study, and expands its lists into the settings of single cells."""

import itertools
import math
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blindplay.coordinator.setup import RESTRICTIONS
from blindplay.games.catalog import named_games
from blindplay.metrics.catalog import metric_defaults
from blindplay.protocols.definition import Plan, define
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.game import Game
from blindplay.protocols.inspection import field_hints
from blindplay.protocols.metric import Metric
from blindplay.protocols.specs import is_listed, listed
from blindplay.rules.catalog import load_rule, named_rules
from blindplay.studies.axes import Axes, Options, axis, option_axis, product, size
from blindplay.studies.schema import RESERVED
from blindplay.studies.sources import GameSource, Loader

AXES = (
    "channel",
    *(key for key in RESTRICTIONS if key != "channel_noise"),
    "stress",
    "rounds",
    "burn_in",
    "stop",
    "seed",
)
SINGLE = ("name", "trials", "precision", "placement", "record", "record_actions", "record_state", "audit")
KEYS = ("game", "ratio", "rule", "mix", "metric", "parameters", *AXES, *SINGLE)
RIVALS = {"rule": "mix", "mix": "rule", "k": "ratio", "ratio": "k"}  # a block that sets one drops the other
TAKEN = {*KEYS, *RESERVED, "cells"} - {"n", "k"}  # a game's option of such a name gets a prefix
MAX_CELLS = 10**6

StudyLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Point:
    """The settings of one cell."""

    game: Game
    plans: list[Plan]
    settings: Options  # from AXES and SINGLE
    options: Options  # the game's, by their study keys
    metrics: tuple[Metric | str, ...]  # with the parameters that were set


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
    tables = study.get("cells", [{}])
    if not (isinstance(tables, list | tuple) and tables and all(isinstance(table, Mapping) for table in tables)):
        raise InputError("cells must be a list of tables, each headed [[cells]]")
    for table in (top, *tables):
        parameters = table.get("parameters", {})
        if not isinstance(parameters, Mapping) or not all(isinstance(one, Mapping) for one in parameters.values()):
            raise InputError("parameters must hold a table for each rule, as in [parameters.q-learning]")
    loader = Loader(folder)
    blocks = [Block(_merged(top, table), loader) for table in tables]
    for table, block in zip(tables, blocks, strict=True):
        _check_keys(table, [block])
    _check_keys({key: x for key, x in top.items() if not all(RIVALS.get(key) in table for table in tables)}, blocks)
    if not all(block.games and block.mixes for block in blocks):
        raise InputError('a study needs a game and a rule or a mix, as in game = "dispersion:n=8" and rule = "freeze"')
    if (count := sum(block.size() for block in blocks)) > MAX_CELLS:
        raise InputError(f"the study's lists make {count:,} cells, and a study may have at most {MAX_CELLS:,}")
    return [point for block in blocks for point in block.points()]


def _merged(top: Mapping[str, Any], table: Mapping[str, Any]) -> Options:
    dropped = {RIVALS.get(key) for key in table}
    merged = {key: value for key, value in top.items() if key not in dropped} | dict(table)
    first, second = top.get("parameters", {}), table.get("parameters", {})
    return merged | {"parameters": {x: {**first.get(x, {}), **second.get(x, {})} for x in (*first, *second)}}


class Block:
    """The axes of one block. Their lengths are known before any game is built."""

    def __init__(self, keys: Mapping[str, Any], loader: Loader) -> None:
        self.keys = keys
        self.games = [(one, one.axes(keys, TAKEN)) for one in (loader.games(keys["game"]) if "game" in keys else [])]
        mixes = [[rule] for rule in axis("rule", keys["rule"])] if "rule" in keys else []
        if "mix" in keys:
            mix = list(axis("mix", keys["mix"]))
            mixes += [list(axis("mix", one)) for one in mix] if any(map(is_listed, mix)) else [mix]
        self.mixes = [(plans, self._parameters(plans)) for plans in (list(map(loader.rule, mix)) for mix in mixes)]
        self.metrics = [self._metric(loader.metric(one)) for one in listed(keys.get("metric", ()))]
        self.conditions = {key: axis(key, keys[key]) for key in AXES if key in keys}

    def _parameters(self, plans: list[Plan]) -> dict[str, Axes]:
        """By the rule's name."""
        rules = [(plan.definition, plan.options) for plan in plans]
        return {rule.name: self._axes(rule.name, given, rule.hints, rule.defaults) for rule, given in rules}

    def _metric(self, metric: Metric | str) -> tuple[Metric | str, Axes]:
        if isinstance(metric, str):  # a measure that every run has
            return metric, {}
        return metric, self._axes(metric.name, vars(metric), field_hints(type(metric)), metric_defaults(type(metric)))

    def _axes(self, name: str, given: Mapping[str, Any], hints: Options, defaults: Options) -> Axes:
        table = self.keys["parameters"].get(name, {})
        if twice := given.keys() & table.keys():
            raise InputError(f"{min(twice)} of {name} is set both in its name and under `parameters`")
        return {key: option_axis(key, value, hints.get(key), defaults.get(key)) for key, value in table.items()}

    def size(self) -> int:
        populations = sum(math.prod(map(size, tables.values())) for _, tables in self.mixes)
        metrics = math.prod(size(axes) for _, axes in self.metrics)
        return sum(size(axes) for _, axes in self.games) * populations * metrics * size(self.conditions)

    def points(self) -> Iterator[Point]:
        games = [one for source, axes in self.games for one in source.games(axes, TAKEN)]
        populations = [
            [load_rule(plan, chosen[plan.definition.name]) for plan in plans]
            for plans, tables in self.mixes
            for chosen in product({name: list(product(axes)) for name, axes in tables.items()})
        ]
        single = {key: self.keys[key] for key in SINGLE if key in self.keys}
        forms = [
            [type(one)(**vars(one), **chosen) if chosen else one for chosen in product(axes)]
            for one, axes in self.metrics
        ]
        cells = itertools.product(populations, games, product(self.conditions), itertools.product(*forms))
        for plans, (game, options), chosen, metrics in cells:
            yield Point(game, plans, single | chosen, options, metrics)


def _check_keys(table: Mapping[str, Any], blocks: Sequence[Block]) -> None:
    """Each key of `table` must mean something in one of the blocks that it reaches."""
    options = {key for block in blocks for source, _ in block.games for key in source.options(TAKEN)}
    rules = [plan.definition for block in blocks for plans, _ in block.mixes for plan in plans]
    metrics = [type(one) for block in blocks for one, _ in block.metrics if isinstance(one, Metric)]
    parameters = {rule.name: rule.defaults for rule in rules} | {one.name: metric_defaults(one) for one in metrics}
    for key, value in table.items():
        if key in options or (key in KEYS and key != "ratio"):
            continue
        others = {x for name, game in named_games().items() for x in GameSource(name, game).options(TAKEN)}
        owners = [name for name, defaults in parameters.items() if key in defaults]
        if key in others and not owners:
            if not options and not any(block.games for block in blocks):
                continue  # what is wrong is that there is no game
            raise InputError(f"{key} has no effect, since none of the games that it is set for has that option")
        if owners or any(key in define(cls).defaults for cls in named_rules().values()):
            place = f"parameters.{owners[0] if owners else 'RULE'}.{key}"
            raise InputError(
                f"{key} is a parameter of {owners[0] if owners else 'a rule'}, so write it as {place} = ..."
            )
        if isinstance(value, Mapping) and key not in ("parameter", "params"):
            raise InputError(f"unknown table {key!r}; a rule's parameters go under [parameters.RULE]")
        raise unknown("study key", key, {*KEYS, "cells", *options, *others} - {key})
    for name in table.get("parameters", {}):
        if rules and name not in parameters:
            raise unknown("rule or metric under `parameters`", name, parameters)
