"""The promises of a channel. Each test returns what it found, or raises an error that says what is wrong."""

from collections.abc import Iterator
from typing import Any

from blindplay.coordinator.conformance.rehearsal import Broken, Rehearsal, call, changed, changes, number, state, when
from blindplay.protocols.channel import Channel, holds, noise_of, unchanged
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import defined_at, is_builtin
from blindplay.protocols.play import Play
from blindplay.protocols.streams import Rng

NOISE = 0.5


def _entries(rehearsal: Rehearsal, channel: type[Channel], play: Play) -> Iterator[tuple[int, int]]:
    """A few seats, each with a few indices."""
    game, label = rehearsal.game, f"channel {channel.name}"
    for seat in rehearsal.seats(play):
        width = {"one": 1, "agent": game.n}.get(channel.entries, game.action_counts[seat])
        if channel.entries == "own":
            width = number(label, play, channel.width, game, seat)
            if width < 0 or width % 1:
                raise Broken(f"{label}: `width`{defined_at(channel.width)} gives seat {seat} {width:g} entries")
        yield from ((seat, index) for index in rehearsal.some(int(width), play))


def _read(channel: type[Channel], game: Game, play: Play, seat: int, index: int) -> float:
    return number(f"channel {channel.name}", play, channel.read, game, play, seat, index, missing=True)


def _refuse_unfit(channel: type[Channel], function: Any, value: float, play: Play) -> None:
    low, high, words = holds(channel)
    if channel.dtype != "float64" and not (low <= value <= high and value % 1 == 0):
        raise Broken(
            f"channel {channel.name} is declared to give {words}, but `{function.__name__}`{defined_at(function)} "
            f"gives {value:g} {when(play)}; change its `dtype`, or convert the value"
        )


def values(rehearsal: Rehearsal, channel: type[Channel]) -> str:
    letters = call(f"channel {channel.name}", None, channel.alphabet, rehearsal.game)
    for game, play in rehearsal:
        for seat, index in _entries(rehearsal, channel, play):
            _refuse_unfit(channel, channel.read, value := _read(channel, game, play, seat, index), play)
            if letters is not None and not (0 <= value < letters and value % 1 == 0):
                raise Broken(
                    f"channel {channel.name}: its `alphabet` allows 0 to {letters - 1}, but `read`"
                    f"{defined_at(channel.read)} gives {value:g} {when(play)}"
                )
    return f"each entry is {holds(channel)[2]}" + (f", of an alphabet of {letters}" if letters else "")


def purity(rehearsal: Rehearsal, channel: type[Channel]) -> str:
    label = f"channel {channel.name}"
    rehearsal.refuse_changes(label, channel.read, 0)
    for game, play in rehearsal:
        before = state(game)
        for seat, index in _entries(rehearsal, channel, play):
            _read(channel, rehearsal.watched(game, label), play, seat, index)
        if field := changed(before, game):
            raise changes(rehearsal.label if is_builtin(channel) else label, channel.read, field)
    return "reading it changes nothing"


def public(rehearsal: Rehearsal, channel: type[Channel]) -> str:
    if not channel.public:
        return "each seat has a reading of its own"
    for game, play in rehearsal:
        for seat, index in _entries(rehearsal, channel, play):
            if repr(_read(channel, game, play, seat, index)) != repr(_read(channel, game, play, 0, index)):
                raise Broken(f"channel {channel.name} is declared public, but seats 0 and {seat} differ {when(play)}")
    return "every seat gets the same reading"


def noise(rehearsal: Rehearsal, channel: type[Channel]) -> str:
    label, blur = f"channel {channel.name}", noise_of(channel)
    if blur is None or blur is unchanged:
        return "noise leaves it alone" if blur else "it has no `blur`, so a run with noise on it is refused"
    blurred = False
    for game, play in rehearsal:
        for seat, index in _entries(rehearsal, channel, play):
            true, k = channel.read(game, play, seat, index), int(game.action_counts[seat])
            value = number(label, play, blur, true, NOISE, k, Rng(play.round * play.n + seat), missing=True)
            _refuse_unfit(channel, blur, value, play)
            blurred |= value != true
    return f"noise of {NOISE} {'changes some entries, which still fit' if blurred else 'changed no entry'}"
