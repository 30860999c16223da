"""Graphs as lists of edges, one to a line, as networkx, SNAP, pandas, Gephi and spreadsheets save them."""

import csv
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any
from unicodedata import normalize

import numpy as np

from blindplay.games.graphs import LOOP, MAX_EDGES, MAX_VERTICES, Graph, from_edges
from blindplay.protocols.errors import InputError
from blindplay.protocols.numerals import NoCount, parse_numeral
from blindplay.protocols.specs import whole

Line = tuple[int, str]  # with its number
Row = tuple[int, list[str]]

OPENING = 50  # lines, in which the header and the delimiter must show
HEADERS = [("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination"), ("fromnodeid", "tonodeid")]
HEADERS += [(f"{word}{a}", f"{word}{b}") for word in ("node", "vertex") for a, b in ("12", "ab")]
ADD_HEADER = "put a header that names the columns `source` and `target` above the first edge"


def parse_edge_list(text: str) -> Graph:
    """The vertices are sorted by name, so the order of the edges makes no difference."""
    lines = _lines(text)
    opening = list(islice(lines, OPENING))
    delimiter = _delimiter([line for _, line in opening])
    rows = list(_rows(iter(opening), delimiter))
    header, skipped, (left, right) = _header(rows)
    places: dict[str, int] = {}
    ends, numbers, width = array("i"), array("i"), 0
    for number, cells in chain(rows[skipped:], _rows(lines, delimiter)):
        if cells == header:
            continue
        if len(cells) <= max(left, right) or not (cells[left] and cells[right]):
            raise InputError(f"line {number}: expected two vertices, found {' '.join(cells).strip()[:40]!r}")
        width = width or len(cells)
        if not header and (len(cells) != width or (width > 2 and _is_text(cells[-1]))):
            raise InputError(f"line {number}: {len(cells)} columns are not plainly one edge; if they are, {ADD_HEADER}")
        ends.append(places.setdefault(cells[left], len(places)))
        ends.append(places.setdefault(cells[right], len(places)))
        numbers.append(number)
    if not ends:
        raise InputError("line 1: expected a graph, as DIMACS or with one edge on each line")
    whole("the number of vertices", len(places), 1, MAX_VERTICES)
    whole("the number of edges", len(numbers), 1, MAX_EDGES)
    keys = _keys(list(places), ends, numbers)
    names = sorted(set(keys))
    rank = {key: place for place, key in enumerate(names)}
    edges = np.array([rank[key] for key in keys])[ends].reshape(-1, 2)
    if not header and (doubt := _doubt(edges, names, width)):
        raise InputError(f"line {numbers[0]}: {doubt}; {ADD_HEADER}")
    for at in np.flatnonzero(edges[:, 0] == edges[:, 1]):
        raise InputError(f"line {numbers[at]}: vertex {names[edges[at, 0]]!r} {LOOP}")
    positional = (names[0], names[-1]) == (1, len(names))
    return from_edges(len(names), edges, () if positional else tuple(map(str, names)))


def _lines(text: str) -> Iterator[Line]:
    """Without comments, and without the attributes that networkx writes in braces."""
    begun = False
    for number, match in enumerate(re.finditer(r"(?m)^.*", text), 1):
        line = match[0].rstrip()
        if line[:1] == "#" and re.match(r"#[^\s#]\S*[\s,;]" if begun else r"#(N/A|[A-Z/0]+[!?])", line):
            raise InputError(
                f"line {number}: {line[:40]!r} may be a comment or an edge; put a space after the #, or quote the name"
            )
        if line.endswith("}"):
            line = re.sub(r"[\s,;]\{(?:['\"].*)?\}$", "", line, count=1)
        if line.strip(' \t,;"') and not line.lstrip().startswith(("#", "%", "//", "sep=")):
            begun = True
            yield number, line


def _delimiter(lines: list[str]) -> str:
    """The first that divides most lines. A comma after two numbers is in a weight such as 0,5."""
    patterns = {"\t": r"\t", ";": r";", ",": r"^(?!\s*\d+\s+\d+\s+-?\d+,\d+$).*,", "|": r"\|"}
    found = (char for char, one in patterns.items() if 2 * sum(bool(re.search(one, x)) for x in lines) >= len(lines))
    return next(found, " ")


def _rows(lines: Iterator[Line], delimiter: str) -> Iterator[Row]:
    for number, line in lines:
        if '"' not in line:
            cells = line.split(delimiter) if delimiter != " " and delimiter in line else line.split()
        else:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"line {number}: {error}") from None
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _header(rows: list[Row]) -> tuple[list[str], int, tuple[int, int]]:
    """The header if there is one, the number of rows before the first edge, and the columns of an edge's ends."""
    for at, (_, cells) in enumerate(rows):
        words = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
        for one, other in HEADERS:
            if one in words and other in words:
                # R writes no heading above its row names.
                shift = {len(row) for _, row in rows[at + 1 :]} == {len(cells) + 1} and rows[at + 1][1][0] == "1"
                if not shift or all(row[0] == str(i) for i, (_, row) in enumerate(rows[at + 1 :], 1)):
                    return cells, at + 1, (words.index(one) + shift, words.index(other) + shift)
                return cells, at + 1, (words.index(one), words.index(other))
    left = min((next((i for i, cell in enumerate(cells) if cell), 0) for _, cells in rows), default=0)
    worded = [all(map(_is_text, filter(None, cells))) for _, cells in rows]
    above = worded.index(False) if False in worded else 0  # words above numbered vertices are a title or a header
    numbered = not any(_is_text(cell) for _, cells in rows[above:] for cell in cells[left : left + 2])
    return [], above * numbered, (left, left + 1)


def _is_text(cell: str) -> bool:
    return parse_numeral(cell) is None and not re.fullmatch(r"-?\d+,\d+", cell)


def _keys(names: list[str], ends: "array[int]", numbers: "array[int]") -> list[Any]:
    """Where vertices go by number, 7, 07 and 7.0 are one."""
    values = [int(name) if name.isdecimal() and len(name) < 19 else parse_numeral(name) for name in names]
    others = [at for at, x in enumerate(values) if x is None or x % 1 != 0 or isinstance(x, NoCount)]
    if not others:
        return [int(value or 0) for value in values]
    if 2 * len(others) < len(names):
        raise InputError(
            f"line {numbers[ends.index(others[0]) // 2]}: the vertices are numbered, but here is "
            f"{names[others[0]][:40]!r}; put `# ` before a line that is no edge"
        )
    names, spellings = [normalize("NFC", name) for name in names], dict[str, str]()
    for at, name in enumerate(names):
        if (other := spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            raise InputError(
                f"line {numbers[ends.index(at) // 2]}: {name[:40]!r} and {other[:40]!r} may be one vertex or two; "
                "spell them alike, or further apart"
            )
    return names


def _doubt(edges: np.ndarray, names: list[Any], width: int) -> str:
    """What else a list with no header could mean."""
    first, rest = [names[end] for end in edges[0]], edges[1:]
    if not len(rest):
        return ""
    if isinstance(first[0], str):
        return "this may be an edge or a heading" * (not np.isin(edges[0], rest).any())
    if width == len(edges) > 2 and names == [0, 1]:
        return "this may be an adjacency matrix, and not an edge on each line"
    if first[1] == len(rest) and first[0] >= len(np.unique(rest)):
        return "this may be an edge, or the numbers of vertices and of edges"
    counts_up = first[0] in (0, 1) and all(names[end] == first[0] + at for at, end in enumerate(edges[:, 0]))
    return "the first column may hold vertices or number the rows" * (width > 2 and counts_up)
