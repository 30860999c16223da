"""The rules that learn from payoffs, against their update equations and their guarantees."""

import math

import numpy as np
import pytest

import blindplay
from blindplay.rules.samplers import locate
from blindplay.rules.sum_tree import descend, grow, plant

DEFECT, COOPERATE = 0, 1


def play(game, rule, trials=100, **settings):
    return blindplay.run(game, rule, trials=trials, placement="fused", workers=1, **settings)


def replay(name, rule, rounds, state=(), trials=5):
    """For each agent in each trial: its actions, what each of its actions would have paid, and its final state."""
    game = blindplay.load_game(name)
    result = play(game, rule, trials, rounds=rounds, record=1, record_actions=True, record_state=state)
    for trial, history in enumerate(result.scores.trace["actions"].reshape(trials, rounds, game.n)):
        for seat in range(game.n):
            own = game.matrices[seat, seat]
            others = sum(game.matrices[giver, seat, history[:, giver]] for giver in range(game.n) if giver != seat)
            yield history[:, seat], others[:, None] + own, {name: result.state[name][trial, seat] for name in state}


def heard(actions, payoffs):
    """The last round's feedback is never delivered."""
    return zip(actions[:-1], payoffs[:-1], strict=True)


@pytest.mark.parametrize("delta", [0.01, 0.3])
def test_race_errs_no_more_often_than_delta(delta):
    errors, decided = [], []
    for seed in range(200):
        game = blindplay.load_game("additive", n=2 + seed % 7, m=2 + seed % 3, seed=seed)
        state = play(game, f"race:delta={delta}", 1, rounds=20_000, record_state=["survivors", "size"]).state
        for survivors, size, dominant in zip(state["survivors"][0], state["size"][0], game.dominant(), strict=True):
            errors.append(dominant.argmax() not in survivors[: int(size)])
            decided.append(size == 1)
    assert np.mean(errors) <= delta
    assert np.mean(decided) > 0.7


def test_race_keeps_delta_where_the_bound_is_nearly_tight():
    # The first agent's own action is worth almost nothing beside the second agent's, who never decides.
    game = blindplay.Additive([[[0, 1e-6], [0, 0]], [[0, 1], [0, 0]]])
    state = play(game, "race:delta=0.2", 2000, rounds=2000, record_state=["survivors", "size"]).state
    errors = (state["size"][:, 0] == 1) & (state["survivors"][:, 0, 0] == 0)
    assert 0.05 < errors.mean() <= 0.2


def test_race_commits_to_the_dominant_actions():
    result = play("six-actions", "race", 300, rounds=2000, record_state="size")
    assert result.outcomes == [(["6", "5"], 300)]
    assert (result.state["size"] == 1).all()


def test_satisficing_locks_into_cooperation():
    assert play("prisoners-dilemma", "satisficing", 2000).outcomes == [(["2", "2"], 2000)]


def test_satisficing_switches_below_the_mean_of_its_exploration():
    for actions, payoffs, state in replay("additive:n=3,m=4", "satisficing:explore=20", 60, ["aspiration"]):
        earned = payoffs[np.arange(60), actions]
        assert state["aspiration"] == pytest.approx(earned[:20].mean())
        assert np.array_equal(actions[20:] != actions[19:-1], earned[19:-1] < state["aspiration"])


def test_exp3_follows_its_update():
    gamma, (low, high) = 0.9, blindplay.load_game("six-actions").bounds()
    for actions, payoffs, state in replay("six-actions", f"exp3:gamma={gamma}", 2000, ["weights", "total"], 2):
        shares = np.full(6, 1 / 6)
        for action, paid in heard(actions, payoffs):
            chance = (1 - gamma) * shares[action] + gamma / 6
            shares[action] *= math.exp(gamma * (paid[action] - low) / (high - low) / (6 * chance))
            shares /= shares.sum()
        assert state["weights"] / state["total"] == pytest.approx(shares, rel=1e-6, abs=0)


def test_exp3_ends_up_exploring_at_gamma():
    result = play("prisoners-dilemma", "exp3:gamma=0.2", 20, rounds=50_000)
    assert result.scores.rows["goal_share"].mean() == pytest.approx(0.9**2, abs=0.01)


def test_regret_matching_follows_its_update():
    for actions, payoffs, state in replay("additive:n=3,m=5", "regret-matching", 30, ["regrets"]):
        regrets = np.zeros(5)
        for (action, paid), following in zip(heard(actions, payoffs), actions[1:], strict=True):
            regrets += paid - paid[action]
            assert regrets[following] > 0 or (regrets.max() <= 0 and following == action)
        assert state["regrets"] == pytest.approx(regrets)


def test_bush_mosteller_follows_its_update():
    low, high = blindplay.load_game("six-actions").bounds()
    for actions, payoffs, state in replay(
        "six-actions", "bush-mosteller:rate=0.2,aspiration=7", 40, ["weights", "scale", "offset"]
    ):
        state["chances"] = state["scale"] * state["weights"] + state["offset"]
        chances = np.full(6, 1 / 6)
        for action, paid in heard(actions, payoffs):
            step, played = 0.2 * (paid[action] - 7) / max(high - 7, 7 - low), np.eye(6)[action]
            chances += step * (played - chances if step >= 0 else chances[action] * (played - (1 - played) / 5))
        assert state["chances"] == pytest.approx(chances)
        assert state["chances"].sum() == pytest.approx(1)


def test_win_stay_lose_shift_cooperates_after_a_match():
    for actions, payoffs, _ in replay("prisoners-dilemma", "win-stay-lose-shift", 6, trials=20):
        other = np.where(payoffs[:, DEFECT] == 4, COOPERATE, DEFECT)
        assert np.array_equal(actions[1:] == COOPERATE, (actions == other)[:-1])


def test_tit_for_tat_echoes_a_defection_for_ever():
    rules = ["tit-for-tat", f"tit-for-tat:opening={DEFECT}"]
    result = play("prisoners-dilemma", rules, 1, rounds=6, record=1, record_actions=True)
    assert result.scores.trace["actions"].tolist() == [[COOPERATE, DEFECT], [DEFECT, COOPERATE]] * 3


@pytest.mark.parametrize(
    ("game", "rule", "message"),
    [("additive:n=3", "tit-for-tat", "two agents"), ("prisoners-dilemma", "tit-for-tat:opening=2", "at most 1")],
)
def test_tit_for_tat_refuses(game, rule, message):
    with pytest.raises(blindplay.InputError, match=message):
        play(game, rule)


@pytest.mark.parametrize("size", [1, 2, 7, 64, 100])
def test_the_tree_of_sums_finds_what_a_scan_finds(size):
    rng = np.random.default_rng(size)
    weights, tree = rng.random(size), np.zeros(size)
    plant(tree, weights)
    for index in rng.integers(size, size=50):
        weights[index] += (amount := rng.random())
        grow(tree, index, amount)
        target = rng.random() * (2 * weights + 0.5).sum()
        assert descend(tree, target, 2.0, 0.5) == locate(2 * weights + 0.5, target)[0]
