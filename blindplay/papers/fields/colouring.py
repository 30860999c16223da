"""Rounds until a proper colouring. No paper gives a mean, so the figures are those of other programs."""

from collections.abc import Iterator

from blindplay.papers.agreement import CRITERION, agreement
from blindplay.papers.claims import Checks, Finding
from blindplay.papers.experiments import Block
from blindplay.papers.results import Results, mean_rounds

CHECKS = Checks("Graph colouring")
GRAPH, EDGE = "colouring:n=200,edges=1000,k=8,seed=0", "colouring:n=2,edges=1,k=2"
ONE_BIT = "communication-free:spread=others"


def cells(quick: bool) -> list[Block]:
    return [
        {"name": "colouring-edge", "game": EDGE, "rule": ONE_BIT, "trials": 2000 if quick else 200_000},
        {"name": "colouring-graph", "game": GRAPH, "rule": [ONE_BIT, "dsa"], "trials": 300 if quick else 10_000},
    ]


@CHECKS.claim(
    "colouring-edge",
    "a recursion",
    "Communication-free learning colours one edge with two colours in 2.0133 rounds on average.",
    value="2.0133",
    criterion=CRITERION,
)
def edge(results: Results) -> Iterator[Finding]:
    yield agreement("b = 0.1", mean_rounds(results.rows("colouring-edge")), 2.0133, slack=5e-5)


@CHECKS.claim(
    "colouring-one-bit",
    "two independent programs",
    "Communication-free learning colours 200 vertices and 1,000 edges with 8 colours in about 170 rounds.",
    value="170.1 ± 1.2; 169.8 ± 3.1",
    criterion=CRITERION,
)
def one_bit(results: Results) -> Iterator[Finding]:
    ours = mean_rounds(results.rows("colouring-graph", "communication-free"))
    yield agreement("against the NumPy baseline", ours, 170.1, 1.2)
    yield agreement("against a second program", ours, 169.8, 3.1)


@CHECKS.claim(
    "colouring-dsa",
    "pyDcop, and an independent program",
    "DSA-B colours the same graph in about 9 rounds.",
    value="9.4 ± 0.6; 8.85 ± 0.04",
    criterion=CRITERION,
)
def dsa(results: Results) -> Iterator[Finding]:
    ours = mean_rounds(results.rows("colouring-graph", "dsa"))
    yield agreement("against pyDcop", ours, 9.4, 0.6)
    yield agreement("against a second program", ours, 8.85, 0.04)
