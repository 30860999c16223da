"""The interface of a channel: what an agent may learn after a round, and how a reading goes wrong under noise."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

from blindplay.protocols.errors import InputError
from blindplay.protocols.inspection import arguments, is_read
from blindplay.protocols.kinds import built_in, defined_at, forget_inherited, is_builtin
from blindplay.protocols.play import Play
from blindplay.protocols.specs import one_of
from blindplay.protocols.streams import Rng

ENTRIES = ("one", "action", "agent", "sample", "own")
DTYPES = {"bool": "bool", "int": "int64", "int32": "int32", "int64": "int64", "float": "float64", "float64": "float64"}


def flip(value: bool, noise: float, k: int, rng: Rng) -> bool:
    return value != (rng.random() < noise)


def miscount(value: int, noise: float, k: int, rng: Rng) -> int:
    draw = rng.random()
    return max(0, value + (0 if draw >= noise else 1 if draw < noise / 2 else -1))


def jitter(value: float, noise: float, k: int, rng: Rng) -> float:
    return value + noise * rng.normal()


def unchanged(value: Any, noise: float, k: int, rng: Rng) -> Any:
    return value


class Channel:
    """What an agent hears after a round. Subclass it, and write `read` as a static method.

    `dtype` is "bool", "int" or "float". A reading is one value, unless `entries` is "action" or "agent" (an array with
    an entry for each), or the class has a static method `width(game, seat)`, which gives the entries of that seat.
    """

    name: ClassVar[str]
    dtype: ClassVar[str] = "float64"
    entries: ClassVar[str] = "one"
    width: ClassVar[Callable[[Any, int], int]]
    public: ClassVar[bool] = False  #: everybody gets the same reading, so it is read once a round
    cappable: ClassVar[bool] = False  #: entries are counts, so `count_cap` applies to them
    names_actions: ClassVar[bool] = False  #: entries are actions, so private labels apply to them
    basis: ClassVar[str] = ""  #: the channel that this one is worked out from
    gives: ClassVar[tuple[str, ...]] = ()  #: the channels that can be worked out from this one
    needs: ClassVar[tuple[str, ...]] = ()  #: knowledge that the working-out takes
    local: ClassVar[bool] = False  # built-in only: its own entry changes only when somebody joins or leaves its action

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__
        if hasattr(cls, "width"):
            cls.entries = "own"
        given = str(getattr(cls.dtype, "__name__", cls.dtype)).removesuffix("_")
        cls.dtype = DTYPES.get(given, given)
        forget_inherited(cls, Channel, ["read"], ["public", "basis", "gives", "needs", "local", "alphabet"])

    @staticmethod
    def read(game: Any, play: Play, seat: int, index: int) -> Any:
        """Entry `index` of what `seat` hears of the round `play` of `game`. A single value has the index 0."""
        raise NotImplementedError

    @staticmethod
    def blur(value: Any, noise: float, k: int, rng: Rng) -> Any:
        """The entry `value` under `noise`, drawn from `rng`, in a game of `k` actions.

        By default a bool is flipped with that chance, and a float gets normal noise.
        """
        raise NotImplementedError

    @classmethod
    def alphabet(cls, game: Any) -> int | None:
        """How many values an entry can take in `game`, which are then 0, 1, 2 and so on. None if there is no end."""
        return 2 if cls.dtype == "bool" else None

    @classmethod
    def objection(cls, game: Any) -> str | None:
        """Why the channel cannot be read in `game`, if it cannot."""
        return None


def named_channels() -> dict[str, type[Channel]]:
    return built_in("channels", Channel)


def find_channel(what: str, channel: Any) -> type[Channel]:
    """The channel that a class or a name stands for, once it is known to be well formed."""
    channel = type(channel) if isinstance(channel, Channel) else channel
    if not (isinstance(channel, type) and issubclass(channel, Channel)):
        return named_channels()[one_of(what, channel, named_channels())]
    if is_builtin(channel):
        return channel
    name = channel.name
    if channel.read is Channel.read or len(arguments(channel.read)) != 4:
        raise InputError(f"channel {name}: write `read(game, play, seat, index)`, as a @staticmethod")
    if len(arguments(channel.blur)) != 4:
        raise InputError(f"channel {name}: write `blur(value, noise, k, rng)`, as a @staticmethod")
    if channel.local and not is_builtin(channel.read):
        raise InputError(f"channel {name} declares `local`, which only blindplay's own may; take it out")
    one_of(f"dtype of channel {name}", channel.dtype, DTYPES)
    one_of(f"kind of entries of channel {name}", channel.entries, ENTRIES[: 4 + hasattr(channel, "width")])
    if channel.public and (channel.entries in ("sample", "own") or is_read(channel.read, arguments(channel.read)[2])):
        raise InputError(f"channel {name} is declared public, but what it gives depends on the seat")
    return channel


def holds(channel: type[Channel]) -> tuple[int, int, str]:
    """The least and the greatest entry, unless entries are floats, and what they are in words."""
    if channel.dtype == "bool":
        return 0, 1, "True or False"
    most = 2**31 - 1 if channel.dtype == "int32" else 2**63 - 1
    return -most, most, "a float" if channel.dtype == "float64" else f"a whole number of {channel.dtype[3:]} bits"


class Misfit(ValueError):
    """A channel gave a value that its dtype does not hold. The message names the channel."""


def _fitted(channel: type[Channel], function: Callable[..., Any]) -> Callable[..., Any]:
    """Its `read` or `blur`, made to raise where a value would otherwise be rounded or cut off to fit the dtype."""
    if is_builtin(channel) or channel.dtype == "float64":
        return function
    low, high, words = holds(channel)
    message = (
        f"channel {channel.name} is declared to give {words}, but `{function.__name__}`{defined_at(function)} "
        "gave another value"
    )

    def whole(first: Any, second: Any, third: Any, fourth: Any) -> int:
        value = function(first, second, third, fourth)
        if value is None or not low <= value <= high or value != int(value):
            raise Misfit(message)
        return int(value)

    def truth(first: Any, second: Any, third: Any, fourth: Any) -> bool:
        return whole(first, second, third, fourth) == 1

    whole.__module__ = truth.__module__ = function.__module__  # so that the compiler does not take it for a library's
    return truth if channel.dtype == "bool" else whole


# The same function each time, so that a layout is known again at once.
fitted: Callable[..., Callable[..., Any]] = lru_cache(maxsize=64)(_fitted)


def may_name_actions(channel: type[Channel]) -> bool:
    """Whether a user's channel gives whole numbers without saying if they are actions or counts."""
    declared = channel.cappable or any("names_actions" in vars(base) for base in channel.__mro__ if base is not Channel)
    return channel.dtype.startswith("int") and not (declared or is_builtin(channel))


def noise_of(channel: type[Channel]) -> Callable[..., Any] | None:
    """How its entries are blurred. Whole numbers could be counts, actions or codes, so they have no default."""
    if channel.blur is not Channel.blur:
        return channel.blur
    return {"bool": flip, "float64": jitter}.get(channel.dtype)


def implied(channel: type[Channel]) -> set[type[Channel]]:
    """The channel and all that can be worked out from it."""
    return {channel}.union(*(implied(find_channel(f"channel that {channel.name} gives", x)) for x in channel.gives))
