"""The claims of "Learning unknown additive normal form games" that rest on simulation."""

from collections.abc import Iterator

import numpy as np

from blindplay.coordinator.estimates import Moments, mean_share
from blindplay.games.catalog import load_game
from blindplay.games.theory.verdict import Outcome
from blindplay.papers.claims import Checks, Finding, always, both, finding, share_of
from blindplay.papers.experiments import DILEMMA, SHIFTED, SIX
from blindplay.papers.results import Results, Rows
from blindplay.protocols.fields import Flags

CHECKS = Checks("Learning unknown additive normal form games")
claim = CHECKS.claim
Findings = Iterator[Finding]

URN, LEARNING = "Urn learning scheme", "Q-learning"


def _equilibrium(game: str) -> Outcome:
    return tuple(load_game(game).dominant().argmax(1).tolist())


def _urns_hold(results: Results, least: float, game: str, rounds: int, balls: int = 50) -> Flags:
    """For each trial: whether the dominant action has at least this share of both urns after so many rounds."""
    rows = results.rows("urn", game=game, cap=rounds, balls=balls)
    if rows.empty:
        return np.zeros(0, bool)
    return (results.urns(rows)[:, (0, 1), _equilibrium(game)] >= least).min(1)


def _on(results: Results, rows: Rows, horizon: int, outcome: Outcome) -> Flags:
    return (results.settled(rows, horizon) == outcome).all(1)


def _starts(rows: Rows) -> Iterator[tuple[str, Rows]]:
    for initial, own in rows.groupby("initial", dropna=False):
        yield "Q from the top payoff" if np.isnan(initial) else f"Q from {initial:g}", own


@claim(
    "urn-1-ball",
    URN,
    "From 1 ball of each kind, the dilemma ends differently from seed to seed.",
    value="different outcomes",
    criterion="After 10^6 rounds, some urn favours the dominated action in 5% to 95% of trials.",
)
def _(results: Results) -> Findings:
    astray = share_of(~_urns_hold(results, 0.5, SHIFTED, 10**6, balls=1))
    yield finding("1 ball", astray, astray.within(0.05, 0.95))


@claim(
    "urn-50-balls",
    URN,
    "From 50 balls, it always converges on (1,1).",
    value="always",
    criterion="After 10^6 rounds, both urns favour the dominant action in every trial.",
)
def _(results: Results) -> Findings:
    right = share_of(_urns_hold(results, 0.5, SHIFTED, 10**6))
    yield finding("50 balls", right, always(right))


@claim(
    "urn-90",
    URN,
    "Playing (1,1) 90% of the time generally takes hundreds of thousands of rounds.",
    value="in the 100,000s",
    criterion="In most trials, both urns are 90% dominant after 10^6 rounds but not after 10^5.",
)
def _(results: Results) -> Findings:
    early, late = (_urns_hold(results, 0.9, SHIFTED, rounds) for rounds in (10**5, 10**6))
    between = share_of(late & ~early)
    yield finding("50 balls", between, between.within(0.5))


@claim(
    "urn-90-fastest",
    URN,
    "Only a few times does it take as little as 120,000 rounds.",
    value="a few times",
    criterion="In at most 10% of trials, both urns are 90% dominant after 10^5 rounds.",
)
def _(results: Results) -> Findings:
    early = share_of(_urns_hold(results, 0.9, SHIFTED, 10**5))
    yield finding("50 balls", early, early.within(most=0.1))


@claim(
    "urn-80",
    URN,
    "With six actions, playing (6,5) 80% of the time takes on the order of 10^8 rounds.",
    value="10^8",
    criterion="In most trials, both urns are 80% dominant after 10^8 rounds; in most, they are not after 10^7.",
)
def _(results: Results) -> Findings:
    early, late = (share_of(_urns_hold(results, 0.8, SIX, rounds)) for rounds in (10**7, 10**8))
    holds = both(early.within(most=0.5), late.within(0.5))
    yield finding("50 balls", late, holds, f"by 10^8: {{}}; by 10^7: {early}")


@claim(
    "constant-temperature",
    LEARNING,
    "At a constant temperature, Q-learning does extremely poorly beside the urn.",
    value="extremely poorly",
    criterion="In round 10^6 of the dilemma, it is settled on (1,1) at most half as often as the urn.",
)
def _(results: Results) -> Findings:
    # The urn needs the dilemma shifted, which changes no preference.
    urn = share_of(_on(results, results.rows("urn", game=SHIFTED, cap=10**6, balls=50), 10**6, _equilibrium(DILEMMA)))
    for temperature, block in results.rows("constant").groupby("temperature"):
        for start, rows in _starts(block):
            ratio = share_of(_on(results, rows, 10**6, _equilibrium(DILEMMA))) / urn
            yield finding(f"T = {temperature:g}, {start}", ratio, ratio.within(most=0.5), "{} times")


@claim(
    "dilemma-converges",
    LEARNING,
    "With T = t^(-1/4), the dilemma always converges on (1,1) in the end.",
    value="always, some near round 10^6",
    criterion="Every trial is settled on it in round 2 x 10^6.",
)
def _(results: Results) -> Findings:
    for start, rows in _starts(results.rows("cooling", game=DILEMMA)):
        there = share_of(_on(results, rows, 2 * 10**6, _equilibrium(DILEMMA)))
        yield finding(start, there, always(there))


@claim(
    "dilemma-late-switch",
    LEARNING,
    "Often the agents keep to (2,2) for about 10^6 rounds, and then shift to (1,1).",
    value="frequently",
    criterion="At least 10% of trials are settled on (2,2) in round 10^5 and on (1,1) in round 2 x 10^6.",
)
def _(results: Results) -> Findings:
    for start, rows in _starts(results.rows("cooling", game=DILEMMA)):
        shifted = share_of(_on(results, rows, 10**5, (1, 1)) & _on(results, rows, 2 * 10**6, _equilibrium(DILEMMA)))
        yield finding(start, shifted, shifted.within(0.1))


@claim(
    "six-found",
    LEARNING,
    "With T = t^(-1/8) and six actions, the agents generally find (6,5) quickly.",
    value="generally",
    criterion="Most trials are settled on it in round 10^4.",
)
def _(results: Results) -> Findings:
    for start, rows in _starts(results.rows("cooling", game=SIX)):
        there = share_of(_on(results, rows, 10**4, _equilibrium(SIX)))
        yield finding(start, there, there.within(0.5))


@claim(
    "six-late-switch",
    LEARNING,
    "Agents that settle on (6,3) switch to (6,5) after about three million rounds.",
    value="they switch",
    criterion="Of the trials settled on (6,3) in round 10^5, most are on (6,5) in round 5 x 10^6.",
)
def _(results: Results) -> Findings:
    rows = results.rows("cooling", game=SIX)
    stuck = _on(results, rows, 10**5, (5, 2))
    freed = share_of(_on(results, rows, 5 * 10**6, _equilibrium(SIX))[stuck])
    yield finding("both initial Qs pooled", freed, freed.within(0.5), f"{{}}; trials on (6,3): {stuck.sum()}")


@claim(
    "q-beats-urn",
    "Abstract",
    "Q-learning is the most successful rule.",
    value="better than the urn",
    criterion="With the paper's schedules, it plays the equilibrium in a greater share of all rounds than the urn "
    "does: of 2 x 10^6 rounds in the dilemma, and of 5 x 10^6 with six actions.",
)
def _(results: Results) -> Findings:
    for game, shifted in ((DILEMMA, SHIFTED), (SIX, SIX)):
        urn = mean_share(Moments(results.rows("urn-share", game=shifted)["goal_share"]))
        for start, rows in _starts(results.rows("cooling", game=game)):
            learner = mean_share(Moments(rows["goal_share"]))
            ratio, shares = learner / urn, f"{learner.texts()[0]} against {urn.texts()[0]}"
            yield finding(f"{game}, {start}", ratio, ratio.within(1), f"{{}} times, {shares}")
