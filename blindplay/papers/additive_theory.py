"""The claims of "Learning unknown additive normal form games" that need no play."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from blindplay.games.additive import Additive, random_additive
from blindplay.games.catalog import load_game
from blindplay.games.normal_form import NormalForm
from blindplay.games.tables import payoff_table, to_normal_form
from blindplay.games.theory.additivity import has_constant_difference, is_additive, to_additive
from blindplay.games.theory.equilibria import dominant_actions
from blindplay.games.theory.pareto import is_pareto_optimal, pareto_optimal_outcomes
from blindplay.games.theory.verdict import Outcome
from blindplay.papers.claims import Checks, Finding, finding, share_of
from blindplay.protocols.game import Game

CHECKS = Checks("Learning unknown additive normal form games")
claim = CHECKS.claim
Findings = Iterator[Finding]

DILEMMA = [[(1, 1), (4, 0)], [(0, 4), (3, 3)]]  # the table that the paper prints
GAMES = 20


def _tables(n: int) -> list[NormalForm]:
    """Additive games as plain tables, so that no property is taken for granted. Whole payoffs make some ties."""
    return [to_normal_form(Additive(np.floor(5 * random_additive(n, 3, seed).matrices))) for seed in range(GAMES)]


def _every(setting: str, answers: Iterable[object], what: str = "games") -> Finding:
    passed = [bool(answer) for answer in answers]
    return Finding(setting, f"{sum(passed)} of {len(passed)} {what}", all(passed))


def _labels(outcomes: Iterable[Outcome]) -> str:
    return ", ".join(f"({','.join(str(action + 1) for action in outcome)})" for outcome in outcomes) or "none"


def _dominant(game: Game) -> list[Outcome]:
    return list(itertools.product(*dominant_actions(game, strict=True)))


@claim(
    "theorem-1-only-if",
    "Theorem 1",
    "An additive game has constant difference.",
    value="every game",
    criterion="The table of each random additive game meets Definition 4.",
)
def _() -> Findings:
    yield _every("2 to 4 agents", (has_constant_difference(game) for n in (2, 3, 4) for game in _tables(n)))


@claim(
    "theorem-1-if",
    "Theorem 1",
    "A game with constant difference is additive.",
    value="every game",
    criterion="It is so for all two-action games that pay agent 1 either 0 or 1, and the others 0.",
)
def _() -> Findings:
    for n in (2, 3):
        payoffs = (np.reshape(bits, (2,) * n) for bits in itertools.product((0, 1), repeat=2**n))
        games = (NormalForm(np.stack([own, *[0 * own] * (n - 1)], -1)) for own in payoffs)
        answers = (is_additive(game) for game in games if has_constant_difference(game))
        yield _every(f"{n} agents", answers, "games with constant difference")


def theorem_2(game: Game) -> Additive:
    """The construction as the paper states it."""
    table, origin = payoff_table(game), (0,) * game.n
    matrices = np.zeros((game.n, game.n, game.k))
    for giver in range(game.n):
        alone, payee = np.moveaxis(table, giver, -1)[origin[1:]], (giver + 1) % game.n
        matrices[giver, giver], matrices[giver, payee] = alone[giver] - alone[giver, 0], alone[payee]
    return Additive(matrices)


@claim(
    "theorem-2",
    "Theorem 2",
    "Its construction puts a game into additive form.",
    value="every game with constant difference",
    criterion="It gives back the table of each random additive game.",
)
def _() -> Findings:
    for n in (2, 3, 4):
        yield _every(f"{n} agents", (np.allclose(payoff_table(theorem_2(game)), game.table) for game in _tables(n)))


@claim(
    "conversion",
    "Conversion to additive form",
    "The Prisoner's Dilemma converts to the matrices shown.",
    value="[[0, -1], [1, 4]] and [[1, 4], [0, -1]]",
    criterion="Converting its table gives them.",
)
def _() -> Findings:
    matrices = to_additive(NormalForm(DILEMMA)).matrices
    holds = matrices.tolist() == [[[0, -1], [1, 4]], [[1, 4], [0, -1]]]
    yield Finding("prisoners-dilemma", " and ".join(map(str, matrices.astype(int).tolist())), holds)


@claim(
    "matching-pennies",
    "Introduction",
    "Matching Pennies is not additive.",
    value="not additive",
    criterion="Some switch changes a payoff by an amount that depends on the other agent.",
)
def _() -> Findings:
    additive = bool(is_additive(load_game("matching-pennies")))
    yield Finding("matching-pennies", "additive" if additive else "not additive", not additive)


@claim(
    "theorem-3",
    "Theorem 3",
    "An agent's weakly dominant actions are those that contribute most to itself.",
    value="every additive game",
    criterion="Going through the table of each random additive game finds exactly those.",
)
def _() -> Findings:
    def agrees(game: Game) -> bool:
        own = np.einsum("iia->ia", to_additive(game).matrices)
        return [list(one) for one in dominant_actions(game)] == [np.flatnonzero(x == x.max()).tolist() for x in own]

    yield _every("2 to 4 agents", (agrees(game) for n in (2, 3, 4) for game in _tables(n)))


@claim(
    "dominant",
    "Equilibrium properties; Urn learning scheme",
    "Both example games have a dominant strategy equilibrium.",
    value="(1,1) and (6,5)",
    criterion="Definition 5 gives these.",
)
def _() -> Findings:
    for name, stated in (("prisoners-dilemma", (0, 0)), ("six-actions", (5, 4))):
        found = _dominant(to_normal_form(load_game(name)))
        yield Finding(name, _labels(found), found == [stated])


@claim(
    "pareto",
    "Optimality",
    "Every outcome of the dilemma but its equilibrium is Pareto optimal.",
    value="(1,2), (2,1), (2,2)",
    criterion="Definition 6 gives these.",
)
def _() -> Findings:
    found = pareto_optimal_outcomes(NormalForm(DILEMMA))
    outcomes = sorted(found[0]) if found else []
    yield Finding("prisoners-dilemma", _labels(outcomes), outcomes == [(0, 1), (1, 0), (1, 1)])


@claim(
    "pareto-unlikely",
    "Optimality",
    "With more agents and actions, the equilibrium is likely not Pareto optimal.",
    value="likely",
    criterion="It is not in most of 200 games with independent uniform contributions.",
)
def _() -> Findings:
    for n, m in ((3, 3), (4, 4), (4, 8), (8, 2), (6, 4)):
        games = (random_additive(n, m, seed) for seed in range(200))
        dominated = share_of([not is_pareto_optimal(game, _dominant(game)[0]) for game in games])
        yield finding(f"{n} agents, {m} actions", dominated, dominated.within(0.5))
