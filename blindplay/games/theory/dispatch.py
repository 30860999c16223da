"""The one place where the type of a game decides how a question about it is answered."""

from collections.abc import Callable
from typing import Any, TypeVar

from blindplay.games.additive import Additive
from blindplay.games.dispersion import Dispersion
from blindplay.games.partial import PartialDispersion
from blindplay.games.registry import family
from blindplay.games.tables import is_small
from blindplay.games.theory.families import additive, dispersion, partial, weighted
from blindplay.games.theory.verdict import UNDECIDED
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.game import Game

T = TypeVar("T")

_FAMILIES: dict[type, object] = {
    Additive: additive,
    Dispersion: dispersion,
    PartialDispersion: partial,
    WeightedDispersion: weighted,
}


def by_family(game: Game, question: str, *arguments: Any) -> Any:
    """What the function `question` says in the module of the game's family. None leaves the question open."""
    shortcut = getattr(_FAMILIES.get(family(game)), question, None)
    return shortcut(game, *arguments) if shortcut else None


def answer(game: Game, by_table: Callable[..., T], *arguments: Any, otherwise: Any = UNDECIDED) -> T:
    """Ask the family's function of the same name as `by_table`, and then, if the game is small, `by_table` itself."""
    if (known := by_family(game, by_table.__name__.lstrip("_"), *arguments)) is not None:
        return known
    return by_table(game, *arguments) if is_small(game) else otherwise
