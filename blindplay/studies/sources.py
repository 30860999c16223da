"""Finds the games, rules and metrics that a study names, and the axes of their options."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blindplay.games.catalog import is_game_file, load_game, named_games
from blindplay.metrics.catalog import MEASURES, find_metric
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.metric import Metric
from blindplay.protocols.rule import Rule
from blindplay.protocols.specs import format_spec, is_listed, listed, parse_spec, real, whole
from blindplay.rules.catalog import load_rule
from blindplay.studies.axes import Axes, Options, axis, option_axis, product


@dataclass(frozen=True)
class GameSource:
    """What `load_game` takes, before the study's keys have set its options."""

    game: Any
    factory: Callable[..., Game] | None = None  # if it has options
    given: Options = field(default_factory=dict)  # those in its name
    folder: Path = Path()  # what an option that is declared as a path is relative to

    def options(self, taken: set[str]) -> dict[str, inspect.Parameter]:
        """By their study keys, which get a prefix where a key of that name means something else."""
        listing = inspect.signature(self.factory).parameters.values() if self.factory else ()
        named = [one for one in listing if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
        found = {f"game_{one.name}" if one.name in taken else one.name: one for one in named}
        ratio = inspect.Parameter("ratio", inspect.Parameter.KEYWORD_ONLY)
        return found | ({"ratio": ratio} if {"n", "k"} <= found.keys() and "game_ratio" not in found else {})

    def axes(self, block: Mapping[str, Any], taken: set[str]) -> Axes:
        return {
            key: option_axis(key, listed(x) if getattr(x, "ndim", 0) else x, option.annotation, option.default)
            for key, option in self.options(taken).items()
            if key in block
            for x in [block[key]]
        }

    def games(self, axes: Axes, taken: set[str]) -> Iterator[tuple[Game, Options]]:
        """Each with its options by their study keys."""
        if not self.factory:
            yield self.game, {}
            return
        names = {key: option.name for key, option in self.options(taken).items()}
        for chosen in product(axes):
            options = {names[key]: value for key, value in chosen.items()}
            try:
                if twice := options.keys() & self.given.keys():
                    raise InputError(f"{min(twice)} is set both in the game's name and as a key")
                values = (_without_ratio if "ratio" in chosen else dict)(self.given | options)
                built = load_game(self.game, **values | self._files(values))
            except InputError as error:
                name = getattr(self.game, "__name__", self.game)
                raise InputError(f"cell {format_spec(name, self.given | options)}: {error}") from None
            yield built, {key: self.given[name] for key, name in names.items() if name in self.given} | chosen

    def _files(self, values: Options) -> Options:
        paths = {key for key, option in self.options(set()).items() if "Path" in str(option.annotation)}
        files = {key: x for key, x in values.items() if key in paths and isinstance(x, str | os.PathLike)}
        return {key: self.folder / os.path.expanduser(file) for key, file in files.items()}


def _without_ratio(options: Options) -> Options:
    ratio = real("ratio", options.pop("ratio"), 1e-9)
    if ("n" in options) == ("k" in options):
        raise InputError("ratio is n/k, so it needs one of n and k, and not both")
    if "n" in options:
        return options | {"k": max(1, round(whole("n", options["n"], 1) / ratio))}
    return options | {"n": max(1, round(whole("k", options["k"], 1) * ratio))}


class Loader:
    """Reads each class once, however many cells name it. Files are relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.classes: dict[tuple[str, str, type], Any] = {}
        self.plans: dict[Any, Plan] = {}

    def own(self, spec: Any, base: type) -> tuple[Any, Options]:
        """The class and the options in `file.py:Name:option=value`. Anything else stays as it is."""
        if not (found := split_file_spec(spec)):
            return spec, {}
        key = self._path(found.file), found.name, base
        if key not in self.classes:
            self.classes[key] = load_class(*key)
        return self.classes[key], found.options

    def rule(self, rule: Any) -> Plan:
        if not isinstance(rule, str | type | os.PathLike):
            return load_rule(rule)
        if rule not in self.plans:
            self.plans[rule] = load_rule(*self.own(rule, Rule))
        return self.plans[rule]

    def metric(self, metric: Any) -> Metric | str:
        """With the parameters that its name sets. A measure that every run has stays a name."""
        if isinstance(metric, str) and metric.replace("-", "_") in MEASURES:
            return metric
        metric, given = self.own(metric, Metric)
        cls, options = find_metric(metric)
        return cls(**given, **options)

    def games(self, value: Any) -> list[GameSource]:
        """A tuple or an array of numbers is one game's payoffs, and not an axis."""
        kinds = str, os.PathLike, Game, type
        numeric = getattr(getattr(value, "dtype", None), "kind", "O") in "biuf"
        several = is_listed(value) and not numeric and all(isinstance(one, kinds) for one in value)
        return [self._game(one) for one in (axis("game", value) if several or isinstance(value, list) else [value])]

    def _game(self, game: Any) -> GameSource:
        if isinstance(game, str) and game.partition(":")[0].strip() in named_games():
            name, given = parse_spec(game)
            return GameSource(name, named_games()[name], given, self.folder)
        game, given = self.own(game, Game)
        if isinstance(game, type) and issubclass(game, Game):
            return GameSource(game, game, given)
        if isinstance(game, str | os.PathLike):
            path = self._path(game)
            game = Path(path) if os.path.exists(path) or is_game_file(os.fspath(game)) else game
        return GameSource(load_game(game))

    def _path(self, file: Any) -> str:
        return os.path.join(self.folder, os.path.expanduser(file))
