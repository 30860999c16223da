"""Finds the rows in a journal that SQLite refuses, by reading each page on its own.

SQLite gives up on a whole file for one bad byte in its header, or one page cut off its end. The layout of a page is
that of its documented file format. Nothing found here is trusted until it has matched its checksum.
"""

import mmap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from blindplay.studies.journal import PAGE

TABLE_LEAF = 13
MOST_LOCAL, LEAST_LOCAL = PAGE - 35, (PAGE - 12) * 32 // 255 - 23  # bytes of a row that stay on its own page
INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)


def rows_in(path: Path) -> Iterator[tuple[Any, ...]]:
    """The rows of all tables, in no order."""
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for at in range(PAGE, len(data), PAGE):  # the first page holds only the schema
            page = data[at : at + PAGE]
            if page[0] == TABLE_LEAF:
                for cell in range(min(int.from_bytes(page[3:5]), PAGE // 4)):
                    with suppress(IndexError, ValueError):
                        yield _record(_payload(data, page, int.from_bytes(page[8 + 2 * cell : 10 + 2 * cell])))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 127
        if data[end] < 128:
            return value, end + 1
    raise ValueError("no journal holds a number this large")


def _payload(data: mmap.mmap, page: bytes, at: int) -> bytes:
    size, at = _varint(page, at)
    _, at = _varint(page, at)
    if size <= MOST_LOCAL:
        return page[at : at + size]
    if size > len(data):
        raise ValueError("longer than the file")
    local = LEAST_LOCAL + (size - LEAST_LOCAL) % (PAGE - 4)
    local = local if local <= MOST_LOCAL else LEAST_LOCAL
    parts, link = [page[at : at + local]], page[at + local : at + local + 4]
    for _ in range(local, size, PAGE - 4):
        if not 0 < (at := (int.from_bytes(link) - 1) * PAGE) < len(data):
            raise ValueError("its overflow is gone")
        link = data[at : at + 4]
        parts.append(data[at + 4 : at + PAGE])
    return b"".join(parts)[:size]


def _record(payload: bytes) -> tuple[Any, ...]:
    header, at = _varint(payload, 0)
    body, values = header, list[Any]()
    while at < header:
        kind, at = _varint(payload, at)
        if kind in (8, 9):
            values.append(kind - 8)
            continue
        size = (kind - 12) // 2 if kind >= 12 else INTEGER_BYTES[kind]
        value, body = payload[body : body + size], body + size
        values.append(int.from_bytes(value, signed=True) if kind < 12 else value.decode() if kind % 2 else value)
    return tuple(values)
