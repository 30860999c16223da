"""Finds a game from its name, its file, its class or its payoffs."""

import os
import re
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from blindplay.games.formats.files import READERS, read_game
from blindplay.games.normal_form import NormalForm
from blindplay.games.payoffs import as_table
from blindplay.games.registry import named_games as named_games
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.options import build
from blindplay.protocols.specs import is_listed, parse_spec

GameLike = Game | type[Game] | str | PathLike[str] | ArrayLike


def load_game(game: GameLike, **options: Any) -> Game:
    """The `Game` that a name, a file, a class or an array stands for.

    Args:
        game: A name such as "dispersion:n=8"; an .nfg, .toml or .csv file; a subclass of `Game`, or its file, as in
            "mine.py:Minority:n=5"; a table with an axis for each agent's action and a last one for whose payoff it is;
            or a tuple of one array or data frame per agent.
        options: More options for a name or a class, as in `n=5`.
    """
    found = _find(game, options)
    found.validate()
    return found


def is_game_file(text: str) -> bool:
    """Whether `text` starts with a path, and not with the name of a game, whose options may hold paths too."""
    name, colon, _ = text.partition(":")
    if os.path.exists(text):
        return text not in named_games()
    if name.strip() in named_games():
        return False
    if colon and re.match(r"[\w\s-]+:[\w\s-]+=", text):
        return False
    return os.sep in name or text.lower().endswith(tuple(READERS)) or split_file_spec(text) is not None


def _find(game: Any, options: dict[str, Any]) -> Game:
    if isinstance(game, str) and not is_game_file(game):
        name, given = parse_spec(game)
        if name not in named_games():
            raise unknown("game", name, named_games())
        return build(name, named_games()[name], given | options)[0]
    if spec := split_file_spec(game):
        return _from_class(load_class(spec.file, spec.name, Game), spec.options | options)
    if isinstance(game, type) and issubclass(game, Game):
        return _from_class(game, options)
    if options:
        raise InputError(f"only a named game or a class takes options, so {next(iter(options))!r} cannot be set")
    if isinstance(game, Game):
        parent, colon, rest = str(vars(game).get("name")).partition(":")
        if not is_builtin(type(game)) and parent in named_games():  # that name would hide whose game it is
            game.name = type(game).__name__ + colon + rest
        return game
    if isinstance(game, str | PathLike):
        return read_game(game)
    if not is_listed(game) and not hasattr(game, "columns"):
        raise InputError(f"a game is a name, a file, a payoff array or a Game, not {type(game).__name__}")
    table, labels = as_table(game)
    return NormalForm(table).set_names(labels)


def _from_class(cls: type[Game], options: dict[str, Any]) -> Game:
    game, spec = build(name if isinstance(name := vars(cls).get("name"), str) else cls.__name__, cls, options)
    built_in = [base for base in cls.__mro__ if is_builtin(base) and base is not Game]
    if cls not in built_in and (built_in or "name" not in vars(game)):  # a parent's name would hide whose game it is
        game.name = spec
    return game
