"""Graphs in the DIMACS format of the colouring benchmarks."""

import re
from array import array

from blindplay.games.graphs import LOOP, MAX_EDGES, MAX_VERTICES, Graph, from_edges
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import whole

PROBLEM = "`p edge VERTICES EDGES`"


def is_dimacs(text: str) -> bool:
    return re.search(r"(?mi)^[ \t]*(?:p[ \t]+[a-z]+|e)[ \t]+[0-9]+[ \t]+[0-9]", text) is not None


def parse_dimacs(text: str) -> Graph:
    """Comments, and the lines that give a vertex a weight, are skipped."""
    n, promised, problem, ends = 0, 0, 0, array("i")
    for number, line in enumerate(re.finditer(r"(?m)^.*", text), 1):
        kind, *words = line[0].lower().split() or ["c"]
        try:
            if kind == "e" and n:
                ends.extend(_edge(words, n))
            elif kind == "p" and not n and len(words) == 3 and words[0] in ("edge", "edges", "col"):
                n, problem = whole("the number of vertices", words[1], 1, MAX_VERTICES), number
                promised = whole("the number of edges", words[2], 0, 2 * MAX_EDGES)
            elif kind != "n" and kind[0] not in "c#%":
                raise InputError(f"expected {'`e VERTEX VERTEX`' if n else PROBLEM}, found {line[0].strip()[:40]!r}")
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    graph = from_edges(n, ends)
    distinct = len(graph.neighbours) // 2
    if promised not in (len(ends) // 2, distinct, 2 * distinct):  # the benchmark files count in all three ways
        raise InputError(
            f"line {problem}: {promised:,} edges are announced, but {len(ends) // 2:,} follow; is the file cut short?"
        )
    return graph


def _edge(words: list[str], n: int) -> tuple[int, int]:
    try:
        one, other = int(words[0]), int(words[1])
    except (ValueError, IndexError):
        raise InputError(f"expected the numbers of two vertices, found {' '.join(words)[:40]!r}") from None
    if not (0 < one <= n and 0 < other <= n):
        raise InputError(f"vertices go from 1 to {n}, so there is no edge between {one} and {other}")
    if one == other:
        raise InputError(f"vertex {one} {LOOP}")
    return one - 1, other - 1
