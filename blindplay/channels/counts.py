"""Channels that tell how many agents chose an action."""

from typing import Any

from blindplay.protocols.channel import Channel, miscount, unchanged
from blindplay.protocols.play import Play
from blindplay.protocols.streams import Rng


class Count(Channel):
    """Entries are counts of agents."""

    dtype, cappable = "int32", True
    blur = staticmethod(miscount)

    @classmethod
    def alphabet(cls, game: Any) -> int:
        return game.n + 1


class MdoBit(Channel):
    """Whether the outcome was a maximal dispersion outcome (MDO)."""

    name, dtype, public = "mdo-bit", "bool", True

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> bool:
        return play.is_mdo()


class Collided(Channel):
    """Whether anyone shared its action."""

    name, dtype, local = "collided", "bool", True

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> bool:
        return game.sharing(play, seat) > 1


class OwnCount(Count):
    """How many chose its action, itself included."""

    name, local = "own-count", True
    gives = ("collided",)

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        return game.sharing(play, seat)

    @staticmethod
    def blur(value: int, noise: float, k: int, rng: Rng) -> int:
        return max(1, miscount(value, noise, k, rng))


class Singles(Channel):
    """For each action, whether exactly one agent chose it."""

    name, dtype, entries, public, local = "singles", "bool", "action", True, True
    gives = ("collided",)

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> bool:
        return play.counts[index] == 1


class AllCounts(Count):
    """For each action, how many chose it."""

    name, entries, public, local = "all-counts", "action", True, True
    gives = ("singles", "own-count", "mdo-bit", "attendance")

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        return play.counts[index]


class SampledActions(Channel):
    """Distinct actions, drawn afresh for each agent in each round."""

    name, dtype, entries, basis, names_actions = "sampled-actions", "int32", "sample", "all-counts", True
    blur = staticmethod(unchanged)

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> int:
        return index


class SampledCounts(Count):
    """For each sampled action, how many chose it."""

    name, entries, basis = "sampled-counts", "sample", "all-counts"
    read = staticmethod(AllCounts.read)
