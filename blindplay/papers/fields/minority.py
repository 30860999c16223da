"""The minority game, the El Farol bar and the Kolkata Paise Restaurant problem."""

import math
from collections.abc import Iterator

import numpy as np

from blindplay.papers.agreement import CRITERION, agreement
from blindplay.papers.claims import Checks, Finding
from blindplay.papers.experiments import Block
from blindplay.papers.results import Results, Rows

CHECKS = Checks("Minority games")
AGENTS, DINERS, VISITS = 255, 1000, 400  # a trial has VISITS rounds for each history, and the second half counts
FINITE_SIZE = 0.005
# By memory: the volatility and its standard error, from scripts/baselines/numpy_minority.py.
SIMULATED = {
    "random": {7: (0.172, 0.002), 8: (0.351, 0.003), 9: (0.557, 0.006), 10: (0.746, 0.008)},
    "real": {8: (0.320, 0.002), 9: (0.493, 0.004)},
}


def replica(z: float) -> tuple[float, float]:
    """A point of the replica curve, for many agents and random histories: alpha and the volatility."""
    overlap = 1 - math.exp(-z * z) / (z * math.sqrt(math.pi)) - (1 - 1 / (2 * z * z)) * math.erf(z)
    alpha = 2 * z * z * (1 + overlap)
    return alpha, (1 + overlap) / 2 * (1 - math.erf(z) / alpha) ** 2 + (1 - overlap) / 2


def critical_alpha() -> float:
    """The curve ends here, where alpha = erf(z)."""
    from scipy.optimize import brentq

    return replica(brentq(lambda z: replica(z)[0] - math.erf(z), 0.1, 1))[0]


def replica_volatility(alpha: float) -> float:
    """The curve's volatility at `alpha` = histories / agents, or NaN below the transition."""
    from scipy.optimize import brentq

    if alpha < critical_alpha():
        return math.nan
    return replica(brentq(lambda z: replica(z)[0] - alpha, 0.1, 1 + alpha))[1]


def cells(quick: bool) -> list[Block]:
    def minority(history: str, memory: int) -> Block:
        rounds = VISITS * 2**memory
        game = {"game": f"minority:n={AGENTS},memory={memory},history={history}", "rule": "strategy-tables"}
        measure = {"metric": "volatility", "rounds": rounds, "burn_in": rounds // 2}
        return {"name": f"minority-{history}-{memory}", "trials": 16 if quick else 100} | game | measure

    played = [(history, memory) for history in SIMULATED for memory in SIMULATED[history] if memory <= 8 or not quick]
    bar = {"game": "el-farol", "rule": "predictors", "metric": "action-frequencies", "burn_in": 500}
    town = {"game": f"dispersion:n={DINERS}", "stop": "never", "rounds": 1000, "burn_in": 100}
    return [
        *(minority(*setting) for setting in played),
        *([] if quick else [{"name": "minority-bar", "trials": 200} | bar]),
        {"name": "minority-kolkata", "rule": "avoid-crowds", "trials": 10 if quick else 200} | town,
        {"name": "minority-uniform", "rule": "naive", "trials": 10 if quick else 200} | town,
    ]


def _volatilities(results: Results, history: str) -> Iterator[tuple[int, Rows]]:
    for memory in SIMULATED[history]:
        if len(rows := results.rows(f"minority-{history}-{memory}")):
            yield memory, rows["volatility"]


def _against_simulation(results: Results, history: str) -> Iterator[Finding]:
    for memory, ours in _volatilities(results, history):
        yield agreement(f"P = {2**memory:,}", ours, *SIMULATED[history][memory])


@CHECKS.claim(
    "minority-transition",
    "The replica solution, not checked against its paper",
    "The replica curve ends at a transition.",
    value="alpha = 0.33740",
    criterion="The formula gives these digits.",
)
def transition(results: Results) -> Iterator[Finding]:
    alpha = critical_alpha()
    yield Finding("many agents", f"{alpha:.5f}", abs(alpha - 0.33740) <= 5e-6, alpha)


@CHECKS.claim(
    "minority-replica",
    "The replica solution, not checked against its paper",
    f"With P random histories, the volatility of {AGENTS} agents lies on the replica curve.",
    value="0.168, 0.347, 0.555 and 0.740",
    criterion=f"Ours is within three standard errors, and {FINITE_SIZE} more for the finite size.",
)
def replica_curve(results: Results) -> Iterator[Finding]:
    for memory, ours in _volatilities(results, "random"):
        yield agreement(f"P = {2**memory:,}", ours, replica_volatility(2**memory / AGENTS), slack=FINITE_SIZE)


@CHECKS.claim(
    "minority-random",
    "An independent NumPy program",
    f"The volatility of {AGENTS} agents, with P random histories.",
    value="0.172, 0.351, 0.557 and 0.746",
    criterion=CRITERION,
)
def random_histories(results: Results) -> Iterator[Finding]:
    return _against_simulation(results, "random")


@CHECKS.claim(
    "minority-real",
    "An independent NumPy program",
    f"The volatility of {AGENTS} agents, with P real histories.",
    value="0.320 and 0.493",
    criterion=CRITERION,
)
def real_histories(results: Results) -> Iterator[Finding]:
    return _against_simulation(results, "real")


@CHECKS.claim(
    "el-farol-attendance",
    "An independent NumPy program",
    "Of 100 agents with linear predictors, the mean number who go is a little under the capacity of 60.",
    value="57.65",
    criterion=CRITERION,
)
def attendance(results: Results) -> Iterator[Finding]:
    if len(rows := results.rows("minority-bar")):
        going = 100 * np.array(rows["action_frequencies"].tolist())[:, 1]
        yield agreement("10 predictors, 10 weeks", going, 57.65, 0.08)  # from scripts/baselines/numpy_el_farol.py


@CHECKS.claim(
    "kolkata-avoid-crowds",
    "arXiv:2311.05705, and an independent program",
    f"{DINERS:,} diners who return with probability 1/crowd occupy this share of as many restaurants.",
    value="about 0.80; 0.7969",
    criterion=f"{CRITERION} Half of a figure's last digit is allowed for its rounding.",
)
def avoid_crowds(results: Results) -> Iterator[Finding]:
    occupied = results.rows("minority-kolkata")["welfare"] / DINERS
    yield agreement("as published", occupied, 0.80, slack=0.005)
    yield agreement("as simulated", occupied, 0.7969, 0.0001, slack=0.00005)


@CHECKS.claim(
    "kolkata-uniform",
    "Exact",
    "Diners who choose uniformly occupy this share.",
    value="1 - (1 - 1/N)^N",
    criterion=CRITERION,
)
def uniform(results: Results) -> Iterator[Finding]:
    occupied = results.rows("minority-uniform")["welfare"] / DINERS
    yield agreement(f"N = {DINERS:,}", occupied, 1 - (1 - 1 / DINERS) ** DINERS)
