"""The channel through which a bandit player senses its arm."""

from typing import Any

from blindplay.protocols.channel import Channel
from blindplay.protocols.play import Play


class ArmDraw(Channel):
    """What its arm yielded, even if a collision left it with nothing."""

    name = "arm-draw"

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> float:
        return game.draw(play, seat, play.actions[seat])

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return None if callable(getattr(game, "draw", None)) else f"{game.name} has no arms to sense, as bandits has"
