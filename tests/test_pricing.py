"""The logit market, its Q-learners, and the measures of collusion."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import actions_of, fused

from blindplay import InputError, load_game
from blindplay.metrics.catalog import load_metric
from blindplay.protocols.fields import blank_state

MARKET = load_game("pricing")


def profits(prices, quality=2.0, cost=1.0, outside=0.0, differentiation=0.25):
    prices = np.asarray(prices)
    pull = np.exp((quality - prices) / differentiation)
    return (prices - cost) * pull / (math.exp(outside / differentiation) + pull.sum())


def test_the_default_market_is_the_published_one():
    found = MARKET.nash_price, MARKET.nash_profit, MARKET.monopoly_price, MARKET.monopoly_profit
    assert found == pytest.approx((1.47293, 0.22293, 1.92498, 0.33749), abs=5e-6)
    assert MARKET.prices[[0, -1]] == pytest.approx([1.427725, 1.970185], abs=1e-5)


@given(st.integers(2, 4), st.floats(1.5, 3), st.floats(-1, 0.5), st.floats(0.02, 0.5))
@settings(derandomize=True, deadline=None, max_examples=25)
def test_payoffs_and_benchmarks_follow_the_logit_formula(n, quality, outside, differentiation):
    market = {"quality": quality, "outside": outside, "differentiation": differentiation}
    game, welfares = load_game("pricing", n=n, k=3, **market).fresh(), []
    for profile in itertools.product(range(3), repeat=n):
        play, paid = game.play(profile), profits(game.prices[list(profile)], **market)
        assert game.bounds()[0] - 1e-12 <= paid.min() <= paid.max() <= game.bounds()[1] + 1e-12
        welfares.append(game.welfare(play))
        assert welfares[-1] == pytest.approx(paid.sum(), rel=1e-9)
        for price in range(3):
            wanted = profits(game.prices[[price, *profile[1:]]], **market)[0]
            assert game.payoff(play, 0, price) == pytest.approx(wanted, rel=1e-9, abs=0)
    assert game.best_welfare() == pytest.approx(max(welfares))
    for step in (-1e-3, 1e-3):
        assert profits([game.nash_price + step, *[game.nash_price] * (n - 1)], **market)[0] < game.nash_profit
        assert profits([game.monopoly_price + step] * n, **market)[0] < game.monopoly_profit


def test_a_market_of_many_firms_has_no_table():
    game = load_game("pricing:n=100000")
    assert game.nash_price == pytest.approx(1.25, abs=1e-4)
    assert sum(x.nbytes for x in vars(game).values() if isinstance(x, np.ndarray)) < 1000
    with pytest.raises(InputError, match="blind-q-learning remembers only"):
        fused(game, "state-q-learning")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("n=1", "n must be at least 2"),
        ("k=1", "k must be at least 2"),
        ("differentiation=0", "differentiation must be above 0"),
        ("differentiation=0.001", "must be within"),
        ("quality=-9", "hardly anyone buys"),
        ("margin=1000", "with a margin of 1000"),
    ],
)
def test_bad_options_get_one_message(spec, message):
    with pytest.raises(InputError, match=message):
        load_game(f"pricing:{spec}")


@pytest.mark.parametrize("delay", [0, 3])
def test_the_learner_is_textbook_q_learning_from_the_exact_mean_profits(delay):
    game, survey, rounds = load_game("pricing:k=4"), 1200, 4000
    options = {"rounds": rounds, "stop": "never", "record": 1, "record_actions": True, "record_state": ["q", "greedy"]}
    result = fused(game, "state-q-learning:exploration=0.002", 1, delay=delay, **options)
    table = np.array([[profits([own, other])[0] for other in game.prices] for own in game.prices])
    for seat in range(2):
        own, other = actions_of(result)[0].T[:: 1 - 2 * seat]
        states, q, greedy_moves = 4 * own + other, np.tile(table.mean(1) / 0.05, (16, 1)), []
        for t in range(survey, rounds - 1 - delay):  # the last feedback never arrives
            state = states[t - 1 - delay]
            greedy_moves.append(own[t] == q[state].argmax())
            target = table[own[t], other[t]] + 0.95 * q[states[t]].max()
            q[state, own[t]] += 0.15 * (target - q[state, own[t]])
        assert result.state["q"][0, seat] == pytest.approx(q, rel=1e-10)
        assert (result.state["greedy"][0, seat] == q.argmax(1)).all()
        strays = 0.75 * np.exp(-0.002 * np.arange(len(greedy_moves))).sum()
        assert delay or abs(greedy_moves.count(False) - strays) < 3 * math.sqrt(strays)


def measured(metric, profiles):
    game, metric = MARKET.fresh(), load_metric(metric, MARKET)
    vars(metric).update(blank_state(metric), rounds=0)
    for profile in profiles:
        metric.rounds += 1
        metric.update(game, game.play(profile))
    return metric.value(game, None)


def gain(profiles):
    mean = np.mean([profits(MARKET.prices[list(profile)]) for profile in profiles])
    return (mean - MARKET.nash_profit) / (MARKET.monopoly_profit - MARKET.nash_profit)


@pytest.mark.parametrize("cycle", [[(9, 9)], [(3, 8), (8, 3)], [(5, 5), (5, 5), (5, 5), (12, 11)]])
def test_a_cycle_is_found_behind_an_exploring_move(cycle):
    history = [(1, 1)] * 150 + cycle * 70 + [(0, 14), (2, 2)] + cycle * 3
    assert measured("cycle-length:window=100", history) == len(cycle)
    assert measured("profit-gain:window=100,cycle=true", history) == pytest.approx(gain(cycle))
    assert measured("profit-gain:window=100", history) == pytest.approx(gain(history[-100:]))


def test_play_without_a_cycle_has_the_length_0_and_its_mean_gain():
    history = np.random.default_rng(0).integers(15, size=(200, 2)).tolist()
    assert measured("cycle-length", history) == 0
    assert measured("profit-gain:cycle=true", history) == pytest.approx(gain(history))


def test_the_gain_needs_a_market():
    with pytest.raises(InputError, match="profit-gain needs a nash_profit"):
        fused("bandits", "selfish-ucb", metric="profit-gain")
