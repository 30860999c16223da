"""How a module of this package announces its games. It imports no game, so that every game can import it."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from blindplay.protocols.game import Game

Factory = TypeVar("Factory", bound=Callable[..., Game])


class TomlKind(NamedTuple):
    read: Callable[..., Game]
    cls: type[Game] | None
    write: Callable[[Any], dict[str, Any]] | None
    numbers: tuple[str, ...]


_named: dict[str, Callable[..., Game]] = {}
_kinds: dict[str, TomlKind] = {}


def named(name: str) -> Callable[[Factory], Factory]:
    """Make a class or function in this package available as `name:key=value`. Its docstring describes it."""

    def register(factory: Factory) -> Factory:
        _named[name] = factory
        return factory

    return register


def toml_kind(
    kind: str,
    cls: type[Game] | None = None,
    write: Callable[[Any], dict[str, Any]] | None = None,
    numbers: tuple[str, ...] = (),
) -> Callable[[Factory], Factory]:
    """Make a class or function the reader of TOML files that say `game = "kind"`. Its parameters are their keys.

    `write` gives those keys for a game of the class `cls`, so that it can be saved. The keys in `numbers` hold
    numbers, or lists of them, which may be written as fractions in quotes.
    """

    def register(read: Factory) -> Factory:
        _kinds[kind] = TomlKind(read, cls, write, numbers)
        return read

    return register


def family(game: Game) -> type:
    """The class whose formulas hold for the game. A subclass that brings methods of its own is another family."""
    for cls in type(game).__mro__:
        if any(hasattr(member, "__get__") and not name.startswith("__") for name, member in vars(cls).items()):
            return cls
    return Game


def named_games() -> dict[str, Callable[..., Game]]:
    _import_games()
    return dict(sorted(_named.items()))


def toml_kinds() -> dict[str, TomlKind]:
    _import_games()
    return dict(sorted(_kinds.items()))


@cache
def _import_games() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
