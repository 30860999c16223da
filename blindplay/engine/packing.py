"""Copies fields between the Messages of many trials and the sections of one message.

It works on offsets, so one kernel packs and unpacks at both ends for every rule and game, compiled or interpreted.
Unlike other kernels, it writes to arrays that its table points to.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from blindplay.engine.messages import HEAR
from blindplay.protocols.fields import Indices, Ints
from blindplay.protocols.messages import HEADER

PACK_FEEDBACK, UNPACK_FEEDBACK, PACK_MOVES, UNPACK_MOVES = range(4)
HEADER_WORDS = HEADER.size // 8

# How much of a field crosses: ...
WHOLE = 0
FIRST = 1  # as many entries as a count says, ...
AGENTS = 2  # ... likewise, and they are agents, ...
EACH = 3  # the entries of each agent in `who`, ...
HEARD = 4  # ... or only of those who are to hear


class Item(NamedTuple):
    """A field that crosses. Offsets are in bytes, from the start of one trial's Messages."""

    extent: int
    offset: int
    width: int  # bytes in an entry
    size: int  # entries: at most, or for each agent
    counter: int  # the offset of the count
    slot: int = 0  # bytes from one slot to the next
    shared: int = False  # one agent's entries serve all
    starts: int = -1  # if agents have different numbers of entries: where `Packer.starts` lists them


class Section:
    """The numbers of one width in a message. Both arrays see memory that holds numbers of every width."""

    rows: NDArray[Any]  # the Messages of all trials
    data: NDArray[Any]  # the message
    start: int
    at: int

    def open(self, start: int) -> None:
        self.start = self.at = start

    def move(self, start: int) -> None:
        """To an earlier place in the message."""
        size = self.at - self.start
        for index in range(size):
            self.data[start + index] = self.data[self.start + index]
        self.start, self.at = start, start + size

    def copy(self, packing: bool, start: int, size: int) -> None:
        at = self.at
        self.at = at + size
        if size == 1:  # the usual case, which a loop made for long runs would slow down
            if packing:
                self.data[at] = self.rows[start]
            else:
                self.rows[start] = self.data[at]
        elif packing:
            for index in range(size):
                self.data[at + index] = self.rows[start + index]
        else:
            for index in range(size):
                self.rows[start + index] = self.data[at + index]


class Packer:
    eights: Section
    fours: Section
    ones: Section
    items: Ints  # those of the first round's feedback, of later feedback, and of moves, ...
    later: int  # ... which begin here ...
    moves: int  # ... and here
    starts: Ints
    live: Indices  # at the referee, the trials in play
    trials: Indices  # those in the message
    room: int  # the most words in a message; `data` has three times as many, so that each section can grow apart

    # The bytes of one trial's Messages, and the offsets of some of its fields.
    stride: int
    round_at: int
    count_at: int
    slot_at: int
    who_at: int
    orders_at: int

    round: int
    count: int  # of `trials`

    def run(self, _: Any, order: int) -> int:
        """`order` is a job, plus 4 times the number of trials in play or of bytes to unpack.

        Return the length of the message, or 0 if there is nothing to send or it makes no sense.
        """
        job, amount = order & 3, order >> 2
        packing = job in (PACK_FEEDBACK, PACK_MOVES)
        if packing:
            self.eights.open(HEADER_WORDS)
            self.fours.open(2 * self.room)
            self.ones.open(16 * self.room)
            if job == PACK_FEEDBACK:
                self.choose(amount)
        elif not self.read_header(job, amount):
            return 0
        first, last = (0, self.later) if self.round == 1 else (self.later, self.moves)
        if job >= PACK_MOVES:
            first, last = self.moves, len(self.items)
        for place in range(self.count):
            for item in range(first, last):
                if not self.carry(packing, self.trials[place] * self.stride, item):
                    return 0
        if packing:
            self.write_header()
            return self.ones.at if self.count else 0
        ends = 2 * self.eights.at, 4 * self.fours.at, self.ones.at
        return amount if ends == (self.fours.start, self.ones.start, amount) else 0

    def write_header(self) -> None:
        eights, fours, header = self.eights, self.fours, self.eights.data
        fours.move(2 * eights.at)
        self.ones.move(4 * fours.at)
        header[0], header[1] = self.round, self.count
        header[2], header[3] = 8 * (eights.at - eights.start), 4 * (fours.at - fours.start)

    def read_header(self, job: int, length: int) -> bool:
        header = self.eights.data
        round, count, eights, fours = header[0], header[1], header[2], header[3]
        if not (0 <= eights <= length and 0 <= fours <= length - eights and 0 < count <= len(self.trials)):
            return False
        self.eights.open(HEADER_WORDS)
        self.fours.open((8 * HEADER_WORDS + eights) >> 2)
        self.ones.open(8 * HEADER_WORDS + eights + fours)
        if job == UNPACK_MOVES:
            return round == self.round and count == self.count
        self.round, self.count = round, count
        for place in range(count):
            self.trials[place] = trial = self.fours.data[self.fours.start + place]
            if not 0 <= trial < len(self.trials):
                return False
            self.eights.rows[(trial * self.stride + self.round_at) >> 3] = round
        self.fours.at += count
        return True

    def choose(self, playing: int) -> None:
        """A trial in which the whole team rests is left out. Only such a trial can have skipped ahead of the others."""
        count = 0
        for place in range(playing):
            self.trials[count] = self.fours.data[self.fours.start + count] = trial = self.live[place]
            count += self.eights.rows[(trial * self.stride + self.count_at) >> 3] > 0
        self.count, self.fours.at = count, self.fours.start + count
        self.round = self.eights.rows[(self.trials[0] * self.stride + self.round_at) >> 3]

    def carry(self, packing: bool, row: int, item: int) -> bool:
        extent, width, size = self.items[item, 0], self.items[item, 2], self.items[item, 3]
        count = self.eights.rows[(row + self.items[item, 4]) >> 3]
        start = row + self.items[item, 1] + self.items[item, 5] * self.eights.rows[(row + self.slot_at) >> 3]
        if extent in (FIRST, AGENTS) and not 0 <= count <= size:
            return False
        if width == 8:
            self.through(self.eights, packing, row, item, start >> 3, count)
        elif width == 4:
            self.through(self.fours, packing, row, item, start >> 2, count)
        else:
            self.through(self.ones, packing, row, item, start, count)
        outside = 0  # negative if any agent is
        if extent == AGENTS and not packing:
            for place in range(start >> 2, (start >> 2) + count):
                outside |= self.fours.rows[place] | (size - 1 - self.fours.rows[place])
        return outside >= 0

    def through(self, section: Section, packing: bool, row: int, item: int, start: int, count: int) -> None:
        extent, size, shared, ragged = (
            self.items[item, 0],
            self.items[item, 3],
            self.items[item, 6],
            self.items[item, 7],
        )
        if extent < EACH:
            section.copy(packing, start, size if extent == WHOLE else count)
            return
        who, orders = (row + self.who_at) >> 2, (row + self.orders_at) >> 2
        for place in range(count):
            agent = self.fours.rows[who + place]
            if extent == HEARD and not self.fours.rows[orders + agent] & HEAR:
                continue
            first = 0 if shared else agent * size
            if ragged >= 0:
                first = self.starts[ragged + agent]
                size = self.starts[ragged + agent + 1] - first
            section.copy(packing, start + first, size)
            if shared:
                break
