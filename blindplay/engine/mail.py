"""Carries the changes to a team's Messages, in all trials in play, as one message each way."""

import math

import numpy as np

from blindplay.engine.packing import AGENTS, EACH, FIRST, HEADER_WORDS, HEARD, WHOLE, Item, Packer, Section
from blindplay.native.compiler import Kernel
from blindplay.native.layout import Layout, Rows
from blindplay.protocols.fields import Indices

SECTIONS = {"eights": np.int64, "fours": np.int32, "ones": np.int8}
NO_TRIALS = np.zeros(0, np.int32)


class Contents:
    """All that may cross, for Messages of this layout: entries of agents in `who`, and feedback that they may hear."""

    def __init__(self, layout: Layout) -> None:
        self.layout, settings = layout, layout.settings
        self.starts = np.zeros(0, np.int64)
        who = [self._item(WHOLE, "count"), *[self._item(AGENTS, "who")] * (not settings.everyone)]
        orders = [self._item(WHOLE, "about"), self._item(EACH, "orders")] * settings.restrictions
        opening = [*who, *orders, self._item(EACH, "keys")]
        later = [*who, *orders, *[self._item(HEARD, "played", slotted=True)] * settings.restrictions]
        readings, path = layout.parts.get("feedback"), "feedback"
        while readings:
            later.append(self._reading(readings, f"{path}.values"))
            readings, path = readings.parts.get("next"), f"{path}.next"
        moves = [*who, self._item(FIRST, "choices"), *[self._item(WHOLE, "revised")] * settings.revisions]
        if layout.given["sleepers"]:
            moves += [self._item(WHOLE, "dozed_count"), self._item(AGENTS, "dozed", counter="dozed_count")]
        self.given = {f"{name}_at": self._find(name)[0] for name in ("round", "count", "slot", "who", "orders")}
        self.given |= {"later": len(opening), "moves": len(opening + later), "stride": layout.size}
        self.items = np.array([*opening, *later, *moves], np.int64)

    def _find(self, path: str) -> tuple[int, int, tuple[int, ...]]:
        """A field's offset, the bytes in an entry, and its shape."""
        layout, offset = self.layout, 0
        *parts, name = path.split(".")
        for part in parts:
            layout, offset = layout.parts[part], offset + layout.words[layout.fields[part].at]
        field = layout.fields[name]
        offset += field.at if field.kind == "state" else layout.words[field.at]
        return offset, np.dtype(field.dtype).itemsize, layout.shape(name)

    def _item(self, extent: int, path: str, slotted: bool = False, counter: str = "count") -> Item:
        offset, width, shape = self._find(path)
        shape = shape[slotted:]
        if extent == EACH and self.layout.settings.everyone:
            extent = WHOLE
        size = math.prod(shape[extent >= EACH :])
        return Item(extent, offset, width, size, self._find(counter)[0], slotted * width * math.prod(shape))

    def _reading(self, readings: Layout, path: str) -> Item:
        item = self._item(HEARD if self.layout.settings.restrictions else EACH, path, slotted=True)
        if not readings.settings.ragged:
            return item._replace(shared=readings.given["shared"])
        item, self.starts = item._replace(starts=len(self.starts)), np.append(self.starts, readings.given["starts"])
        return item


class Mailbox:
    """Either end's, for `rows`: the Messages of each trial in a batch.

    `trials` gets the trials that a message is about, and `live` is the referee's list of those in play.
    """

    def __init__(self, contents: Contents, rows: Rows, trials: Indices, live: Indices = NO_TRIALS) -> None:
        room = HEADER_WORDS + rows.size // 8
        data = np.zeros(3 * room, np.int64)  # what is never touched takes no memory
        given = {"items": contents.items, "starts": contents.starts, "trials": trials, "live": live, "room": room}
        sections = {
            name: Layout(Section, {"rows": rows.reshape(-1).view(dtype), "data": data.view(dtype)})
            for name, dtype in SECTIONS.items()
        }
        layout = Layout(Packer, given | sections | contents.given)
        row = layout.allocate()
        self._run, self._data = Kernel(layout, layout).bind(row, row), data[:room].view(np.uint8).data

    def write(self, job: int, playing: int = 0) -> bytes:
        """Empty if every agent rests."""
        return self._data[: self._run(job + 4 * playing)].tobytes()

    def read(self, job: int, message: bytes) -> bool:
        """Whether it was such a message. If not, some of it may have been unpacked."""
        length = len(message)
        if length > len(self._data):
            return False
        self._data[:length] = message
        return self._run(job + 4 * length) > 0
