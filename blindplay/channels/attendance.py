"""What the agents of a minority game hear."""

from typing import Any

from blindplay.protocols.channel import Channel
from blindplay.protocols.play import Play
from blindplay.protocols.streams import Rng


class Attendance(Channel):
    """With two actions: how many more agents chose the second than the first."""

    name, dtype, public = "attendance", "int64", True
    needs = ("labels",)  # its sign names a side

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        return play.counts[1] - play.counts[0]

    @staticmethod
    def blur(value: int, noise: float, k: int, rng: Rng) -> int:
        """One agent is seen on the wrong side."""
        draw = rng.random()
        return value + (0 if draw >= noise else 2 if draw < noise / 2 else -2)

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return None if game.k == 2 else f"{game.name} does not have two actions"


class History(Channel):
    """In a minority game: the history on which to act next, as the lowest `memory` bits of a number."""

    name, dtype, public = "history", "int64", True

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        return game.history

    @staticmethod
    def blur(value: int, noise: float, k: int, rng: Rng) -> int:
        """It hears a random history."""
        return rng.integers(2**30) if rng.random() < noise else value

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return None if game.kind == "minority" else f"{game.name} keeps no history"
