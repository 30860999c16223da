"""The referee's running figures, against a plain recount of the recorded actions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import Scripted, actions_of, fused

import blindplay
from blindplay.coordinator.setup import make_experiment
from blindplay.engine.fused import play_fused
from blindplay.engine.scores import scores_of


def scripted(game, script, **options):
    experiment = make_experiment(
        game, Scripted(script=np.array(script)), **{"rounds": len(script), "stop": "never"} | options
    )
    return scores_of(play_fused(experiment, range(1)))


@st.composite
def scripts(draw):
    n, k = draw(st.integers(1, 6)), draw(st.integers(1, 5))
    return k, draw(arrays(int, (draw(st.integers(1, 8)), n), elements=st.integers(0, k - 1)))


@settings(derandomize=True, deadline=None)
@given(scripts())
def test_goal_and_welfare_match_a_recount(case):
    k, script = case
    counts = np.array([np.bincount(row, minlength=k) for row in script])
    mdo, welfare = np.ptp(counts, axis=1) <= 1, (counts > 0).sum(1)
    scores = scripted(f"dispersion:n={script.shape[1]},k={k}", script, record=1)
    assert scores.trace["at_goal"].tolist() == mdo.tolist()
    assert scores.trace["welfare"].tolist() == welfare.tolist()
    assert scores.rows["goal_share"] == pytest.approx(mdo.mean())
    assert scores.rows["regret"] == pytest.approx(min(script.shape[1], k) - welfare.mean())
    np.testing.assert_equal(scores.rows["first_goal"], mdo.argmax() + 1 if mdo.any() else np.nan)


def test_every_history_has_its_own_digest():
    histories = [np.reshape(flat, (rounds, 2)) for rounds in (1, 2, 3) for flat in np.ndindex((3,) * 2 * rounds)]
    assert len({scripted("dispersion:n=2,k=3", history).rows["digest"][0] for history in histories}) == len(histories)


@pytest.mark.parametrize("game", ["niches:n=4", "weighted:n=5,k=2", "three-founders", "additive:n=3,m=3"])
def test_other_games_pay_and_judge_as_their_definitions_say(game):
    game = blindplay.load_game(game)
    result = fused(game, "urn", 5, rounds=40, stop="never", record=1, record_actions=True)
    for profile, welfare, reached in zip(
        *(result.scores.trace[x] for x in ("actions", "welfare", "at_goal")), strict=True
    ):
        paid, seats = game.payoffs(profile.tolist()), range(game.n)
        moved = [[[*profile[:i], a, *profile[i + 1 :]] for a in range(game.k)] for i in seats]
        assert welfare == pytest.approx(paid.sum())
        if "founders" not in game.name:
            assert reached == all(game.payoffs(other)[i] <= paid[i] + 1e-12 for i in seats for other in moved[i])


def test_a_trial_ends_at_its_first_mdo_and_the_first_round_is_one():
    assert scripted("dispersion:n=2", [[0, 1]], stop="goal", rounds=9).rows["rounds"] == 1
    assert scripted("dispersion:n=2", [[0, 0], [1, 1], [1, 0]], stop="goal", rounds=9).rows["rounds"] == 3


def test_capped_trials_are_never_averaged_in():
    result = fused("dispersion:n=4", "naive", 200, rounds=5)
    assert 0 < result.converged < 200 == result.converged + result.capped
    assert result.rounds_mean is result.rounds_se is result.summary()["rounds_mean"] is None


def test_the_last_round_is_always_recorded():
    scores = scripted("dispersion:n=2", [[0, 0], [1, 1], [1, 0]], record=2)
    assert (scores.trace["round"].tolist(), scores.rows["rounds"]) == ([2, 3], 3)


def test_dominant_play_stops_each_trial_in_the_first_round_that_it_can():
    options = {"trials": 30, "rounds": 400, "record": 1, "record_actions": True}
    hits = actions_of(fused("prisoners-dilemma", "urn:balls=5", **options)) == 0
    windows = np.lib.stride_tricks.sliding_window_view(hits, 20, axis=1).sum(-1)
    met = (windows >= 16).all(-1)
    stopped = fused("prisoners-dilemma", "urn:balls=5", stop="dominant:share=0.8,window=20", **options).scores.rows
    assert 0 < met.any(1).sum() < 30
    assert stopped["converged"].tolist() == met.any(1).tolist()
    assert stopped["rounds"].tolist() == np.where(met.any(1), met.argmax(1) + 20, 400).tolist()


@pytest.mark.parametrize("rule", ["freeze", ["freeze", "basic-simple", "extended-simple"]])
@pytest.mark.parametrize("limits", [{}, {"delay": 1, "loss": 0.2, "crash": 0.2, "crash_round": 9}])
def test_resting_agents_change_no_result(rule, limits):
    if limits and rule != "freeze":
        rule = "freeze"
        limits = {"tremble": 0.01, "idle": 0.3}
    experiment = make_experiment("dispersion:n=9", rule, rounds=300, stop="never", record="log", **limits)
    resting, awake = (scores_of(play_fused(replace(experiment, sleeping=on), range(200))) for on in (True, False))
    np.testing.assert_equal(resting.rows, awake.rows)
    np.testing.assert_equal(resting.trace, awake.trace)


def test_trials_do_not_depend_on_workers_or_on_how_many_are_played():
    few, many = fused("dispersion:n=20", "freeze", 10), fused("dispersion:n=20", "freeze", 50)
    assert len(set(few.scores.rows["digest"])) == 10
    assert few.rows.equals(many.rows[:10])
    assert many.rows.equals(blindplay.run("dispersion:n=20", "freeze", trials=50, placement="fused", workers=2).rows)
    assert fused("dispersion:n=20", "freeze", 50, seed=1).digest != many.digest


def test_a_kernel_compiled_for_its_sizes_plays_the_same():
    experiment = make_experiment("six-actions", "urn", rounds=1000)
    general, special = (scores_of(play_fused(experiment, range(5), total)) for total in (5, 10**6))
    np.testing.assert_equal(general.rows, special.rows)
