"""What agents hear and do under each restriction, against the recorded truth."""

from typing import Annotated

import numpy as np
import pytest
from scipy import stats
from support import actions_of, fused

from blindplay import (
    AllCounts,
    Floats,
    FullProfile,
    InputError,
    OwnCount,
    OwnPayoff,
    Rule,
    SampledActions,
    SampledCounts,
)
from blindplay.engine import experiment

N, K, ROUNDS, TRIALS = 10, 5, 30, 200
GAME = f"dispersion:n={N},k={K}"


class Diary(Rule):
    """Plays at random, and writes down what it hears under the round that it is about."""

    sees = OwnCount, OwnPayoff, AllCounts, FullProfile
    now: int
    chose: Annotated[Floats, lambda self: ROUNDS]  # 1 + the action, or 0 if it was not asked
    notes: Annotated[Floats, lambda self: (ROUNDS, 4)]  # the last round played by then, action, count, payoff
    counts: Annotated[Floats, lambda self: (ROUNDS, K)]
    profile: Annotated[Floats, lambda self: (ROUNDS, N)]

    def act(self, rng):
        self.now, action = self.round, rng.integers(self.k)
        self.chose[self.round - 1] = action + 1
        return action

    def learn(self, count, payoff, counts, profile):
        row = self.notes[self.round - 1]
        row[0], row[1], row[2], row[3] = self.now, self.action, count, payoff
        for action in range(K):
            self.counts[self.round - 1, action] = counts[action]
        for seat in range(N):
            self.profile[self.round - 1, seat] = profile[seat]


class Played:
    """Everything as [trial, round, seat, ...]."""

    def __init__(self, **limits):
        names = ["chose", "notes", "counts", "profile"]
        self.result = fused(
            GAME,
            Diary,
            TRIALS,
            rounds=ROUNDS,
            stop="never",
            record=1,
            record_actions=True,
            record_state=names,
            **limits,
        )
        chose, notes, self.counts, self.profile = (self.result.state[name].swapaxes(1, 2) for name in names)
        self.when, self.action, self.count, self.payoff = np.moveaxis(notes, -1, 0)
        self.chose, self.heard, self.actions = chose - 1, self.when > 0, actions_of(self.result)
        self.true_counts = (self.actions[..., None] == np.arange(K)).sum(2)
        self.true_count = np.take_along_axis(self.true_counts, self.actions, 2)

    def hears_the_truth(self):
        pairs = [(self.action, self.actions), (self.count, self.true_count), (self.payoff, 1 / self.true_count.clip(1))]
        pairs += [(self.counts, self.true_counts[:, :, None]), (self.profile, self.actions[:, :, None])]
        return all((heard == true)[self.heard].all() for heard, true in pairs)


def near(flags, chance):
    return stats.binomtest(int(flags.sum()), flags.size, chance).pvalue > 1e-3


@pytest.fixture(scope="module")
def free():
    return Played()


def test_without_restrictions_agents_hear_every_round_but_the_last(free):
    assert free.hears_the_truth()
    assert free.heard[:, :-1].all() and not free.heard[:, -1].any()
    assert np.array_equal(free.chose, free.actions)


def test_late_feedback_carries_its_own_round_and_action(free):
    late = Played(delay=3)
    assert late.hears_the_truth() and late.result.digest == free.result.digest
    assert (late.when[:, :-4] == np.arange(1, ROUNDS - 3)[:, None] + 3).all() and not late.heard[:, -4:].any()


def test_lost_feedback_skips_the_update(free):
    lossy = Played(loss=0.3)
    assert lossy.hears_the_truth() and lossy.result.digest == free.result.digest
    assert near(lossy.heard[:, :-1], 0.7)


def test_noise_has_the_stated_size_and_differs_between_agents():
    noisy = Played(noise=0.2)
    assert not noisy.hears_the_truth()
    errors = (noisy.counts - noisy.true_counts[:, :, None])[:, :-1]
    assert near(errors > 0, 0.1) and np.abs(errors).max() == 1 and noisy.counts.min() == 0
    assert near((errors[:, :, 0] > 0) & (errors[:, :, 1] > 0), 0.01)
    assert near((noisy.profile != noisy.actions[:, :, None])[:, :-1], 0.2 * (K - 1) / K)
    assert stats.kstest((noisy.payoff - 1 / noisy.true_count)[:, :-1].ravel() / 0.2, "norm").pvalue > 1e-3


def test_switching_one_restriction_on_shifts_no_other():
    both = Played(loss=0.3, noise=0.2, delay=1)
    assert np.array_equal(both.heard[:, :-2], Played(loss=0.3).heard[:, :-2])
    assert np.array_equal(both.payoff[both.heard], Played(noise=0.2).payoff[both.heard])


def test_counts_are_capped():
    coarse = Played(count_cap=2)
    assert np.array_equal(coarse.count[:, :-1], coarse.true_count.clip(max=2)[:, :-1])
    assert np.array_equal(coarse.counts[:, :-1, 0], coarse.true_counts.clip(max=2)[:, :-1])


def test_private_labels_are_one_permutation_for_each_agent(free):
    private = Played(private_labels=True)
    assert np.array_equal(private.chose, free.chose) and near((private.chose == private.actions)[:, 0], 1 / K)
    for trial, seat in np.ndindex(10, N):
        pairs = set(zip(private.profile[trial, :-1, seat].ravel(), private.actions[trial, :-1].ravel(), strict=True))
        pairs |= set(zip(private.chose[trial, :, seat], private.actions[trial, :, seat], strict=True))
        assert len(pairs) == K
        true = [int(b) for _, b in sorted(pairs)]
        assert np.array_equal(private.counts[trial, :-1, seat], private.true_counts[trial, :-1][:, true])


def test_idle_agents_repeat_their_action_and_hear_nothing():
    lazy = Played(idle=0.4)
    asked = lazy.chose >= 0
    assert asked[:, 0].all() and near(asked[:, 1:], 0.6) and lazy.hears_the_truth()
    assert (lazy.actions[:, 1:] == lazy.actions[:, :-1])[~asked[:, 1:]].all()
    assert np.array_equal(lazy.heard[:, :-1], asked[:, 1:])


def test_a_trembling_agent_hears_of_what_it_really_played(free):
    shaky = Played(tremble=0.25)
    assert np.array_equal(shaky.chose, free.chose) and shaky.hears_the_truth()
    assert near(shaky.chose != shaky.actions, 0.25 * (K - 1) / K)


def test_crashed_agents_vacate_and_the_goal_counts_those_present():
    broken = Played(crash=0.25, crash_round=8)
    absent = broken.actions < 0
    assert absent.sum(2).tolist() == [[0] * 7 + [3] * (ROUNDS - 7)] * TRIALS and near(absent[:, -1, 0], 0.3)
    assert broken.hears_the_truth() and not (broken.chose >= 0)[absent].any()
    mdo, rows = np.ptp(broken.true_counts, axis=2) <= 1, broken.result.scores.rows
    assert np.array_equal(broken.result.scores.trace["at_goal"], mdo.ravel())
    np.testing.assert_equal(rows["recovery"], np.where(mdo[:, 7:].any(1), mdo[:, 7:].argmax(1), np.nan))


def test_late_joiners_count_rounds_from_their_own_first():
    late = Played(join=0.2, join_round=6)
    joiners = late.actions[:, 0] < 0
    assert (late.actions < 0).sum(2).tolist() == [[2] * 5 + [0] * (ROUNDS - 5)] * TRIALS
    assert np.array_equal(late.chose.swapaxes(1, 2)[joiners][:, :-5], late.actions.swapaxes(1, 2)[joiners][:, 5:])


def test_a_trial_does_not_stop_before_the_last_agent_joins_and_regret_counts_those_present():
    rows = fused("dispersion:n=10", "freeze", join=0.3, join_round=200).scores.rows
    assert rows["converged"].all() and np.array_equal(rows["rounds"], 200 + rows["recovery"])
    best = (7 * 199 + 10 * (rows["rounds"] - 199)) / rows["rounds"]
    assert rows["regret"] == pytest.approx(best - rows["welfare"])


class Sampler(Rule):
    sees = SampledActions, SampledCounts
    seen: Annotated[Floats, lambda self: self.k]

    def act(self, rng):
        return rng.integers(self.k)

    def learn(self, actions, counts):
        for place in range(len(actions)):
            self.seen[actions[place]] += 1 + counts[place]


def test_samples_are_distinct_uniform_and_true():
    result = fused(
        GAME, Sampler, 500, rounds=2, stop="never", sample=3, record=1, record_actions=True, record_state="seen"
    )
    seen, counts = result.state["seen"], (actions_of(result)[:, 0, :, None] == np.arange(K)).sum(1)
    assert ((seen > 0).sum(2) == 3).all() and (seen - 1 == counts[:, None])[seen > 0].all()
    assert stats.chisquare((seen > 0).sum((0, 1))).pvalue > 1e-3


def test_withheld_knowledge_is_refused_unless_stressed():
    with pytest.raises(InputError, match=r"extended-simple must know .*labels.*private_labels withholds"):
        make = {"game": "dispersion:n=6", "rule": "extended-simple", "private_labels": True}
        fused(**make)
    assert fused(**make, stress=True).converged == 100


def test_sparing_a_large_game_its_copies_leaves_the_law_unchanged(monkeypatch):
    spared = fused("dispersion:n=101", "basic-simple", 1000, private_labels=True)
    monkeypatch.setattr(experiment, "LARGEST_COPIED", 10**9)
    copied = fused("dispersion:n=101", "basic-simple", 1000, private_labels=True)
    assert spared.digest != copied.digest
    assert abs(spared.rounds_mean - copied.rounds_mean) < 3.5 * np.hypot(spared.rounds_se, copied.rounds_se)


def test_optimal_reactive_ignores_a_count_of_more_agents_than_exist():
    assert fused("dispersion:n=2", "optimal-reactive", 200, noise=0.5, rounds=500).converged == 200
