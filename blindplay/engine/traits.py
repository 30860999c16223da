"""What the referee must keep, and which shortcuts it may take, as read from the code that it will run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import FunctionType

from blindplay.protocols.channel import Channel
from blindplay.protocols.fields import shape_of
from blindplay.protocols.game import Game
from blindplay.protocols.inspection import arguments, assignments, field_hints, helpers, names_in, reached
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play

# With these, code can reach a field without naming it.
OPAQUE = {"getattr", "vars", "eval", "exec", "__dict__", "__getattribute__", "attrgetter"}


@dataclass(frozen=True)
class Traits:
    played: tuple[FunctionType, ...]  # all the code of the game, the channels and the metrics that can run in play
    mentioned: frozenset[str]
    guarded: bool  # some of it is a user's
    steady: bool  # the same actions are certain to give the same feedback, welfare and goal


def traits_of(game: Game, channels: Sequence[type[Channel]], metrics: Sequence[Metric]) -> Traits:
    """A user's classes are read anew each time, since a helper that they use may have been redefined."""
    classes = type(game), tuple(channels), tuple(map(type, metrics))
    own = all(map(is_builtin, [classes[0], *classes[1], *classes[2]]))
    return (_builtin_traits if own else _traits)(*classes)


def _traits(game: type[Game], channels: Sequence[type[Channel]], metrics: Sequence[type[Metric]]) -> Traits:
    roots = [game.start, game.update, game.welfare, game.at_goal]
    roots += [code for channel in channels for code in (channel.read, channel.blur)]
    roots += [code for metric in metrics for code in (metric.update, metric.value)]
    played = reached(roots, [game, Play, *metrics])
    mentioned = {name for function in played if function is not Game.paid for name in names_in(function)}
    hints = field_hints(game)
    has_state = bool(assignments_of(game, played)) or any(map(shape_of, hints.values()))
    draws = game.realised is not Game.realised or len(arguments(game.update)) > 2
    varies = draws or (has_state and not game.scratch) or bool(mentioned & {"round", "stable", "key", *OPAQUE})
    guarded = not all(map(is_builtin, [game, *channels, *metrics]))
    return Traits(tuple(played), frozenset(mentioned), guarded, not varies)


_builtin_traits: Callable[..., Traits] = cache(_traits)


def code_of(cls: type, played: Sequence[FunctionType]) -> list[FunctionType]:
    """The methods of a class that run during play, and their helpers."""
    members = [*(getattr(cls, name, None) for name in dir(cls)), *helpers(cls).values()]
    return reached([code for code in members if _is_among(code, played)], [cls])


def _is_among(code: object, played: Sequence[FunctionType]) -> bool:
    return isinstance(code, FunctionType) and code in played


def assignments_of(cls: type, played: Sequence[FunctionType]) -> set[str]:
    """The fields that they may assign."""
    return set().union(*map(assignments, code_of(cls, played)))
