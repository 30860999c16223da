"""The costs of equilibria, and the Gibbs law of log-linear learning, in Pigou's and Braess's networks."""

import math
from collections.abc import Iterator

from blindplay.games.congestion import braess, pigou
from blindplay.games.theory.equilibria import pure_equilibria
from blindplay.papers.agreement import CRITERION, agreement
from blindplay.papers.claims import Checks, Finding
from blindplay.papers.experiments import Block
from blindplay.papers.results import Results, Rows
from blindplay.protocols.game import Game

CHECKS = Checks("Congestion games")
GIBBS = {0.1: 91.7984, 1: 90.4095}
COLD = "log-linear:beta=10000"  # a best reply, in effect
EXACT = "Enumeration gives exactly that, and log-linear learning at a large beta agrees."


def cells(quick: bool) -> list[Block]:
    def block(name: str, game: str, rule: str | list[str], trials: int, rounds: int) -> Block:
        keys = {"name": f"congestion-{name}", "game": game, "rule": rule, "trials": trials, "rounds": rounds}
        return keys | {"revise": "one", "burn_in": 2000}

    return [
        block("pigou", "pigou:n=100", COLD, 20, 3000),
        block("bridge", "braess", COLD, 20, 3000),
        block("closed", "braess:bridge=false", COLD, 20, 3000),
        block("gibbs", "braess", [f"log-linear:beta={beta}" for beta in GIBBS], 40 if quick else 1000, 20_000),
    ]


def _costs(rows: Rows) -> Rows:
    """Of one agent in one round, for each trial."""
    return -rows["welfare"] / rows["n"]


def _exactly(setting: str, ours: float, published: float) -> Finding:
    return Finding(setting, f"{ours:g} against {published:g}", math.isclose(ours, published), ours)


def _worst_equilibrium(game: Game) -> float:
    return max(-float(game.payoffs(profile).mean()) for profile in pure_equilibria(game).listed)


@CHECKS.claim(
    "congestion-pigou",
    "by hand",
    "On Pigou's roads an agent pays 1 at the worst equilibrium, and 3/4 on average at the optimum.",
    value="1; 0.75",
    criterion=f"{EXACT} It may fall 1/n short, since one agent is indifferent.",
)
def roads(results: Results) -> Iterator[Finding]:
    game = pigou(8)
    yield _exactly("worst equilibrium, n = 8", _worst_equilibrium(game), 1)
    yield _exactly("optimum, n = 8", -game.best_welfare() / game.n, 0.75)
    yield agreement("learned, n = 100", _costs(results.rows("congestion-pigou")), 1, slack=1 / 100)


@CHECKS.claim(
    "congestion-braess",
    "bstabler/TransportationNetworks",
    "Each of Braess's six drivers pays 92 at equilibrium, and 83 if the bridge is closed.",
    value="92; 83",
    criterion=EXACT,
)
def paradox(results: Results) -> Iterator[Finding]:
    for block, bridge, cost in (("bridge", True, 92), ("closed", False, 83)):
        setting = f"with{'out' * (not bridge)} the bridge"
        yield _exactly(f"equilibrium {setting}", _worst_equilibrium(braess(bridge=bridge)), cost)
        yield agreement(f"learned {setting}", _costs(results.rows(f"congestion-{block}")), cost, slack=1e-9)


@CHECKS.claim(
    "congestion-gibbs",
    "the Gibbs law",
    "Under log-linear learning by one driver at a time, the mean cost is that of the law exp(-beta x potential).",
    value="91.7984 at beta = 0.1; 90.4095 at beta = 1",
    criterion=CRITERION,
)
def gibbs(results: Results) -> Iterator[Finding]:
    for beta, cost in GIBBS.items():
        rows = results.rows("congestion-gibbs", rule=f"log-linear:beta={beta}")
        yield agreement(f"beta = {beta}", _costs(rows), cost, slack=5e-5)
