"""Every property against brute force written straight from the papers' definitions, in exact arithmetic."""

import itertools
import math
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from blindplay.games import tables
from blindplay.games.additive import Additive
from blindplay.games.catalog import load_game
from blindplay.games.dispersion import Dispersion
from blindplay.games.normal_form import NormalForm
from blindplay.games.partial import PartialDispersion
from blindplay.games.tables import payoff_table, to_normal_form
from blindplay.games.theory import mdo, pareto
from blindplay.games.theory.additivity import has_constant_difference, is_additive, nearest_additive, to_additive
from blindplay.games.theory.dispersion_classes import is_strong_dispersion_game, is_weak_dispersion_game
from blindplay.games.theory.equilibria import dominant_actions, pure_equilibria
from blindplay.games.theory.report import PROPERTIES, describe
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.errors import BlindplayError, InputError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
SIZES = [(1, 1), (1, 3), (3, 1), (2, 2), (2, 3), (3, 2), (3, 3), (3, 4), (4, 2), (4, 3), (5, 2), (6, 2)]


def switch(outcome, seat, action):
    return (*outcome[:seat], action, *outcome[seat + 1 :])


def steps(outcome, k):
    """The relation D of Definition 6: the outcomes one dispersing move away."""
    for seat, action in itertools.product(range(len(outcome)), range(k)):
        if (after := switch(outcome, seat, action)).count(action) < outcome.count(outcome[seat]):
            yield after


def closure(outcome, k):
    reached, fresh = set(), {outcome}
    while fresh:
        reached |= fresh
        fresh = {after for before in fresh for after in steps(before, k)} - reached
    return reached


class Brute:
    def __init__(self, game):
        self.n, self.k, self.sizes = game.n, game.k, game.action_counts.tolist()
        self.outcomes = list(itertools.product(*map(range, self.sizes)))
        self.u = {o: [Fraction(x).limit_denominator(10**4) for x in game.payoffs(o)] for o in self.outcomes}
        self.seats = range(self.n)

    def common_action(self):
        return len(set(self.sizes)) == 1

    def common_preference(self):
        pairs = itertools.product({tuple(u) for u in self.u.values()}, repeat=2)
        return all(len({a > b for a, b in zip(x, y, strict=True)}) == 1 for x, y in pairs)

    def agent_symmetric(self):
        return self.common_action() and all(self.u[o] == self.u[tuple(sorted(o))] for o in self.outcomes)

    def action_symmetric(self):
        renamings = itertools.product(itertools.permutations(range(self.k)), self.outcomes)
        return self.common_action() and all(self.u[o] == self.u[tuple(f[a] for a in o)] for f, o in renamings)

    def weak_dispersion_game(self):
        best = max(self.u.values())
        maximal = [o for o in self.outcomes if self.u[o] == best]
        return self.common_action() and self.common_preference() and not any(any(steps(o, self.k)) for o in maximal)

    def strong_dispersion_game(self):
        pairs = ((after, o) for o in self.outcomes for after in closure(o, self.k) - {o})
        return self.common_action() and self.common_preference() and all(self.u[a] > self.u[b] for a, b in pairs)

    def constant(self, mover, receiver):
        changes = {(o[mover], self.u[o][receiver] - self.u[switch(o, mover, 0)][receiver]) for o in self.outcomes}
        return len(changes) == self.sizes[mover]

    def constant_difference(self):
        return all(self.constant(i, i) for i in self.seats)

    def additive(self):
        return all(self.constant(i, j) for i in self.seats for j in self.seats)

    def margins(self, o, seat):
        return [self.u[o][seat] - self.u[switch(o, seat, a)][seat] for a in range(self.sizes[seat]) if a != o[seat]]

    def equilibria(self):
        return [o for o in self.outcomes if all(m >= 0 for seat in self.seats for m in self.margins(o, seat))]

    def dominant(self, seat, strict):
        fails = {o[seat] for o in self.outcomes for m in self.margins(o, seat) if m < 0 or (strict and m == 0)}
        return sorted(set(range(self.sizes[seat])) - fails)

    def improves(self, a, b):
        return self.u[a] != self.u[b] and all(x >= y for x, y in zip(self.u[a], self.u[b], strict=True))

    def refutes(self, name, verdict):
        """Whether the witness really contradicts the definition."""
        u, agents, outcomes = self.u, verdict.agents, verdict.outcomes
        if not outcomes:
            return self.sizes[agents[0]] != self.sizes[agents[1]]
        if name in ("constant_difference", "additive"):
            (mover, receiver), (a, b, c, d) = agents, outcomes
            same_switch = b == switch(a, mover, d[mover]) and c == switch(d, mover, a[mover])
            differs = u[b][receiver] - u[a][receiver] != u[d][receiver] - u[c][receiver]
            return same_switch and differs and (name == "additive" or mover == receiver)
        a, b = outcomes[0], outcomes[-1]
        if name == "agent_symmetric":
            return sorted(a) == sorted(b) and u[a][agents[0]] != u[b][agents[0]]
        if name == "action_symmetric":
            return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b)) and u[a][agents[0]] != u[b][agents[0]]
        if not self.common_preference():
            return u[a][agents[0]] > u[b][agents[0]] and u[a][agents[1]] <= u[b][agents[1]]
        if name == "weak_dispersion_game":
            return u[a] == max(u.values()) and any(steps(a, self.k))
        return a in steps(b, self.k) and u[a] <= u[b]


@contextmanager
def no_tables():
    """Treat every game as too large to go through, so that only arguments from structure remain."""
    with mock.patch.object(tables, "SMALL", 0):
        yield


def check(game, brute, may_be_open=False):
    for name, judge in PROPERTIES.items():
        verdict = judge(game)
        if verdict.holds is not None or not may_be_open:
            assert verdict.holds == getattr(brute, name)(), name
            assert verdict.holds or brute.refutes(name, verdict), (name, verdict)
    found, equilibria = pure_equilibria(game), brute.equilibria()
    if found.total is None and may_be_open:
        assert len(found.listed) == 1 and found.listed[0] in equilibria
    else:
        assert found == (equilibria, len(equilibria))
    for strict in (False, True):
        assert list(map(list, dominant_actions(game, strict))) == [brute.dominant(i, strict) for i in brute.seats]
    for outcome in {brute.outcomes[0], *equilibria[:1]}:
        verdict = pareto.is_pareto_optimal(game, outcome)
        if verdict.holds is not None or (isinstance(game, Additive) or not may_be_open):
            assert verdict.holds == (not any(brute.improves(o, outcome) for o in brute.outcomes))
            assert verdict.holds or brute.improves(verdict.outcomes[1], outcome)


def check_every_way(game):
    brute = Brute(game)
    check(game, brute)
    check(to_normal_form(game), brute)
    with no_tables():
        check(game, brute, may_be_open=not isinstance(game, Dispersion))
    welfare = {o: sum(u) for o, u in brute.u.items()}
    best = max(welfare.values())
    assert game.best_welfare() == pytest.approx(float(best))
    assert pareto.best_outcomes(game).listed == [o for o in brute.outcomes if welfare[o] == best]
    frontier = [o for o in brute.outcomes if not any(brute.improves(rival, o) for rival in brute.outcomes)]
    assert pareto.pareto_optimal_outcomes(game).listed == frontier
    goals = [o for o in brute.outcomes if game.at_goal(game.play(o))]
    if isinstance(game, Dispersion):
        assert goals == sorted(mdo.mdos(game.n, game.k))
    else:
        assert goals == brute.equilibria()
    low, high = game.bounds()
    for outcome in brute.outcomes:
        play = game.play(outcome)
        assert game.welfare(play) == pytest.approx(float(welfare[outcome]))
        assert low - 1e-9 <= game.payoff(play, 0, 0) <= high + 1e-9
        assert game.payoff(play, 0, 0) == pytest.approx(float(brute.u[switch(outcome, 0, 0)][0]))


def small(shape, top=2):
    return arrays(np.int64, shape, elements=st.integers(0, top), fill=st.nothing())


@st.composite
def shapes(draw, low=1, high=3):
    n = draw(st.integers(low, high))
    counts = st.integers(1, 3)
    return draw(st.one_of(st.lists(counts, min_size=n, max_size=n), st.integers(2, 3).map(lambda k: [k] * n)))


@st.composite
def additive_games(draw, low=1, high=3):
    """Tenths, whose sums round; and often one preference for everyone, which random numbers would never give."""
    shape = draw(shapes(low, high))
    rows = draw(st.sampled_from([1, len(shape)]))
    return Additive([np.broadcast_to(draw(small((rows, k), 3)) / 10 - 0.1, (len(shape), k)) for k in shape])


@st.composite
def team_games(draw):
    """A common preference for dispersion, disturbed by more or less noise."""
    n, k = draw(st.sampled_from([(2, 2), (2, 3), (3, 2), (3, 3), (4, 2)]))
    values = draw(small((k,) * n, draw(st.sampled_from([0, 1, 3, 6]))))
    for outcome in np.ndindex(values.shape):
        values[outcome] -= sum(map(outcome.count, outcome))
    return NormalForm(np.stack([values * (seat + 1) for seat in range(n)], -1))


@pytest.mark.parametrize(("n", "k"), SIZES)
@pytest.mark.parametrize(
    "options", [("selfish", 0), ("common", 0), ("occupied", 0), ("common", 0.25), ("occupied", 0.5)], ids=str
)
def test_dispersion_games_match_brute_force(n, k, options):
    check_every_way(Dispersion(n, k, *options))


@seeded
@given(additive_games())
def test_additive_games_match_brute_force(game):
    check_every_way(game)


@seeded
@given(shapes().flatmap(lambda shape: small((*shape, len(shape)))))
def test_tables_match_brute_force(table):
    check_every_way(NormalForm(table / 3))


@seeded
@given(st.integers(1, 3), st.integers(1, 3), st.booleans(), st.data())
def test_partial_games_match_brute_force(n, k, aligned, data):
    check_every_way(PartialDispersion(data.draw(small(k if aligned else (n, k), 7)) / 6 - 0.5, n))


@seeded
@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.integers(1, 3))
def test_weighted_games_match_brute_force(weights, k):
    check_every_way(WeightedDispersion(np.array(weights) / 10, k))


@seeded
@given(team_games())
def test_strong_implies_weak(game):
    check(game, Brute(game))
    assert is_weak_dispersion_game(game) or not is_strong_dispersion_game(game)


def test_the_brute_force_check_catches_a_wrong_game():
    with pytest.raises(AssertionError):
        check(Dispersion(4, 2, "common"), Brute(Dispersion(4, 2, "occupied")))


@pytest.mark.parametrize(("n", "k"), [*SIZES, (5, 3), (5, 4), (7, 3)])
def test_mdo_count(n, k):
    outcomes = list(itertools.product(range(k), repeat=n))
    maximal = [o for o in outcomes if not any(steps(o, k))]
    assert maximal == [o for o in outcomes if mdo.is_mdo(o, k)] == sorted(mdo.mdos(n, k))
    assert mdo.mdo_count(n, k) == len(maximal)
    assert mdo.mdo_count_log10(n, k) == pytest.approx(math.log10(len(maximal)), abs=1e-9)


@seeded
@given(st.integers(2, 4), st.lists(st.integers(0, 3), min_size=1, max_size=5), st.randoms())
def test_dispersion_order_is_the_closure_of_single_moves(k, actions, random):
    start = tuple(action % k for action in actions)
    reached = closure(start, k)
    others = [tuple(random.randrange(k) for _ in start) for _ in range(20)]
    configurations = {tuple(sorted(Counter(o).values())) for o in reached}
    for outcome in [*sorted(reached)[:40], *others]:
        assert mdo.more_dispersed(outcome, start, k) == (outcome in reached)
        counts = tuple(sorted(Counter(outcome).values()))
        assert mdo.counts_more_dispersed(counts, Counter(start).values()) == (counts in configurations)
        if outcome in reached - {start}:
            assert mdo.entropy(outcome) > mdo.entropy(start)


def test_entropy_orders_what_the_dispersion_order_leaves_apart():
    assert mdo.entropy([0, 1, 2, 3]) == 2
    assert mdo.entropy([0, 0, 0, 0, 1, 2]) > mdo.entropy([0, 0, 0, 1, 1, 1])
    assert not mdo.counts_more_dispersed([4, 1, 1], [3, 3]) and not mdo.counts_more_dispersed([3, 3], [4, 1, 1])
    assert mdo.more_dispersed(range(200), [0] * 200, 200)


@seeded
@given(additive_games(2, 5))
def test_conversion_round_trips(game):
    table = to_normal_form(game)
    assert np.allclose(payoff_table(to_additive(table)), table.table, rtol=0, atol=1e-12)


def test_conversion_gives_the_papers_matrices():
    game = to_additive(NormalForm([[[1, 1], [4, 0]], [[0, 4], [3, 3]]]))
    assert game.matrices.tolist() == [[[0, -1], [1, 4]], [[1, 4], [0, -1]]]


def test_theorem_1_fails_for_three_agents():
    table = np.zeros((2, 2, 2, 3))
    table[:, 1, 1, 0] = 1
    game = NormalForm(table)
    assert has_constant_difference(game)
    assert Brute(game).refutes("additive", is_additive(game))
    with pytest.raises(InputError, match="not additive"):
        to_additive(game)


def test_theorem_2_fails_for_three_agents_and_the_repair_holds():
    table = np.zeros((2, 2, 2, 3))
    table[:, 1, :, 0] = 1
    published = np.zeros((3, 3, 2))
    for i, j in itertools.product(range(3), range(2)):
        alone = table[switch((0, 0, 0), i, j)]
        published[i, i, j], published[i, (i + 1) % 3, j] = alone[i] - table[0, 0, 0, i], alone[(i + 1) % 3]
    assert not payoff_table(Additive(published)).any()
    assert np.array_equal(payoff_table(to_additive(NormalForm(table))), table)


@seeded
@given(shapes(2).flatmap(lambda shape: small((*shape, len(shape)), 9)))
def test_nearest_additive_game_is_the_least_squares_fit(table):
    shape = table.shape[:-1]
    design = np.array([[a == b for a, k in zip(o, shape, strict=True) for b in range(k)] for o in np.ndindex(shape)])
    rows = table.reshape(len(design), -1)
    expected = design @ np.linalg.lstsq(design.astype(float), rows)[0]
    fit = nearest_additive(NormalForm(table))
    assert np.allclose(payoff_table(fit.game).reshape(rows.shape), expected)
    assert fit.rms_error == pytest.approx(np.sqrt(np.mean((expected - rows) ** 2)), abs=1e-9)
    assert fit.max_error == pytest.approx(np.abs(expected - rows).max(), abs=1e-9)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1 / 3, 0.1), (1, 1e12), (1e-9, 1)])
@pytest.mark.parametrize("name", ["six-actions", "matching-pennies", "three-founders"])
def test_verdicts_do_not_depend_on_the_payoffs_scale(name, scale, shift):
    plain, scaled = describe(name), describe(payoff_table(load_game(name)) * scale + shift)
    for key in [*PROPERTIES, "pure_equilibria", "dominant_actions", "pareto_optimal", "best_outcomes"]:
        assert scaled[key] == plain[key], key


def test_one_huge_payoff_hides_no_small_difference():
    game = load_game((np.array([[1, 1], [2, 2], [-1e18, -1e18]]), np.array([[0, 1e-18]] * 3)))
    assert pure_equilibria(game).listed == [(1, 1)]


def test_the_papers_examples():
    founders, dilemma, six = map(describe, ["three-founders", "prisoners-dilemma", "six-actions"])
    assert founders["weak_dispersion_game"] and not founders["strong_dispersion_game"]
    assert dilemma["pareto_optimal"] == [[1, 2], [2, 1], [2, 2]] and not dilemma["first_equilibrium_pareto_optimal"]
    assert (six["dominant_actions"], six["best_outcomes"]) == ([[6], [5]], [[4, 5], [6, 5]])
    assert describe("matching-pennies")["additive"] is False
    assert describe("anti-battle-of-the-sexes")["pure_equilibria"] == [[1, 2], [2, 1]]


def test_large_games_are_described_without_a_table():
    with mock.patch.object(tables, "_expand", side_effect=AssertionError):
        dispersion, additive = describe("dispersion:n=1000"), describe("additive:n=12,m=12")
    assert dispersion["pure_equilibria_count"] == math.factorial(1000) and not dispersion["pure_equilibria_complete"]
    assert additive["pure_equilibria_complete"] and additive["first_equilibrium_pareto_optimal"] is False
    assert all(report[name] is not None for report in (dispersion, additive) for name in PROPERTIES)


def test_the_solver_finds_what_weights_cannot():
    # Staying put lies below the line between the extremes, so no weights favour it or the small gain next to it.
    gains = [[0, 9, -2, 1], [0, -2, 9, 0]]
    with no_tables():
        assert pareto.is_pareto_optimal(Additive([gains, [[0], [0]]]), (0, 0)).outcomes[1] == (3, 0)
        assert pareto.is_pareto_optimal(Additive([gains, [[0], [0]]]), (3, 0))


def test_an_open_question_is_not_taken_for_a_no():
    verdict = PROPERTIES["common_preference"](load_game("niches:n=2,k=1000"))
    assert verdict.holds is None
    with pytest.raises(BlindplayError, match="undecided"):
        bool(verdict)
