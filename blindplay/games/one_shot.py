"""Asks a game for payoffs outside a trial, and refuses one that would answer differently within one."""

import copy
import inspect
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.game import Game
from blindplay.protocols.options import place
from blindplay.protocols.play import Play


class _Depends(BaseException):  # not an Exception, lest the game's own code catch it
    pass


class _Timeless(Play):
    def _read(self) -> NoReturn:
        raise _Depends("the round")

    round = property(_read, lambda self, value: None)  # type: ignore[assignment]


class _NoChance:
    def __getattr__(self, name: str) -> NoReturn:
        raise _Depends("what it draws at random")


def payoffs_at(game: Game, profiles: Iterable[Any], seats: Sequence[int]) -> Floats:
    """The payoffs of `seats` in each of `profiles`, in one flat array."""
    game, found = copy.deepcopy(game), array("d")
    play = _Timeless.of([0] * game.n, game.k)
    arguments: Any = (play, _NoChance())[: len(inspect.signature(game.update).parameters)]

    def visit(profile: Any) -> list[float]:
        for seat, action in enumerate(profile):
            if action != play.actions[seat]:
                play.recount(play.actions[seat], action)
                play.actions[seat] = action
        game.update(*arguments)
        return [game.payoff(play, seat, profile[seat]) for seat in seats]

    try:
        if start := getattr(game, "start", None):
            start(_NoChance())
        visit([0] * game.n)
        before = state_of(game)
        for profile in profiles:
            found.extend(visit(profile))
        visit([0] * game.n)
        if state_of(game) != before:
            raise _Depends("a state that it keeps from earlier rounds")
    except _Depends as cause:
        raise InputError(
            f"{game.name} depends on {cause}{place(cause)}, so it has no one table of payoffs to describe or save; "
            "it can still be played"
        ) from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{game.name}{place(error)}: {type(error).__name__}: {error}") from None
    return np.asarray(found)


def state_of(game: Game) -> tuple[object, ...]:
    """The game's fields, in a form that can be compared."""
    return tuple(hash(x.tobytes()) if isinstance(x, np.ndarray) else repr(x) for x in vars(game).values())
