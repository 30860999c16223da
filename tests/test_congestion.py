"""Congestion games, and the rules that learn them."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from support import fused

from blindplay import Congestion, InputError, load_game, save_game
from blindplay.coordinator.setup import make_experiment

METRICS = ["price-of-anarchy", "correlated-gap", "coarse-gap"]
LINKS = {"a": lambda x: x * x / 4, "b": 1, "c": {"by_load": [0.5, 0, 2]}}
GROUPS = [{"n": 2, "routes": [["a"], ["b", "c"]]}, {"n": 1, "routes": {"near": ["c", "a"], "far": ["b"]}}]
FILE = """
game = "congestion"
links = { a = { polynomial = [0, 0, "1/4"] }, b = 1, c = { by_load = [0.5, 0, 2] } }
groups = [{ n = 2, routes = [["a"], ["b", "c"]] }, { n = 1, routes = { near = ["c", "a"], far = ["b"] } }]
"""


@given(st.integers(0, 10**6))
def test_payoffs_equilibria_bounds_and_the_optimum_are_those_of_the_definition(seed):
    rng = np.random.default_rng(seed)
    costs = rng.integers(-2, 6, (4, 5))
    sets = [{str(r): list(np.flatnonzero(rng.random(4) < 0.5)) for r in range(rng.integers(1, 4))} for _ in range(2)]
    groups = [{"n": n, "routes": routes} for n, routes in zip((2, 1), sets, strict=True)]
    game = Congestion({link: row.__getitem__ for link, row in enumerate(costs)}, groups=groups).fresh()
    choices = [list(sets[group].values()) for group in (0, 0, 1)]

    def payoffs(profile):
        routes = [own[action] for own, action in zip(choices, profile, strict=True)]
        return [-sum(costs[link, sum(link in other for other in routes)] for link in route) for route in routes]

    table = {profile: payoffs(profile) for profile in itertools.product(*(range(len(own)) for own in choices))}
    for profile, paid in table.items():
        play, stable = game.play(profile), True
        for seat, own in enumerate(choices):
            replies = [table[*profile[:seat], action, *profile[seat + 1 :]][seat] for action in range(len(own))]
            assert [game.payoff(play, seat, action) for action in range(len(own))] == replies
            stable &= paid[seat] == max(replies)
        assert (game.welfare(play), game.at_goal(play)) == (sum(paid), stable)
        assert game.bounds()[0] <= min(paid) <= max(paid) <= game.bounds()[1]
    assert game.best_welfare() == max(map(sum, table.values()))


def test_routes_that_differ_by_rounding_alone_tie():
    game = Congestion({"a": 0.1, "b": 0.2, "c": 0.3}, [["a", "b"], ["c"]], 1).fresh()
    assert game.at_goal(game.play([0]))


def test_a_file_gives_the_same_game_as_functions_and_can_be_saved(tmp_path):
    (tmp_path / "a.toml").write_text(FILE)
    assert load_game(tmp_path / "a.toml").fingerprint == Congestion(LINKS, groups=GROUPS).fingerprint
    for game in (Congestion(LINKS, groups=GROUPS), load_game("braess"), load_game("pigou")):
        save_game(game, tmp_path / "b.toml", overwrite=True)
        back = load_game(tmp_path / "b.toml")
        assert (back.fingerprint, back.names) == (game.fingerprint, game.names)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["b"]', '["d"]', "line 4: groups, number 2: routes: .*link 'd'"),
        ('["b"]', '["b", "b"]', "far takes one link twice"),
        ("0.5, 0, 2", "0.5, 0", "line 3: .* c has 2 numbers, and up to 3 agents"),
        ("b = 1", "b = [1, 2]", "line 3: .* b must be a number, {polynomial"),
        ("b = 1", "b = nan", "b must be a finite number"),
        ("polynomial", "polynom", "polynomial"),
        ("n = 2", "n = 0", "n must be at least 1"),
        ("n = 2", "n = 1e12", "the limit is"),
        ("n = 2", "agents = 2", "each with n and routes"),
        ("links =", "n = 3\nlinks =", "cannot also be given"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, old, new, message):
    (tmp_path / "a.toml").write_text(FILE.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_game(tmp_path / "a.toml")


def test_a_cost_function_that_fails_is_named():
    with pytest.raises(InputError, match=r"the cost of a failed .*ZeroDivisionError"):
        Congestion({"a": lambda x: 1 / (2 - x)}, [["a"]], 2)


def test_the_price_of_anarchy_needs_the_optimum():
    game = Congestion(dict.fromkeys(range(20), 1), [[link] for link in range(20)], 100)
    with pytest.raises(InputError, match="price-of-anarchy:best="):
        make_experiment(game, "hedge", metric="price-of-anarchy")
    assert make_experiment(game, "hedge", metric="price-of-anarchy:best=-100").metrics[0].best == -100


def test_counts_are_hidden_where_one_action_stands_for_several_routes():
    with pytest.raises(InputError, match="hides it"):
        make_experiment(Congestion(LINKS, groups=GROUPS), "flow", stress=True)


@pytest.mark.parametrize(("limits", "is_gibbs"), [({"revise": "one"}, True), ({"idle": 1e-9}, False)])
def test_the_long_run_law_of_log_linear_learning_is_gibbs_if_one_revises_at_a_time(limits, is_gibbs):
    routes = [[["a"], ["b", "c"]]] * 2 + [[["a", "c"], ["b"]]]
    costs = {"a": [0.25, 1, 2.25], "b": [1, 1, 1], "c": [0.5, 0, 2]}
    weights = []
    for chosen in itertools.product(*routes):
        potential = sum(sum(cost[: sum(link in route for route in chosen)]) for link, cost in costs.items())
        weights.append(math.exp(-1.5 * potential))
    result = fused(Congestion(LINKS, groups=GROUPS), "log-linear:beta=1.5", 20_000, rounds=100, **limits)
    seen = np.bincount(result.scores.rows["outcome"] @ [4, 2, 1], minlength=8)
    assert (chisquare(seen, 20_000 * np.array(weights) / sum(weights)).pvalue > 0.001) == is_gibbs


def test_trial_and_error_spends_more_time_at_equilibrium_the_less_it_experiments():
    runs = (fused("braess", f"trial-and-error:epsilon={x}", 10, rounds=50_000, burn_in=10_000) for x in (0.05, 0.002))
    bold, careful = (run.scores.rows["goal_share"].mean() for run in runs)
    assert bold < 0.5 < 0.9 < careful


def test_hedge_keeps_to_its_bound_on_regret():
    rows = fused("braess", "hedge", 10, rounds=10_000, metric=METRICS).scores.rows
    lowest, highest = load_game("braess").bounds()
    assert (rows["coarse_gap"] < (highest - lowest) * math.sqrt(2 * math.log(3) / 10_000)).all()
    assert rows["price_of_anarchy"] == pytest.approx(-rows["welfare"] / 498)


def test_internal_regret_vanishes_in_shapleys_game_where_that_of_hedge_does_not():
    shapley = np.roll(np.eye(3), 1, 1), np.roll(np.eye(3), 1, 0)
    runs = (fused(shapley, x, 5, rounds=200_000, metric=METRICS[1]) for x in ("internal-regret-matching", "hedge"))
    internal, external = (run.scores.rows["correlated_gap"] for run in runs)
    assert internal.max() < 0.04 < 0.1 < external.min()
