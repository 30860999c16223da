"""Channels of games on a graph, which tell of an agent's neighbours and of nobody else.

Such a game lists the neighbours of `seat` in `neighbours[starts[seat]:starts[seat + 1]]`, and has a method
`around(play, seat, action)` that counts those of them on an action.
"""

from typing import Any

from blindplay.channels.counts import Count
from blindplay.channels.profile import FullProfile
from blindplay.protocols.channel import Channel
from blindplay.protocols.play import Play


def has_graph(game: Any) -> bool:
    return all(hasattr(game, name) for name in ("starts", "neighbours", "around"))


class Nearby(Channel):
    """It needs a graph."""

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return None if has_graph(game) else "only a game on a graph, such as colouring, has neighbours"


class NeighbourCounts(Nearby, Count):
    """For each action, how many of its neighbours chose it."""

    name, entries, dtype = "neighbour-counts", "action", "int32"
    gives = ("own-count",)

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        return game.around(play, seat, index)


class NeighbourActions(Nearby):
    """For each of its neighbours, in the order of their seats, its action, or -1 if it is absent."""

    name, dtype, names_actions = "neighbour-actions", "int32", True
    gives = ("neighbour-counts",)
    blur = staticmethod(FullProfile.blur)

    @staticmethod
    def width(game: Any, seat: int) -> int:  # type: ignore[override]
        return game.starts[seat + 1] - game.starts[seat]

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        action = play.actions[game.neighbours[game.starts[seat] + index]]
        return action if action < play.k else -1
