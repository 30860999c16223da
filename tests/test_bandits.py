"""Multi-player bandits: the game, the indexes, and the players."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import actions_of, fused

import blindplay
from blindplay import InputError, load_game
from blindplay.coordinator.setup import make_experiment
from blindplay.protocols.fields import blank_state
from blindplay.protocols.streams import Rng
from blindplay.rules.arm_indexes import TABULATED, kl_bound
from blindplay.rules.bandit_players import McTopM, SelfishUcb
from blindplay.rules.musical_chairs import MusicalChairs

CHANCES = st.integers(0, 10).map(lambda tenths: tenths / 10)


def player(cls, k, **values):
    """One agent, run as plain Python."""
    agent = cls(k=k, lowest=0.0, highest=1.0, **values)
    agent.prepare()
    vars(agent).update(blank_state(agent))
    agent.start(Rng(1))
    return agent


def kl(p, q):
    return sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a)


def exact_index(index, wins, pulls, rounds):
    budget = math.log(rounds) / pulls
    return wins / pulls + math.sqrt(2 * budget) if index == "ucb" else kl_bound(min(1, wins / pulls), budget)


def test_only_a_player_alone_is_paid():
    assert load_game("bandits:n=3,means=0.1+0.5+0.9").payoffs([2, 1, 1]).tolist() == [0.9, 0, 0]
    assert load_game("bandits:means=0.9+0.1;0.2+0.8").payoffs([1, 0]).tolist() == [0.1, 0.2]
    assert load_game("bandits").best_welfare() == pytest.approx(3.9)


@given(st.integers(1, 4), st.integers(1, 3), st.booleans(), st.data())
@settings(derandomize=True, deadline=None, max_examples=40)
def test_the_best_welfare_is_that_of_the_best_profile(n, k, personal, data):
    row = st.lists(CHANCES, min_size=k, max_size=k)
    game = load_game("bandits", n=n, means=data.draw(st.lists(row, min_size=n, max_size=n) if personal else row))
    best = max(game.payoffs(profile).sum() for profile in itertools.product(range(k), repeat=n))
    assert game.best_welfare() == pytest.approx(best)


def test_draws_have_their_means_and_are_independent_across_arms_and_rounds():
    game, draws = load_game("bandits:n=2,means=0.3+0.6+0+1").fresh(), []
    play = game.play([0, 0])
    for round in range(4000):
        game.update(play, Rng(round * 7919))
        draws.append([game.draw(play, 0, arm) for arm in range(4)])
        assert game.draw(play, 1, 0) == draws[-1][0]
        assert [game.paid(play, 0, arm) for arm in range(4)] == [0, *draws[-1][1:]]
    x = np.array(draws)
    assert x.mean(0) == pytest.approx([0.3, 0.6, 0, 1], abs=0.025)
    assert np.corrcoef([x[1:, 0], x[1:, 1], x[:-1, 0], x[:-1, 1]]) == pytest.approx(np.eye(4), abs=0.05)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("n=2,means=0.1+1.5", "from 0 to 1, but one is 1.5"),
        ("means=0.1+0.5", "needs the number of players"),
        ("means=0.1+0.5;0.2", "a number for every arm"),
        ("n=3,means=0.1+0.5;0.2+0.3", "n is 3, but there are 2 rows"),
        ("n=2,k=3,means=0.1+0.5", "k is 3, but"),
        ("n=2,means=0.1+half", "must be a finite number, not 'half'"),
        ("n=0", "n must be at least 1"),
        ("k=1e12", "k must be at most"),
    ],
)
def test_bad_options_get_one_message(spec, message):
    with pytest.raises(InputError, match=message):
        load_game(f"bandits:{spec}")


@pytest.mark.parametrize("spec", ["bandits:n=2,means=10%+1/2", "bandits:means=0.9+0.1;0.2+0.8", "bandits:n=1,means=1"])
def test_a_game_comes_back_from_its_name_and_its_file(spec, tmp_path):
    game = load_game(spec)
    blindplay.save_game(game, tmp_path / "arms.toml")
    assert load_game(game.name).fingerprint == load_game(tmp_path / "arms.toml").fingerprint == game.fingerprint


def test_players_that_sense_are_refused_where_they_cannot():
    with pytest.raises(InputError, match="arm-draw, which own-payoff does not give"):
        fused("bandits", "mc-top-m", channel="own-payoff")
    with pytest.raises(InputError, match="no arms to sense"):
        fused("dispersion:n=4", "rho-rand")


@given(st.floats(0, 0.99), st.floats(1e-9, 0.1))
@settings(derandomize=True)
def test_the_kl_bound_spends_its_budget(mean, budget):
    q = kl_bound(mean, budget)
    assert q > mean
    assert kl(mean, q) == pytest.approx(budget, rel=1e-5)


@pytest.mark.parametrize(("index", "rounds"), [("ucb", 2 * TABULATED), ("klucb", 3000)])
def test_selfish_plays_the_highest_index_as_the_formula_gives_it(index, rounds):
    agent, rng = player(SelfishUcb, 3, index=index), np.random.default_rng(0)
    wins, pulls = [0] * 3, [0] * 3
    for t in range(rounds):
        arm = agent.action = agent.act(Rng(t))
        if t >= 3:
            indexes = [exact_index(index, *both, t) for both in zip(wins, pulls, strict=True)]
            assert abs(indexes[arm] - agent.index_of(arm)) < 1e-6
            assert indexes[arm] > max(indexes) - 1e-6
        agent.learn(reward := float(rng.random() < (0.3, 0.4, 0.5)[arm]))
        wins[arm], pulls[arm] = wins[arm] + reward, pulls[arm] + 1


@pytest.mark.parametrize("index", ["ucb", "klucb"])
@pytest.mark.parametrize("options", [{}, {"order": "paper"}, {"chairs": False}], ids=str)
def test_mc_top_m_makes_only_the_moves_of_its_definition(index, options):
    agent, rng = player(McTopM, 5, n=3, index=index, **options), np.random.default_rng(0)
    seated, collided, before, arm, moves = False, False, None, 0, 0
    for t in range(1000):
        now = np.array([agent.index_of(one) for one in range(5)])
        top = now >= np.sort(now)[-3]
        pushed, chosen = collided and not seated, agent.act(Rng(t))
        if t >= 5 and top[arm] and not pushed:
            assert chosen == arm
        else:
            narrow = t >= 5 and not top[arm] and (not pushed or "order" in options)
            risen = top & (before <= before[arm]) if narrow else top
            assert (risen if risen.any() else top)[chosen]
            seated, moves = False, moves + narrow
        agent.action, arm, before, collided = chosen, chosen, now, bool(rng.random() < 0.3)
        agent.learn(float(rng.random() < 0.2 + 0.1 * arm), collided)
        seated |= not collided and "chairs" not in options
    assert moves > 20


@pytest.mark.parametrize("players", [1, 2, 6, 9])
def test_musical_chairs_counts_the_players_from_its_collisions(players):
    agent = player(MusicalChairs, 9)
    agent.heard, agent.collisions = 10_000, round(10_000 * (1 - (8 / 9) ** (players - 1)))
    assert agent.estimate() == players


def test_musical_chairs_ends_on_the_best_arms_and_its_regret_is_the_sum_of_what_was_lost():
    result = fused(
        "bandits:n=2,means=0.1+0.5+0.9",
        "musical-chairs:explore=600",
        20,
        rounds=700,
        metric="cumulative-regret",
        record=1,
        record_actions=True,
    )
    arms = actions_of(result)
    assert (np.sort(arms[:, -1]) == [1, 2]).all()
    lost = 1.4 - np.array([0.1, 0.5, 0.9])[arms].sum(2) * (arms[..., 0] != arms[..., 1])
    assert result.scores.trace["cumulative_regret"].reshape(20, -1) == pytest.approx(lost.cumsum(1))


def test_the_best_welfare_is_worked_out_only_for_numbers_that_can_be_present():
    limits = {"crash": 0.1, "crash_round": 3, "join": 0.2, "join_round": 5}
    (metric,) = make_experiment("pigou:n=100", "hedge", metric="cumulative-regret", **limits).metrics
    assert np.flatnonzero(~np.isnan(metric.best)).tolist() == [0, 10, 20, 30]


def test_regret_is_against_the_best_of_those_present():
    settings = {"rounds": 300, "crash": 0.5, "crash_round": 100, "metric": "cumulative-regret"}
    rows = fused("bandits:n=4,k=5", "musical-chairs", 10, **settings).scores.rows
    best = 99 * 14 / 6 + 201 * 9 / 6
    assert rows["cumulative_regret"] == pytest.approx(best - 300 * rows["welfare"])
