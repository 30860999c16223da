"""The TOML form of additive and dispersion games, which needs no payoff table."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from blindplay.games.additive import Additive
from blindplay.games.dispersion import Dispersion
from blindplay.games.formats.nfg import parse_number
from blindplay.games.partial import PartialDispersion
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.game import Game
from blindplay.protocols.specs import one_of

FORMAT = 1

# For each kind: its constructor, the key that it needs, and those that it may have.
_KINDS: dict[str, tuple[Callable[..., Game], str, tuple[str, ...]]] = {
    "additive": (Additive, "contributions", ()),
    "dispersion": (Dispersion, "n", ("k", "payoff", "selfishness")),
    "partial": (PartialDispersion, "bonus", ("n",)),
    "weighted": (WeightedDispersion, "weights", ("k",)),
}
_NAMES = ("title", "agents", "labels")
_FRACTIONAL = ("contributions", "bonus", "weights", "selfishness")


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
    data: dict[str, Any] = {"format": FORMAT, "game": game.kind}
    names = game.names
    labels = names.labels[0] if len(names.labels) == 1 else names.labels
    data |= {key: value for key, value in zip(_NAMES, (names.title, names.agents, labels), strict=True) if value}
    match game:
        case Additive():
            data["contributions"] = [m[:, :size].tolist() for m, size in zip(game.matrices, game.sizes, strict=True)]
        case Dispersion():
            data |= {"n": game.n, "k": game.k}
            if game.pays_occupied or game.selfishness < 1:
                data |= {"payoff": "occupied" if game.pays_occupied else "common", "selfishness": game.selfishness}
        case PartialDispersion():
            data |= {"n": game.n, "bonus": (game.bonus[0] if len(game.bonus) == 1 else game.bonus).tolist()}
        case WeightedDispersion():
            data |= {"k": game.k, "weights": game.weights.tolist()}
        case _:
            raise InputError(f"TOML holds additive and dispersion games; save {game.name} as .nfg")
    return "".join(f"{key} = {_spelled(value)}\n" for key, value in data.items())


def _build(data: dict[str, Any]) -> Game:
    if (version := data.get("format", FORMAT)) != FORMAT or version is True:
        raise InputError(f"format is {version!r}, and this release reads only {FORMAT}")
    if "game" not in data:
        raise InputError(f'a line such as game = "additive" is missing; the kinds are {", ".join(_KINDS)}')
    build, needed, optional = _KINDS[one_of("game", data["game"], _KINDS)]
    valid = ("format", "game", *_NAMES, needed, *optional)
    for key in data:
        if key not in valid:
            raise unknown("key", key, valid)
    if needed not in data:
        raise InputError(f"this game needs a value for {needed}")
    values = {key: _numbers(key, value) if key in _FRACTIONAL else value for key, value in data.items()}
    game = build(values[needed], **{key: values[key] for key in optional if key in values})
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
    if isinstance(value, list | tuple) and isinstance(value[0], list | tuple):
        return "[\n" + "".join(f"    {_inline(row)},\n" for row in value) + "]"
    return _inline(value)


def _inline(value: Any) -> str:
    """JSON's numbers, strings and arrays are also TOML, which forbids one more control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
