"""Carries the changes to a team's Messages, in all trials in play, as one message each way."""

import math
from typing import Any

import numpy as np

from blindplay.engine import packing
from blindplay.engine.packing import AGENTS, EACH, FIRST, HEARD, WHOLE, Item, Packer, Section, SectionSettings
from blindplay.native.compiler import Kernel
from blindplay.native.layout import Layout, Rows
from blindplay.protocols.errors import BlindplayError
from blindplay.protocols.fields import Indices
from blindplay.protocols.messages import FAULT, decode, encode

SECTIONS = {"eights": np.dtype("int64"), "fours": np.dtype("int32"), "ones": np.dtype("int8")}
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
    """Either end's. `rows` are the Messages of each trial in a batch, and `live` is the referee's list of trials."""

    def __init__(self, contents: Contents, rows: Rows, live: Indices = NO_TRIALS) -> None:
        self.size, flat = len(rows), rows.reshape(-1)
        given: dict[str, Any] = {"items": contents.items, "starts": contents.starts, "live": live, "size": len(rows)}
        for name, dtype in SECTIONS.items():
            # The most that can cross. Memory that is never touched costs nothing.
            section = {"rows": flat.view(dtype), "capacity": flat.size // dtype.itemsize}
            given[name] = Layout(Section, section, SectionSettings(dtype.name))
        layout = Layout(Packer, given | contents.given)
        row = layout.allocate()
        self._run = Kernel(layout, layout).bind(row, row)
        # Memoryviews, since indexing NumPy's arrays would take longer than the packing.
        self._round, self._count, *self._used = (
            memoryview(layout.view(row, name).reshape(1))
            for name in ("round", "count", *(f"{x}.used" for x in SECTIONS))
        )
        self._data = [memoryview(layout.view(row, f"{name}.data").view(np.uint8)) for name in SECTIONS]

    def write_feedback(self, playing: int) -> bytes | None:
        """For the first `playing` trials of `live`. None if every agent rests."""
        self._run(packing.PACK_FEEDBACK + 4 * playing)
        return self._message() if self._count[0] else None

    def read_feedback(self, round: int, count: int, *sections: Any) -> None:
        """Takes a decoded message, whose numbers of 4 bytes begin with its trials."""
        if not 0 <= count <= self.size:
            raise _garbled()
        self._round[0], self._count[0] = round, count
        self._read(packing.UNPACK_FEEDBACK, *sections)

    def write_moves(self) -> bytes:
        self._run(packing.PACK_MOVES)
        return self._message()

    def read_moves(self, data: bytes) -> bool:
        """False if the host sent a fault instead."""
        round, count, eights, fours, ones = decode(data)
        if round == FAULT:
            return False
        if round != self._round[0] or count != self._count[0]:
            raise _garbled()
        self._read(packing.UNPACK_MOVES, eights, fours, ones)
        return True

    def _message(self) -> bytes:
        (eights, fours, ones), (a, b, c) = self._data, self._used
        return encode(self._round[0], self._count[0], eights[: 8 * a[0]], fours[: 4 * b[0]], ones[: c[0]])

    def _read(self, job: int, eights: Any, fours: Any, ones: Any) -> None:
        data, (a, b, c), sizes = self._data, self._used, (len(eights), len(fours), len(ones))
        if max(sizes) > len(data[0]):
            raise _garbled()
        data[0][: sizes[0]], data[1][: sizes[1]], data[2][: sizes[2]] = eights, fours, ones
        if not self._run(job) or (8 * a[0], 4 * b[0], c[0]) != sizes:
            raise _garbled()


def _garbled() -> BlindplayError:
    return BlindplayError("a message between the referee and an agent actor was garbled")
