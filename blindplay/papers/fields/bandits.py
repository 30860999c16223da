"""Multi-player bandits: six players on nine arms, whose means are 0.1 to 0.9."""

from collections.abc import Iterator, Mapping

from blindplay.papers.agreement import CRITERION, agreement
from blindplay.papers.claims import Checks, Finding
from blindplay.papers.experiments import Block
from blindplay.papers.results import Results

CHECKS = Checks("Multi-player bandits")
KL = {
    "Selfish": "selfish-ucb:index=klucb",
    "RhoRand": "rho-rand:index=klucb",
    "RandTopM": "mc-top-m:index=klucb,chairs=false",
    "MCTopM": "mc-top-m:index=klucb",
    "MCTopM as printed": "mc-top-m:index=klucb,order=paper",
}
UCB = {"Selfish": "selfish-ucb", "MCTopM": "mc-top-m", "MCTopM as printed": "mc-top-m:order=paper"}
UNIFORM_ROUNDS = 10_000


def cells(quick: bool) -> list[Block]:
    def block(name: str, rule: str, rounds: int, full: int, small: int) -> Block:
        keys = {"name": f"bandits-{name}", "game": "bandits:n=6,k=9", "rule": rule, "metric": "cumulative-regret"}
        return keys | {"rounds": rounds, "trials": small if quick else full}

    return [
        *(block(f"klucb {name}", rule, 10_000, 400, 15) for name, rule in KL.items()),
        *(block(f"ucb {name}", rule, 5000, 2000, 200) for name, rule in UCB.items()),
        block("uniform", f"musical-chairs:explore={UNIFORM_ROUNDS}", UNIFORM_ROUNDS, 1000, 50),
    ]


def _regrets(results: Results, index: str, figures: Mapping[str, tuple[float, float]]) -> Iterator[Finding]:
    for name, (regret, se) in figures.items():
        yield agreement(name, results.rows(f"bandits-{index} {name}")["cumulative_regret"], regret, se)


@CHECKS.claim(
    "bandits-thesis",
    "Besson's thesis, chapter 5",
    "Regret after 10,000 rounds with klUCB.",
    value="735, 2,481, 941 and 401, from 100 runs each",
    criterion=CRITERION,
)
def _(results: Results) -> Iterator[Finding]:
    figures = {"Selfish": (735, 8.5), "RhoRand": (2481, 44.9), "RandTopM": (941, 21.7), "MCTopM": (401, 5.5)}
    yield from _regrets(results, "klucb", figures)


@CHECKS.claim(
    "bandits-printed",
    "an independent program",
    "Regret after 10,000 rounds with klUCB, where MCTopM's two tests are in the printed order.",
    value="328",
    criterion=CRITERION,
)
def _(results: Results) -> Iterator[Finding]:
    yield from _regrets(results, "klucb", {"MCTopM as printed": (328, 6)})


@CHECKS.claim(
    "bandits-smpybandits",
    "a run of SMPyBandits 0.9.7",
    "Regret after 5,000 rounds with UCB.",
    value="3,298 and 1,274",
    criterion=CRITERION,
)
def _(results: Results) -> Iterator[Finding]:
    yield from _regrets(results, "ucb", {"Selfish": (3298, 31), "MCTopM": (1274, 8)})


@CHECKS.claim(
    "bandits-numpy",
    "scripts/baselines/numpy_bandits.py",
    "Regret after 5,000 rounds with UCB.",
    value="3,287, 1,285 and 1,051",
    criterion=CRITERION,
)
def _(results: Results) -> Iterator[Finding]:
    yield from _regrets(results, "ucb", {"Selfish": (3287, 7), "MCTopM": (1285, 2), "MCTopM as printed": (1051, 2)})


@CHECKS.claim(
    "bandits-uniform",
    "exact",
    "Regret a round while Musical Chairs explores.",
    value="3.9 - 3 (8/9)^5 = 2.2352",
    criterion=CRITERION,
)
def _(results: Results) -> Iterator[Finding]:
    regrets = results.rows("bandits-uniform")["cumulative_regret"]
    yield agreement("uniform play", regrets / UNIFORM_ROUNDS, 3.9 - 3 * (8 / 9) ** 5)
