"""Graph colouring, in which each vertex is an agent that meets only its neighbours."""

import math
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from blindplay.games.formats.dimacs import is_dimacs, parse_dimacs
from blindplay.games.formats.edge_list import parse_edge_list
from blindplay.games.formats.text import read_text
from blindplay.games.graphs import MAX_EDGES, MAX_VERTICES, Graph, from_networkx, random_graph
from blindplay.games.registry import named
from blindplay.native.primitives import list_equal
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Flags, Indices, Ints
from blindplay.protocols.game import MAX_SIZE, Game
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, whole
from blindplay.protocols.streams import Rng

MAX_BYTES = 2**28
UNIT = math.lcm(*range(1, 27))  # welfare is a whole number of these parts of 1, so that no rounding builds up


@named("colouring")
class Colouring(Game):
    """Each vertex of a graph picks one of `k` colours, and earns 1 / (1 + its neighbours of that colour).

    `graph` is a DIMACS file, a list of edges in a file, or a networkx graph. Or give `n` and `edges`, for a random
    graph drawn from `seed`. The goal is a proper colouring, and agents hear only of their neighbours.
    """

    kind, goal = "colouring", "a proper colouring"
    disperses, anonymous, scratch = True, False, True
    hides = ("mdo-bit", "singles", "all-counts", "full-profile")
    bases = (("action-payoffs", "neighbour-counts"),)

    n: int
    k: int
    starts: Indices
    neighbours: Indices
    shares: Ints  # the payoff in UNITs, by the number of clashes
    colours: Annotated[Indices, lambda self: self.n]  # as of the last update; k for an absent vertex
    clashes: Annotated[Indices, lambda self: self.n]  # neighbours of its own colour
    near: Annotated[Indices, lambda self: (self.tallied, self.k + 1)]  # neighbours of each colour, and a spare
    shortfall: int  # what the clashes take from the welfare, in UNITs
    marked: Annotated[Flags, lambda self: self.n]
    listed: Annotated[Indices, lambda self: self.n]

    def __init__(
        self,
        graph: str | PathLike[str] | Any = None,
        *,
        k: int,
        n: int | None = None,
        edges: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.k = whole("k", k, 1, MAX_SIZE)
        options: dict[str, Any]
        if graph is None:
            if n is None or edges is None:
                raise InputError("colouring needs a graph, as in graph=FILE or, for a random one, n=200,edges=1000")
            n, edges = whole("n", n, 1, MAX_VERTICES), whole("edges", edges, 0, MAX_EDGES)
            seed = whole("seed", 0 if seed is None else seed, 0, 2**32 - 1)
            found, options = random_graph(n, edges, seed), {"n": n, "edges": edges, "k": self.k, "seed": seed}
        elif (n, edges, seed) != (None, None, None):
            raise InputError("n, edges and seed draw a random graph, so they cannot go with a given graph")
        elif isinstance(graph, str | PathLike):
            found, options = read_graph(Path(graph)), {"graph": Path(graph).name, "k": self.k}
        elif hasattr(graph, "nodes") and hasattr(graph, "number_of_edges"):
            found, options = from_networkx(graph), {"graph": str(graph.name) or "networkx", "k": self.k}
        else:
            raise InputError(f"graph must be a file or a networkx graph, not {type(graph).__name__}")
        self.starts, self.neighbours, self.n = found.starts, found.neighbours, len(found.starts) - 1
        self.shares = UNIT // np.arange(1, np.diff(self.starts).max() + 2)
        self.name = format_spec(self.kind, options)
        # With many more colours than neighbours, a table of counts would outgrow the graph.
        self.tallied = self.n * (self.n * self.k <= 2 * (self.n + len(self.neighbours)))
        if found.names:
            self.set_names(agents=found.names)

    def start(self, rng: Rng) -> None:
        for vertex in range(self.n):
            self.colours[vertex] = self.k

    def update(self, play: Play) -> None:
        """Few vertices move, and few clash. Vector instructions find them."""
        for vertex in range(self.n):
            self.marked[vertex] = play.actions[vertex] != self.colours[vertex]
        for place in range(list_equal(self.marked, True, self.listed)):
            self.recolour(self.listed[place], play.actions[self.listed[place]])
        for vertex in range(self.n):
            self.marked[vertex] = self.clashes[vertex] > 0
        shortfall = 0
        for place in range(list_equal(self.marked, True, self.listed)):
            shortfall += UNIT - self.shares[self.clashes[self.listed[place]]]
        self.shortfall = shortfall

    def recolour(self, vertex: int, new: int) -> None:
        old, clashes = self.colours[vertex], 0
        self.colours[vertex] = new
        left, joined = old if old < self.k else -1, new if new < self.k else -1  # absent vertices do not clash
        for at in range(self.starts[vertex], self.starts[vertex + 1]):
            other = self.neighbours[at]
            if len(self.near):
                self.near[other, old] -= 1
                self.near[other, new] += 1
            colour = self.colours[other]  # no branch on it: a wrong guess costs more than a change by 0
            clashes += colour == joined
            self.clashes[other] += int(colour == joined) - int(colour == left)
        self.clashes[vertex] = clashes

    def around(self, play: Play, seat: int, action: int) -> int:
        """How many neighbours of `seat` have the colour `action`."""
        if len(self.near):
            return self.near[seat, action]
        if action == play.actions[seat]:
            return self.clashes[seat]
        count = 0
        for at in range(self.starts[seat], self.starts[seat + 1]):
            count += self.colours[self.neighbours[at]] == action
        return count

    def sharing(self, play: Play, seat: int) -> int:
        return self.clashes[seat] + 1

    def payoff(self, play: Play, seat: int, action: int) -> float:
        return 1.0 / (1 + self.around(play, seat, action))

    def welfare(self, play: Play) -> float:
        return play.present() - self.shortfall / UNIT

    def at_goal(self, play: Play) -> bool:
        return self.shortfall == 0

    def content(self) -> tuple[Any, ...]:
        return self.k, self.starts, self.neighbours

    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0  # the same for every graph, so that knowing them reveals nothing

    def best_welfare(self, present: int | None = None) -> float:
        """Known only where there are more colours than any vertex has neighbours."""
        return float(self.n if present is None else present) if self.k > np.diff(self.starts).max() else math.nan

    def payoff_channel(self) -> str:
        return "own-count"


def read_graph(path: Path) -> Graph:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".graphml", ".gml", ".gexf", ".dot", ".json", ".mtx", ".b"):
        raise InputError(f"{path}: save the graph as DIMACS text or as a list of edges, or give it as a networkx graph")
    text = read_text(path, MAX_BYTES, "the limit of 256 MiB for a graph file")
    try:
        return parse_dimacs(text) if is_dimacs(text) else parse_edge_list(text)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
