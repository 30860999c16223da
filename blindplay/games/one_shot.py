"""Asks a game for payoffs outside a trial, and refuses one that would answer differently within one."""

import inspect
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import place
from blindplay.protocols.play import Play


class _Depends(BaseException):  # not an Exception, lest the game's own code catch it
    pass


def _forbidden(cause: str) -> Any:
    def read(*_: object) -> NoReturn:
        raise _Depends(cause)

    return read


class _Timeless(Play):
    round: Any = property(_forbidden("the round"))
    stable: Any = property(_forbidden("earlier rounds"))


class _NoChance:
    __getattr__ = _forbidden("what it draws at random")


def payoffs_at(game: Game, profiles: Iterable[Any], seats: Sequence[int]) -> Floats:
    """The payoffs of `seats` in each of `profiles`, in one flat array."""
    found, rng = array("d"), cast(Any, _NoChance())
    chance = [rng] * (len(inspect.signature(game.update).parameters) - 1)

    def visit(profile: Any) -> list[float]:
        for seat, action in enumerate(profile):
            if action != play.actions[seat]:
                play.recount(play.actions[seat], action)
                play.actions[seat] = action
        game.update(play, *chance)
        return [game.payoff(play, seat, profile[seat]) for seat in seats]

    try:
        game.fresh().start(rng)
        game = game.fresh()
        play = game.play([0] * game.n)
        play.__class__ = _Timeless
        before = repr(visit([0] * game.n)), state_of(game)
        for profile in profiles:
            found.extend(visit(profile))
        if (repr(visit([0] * game.n)), state_of(game)) != before:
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
    fields = (x for name, x in vars(game).items() if not hasattr(Game, name))
    return tuple(hash(x.tobytes()) if isinstance(x, np.ndarray) else repr(x) for x in fields)
