"""Algorithmic collusion: two Q-learning firms in the logit market, with the authors' settings."""

import math
from collections.abc import Iterator

from blindplay.coordinator.estimates import Estimate, mean
from blindplay.papers.agreement import CRITERION, agreement
from blindplay.papers.claims import Checks, Finding
from blindplay.papers.experiments import Block
from blindplay.papers.results import Results

CHECKS = Checks("Algorithmic collusion")
SOURCE, SESSIONS = "Calvano et al.'s replication package", 1000


def cells(quick: bool) -> list[Block]:
    keys = {"name": "pricing", "game": "pricing", "rule": "state-q-learning", "trials": 30 if quick else SESSIONS}
    return [keys | {"metric": ["profit-gain:cycle=true", "cycle-length"]}]


@CHECKS.claim(
    "pricing-gain",
    SOURCE,
    "Q-learners end most of the way from the Nash profit to the monopoly profit.",
    value="a profit gain of 0.849",
    criterion=CRITERION,
)
def _(results: Results) -> Iterator[Finding]:
    yield agreement("on the final cycle", results.rows("pricing")["profit_gain"], 0.849, 0.112 / math.sqrt(SESSIONS))


@CHECKS.claim(
    "pricing-cycles",
    SOURCE,
    "Most sessions end at constant prices, or in a cycle of two rounds.",
    value="64.3% and 23.8% of sessions",
    criterion=CRITERION,
)
def _(results: Results) -> Iterator[Finding]:
    lengths = results.rows("pricing")["cycle_length"]
    for length, share in ((1, 0.643), (2, 0.238)):
        variance = share * (1 - share)  # ours too, if the claim is true
        ours = Estimate((lengths == length).mean(), se=math.sqrt(variance / max(1, len(lengths))))
        yield agreement(f"length {length}", ours, share, math.sqrt(variance / SESSIONS))


@CHECKS.claim(
    "pricing-rounds",
    SOURCE,
    "Rounds until no greedy price has changed for 100,000.",
    value="1.85 million",
    criterion=f"{CRITERION} The published figure's rounding is allowed for.",
)
def _(results: Results) -> Iterator[Finding]:
    rows = results.rows("pricing")
    yield agreement("rounds", mean(rows["rounds"], rows["capped"]), 1.85e6, 0.29e6 / math.sqrt(SESSIONS), slack=5000)
