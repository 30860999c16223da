"""The engine keeps the meanings that the manual gives, and takes no rule's or game's word for a shortcut."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support import actions_of, fused

from blindplay import (
    AllCounts,
    Channel,
    Collided,
    Dispersion,
    Game,
    InputError,
    OwnCount,
    OwnPayoff,
    PerAction,
    Rule,
    RuleError,
)
from blindplay.coordinator.setup import make_experiment
from blindplay.engine.fused import play_fused
from blindplay.engine.lockstep import LocalHosts, play_hosted
from blindplay.engine.scores import scores_of


def played(experiment, trials, interpreted=False):
    """Without the probe, which would compile two more kernels."""
    if interpreted:
        groups = tuple(replace(group, plan=replace(group.plan, obstacle="asked")) for group in experiment.groups)
        experiment = replace(experiment, groups=groups)
    return scores_of(play_fused(experiment, range(trials)))


class Step(Rule):
    sees = Collided
    back: bool = False

    def act(self, rng):
        return (self.action + 1) % self.k

    def learn(self, collided):
        if self.back:
            self.action = self.action


@pytest.mark.parametrize("interpreted", [False, True])
@pytest.mark.parametrize(("back", "expected"), [(False, [1, 2, 3, 4, 5, 6]), (True, [1, 2, 3, 2, 3, 4])])
def test_late_feedback_leaves_the_last_action_alone_unless_learn_assigns_it(back, expected, interpreted):
    options = {"rounds": 6, "stop": "never", "record": 1, "record_actions": True}
    scores = played(make_experiment("dispersion:n=2,k=20", Step(back=back), delay=2, **options), 1, interpreted)
    assert scores.trace["actions"][:, 0].tolist() == expected


def test_a_tremble_lasts_one_round():
    options = {"rounds": 200, "stop": "never", "record": 1, "record_actions": True}
    actions = played(make_experiment("dispersion:n=2,k=500", Step, tremble=0.1, **options), 1).trace["actions"]
    assert 0.85 < (actions == np.arange(1, 201)[:, None]).mean() < 0.95


class Nap(Rule):
    """It sleeps, though `learn` still counts, up to `limit`."""

    sees = Collided
    limit: int = 10**9
    hit: bool
    tenure: int

    def act(self, rng):
        if self.round == 1 or (self.hit and rng.random() < 1 / (1 + self.tenure)):
            self.tenure = 0
            return rng.integers(self.k)
        return self.action

    def learn(self, collided):
        self.hit = collided
        self.tenure = min(self.limit, self.tenure + (not collided))
        self.asleep = not collided


def test_a_sleeper_is_skipped_only_once_that_is_proved_to_change_nothing():
    assert played(make_experiment("dispersion:n=16", Nap), 1000).rows["rounds"].mean() == pytest.approx(37.7, abs=0.05)
    for limit in (0, 5):
        experiment = make_experiment("dispersion:n=16", Nap(limit=limit))
        np.testing.assert_equal(played(experiment, 200).rows, played(replace(experiment, sleeping=False), 200).rows)
    forever = make_experiment("dispersion:n=4", Nap(limit=5), rounds=10**12, stop="never")
    assert played(forever, 3).rows["converged"].all()  # it would not end unless they were skipped at last


class Remembering(Rule):
    sees = AllCounts
    calls: int

    class Summary:
        calls: int

        def read(self, counts):
            self.calls += 1

    def act(self, rng):
        return 0

    def learn(self, counts, summary):
        self.calls = summary.calls


def test_a_summary_cannot_remember():
    experiment = make_experiment("dispersion:n=3", Remembering, rounds=9, stop="never", record_state="calls")
    assert played(experiment, 1).state["calls"].tolist() == [[1, 1, 1]]


HARDSHIPS = [
    {"loss": 0.3, "idle": 0.2},
    {"noise": 0.02, "private_labels": True, "count_cap": 2},
    {"loss": 0.1, "crash": 0.2, "crash_round": 15, "join": 0.2, "join_round": 30},
]


@pytest.mark.parametrize("limits", HARDSHIPS)
@pytest.mark.parametrize("rule", ["basic-simple", "communication-free"])
def test_sleeping_under_restrictions_changes_no_result(rule, limits):
    experiment = make_experiment("dispersion:n=12", rule, rounds=80, stop="never", record=7, **limits)
    asleep, awake = (played(replace(experiment, sleeping=on), 100) for on in (True, False))
    np.testing.assert_equal(asleep.rows, awake.rows)
    np.testing.assert_equal(asleep.trace, awake.trace)
    teams = experiment.groups[0].split(3)
    np.testing.assert_equal(scores_of(play_hosted(experiment, range(100), teams, LocalHosts(3))).trace, awake.trace)


class Minority(Game):
    """On the six methods of release 0.1.0."""

    kind = "minority"

    def __init__(self, n, late=False):
        self.n, self.k, self.late = n, 2, late

    def payoff(self, play, seat, action):
        return 1.0 if 2 * (play.counts[action] + (play.actions[seat] != action)) < self.n else 0.0

    def welfare(self, play):
        return float(play.round > 50) if self.late else float(min(play.counts[0], play.counts[1]))

    def at_goal(self, play):
        return False

    def content(self):
        return (self.n,)

    def bounds(self):
        return 0.0, 1.0

    def best_welfare(self, present=None):
        return float(self.n // 2)


class Never(Collided):
    @staticmethod
    def read(game, play, seat, index):
        return False


class Coin(Rule):
    sees = OwnPayoff, Never
    sits: bool = False
    heard: int

    def act(self, rng):
        return rng.integers(2)

    def learn(self, payoff, never):
        self.settled = self.sits
        self.heard += never


def test_a_game_finds_counts_and_rounds_whoever_plays_and_a_channel_is_the_one_that_was_written():
    scores = played(make_experiment(Minority(101), Coin, rounds=100, record_state="heard"), 1)
    assert scores.rows["welfare"][0] == pytest.approx(46.62) and not scores.state["heard"].any()
    for sits in (False, True):
        assert played(make_experiment(Minority(3, True), Coin(sits=sits), rounds=100), 1).rows["welfare"][0] == 0.5


def test_a_subclass_with_other_payoffs_does_not_inherit_what_was_true_of_the_old_ones():
    class Doubled(Dispersion):
        def payoff(self, play, seat, action):
            return 2.0

    game = Doubled(3)
    assert game.welfare(game.play([0, 0, 1])) == 6 and game.bounds() is None and np.isnan(game.best_welfare())
    with pytest.raises(InputError, match="give it a method such as `def bounds"):
        make_experiment(game, "urn")


def test_recording_costs_what_was_played_and_not_what_the_cap_allows():
    fused("dispersion:n=4", "freeze", 1)
    tracemalloc.start()
    result = fused("dispersion:n=1000", "freeze", 2, record=1, record_actions=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.scores.trace["round"]) == result.rows["rounds"].sum()
    assert peak < 6 * result.scores.trace["actions"].nbytes


class Listener(Rule):
    sees = OwnCount, Collided
    wrong: int
    heard: int

    def act(self, rng):
        return rng.integers(self.k)

    def learn(self, count, collided):
        self.heard += 1
        self.wrong += (count > 1) != collided


def test_noise_on_one_channel_leaves_the_other_true():
    options = {"rounds": 101, "stop": "never", "record_state": ["wrong", "heard"], "channel": "own-count+mdo-bit"}
    for noise in ("collided=0.25", {"collided": 0.25}, [0.25, "own-count=0"]):
        state = played(make_experiment("dispersion:n=10", Listener, noise=noise, **options), 20).state
        assert state["wrong"].sum() / state["heard"].sum() == pytest.approx(0.25, abs=0.01)
    with pytest.raises(InputError, match="channel to blur"):
        make_experiment("dispersion:n=10", Listener, noise="singles=0.1")


def test_a_cap_of_two_channels_gives_both_and_no_more():
    make_experiment("dispersion:n=4", "fold", channel="collided+mdo-bit")
    with pytest.raises(InputError, match=r"own-count, which collided\+mdo-bit does not give"):
        make_experiment("dispersion:n=4", "split", channel="collided+mdo-bit")


def test_one_random_agent_revises_and_all_hear():
    options = {"rounds": 300, "stop": "never", "record": 1, "record_actions": True, "record_state": "heard"}
    result = fused("dispersion:n=5,k=1000", Listener, 4, revise="one", **options)
    moved = np.diff(actions_of(result), axis=1) != 0
    assert moved.sum(2).max() == 1 and (result.state["heard"] == 299).all()
    assert moved.mean((0, 1)) == pytest.approx([0.2] * 5, abs=0.035)


def test_stable_stops_once_nobody_has_switched_for_a_window():
    options = {"record": 1, "record_actions": True}
    result = fused("dispersion:n=3", "freeze", 20, stop="stable:window=30", **options).scores
    for trial, rounds in enumerate(result.rows["rounds"]):
        actions = result.trace["actions"][result.trace["trial"] == trial]
        switches = np.flatnonzero(np.diff(actions, axis=0).any(1)) + 2
        assert rounds == max([1, *switches]) + 30


class Follower(Rule):
    sees = OwnCount
    columns = True
    seen: PerAction
    moved: bool

    def act(self, rng):
        return rng.integers(self.k) if self.moved else self.seen.argmin()

    def learn(self, count):
        self.seen[self.action] += count
        self.moved = count > 22


def test_agents_laid_out_in_columns_and_counted_afresh_play_as_they_do_in_python():
    experiment = make_experiment("dispersion:n=67,k=3", Follower, rounds=20, stop="never", record_state="seen")
    compiled, python = (played(replace(experiment, obstacle=why), 2, bool(why)) for why in ("", "asked"))
    np.testing.assert_equal(compiled.rows, python.rows)
    np.testing.assert_equal(compiled.state, python.state)


def test_private_labels_refuse_whole_numbers_that_may_be_actions():
    class Neighbour(Channel):
        dtype = "int"

        @staticmethod
        def read(game, play, seat, index):
            return play.actions[seat - 1]

    class Copier(Step):
        sees = Neighbour

    with pytest.raises(InputError, match="names_actions = True"):
        make_experiment("dispersion:n=3", Copier, private_labels=True)
    Neighbour.names_actions = True
    make_experiment("dispersion:n=3", Copier, private_labels=True)


class Stray(Rule):
    sees, knows = OwnCount, "seat"
    wrong: int = 0

    def act(self, rng):
        return self.wrong if self.seat == 40 else 0


@pytest.mark.parametrize("wrong", [-1, 3, 2**32, -(2**63)])
@pytest.mark.parametrize("n", [50, 67])  # the second is counted afresh
def test_an_action_that_does_not_exist_names_its_agent(n, wrong):
    with pytest.raises(RuleError, match=f"agent 40 in round 1 of trial 0: it chose action {wrong}, "):
        scores_of(play_fused(make_experiment(f"dispersion:n={n},k=3", Stray(wrong=wrong)), range(1)))
