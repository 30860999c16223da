"""Undirected graphs, in memory that is linear in their vertices and edges."""

import math
from typing import Any, NamedTuple

import numpy as np

from blindplay.games.arrays import MAX_NUMBERS
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Indices, Ints
from blindplay.protocols.specs import whole

MAX_VERTICES = MAX_EDGES = MAX_NUMBERS // 2
BATCH = 2**22  # pairs drawn at a time
LOOP = "is joined to itself, so no colouring could be proper; remove that edge"


class Graph(NamedTuple):
    """The neighbours of vertex v are `neighbours[starts[v]:starts[v + 1]]`, in ascending order."""

    starts: Indices
    neighbours: Indices
    names: tuple[str, ...] = ()  # empty if the vertices go by their positions, from 1


def from_edges(n: int, ends: Any, names: tuple[str, ...] = ()) -> Graph:
    """`ends` holds two vertices for each edge. An edge counts once, however often and whichever way it is listed."""
    one, other = np.asarray(ends, np.int64).reshape(-1, 2).T
    arcs = np.concatenate([one * n + other, other * n + one])
    arcs.sort()
    arcs = arcs[np.diff(arcs, prepend=-1) > 0]
    starts = np.searchsorted(arcs, np.arange(n + 1) * n)
    return Graph(starts.astype(np.int32), (arcs % n).astype(np.int32), names)


def from_networkx(graph: Any) -> Graph:
    """Its nodes keep their order and their names. Directions and weights are dropped."""
    places = {node: place for place, node in enumerate(graph.nodes)}
    whole("the number of vertices", len(places), 1, MAX_VERTICES)
    whole("the number of edges", graph.number_of_edges(), 0, MAX_EDGES)
    ends = np.fromiter((places[node] for edge in graph.edges() for node in edge), np.int64)
    names = tuple(map(str, places))
    for vertex in ends[::2][ends[::2] == ends[1::2]]:
        raise InputError(f"vertex {names[vertex]!r} {LOOP}")
    return from_edges(len(places), ends, names)


def random_graph(n: int, edges: int, seed: int) -> Graph:
    """The first `edges` distinct pairs (int(n u), int(n v)) from the stream of Python's `random.Random(seed)`."""
    pairs = n * (n - 1) // 2
    if edges > pairs:
        raise InputError(f"{n:,} vertices have at most {pairs:,} edges, not {edges:,}")
    stream = np.random.RandomState([seed])  # seeded with a list, it is Python's, and NumPy never changes it
    found: Ints = np.zeros(0, np.int64)
    while missing := edges - len(found):
        size = min(BATCH, 100 + math.ceil(1.1 * missing * pairs / (pairs - len(found))))
        one, other = (n * stream.random_sample((size, 2))).astype(np.int64).T
        codes, first = np.unique((np.minimum(one, other) * n + np.maximum(one, other))[one != other], return_index=True)
        new = ~np.isin(codes, found, assume_unique=True)
        found = np.append(found, codes[new][np.argsort(first[new])[:missing]])
    return from_edges(n, np.stack(np.divmod(found, n), 1))
