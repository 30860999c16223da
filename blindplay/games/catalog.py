"""Finds a game from its name, its file or its array."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from os import PathLike
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from blindplay import games
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.game import Game
from blindplay.protocols.specs import parse_spec

GameLike = Game | str | PathLike[str] | ArrayLike
Factory = TypeVar("Factory", bound=Callable[..., Game])

_factories: dict[str, Callable[..., Game]] = {}


def named(name: str) -> Callable[[Factory], Factory]:
    """Make a class or function in this package available as `name:key=value`. Its docstring describes it."""

    def register(factory: Factory) -> Factory:
        _factories[name] = factory
        return factory

    return register


@cache
def named_games() -> dict[str, Callable[..., Game]]:
    for module in pkgutil.iter_modules(games.__path__):
        importlib.import_module(f"{games.__name__}.{module.name}")
    return dict(sorted(_factories.items()))


def load_game(game: GameLike, **options: Any) -> Game:
    """The game that a name such as `dispersion:n=8`, a file or a payoff array stands for.

    `options` add to those in a name. An array has the shape (*actions, n); a tuple holds one array per agent.
    """
    # Not at the top, since the games that these two build import `named` from here.
    from blindplay.games.formats.files import is_game_file, read_game
    from blindplay.games.normal_form import from_arrays

    if isinstance(game, str) and not is_game_file(game):
        return _by_name(game, options)
    if options:
        raise InputError(f"only a named game takes options, so {next(iter(options))!r} cannot be set")
    if isinstance(game, str | PathLike):
        return read_game(game)
    return game if isinstance(game, Game) else from_arrays(game)


def _by_name(spec: str, options: dict[str, Any]) -> Game:
    name, given = parse_spec(spec)
    if name not in named_games():
        raise unknown("game", name, named_games())
    factory, options = named_games()[name], given | options
    parameters = inspect.signature(factory).parameters
    for key in options:
        if key not in parameters:
            raise unknown(f"option of {name}", key, parameters)
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(f"{name} needs a value for {key}, as in {name}:{key}=8")
    return factory(**options)
