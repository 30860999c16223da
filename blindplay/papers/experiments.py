"""Every experiment of both papers, as one ordinary study. The claims find their cells by the blocks' names."""

from typing import Any

Block = dict[str, Any]

SEED = 1
# In additive games, play is sampled in nine rounds up to each horizon, so that one exploring move misleads nobody.
HORIZONS, SAMPLES, SPACING = (10**4, 10**5, 10**6, 2 * 10**6, 5 * 10**6), 9, 100
DILEMMA, SHIFTED, SIX = "prisoners-dilemma", "prisoners-dilemma:shift=1", "six-actions"


def experiments(quick: bool = False) -> Block:
    """The study, for `sweep`. A quick one is a part of the full one, so a full run in its folder keeps its trials."""
    cells = [*_dispersion(quick), *_additive(quick)]
    # The audit compiles two more kernels for each rule, so a quick run audits only the blocks that ask for it.
    return {"seed": SEED, "audit": not quick, "cells": cells}


def sampled_rounds(horizon: int) -> list[int]:
    return [horizon - SPACING * step for step in range(SAMPLES)]


def _doubling(first: int, last: int) -> list[int]:
    return [2**power for power in range(last.bit_length()) if first <= 2**power <= last]


def _dispersion(quick: bool) -> list[Block]:
    def size(full: int, small: int) -> int:
        return small if quick else full

    def block(name: str, rule: str | list[str], **keys: Any) -> Block:
        return {"name": name, "game": "dispersion", "rule": rule, "trials": size(1000, 200)} | keys

    def learning(temperature: float, initial: float = 0.75) -> str:
        return f"q-learning:initial={initial},temperature={temperature}"

    few, many, extended = list(range(2, size(10, 8) + 1)), _doubling(2, size(1024, 256)), "extended-simple"
    play, scaled = "fictitious-play", "fictitious-play:form=multiplicative"
    warmer = [learning(temperature) for temperature in (0.005, 0.006, 0.0075, 0.01)]
    memories = [f"{play}:memory={memory}" for memory in (0, 5, 100)]
    favouring = [f"{extended}:emptier={power}" for power in (0, 1)]
    endless = {"stop": "never", "rounds": 5000, "record": [4000], "trials": size(1000, 50)}
    brief = {"trials": 4, "rounds": 4000, "audit": False}  # a round takes a millisecond
    uneven = [f"dispersion:n={n},k={k}" for n, k in ((8, 16), (16, 8), (20, 6))]
    return [
        block("figure-2", "naive", n=few),
        block("figure-2", play, n=few, payoff="common"),
        block("figure-2", learning(0.002), n=_doubling(2, size(512, 128))),
        block("figure-2", "freeze", n=many, audit=True),
        block("figure-2", ["basic-simple", extended], n=many),
        block("naive-uneven", "naive", n=[5, 7], k=[3, 4, 9]),
        block("utility", scaled, n=few[:7], payoff="common"),
        block("utility", play, n=_doubling(2, size(128, 64)), payoff="occupied"),
        block("utility", scaled, n=list(range(4, size(32, 20) + 1, 4)), payoff="occupied", trials=size(200, 50)),
        *([] if quick else [block("fictitious-large", scaled, n=64, payoff="occupied", **brief)]),
        block("footnote-5", memories, n=[4, 6, 8], payoff="common", trials=size(10000, 300)),
        block("temperature", warmer, n=_doubling(2, size(256, 64)), trials=size(1000, 50)),
        block("initial-q", [learning(0.002, q) for q in (0.25, 0.75, 1.25)], n=16, rounds=2000),
        block("uneven", learning(0.002), game=uneven, **endless),
        # About one trial in a thousand leaves an action empty for long, so an interval takes many.
        block("uneven", learning(0.002), game="dispersion:n=12,k=8", **endless | {"trials": size(20_000, 50)}),
        block("crowded", "freeze", n=4, k=[4, 2], stress=True, stop="never", rounds=1000, trials=1000),
        block("footnote-6", f"{extended}:reading=published", ratio=1.5, k=list(range(8, size(56, 32) + 1, 8))),
        block("footnote-6", extended, ratio=[1.5, 2], k=_doubling(4, size(512, 128))),
        block("emptier", favouring, ratio=[2, 4, 16], k=32, trials=size(10000, 500)),
    ]


def _additive(quick: bool) -> list[Block]:
    def block(name: str, game: str, rule: str | list[str], rounds: int | list[int], full: int, small: int) -> Block:
        keys = {"name": name, "game": game, "rule": rule, "rounds": rounds, "trials": small if quick else full}
        marks = sorted(mark for horizon in HORIZONS for mark in sampled_rounds(horizon))
        return keys | {"record": marks, "record_actions": True, "record_state": ["urn"] if name == "urn" else []}

    def learning(*options: str) -> list[str]:
        """From zero, and from the default: the greatest payoff."""
        return [f"q-learning:{option}{start}" for option in options for start in (",initial=0", "")]

    # An urn is read when its trial ends. Cells that differ only in length play the same histories.
    long_urns = [block("urn", SIX, "urn:balls=50", 10**7, 400, 0), block("urn", SIX, "urn:balls=50", 10**8, 50, 0)]
    return [
        block("urn", SHIFTED, "urn:balls=1", 10**6, 200, 30),
        block("urn", SHIFTED, "urn:balls=50", [10**5, 10**6], 2000, 30),
        block("urn", SIX, "urn:balls=50", 10**6, 200, 20),
        *([] if quick else long_urns),
        block("urn-share", SHIFTED, "urn:balls=50", 2 * 10**6, 100, 8),  # as long as the Q-learners below
        block("urn-share", SIX, "urn:balls=50", 5 * 10**6, 60, 4),
        block("cooling", DILEMMA, learning("cooling=0.25"), 2 * 10**6, 400, 8),
        block("cooling", DILEMMA, "q-learning:cooling=0.25,initial=8", 2 * 10**6, 400, 4),  # twice the greatest payoff
        block("cooling", SIX, learning("cooling=0.125"), 5 * 10**6, 100, 8),
        block("constant", DILEMMA, learning("temperature=0.1", "temperature=1", "temperature=10"), 10**6, 60, 6),
    ]
