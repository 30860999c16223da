"""Weighted games, reciprocity among n agents, and the lower bound on rounds."""

import math
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import fused

import blindplay
from blindplay import InputError, exact, load_game, lower_bound
from blindplay.analysis.bounds import bound_for
from blindplay.coordinator.setup import make_experiment

STUDY = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "reciprocity.py"))
donation, play = STUDY["donation"], STUDY["play"]


@pytest.mark.parametrize(("game", "trials"), [("n=200,k=20", 100), ("n=10000,k=20", 2), ("weights=1+1+50+0.1,k=3", 50)])
def test_rebalance_balances_every_trial_with_no_tuning(game, trials):
    result = fused(f"weighted:{game}", "rebalance", trials, rounds=2000)
    assert result.converged == trials
    assert result.scores.rows["rounds"].mean() < 400


def test_rebalance_keeps_an_equilibrium_even_where_rounding_offers_a_gain():
    rows = fused("weighted:weights=0.1+0.2+0.3+0.1+0.2+0.1+0.3,k=2", "rebalance", stop="never", rounds=300).scores.rows
    np.testing.assert_allclose(rows["goal_share"] * 300, 301 - rows["first_goal"])


@pytest.mark.parametrize("n", [2, 3, 12])
def test_reciprocators_all_give_from_the_promised_round_on(n):
    assert play(donation(n), "reciprocate", 17 * n + 50)[17 * n + 2 :].all()


def test_a_deal_hurts_nobody_and_is_the_best_outcome_if_that_hurts_nobody():
    reweighted = 0
    for seed in range(30):
        game = load_game(f"additive:n=4,m=3,seed={seed}")
        standoff, best = game.payoffs(game.dominant().argmax(1)), game.payoffs(game.matrices.sum(1).argmax(1))
        actions = play(game, "reciprocate", 160)[138:]
        deal = game.payoffs(actions[0])
        assert (actions == actions[0]).all() and (deal >= standoff).all()
        assert (deal == best).all() == (best >= standoff).all()
        reweighted += bool((best < standoff).any() and (deal > standoff).any())
    assert reweighted


def test_a_cheat_gets_a_gift_only_once_in_each_doubling_of_time():
    gave = play(donation(4), [STUDY["Cheat"], *["reciprocate"] * 3], 5000)[70:, 1:]
    assert np.flatnonzero(gave.any(1)).tolist() == [2 ** (m + 1) - 2 + m for m in range(12)]


def test_beside_a_stranger_it_falls_back_on_its_dominant_action():
    assert not play(donation(4), ["race", *["reciprocate"] * 3], 5000)[2500:].any()


def test_the_bound_is_the_sum_that_defines_it():
    for n, k in [(1, 1), (2, 2), (3, 3), (4, 9), (8, 8)]:
        late = [1 - Fraction(math.perm(k**t, n), k ** (t * n)) for t in range(1, 70)]
        assert lower_bound(f"dispersion:n={n},k={k}") == pytest.approx(1 + float(sum(late)), rel=1e-12)
    assert lower_bound("dispersion:n=100000") == pytest.approx(lower_bound("dispersion:n=100001"), abs=1e-9)
    assert lower_bound("dispersion:n=1e9") == pytest.approx(3 - math.exp(-0.5), abs=1e-8)


@pytest.mark.parametrize("rule", ["naive", "freeze", "basic-simple", "extended-simple", "optimal-reactive"])
def test_no_exact_law_beats_the_bound_and_two_agents_meet_it(rule):
    assert exact("dispersion:n=2", rule).rounds_mean == pytest.approx(lower_bound("dispersion:n=2"))
    for n in (3, 4, 5):
        assert exact(f"dispersion:n={n}", rule).rounds_mean > lower_bound(f"dispersion:n={n}")


def test_history_rank_takes_at_most_one_round_more_than_the_bound():
    for n in (4, 100):
        rounds = fused(f"dispersion:n={n}", "history-rank", 4000).scores.rows["rounds"]
        assert 0.5 < rounds.mean() - lower_bound(f"dispersion:n={n}") < 1 + 4 * rounds.std() / math.sqrt(4000)


def test_the_bound_is_withheld_where_agents_could_tell_themselves_apart():
    assert bound_for(make_experiment("dispersion:n=8", "freeze", noise=0.1)) == lower_bound("dispersion:n=8")
    for limits in ({"join": 0.5}, {"crash": 0.5}, {"revise": "one"}):
        assert bound_for(make_experiment("dispersion:n=8", "freeze", **limits)) is None
    assert bound_for(make_experiment("dispersion:n=2", "tit-for-tat")) is None
    for game in ("dispersion:n=5,k=2", "weighted:n=3"):
        with pytest.raises(InputError, match="n <= k"):
            blindplay.lower_bound(game)
