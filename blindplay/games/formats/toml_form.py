"""The TOML form of games, which needs no payoff table."""

import inspect
import json
import re
import tomllib
from typing import Any

from blindplay.games.additive import Additive
from blindplay.games.dispersion import Dispersion
from blindplay.games.formats.nfg import parse_number
from blindplay.games.partial import PartialDispersion
from blindplay.games.registry import family, toml_kind, toml_kinds
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game
from blindplay.protocols.specs import one_of

FORMAT = 1

_NAMES = ("title", "agents", "labels")


def _additive_keys(game: Additive) -> dict[str, Any]:
    return {"contributions": [m[:, :size].tolist() for m, size in zip(game.matrices, game.sizes, strict=True)]}


def _dispersion_keys(game: Dispersion) -> dict[str, Any]:
    shared = {"payoff": "occupied" if game.pays_occupied else "common", "selfishness": game.selfishness}
    return {"n": game.n, "k": game.k} | (shared if game.pays_occupied or game.selfishness < 1 else {})


def _partial_keys(game: PartialDispersion) -> dict[str, Any]:
    return {"n": game.n, "bonus": (game.bonus[0] if len(game.bonus) == 1 else game.bonus).tolist()}


def _weighted_keys(game: WeightedDispersion) -> dict[str, Any]:
    return {"k": game.k, "weights": game.weights.tolist()}


toml_kind("additive", Additive, _additive_keys, ("contributions",))(lambda contributions: Additive(contributions))
toml_kind("dispersion", Dispersion, _dispersion_keys, ("selfishness",))(Dispersion)
toml_kind("partial", PartialDispersion, _partial_keys, ("bonus",))(PartialDispersion)
toml_kind("weighted", WeightedDispersion, _weighted_keys, ("weights",))(WeightedDispersion)


def parse_toml(text: str, source: str) -> Game:
    """The game in `text`. Errors name `source` and the line of the key at fault."""
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {error}") from None
    try:
        return _build(data)
    except InputError as error:
        # Each message names its key before any other key.
        key = next((word for word in re.findall(r"[\w-]+", str(error)) if word in data), None)
        found = key and re.search(rf"^[ \t\[\"']*{re.escape(key)}[ \t\"']*[=\].]", text, re.MULTILINE)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        raise InputError(f"{source}, line {line}: {error}") from None


def format_toml(game: Game) -> str:
    kind, form = next(((k, form) for k, form in toml_kinds().items() if form.cls is family(game)), ("", None))
    if form is None or form.write is None:
        raise InputError(f"TOML has no form for {game.name}; save it as .nfg")
    data: dict[str, Any] = {"format": FORMAT, "game": kind}
    names = game.names
    labels = names.labels[0] if len(names.labels) == 1 else names.labels
    data |= {key: value for key, value in zip(_NAMES, (names.title, names.agents, labels), strict=True) if value}
    data |= form.write(game)
    return "".join(f"{key} = {_spelled(value)}\n" for key, value in data.items())


def _build(data: dict[str, Any]) -> Game:
    if (version := data.get("format", FORMAT)) != FORMAT or version is True:
        raise InputError(f"format is {version!r}, and this release reads only {FORMAT}")
    kinds = toml_kinds()
    if "game" not in data:
        raise InputError(f'a line such as game = "additive" is missing; the kinds are {", ".join(kinds)}')
    form = kinds[one_of("game", data["game"], kinds)]
    keys = {key: p for key, p in inspect.signature(form.read).parameters.items() if key != "name"}  # the file's is used
    for key in data:
        one_of("key", key, ("format", "game", *_NAMES, *keys))
    for key, parameter in keys.items():
        if parameter.default is parameter.empty and key not in data:
            raise InputError(f"this game needs a value for {key}")
    game = form.read(**{k: _numbers(k, x) if k in form.numbers else x for k, x in data.items() if k in keys})
    if data.keys().isdisjoint(_NAMES):
        return game
    return game.set_names(data.get("labels"), data.get("agents"), data.get("title", ""))


def _numbers(key: str, value: Any, depth: int = 3) -> Any:
    """TOML has no fractions, so they come as text."""
    if isinstance(value, list) and depth:
        widths = [len(row) for row in value if isinstance(row, list)]
        if len(set(widths)) > 1 and not (key == "contributions" and depth == 3):
            odd = next(width for width in widths if width != widths[0])
            raise InputError(f"{key} has rows of different lengths: expected {widths[0]} numbers, found {odd}")
        return [_numbers(key, item, depth - 1) for item in value]
    if type(value) in (int, float):
        return value
    try:
        return parse_number(value if isinstance(value, str) else repr(value))
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _spelled(value: Any) -> str:
    if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple):
        return "[\n" + "".join(f"    {_inline(row)},\n" for row in value) + "]"
    return _inline(value)


def _inline(value: Any) -> str:
    """JSON's numbers, strings and arrays are also TOML, which forbids one more control character."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)} = {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return f"[{', '.join(map(_inline, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
