"""Channels that tell payoffs."""

from typing import Any

from blindplay.protocols.channel import Channel
from blindplay.protocols.play import Play


class OwnPayoff(Channel):
    """Its payoff."""

    name = "own-payoff"

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> float:
        return game.paid(play, seat, play.actions[seat])


class ActionPayoffs(Channel):
    """For each action, what it would have paid against what the others did."""

    name, entries, basis, needs = "action-payoffs", "action", "full-profile", ("payoffs",)

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> float:
        return game.paid(play, seat, index)
