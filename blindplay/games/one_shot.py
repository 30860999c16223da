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
from blindplay.protocols.streams import Rng

DRAWS = "what it draws at random"


class _Depends(BaseException):  # not an Exception, lest the game's own code catch it
    pass


def _forbidden(cause: str) -> Any:
    def read(*_: object) -> NoReturn:
        raise _Depends(cause)

    return read


class _Timeless(Play):
    round: Any = property(_forbidden("the round"))
    stable: Any = property(_forbidden("earlier rounds"))


class _Unknown:
    """Stands for a draw, and for all that is worked out from one. A game may keep it, but not act on it or pay it."""

    __bool__ = __float__ = __index__ = __round__ = __hash__ = __array__ = _forbidden(DRAWS)

    def absorb(self, *_: object, out: object = None, **__: object) -> "_Unknown":
        if out is not None:  # NumPy is asked to write it into an array
            self.__float__()
        return self

    def __repr__(self) -> str:
        return "unknown"


for _name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"]:
    setattr(_Unknown, f"__{_name}__", _Unknown.absorb)
    setattr(_Unknown, f"__r{_name}__", _Unknown.absorb)
for _name in ["neg", "pos", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne", "array_ufunc"]:
    setattr(_Unknown, f"__{_name}__", _Unknown.absorb)


class _Chance:
    def __getattr__(self, name: str) -> Any:
        return _Unknown().absorb if callable(getattr(Rng(0), name)) else _Unknown()


class _NoChance:
    __getattr__ = _forbidden(DRAWS)


def payoffs_at(game: Game, profiles: Iterable[Any], seats: Sequence[int], may_draw: bool = True) -> Floats:
    """The payoffs of `seats` in each of `profiles`, in one flat array."""
    found, rng = array("d"), cast(Any, _Chance() if may_draw else _NoChance())
    chance = [rng] * (len(inspect.signature(game.update).parameters) - 1)

    def visit(profile: Any) -> list[float]:
        for seat, action in enumerate(profile):
            if action != play.actions[seat]:
                play.recount(play.actions[seat], action)
                play.actions[seat] = action
        game.update(play, *chance)
        return [float(game.payoff(play, seat, profile[seat])) for seat in seats]

    try:
        game = game.fresh(rng)
        play = Play.of([0] * game.n, game.k, game.allows_absence)
        play.__class__ = _Timeless
        before = repr(visit([0] * game.n)), _state_of(game)
        for profile in profiles:
            found.extend(visit(profile))
        if (repr(visit([0] * game.n)), _state_of(game)) != before:
            raise _Depends("a state that it keeps from earlier rounds")
    except _Depends as cause:
        raise InputError(
            f"{game.name} depends on {cause}{place(cause)}, so it has no one table of payoffs to describe or save; "
            "it can still be played"
        ) from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{game.name}{place(error)}: {type(error).__name__}: {error}") from None
    return np.asarray(found)


def _state_of(game: Game) -> tuple[object, ...]:
    """The game's fields, in a form that can be compared."""
    fields = (x for name, x in vars(game).items() if not hasattr(Game, name))
    return tuple(hash(x.tobytes()) if isinstance(x, np.ndarray) else repr(x) for x in fields)
