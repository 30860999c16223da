import copy
import pickle
import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from support import fused
from worlds import FAMILIES, home_of

import blindplay
from blindplay import Collided, Game, InputError, Rng, Rule, RuleError, Status, parallel_env
from blindplay.engine.referee import AGENT
from blindplay.protocols.channel import named_channels
from blindplay.protocols.streams import derive, skip

GAME = "dispersion:n=6"
HARSH = {"noise": 0.1, "delay": 2, "loss": 0.2, "idle": 0.2, "tremble": 0.1, "private_labels": True, "count_cap": 3}
HARSH |= {"crash": 0.1, "crash_round": 20, "join": 0.1, "join_round": 8}


class Shy(Rule):
    """Keeps the action that it last heard to be free. A list keeps it interpreted."""

    sees = Collided
    free: list

    def act(self, rng):
        return self.free[0] if self.free else rng.integers(self.k)

    def learn(self, collided):
        self.free = [] if collided else [self.action]


class Ladder(Game):
    """A set keeps the referee interpreted."""

    n, k = 2, 3

    def payoff(self, play, seat, action):
        return 10.0 * action + len({str(x) for x in (action, play.actions[1 - seat])})


def episode(env, choose, **reset):
    steps = [env.reset(**reset)]
    while env.agents:
        steps.append(env.step(choose(steps[-1][0], steps[-1][-1], len(steps))))
    return steps


@pytest.mark.parametrize("family", dict.fromkeys(map(home_of, named_channels())))
def test_every_channel_passes_pettingzoo_s_tests_and_stays_in_its_space(family):
    channels = [name for name in named_channels() if home_of(name) == family]
    for limits in ({}, HARSH):

        def make(limits=limits):
            return parallel_env(FAMILIES[family][0], channels, 25, stress=True, **limits)

        with warnings.catch_warnings(action="error", category=UserWarning):
            parallel_api_test(env := make())
            parallel_seed_test(make)
            for observations, *_ in episode(
                env, lambda seen, *_: {name: env.action_space(name).sample() for name in seen}
            ):
                assert all(env.observation_space(name).contains(seen) for name, seen in observations.items())
                assert all(list(seen) == [*channels, "status"] for seen in observations.values())


@pytest.mark.parametrize("limits", [{}, HARSH, {"revise": "one"}])
@pytest.mark.parametrize("rules", [None, [None, "freeze"]])
def test_a_rule_driven_through_it_has_the_history_of_run(limits, rules):
    mix = [Shy, "freeze"] if isinstance(rules, list) else Shy
    wanted = blindplay.step(GAME, mix, trial=2, seed=5, rounds=30, stop="never", **limits).finish().result
    env = parallel_env(GAME, rounds=30, rules=rules, **limits)
    agents = {name: Shy(k=6, free=[], action=0) for name in env.possible_agents}
    keys = derive(derive(wanted.experiment.root, 2), AGENT)

    def choose(observations, infos, round):
        actions = {}
        for name, agent in agents.items():
            if observations[name]["status"] in (Status.HEARD, Status.LATE):
                agent.action = infos[name].get("action", agent.action)
                agent.learn(observations[name]["collided"])
            if infos[name].get("acts", True):
                actions[name] = agent.action = agent.act(Rng(skip(derive(keys, int(name[-1])), 2 * round)))
        return actions

    episode(env, choose, seed=5, options={"trial": 2})
    assert env.result.rows.equals(wanted.rows)
    if rules is None:
        assert (
            env.result.rows["digest"][0]
            == fused(GAME, Shy, 3, seed=5, rounds=30, stop="never", **limits).rows["digest"][2]
        )


def test_nothing_but_the_channel_tells_of_the_play():
    def seen_by_first(game, others):
        env = parallel_env(game, rounds=3)
        steps = episode(env, lambda *_: {f"agent_{seat}": action for seat, action in enumerate([0, *others])})
        return [[part["agent_0"] for part in step] for step in steps], env.observation_space("agent_0")

    told, space = seen_by_first("dispersion:n=3,k=3", [1, 2])  # at the goal, where `run` would stop
    assert (
        (told, space)
        == seen_by_first("dispersion:n=5,k=3", [1, 1, 1, 1])
        != seen_by_first("dispersion:n=3,k=3", [0, 2])
    )
    free = {"collided": 0, "status": Status.HEARD}
    assert told[0] == [{"collided": 0, "status": Status.NOTHING}, {}]
    assert told[1:] == [[free, 0, False, last, {}] for last in (False, False, True)]


def test_lost_and_late_feedback_are_marked_and_carry_the_reward():
    env = parallel_env(Ladder(), "own-payoff", 40, delay=1, loss=0.3)
    steps = episode(env, lambda _, __, round: {"agent_0": round % 3, "agent_1": round % 3})
    statuses = [step[0]["agent_1"]["status"] for step in steps]
    assert statuses[:2] == [Status.NOTHING] * 2 and {*statuses[2:]} == {Status.LATE, Status.LOST}
    for round, (observations, rewards, _, _, infos) in enumerate(steps[1:], 1):
        late = statuses[round] == Status.LATE
        assert rewards["agent_1"] == observations["agent_1"]["own-payoff"] == late * (10 * ((round - 1) % 3) + 1)
        assert infos["agent_1"] == {"acts": True, "action": (round - 1) % 3 if late else None}
    env = parallel_env(Ladder(), "action-payoffs")
    env.reset()
    assert env.step({"agent_0": 2, "agent_1": 0})[1] == {"agent_0": 22, "agent_1": 2}


def test_episodes_are_successive_trials_and_a_refused_step_loses_nothing():
    env, wanted = parallel_env(GAME, rounds=4, rules=["freeze"] * 5 + [None]), []
    for reset in ({}, {}, {"seed": 0}, {"seed": 1}):
        episode(env, lambda *_: {"agent_5": np.int8(1)}, **reset)
        wanted.append(env.result.digest)
    assert wanted[0] == wanted[2] and len({*wanted}) == 3
    with pytest.raises(InputError, match="reset"):
        env.step({"agent_5": 1})
    env.reset(seed=1)
    for bad in ({}, {"agent_5": 6}, {"agent_5": -1}, {"agent_5": 1.5}, {"agent_5": 1, "agent_0": 1}):
        with pytest.raises(InputError, match="agent_"):
            env.step(bad)
    while env.agents:
        env.step({"agent_5": 1})
    assert env.result.digest == wanted[3]


def test_a_fault_in_a_rule_is_named_and_ends_the_episode():
    class Clumsy(Shy):
        def act(self, rng):
            return self.round // 50 * 9 + len(self.free[:0])

    env = parallel_env(GAME, rules={4: Clumsy})
    with pytest.raises(RuleError, match="agent 4 in round 50 of trial 0"):
        episode(env, lambda seen, *_: dict.fromkeys(seen, 0))
    assert env.agents == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop": "goal"}, "would tell the agents"),
        ({"sees": "colided"}, "collided"),
        ({"rules": ["freeze"]}, "no seat open"),
        ({"rules": "freeze"}, "which seats"),
        ({"rules": {6: "freeze"}}, "a seat in"),
        ({"sees": "all-counts", "channel": "collided"}, "does not give"),
        ({"los": 0.1}, "loss"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        parallel_env(GAME, **settings)


def test_a_learner_from_scikit_learn_finds_that_cooperating_with_tit_for_tat_pays(capsys):
    runpy.run_path(str(Path(__file__).parent.parent / "examples" / "other_library.py"))
    assert capsys.readouterr().out.splitlines() == [
        "discount 0.0: cooperates in 0% of rounds",
        "discount 0.9: cooperates in 100% of rounds",
    ]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_is_an_environment_of_its_own(clone):
    env = parallel_env("dispersion:n=3", rounds=2, rules={1: "freeze"}, seed=4)
    env.reset()
    other = clone(env)
    assert not other.agents
    other.reset()
    for one in env, other, other, env:
        one.step({"agent_0": 0, "agent_2": 1})
    assert other.result.digest == env.result.digest
