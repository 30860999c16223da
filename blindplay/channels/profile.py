"""The channel that tells who played what."""

from typing import Any

from blindplay.protocols.channel import Channel
from blindplay.protocols.play import Play
from blindplay.protocols.streams import Rng


class FullProfile(Channel):
    """For each agent, its action, or -1 if it is absent."""

    name, dtype, entries, public, names_actions = "full-profile", "int32", "agent", True, True
    gives = ("all-counts",)

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        return play.actions[index] if play.actions[index] < play.k else -1

    @staticmethod
    def blur(value: int, noise: float, k: int, rng: Rng) -> int:
        return rng.integers(k) if rng.random() < noise else value
