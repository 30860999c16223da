"""Each built-in metric, against a plain recomputation from the recorded actions."""

import itertools

import numpy as np
import pytest
from support import actions_of, fused

from blindplay import InputError, Metric, load_game
from blindplay.coordinator.setup import make_experiment

GAME, ROUNDS, BURN_IN = load_game("niches:n=4,k=3"), 40, 7


def offers(actions):
    """[round, seat, action]: what that action would have paid."""
    moved = [[[[*row[:i], a, *row[i + 1 :]] for a in range(GAME.k)] for i in range(GAME.n)] for row in actions.tolist()]
    return np.array([[[GAME.payoffs(x)[i] for x in own] for i, own in enumerate(row)] for row in moved])


def earned(actions):
    return np.array([GAME.payoffs(row) for row in actions.tolist()])


def gains(actions):
    return offers(actions) - earned(actions)[..., None]


def nash_gap(actions):
    mixed = (actions[..., None] == np.arange(GAME.k)).mean(0)
    profiles = np.array(list(itertools.product(range(GAME.k), repeat=GAME.n)))
    return np.tensordot(mixed[np.arange(GAME.n), profiles].prod(1), gains(profiles), 1).max()


def correlated_gap(actions):
    swaps = np.einsum("tia,tib->iab", actions[..., None] == np.arange(GAME.k), gains(actions))
    return swaps.max(2).sum(1).max() / len(actions)


PLAIN = {
    "payoff": lambda actions: earned(actions).mean(0),
    "realised-payoff": lambda actions: earned(actions).mean(0),
    "fairness": lambda actions: earned(actions).mean() ** 2 / (earned(actions).mean(0) ** 2).mean(),
    "action-frequencies": lambda actions: np.bincount(actions.ravel(), minlength=GAME.k) / actions.size,
    "switches": lambda actions: (np.diff(actions, axis=0) != 0).sum(0),
    "peak-load": lambda actions: np.mean([np.bincount(row).max() for row in actions]),
    "external-regret": lambda actions: gains(actions).mean(0).max(1),
    "coarse-gap": lambda actions: max(0, gains(actions).mean(0).max()),
    "correlated-gap": correlated_gap,
    "nash-gap": nash_gap,
}


@pytest.fixture(scope="module")
def result():
    options = {"rounds": ROUNDS, "stop": "never", "record": 1, "record_actions": True, "burn_in": BURN_IN}
    return fused(GAME, "urn:balls=1", 2, metric=list(PLAIN), **options)


@pytest.mark.parametrize("name", PLAIN)
def test_a_metric_equals_a_plain_recomputation_at_the_end_and_on_the_way(result, name):
    rows, trace = (table[name.replace("-", "_")] for table in (result.scores.rows, result.scores.trace))
    for trial, actions in enumerate(actions_of(result)):
        assert rows[trial] == pytest.approx(PLAIN[name](actions[BURN_IN:]))
        assert trace[trial * ROUNDS + 19] == pytest.approx(PLAIN[name](actions[BURN_IN:20]))
        assert np.isnan(trace[trial * ROUNDS : trial * ROUNDS + BURN_IN]).all()


def test_the_burn_in_is_left_out_of_the_usual_means_too(result):
    for name, column in (("welfare", "welfare"), ("goal_share", "at_goal")):
        kept = result.scores.trace[column].reshape(2, ROUNDS)[:, BURN_IN:]
        assert result.scores.rows[name] == pytest.approx(kept.mean(1))


def test_a_trial_that_ends_within_the_burn_in_has_no_means():
    rows = fused("dispersion:n=3", "freeze", 50, burn_in=3).scores.rows
    assert 0 < np.isnan(rows["welfare"]).sum() == (rows["rounds"] <= 3).sum() < 50


class Welfare(Metric):
    def value(self, game, play):
        return 0.0


class Seatless(Welfare):
    entries = "agent"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "fairnes"}, "did you mean 'fairness'"),
        ({"metric": "fairness:level=2"}, "unknown parameter of fairness"),
        ({"metric": Welfare}, "second column called welfare"),
        ({"metric": Seatless}, r"write `value\(self, game, play, seat\)`"),
        ({"metric": "nash-gap"}, "has too many"),
        ({"metric": "cycle-length:window=59"}, "a cycle must last 60 rounds"),
        ({"burn_in": 10, "rounds": 10}, "leaves none"),
    ],
)
def test_a_bad_metric_gets_one_message(settings, message):
    with pytest.raises(InputError, match=message):
        make_experiment("dispersion:n=30", "freeze", **settings)
