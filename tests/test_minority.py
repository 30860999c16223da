"""The minority game, the El Farol bar and the Kolkata problem. Their published figures are in test_fields."""

import math
from itertools import product

import numpy as np
import pytest
from support import actions_of, fused

import blindplay
from blindplay import InputError, load_game
from blindplay.coordinator.setup import make_experiment
from blindplay.engine.referee import AGENT
from blindplay.papers.fields.minority import replica_volatility
from blindplay.protocols.play import Play
from blindplay.protocols.streams import Rng, derive

RECORDED = {"stop": "never", "record": 1, "record_actions": True}


@pytest.mark.parametrize("spec", ["minority:n=5", "el-farol:n=5", "el-farol:n=4,capacity=1", "el-farol:n=3,capacity=3"])
def test_welfare_goal_and_best_welfare_follow_from_the_payoffs_whoever_is_absent(spec):
    game, best = load_game(spec), {}
    for profile in product(range(3), repeat=game.n):
        if seats := [seat for seat, action in enumerate(profile) if action < 2]:
            play = Play.of(profile, 2)
            paid = [game.payoff(play, seat, profile[seat]) for seat in seats]
            tempted = [game.payoff(play, seat, 1 - profile[seat]) for seat in seats]
            for seat, payoff in zip(seats, tempted, strict=True):
                moved = [*profile[:seat], 1 - profile[seat], *profile[seat + 1 :]]
                assert payoff == game.payoff(Play.of(moved, 2), seat, moved[seat])
            assert game.welfare(play) == sum(paid)
            assert game.at_goal(play) == np.less_equal(tempted, paid).all()
            best[len(seats)] = max(best.get(len(seats), -math.inf), sum(paid))
    assert best == {present: game.best_welfare(present) for present in best}


def test_payoffs():
    assert load_game("minority:n=3").payoffs([0, 1, 1]).tolist() == [1, 0, 0]
    bar = load_game("el-farol:n=3")
    assert (bar.payoffs([0, 1, 1]).tolist(), bar.payoffs([1, 1, 1]).tolist()) == ([0, 1, 1], [-1, -1, -1])
    assert load_game("el-farol").capacity == 60


@pytest.mark.parametrize("delay", [0, 1, 5])
def test_each_agent_follows_the_table_that_scored_better_in_the_rounds_it_has_heard_of(delay):
    """The scores are worked out backwards from the last, so the random first history does not matter."""
    n, memory, rounds = 21, 6, 300
    settings = {"rounds": rounds, "delay": delay, "record_state": "lead", "metric": "volatility"}
    result = fused(f"minority:n={n},memory={memory}", "strategy-tables", 1, **settings, **RECORDED)
    sides, state = 2 * actions_of(result)[0].astype(int) - 1, result.scores.state
    attendance, lead = sides.sum(1), state["lead"].reshape(n).astype(int)
    streams = [Rng(derive(derive(derive(result.experiment.root, 0), AGENT), seat)) for seat in range(n)]
    words = np.array([[rng.bits(), rng.bits()] for rng in streams], "<i8")  # recorded state would round them
    bits = np.unpackbits(words.view(np.uint8), 1, bitorder="little")
    tables = 2 * bits.reshape(n, -1, 2).astype(int) - 1

    def said(round):
        heard = attendance[round - delay - memory : round - delay] < 0
        return tables[:, heard @ 2 ** np.arange(memory)[::-1]].T

    for round in range(rounds - 1, memory + 2 * delay, -1):
        assert (sides[round] == np.where(lead >= 0, *said(round))).all()
        first, second = said(scored := round - 1 - delay)
        lead = lead + (first - second) // 2 * attendance[scored]
    assert result.scores.rows["volatility"] == pytest.approx((attendance**2).mean() / n)


def test_agents_that_hear_nothing_but_noise_flip_coins():
    """Their tables are balanced up to 1/sqrt(P), so the volatility is 1 up to about 1/P."""
    settings = {"rounds": 400, "metric": "volatility", **RECORDED}
    apart = fused("minority:n=101,memory=10", "strategy-tables", 10, noise="history=1", **settings)
    assert apart.scores.rows["volatility"].mean() == pytest.approx(1, abs=4 * math.sqrt(2 / 4000))


def test_volatility_counts_only_those_present():
    turnover = {"crash": 0.3, "crash_round": 20, "join": 0.2, "join_round": 10}
    settings = {"rounds": 40, "metric": "volatility", **turnover, **RECORDED}
    result = fused("minority:n=9,memory=2", "strategy-tables", 5, **settings)
    first, second = ((actions_of(result) == side).sum(2) for side in (0, 1))
    assert set((first + second).flat) == {6, 7, 9}
    assert result.scores.rows["volatility"] == pytest.approx(((second - first) ** 2 / (first + second)).mean(1))


def test_each_patron_follows_the_predictor_with_the_least_recent_error():
    n, capacity, weeks, rounds = 20, 9, 3, 60
    settings = {"rounds": rounds, "metric": "volatility", "record_state": "weights", **RECORDED}
    result = fused(f"el-farol:n={n},capacity={capacity}", f"predictors:predictors=4,weeks={weeks}", 1, **settings)
    went, weights = actions_of(result)[0], result.scores.state["weights"].reshape(n, 4, weeks + 1)
    crowds = went.sum(1)
    padded = np.r_[np.zeros(weeks), crowds]
    forecasts = np.array([weights @ np.r_[15, padded[round : round + weeks][::-1]] for round in range(rounds)])
    errors = np.abs(forecasts - crowds[:, None, None])
    for round in range(rounds):
        best = errors[max(0, round - weeks) : round].sum(0).argmin(1)
        assert (went[round] == (forecasts[round, range(n), best] <= capacity)).all()
    assert len(set(crowds)) > 3
    assert result.scores.rows["volatility"] == pytest.approx(4 * ((crowds - capacity) ** 2).mean() / n)


def test_a_diner_returns_with_probability_one_over_its_crowd_and_else_goes_anywhere_else():
    played = actions_of(fused("dispersion:n=6,k=4", "avoid-crowds", 100, rounds=100, **RECORDED))
    before, steps = played[:, :-1], (played[:, 1:] - played[:, :-1]) % 4
    crowds = (before[..., None] == before[..., None, :]).sum(-1)
    for crowd in (1, 2, 3, 4):
        found = np.bincount(steps[crowds == crowd], minlength=4)
        expected = found.sum() * np.array([1 / crowd, *[(1 - 1 / crowd) / 3] * 3])
        assert found.sum() > 500
        assert (np.abs(found - expected) <= 4 * np.sqrt(expected)).all()


def test_the_replica_curve():
    assert [round(replica_volatility(2**m / 255), 3) for m in (7, 8, 9, 10)] == [0.168, 0.347, 0.555, 0.740]
    assert math.isnan(replica_volatility(0.337))
    assert replica_volatility(1e4) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("game", "rule", "settings", "message"),
    [
        ("minority:n=100", "urn", {}, "odd n"),
        ("minority:memory=25", "urn", {}, "memory"),
        ("minority:memory=0", "urn", {}, "memory"),
        ("minority:history=fake", "urn", {}, "real, random|random, real"),
        ("el-farol:capacity=101", "urn", {}, "capacity"),
        ("el-farol:capacity=60%", "urn", {}, "capacity"),
        ("el-farol", "predictors:weeks=0", {}, "weeks"),
        ("el-farol", "strategy-tables", {}, "keeps no history"),
        ("minority", "predictors", {}, "a rule for el-farol"),
        ("minority", "strategy-tables", {"channel": "all-counts"}, "needs the channel history"),
        ("minority", "strategy-tables", {"private_labels": True}, "labels"),
        ("dispersion:n=3", "freeze", {"metric": "volatility"}, "two actions"),
    ],
)
def test_bad_settings_get_one_message(game, rule, settings, message):
    with pytest.raises(InputError, match=message):
        make_experiment(game, rule, **settings)


def test_the_sign_of_the_attendance_is_not_heard_without_shared_labels():
    class Contrary(blindplay.Rule):
        sees = blindplay.Attendance

        def act(self, rng):
            return 0

    make_experiment("minority", Contrary, channel="all-counts")
    with pytest.raises(InputError, match="labels"):
        make_experiment("minority", Contrary, private_labels=True)
