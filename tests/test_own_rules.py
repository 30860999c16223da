"""Users' rules: from files and classes, compiled and interpreted, honest and not."""

import os
import random
from textwrap import dedent
from typing import Annotated

import numpy as np
import pytest
from support import command, fused

import blindplay
from blindplay import AllCounts, Collided, Floats, InputError, OwnPayoff, PerAction, Rule, RuleError, boltzmann

GAME = "dispersion:n=4"


class MyFreeze(Rule):
    sees = Collided
    frozen: bool = False  # a default that is assigned is state

    def act(self, rng):
        return self.action if self.frozen else rng.integers(self.k)

    def learn(self, collided):
        self.frozen |= not collided


class DictFreeze(Rule):
    sees = Collided

    def start(self, rng):
        self.memory = {}

    def act(self, rng):
        return self.memory.get("seat", rng.integers(self.k))

    def learn(self, collided):
        if not collided:
            self.memory.setdefault("seat", self.action)


def test_a_users_rule_plays_exactly_as_the_built_in_one(capsys):
    assert fused(GAME, MyFreeze).digest == fused(GAME, "freeze").digest
    assert capsys.readouterr().err == ""
    assert fused(GAME, MyFreeze(frozen=True), rounds=9).capped == 100


@pytest.mark.parametrize("placement", ["fused", "pooled", "actors"])
@pytest.mark.parametrize("limits", [{}, {"loss": 0.2, "delay": 1, "tremble": 0.01}])
def test_arbitrary_state_runs_interpreted_and_says_why(capsys, placement, limits):
    result = blindplay.run(GAME, DictFreeze, placement=placement, rounds=30, **limits)
    assert result.digest == fused(GAME, "freeze", rounds=30, **limits).digest
    assert "runs interpreted, and so far more slowly, because self.memory is not declared" in capsys.readouterr().err


def test_an_interpreted_rule_mixes_with_a_compiled_one_and_shows_its_state():
    result = fused(GAME, [DictFreeze, "freeze"], record_state="action")
    plain = fused(GAME, "freeze", record_state="action")
    assert result.experiment.interpreted
    assert result.digest == plain.digest
    assert np.array_equal(result.state["action"], plain.state["action"])
    assert (np.sort(result.state["action"]) == np.arange(4)).all()


def test_the_short_q_learner_finds_the_dominant_outcome():
    class Short(Rule):
        sees = OwnPayoff
        rate: float = 0.1
        q: PerAction
        action: int

        def start(self, rng):
            self.q[:] = 10

        def act(self, rng):
            self.action = boltzmann(self.q, 0.01, rng)
            return self.action

        def learn(self, payoff):
            self.q[self.action] += self.rate * (payoff - self.q[self.action])

    result = fused("six-actions", Short(rate=0.05))
    assert not result.experiment.interpreted
    assert result.outcomes[0] == (["6", "5"], 100)


RULE_FILE = """
    from __future__ import annotations
    from blindplay import Rule, Collided, PerAction
    import neighbour

    class Mine(Rule):
        sees = Collided
        step: int = 0
        unused: PerAction

        def act(self, rng):
            return neighbour.choose() + self.step
"""


def test_a_rule_file_travels_with_its_helpers_and_is_never_stale(tmp_path):
    (tmp_path / "rules.py").write_text(dedent(RULE_FILE))
    for action in (1, 2):
        (tmp_path / "neighbour.py").write_text(f"ACTION = {action}\ndef choose():\n    return ACTION\n")
        result = blindplay.run("six-actions", f"{tmp_path}/rules.py:Mine:step=1", trials=2, rounds=2)
        assert not result.experiment.interpreted
        assert result.outcomes == [([str(action + 2)] * 2, 2)]


TAKEN = []


class ClassVariable(MyFreeze):
    turn = 0

    def act(self, rng):
        ClassVariable.turn += 1
        return ClassVariable.turn % self.k


class ModuleVariable(MyFreeze):
    def act(self, rng):
        TAKEN.append(0)
        return len(TAKEN) % self.k


class SharedList(MyFreeze):
    seen = []  # noqa: RUF012

    def act(self, rng):
        self.seen.append(0)
        return rng.integers(self.k)


class NumpyGenerator(MyFreeze):
    def act(self, rng):
        return np.random.randint(self.k)


class PythonGenerator(MyFreeze):
    def act(self, rng):
        return random.randrange(self.k)


class UnseededGenerator(MyFreeze):
    def act(self, rng):
        return int(np.random.default_rng(None).integers(self.k))


class Peeker(MyFreeze):
    q: PerAction

    def act(self, rng):
        return int(self.q[self.k]) % self.k


class FlatPeeker(Peeker):
    def act(self, rng):
        return int(self.q.flat[self.k]) % self.k


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (ClassVariable, "changes `ClassVariable.turn`"),
        (ModuleVariable, "changes `TAKEN`"),
        (SharedList, "changes `SharedList.seen`"),
        (NumpyGenerator, r"global random generator \(np.random.randint"),
        (PythonGenerator, r"global random generator \(random.randrange"),
        (UnseededGenerator, "plays the same trial differently"),
        (Peeker, "agent 0 in round 1 of trial 0: it reads or writes past the end"),
        (FlatPeeker, "past the end"),
    ],
)
def test_a_plain_run_refuses_a_cheat(rule, cause):
    with pytest.raises(InputError, match=cause):
        blindplay.run(GAME, rule)


class Indexer(Rule):
    sees = Collided
    read: int = 0
    write: int = 0
    row: int = 0
    grid: Annotated[Floats, lambda self: (2, 3)]
    q: PerAction

    def act(self, rng):
        self.grid[self.row] = 5
        self.q[:] = np.arange(self.k)
        self.q[self.write] += self.grid[self.row].sum()
        return int(self.q[self.read] + self.q[np.int64(0)]) % self.k


@pytest.mark.parametrize("field", ["read", "write", "row"])
@pytest.mark.parametrize("index", [-(2**62), -5, -4, -3, -2, -1, 1, 2, 3, 4, 2**62])
def test_compiled_indexing_is_pythons(field, index):
    rule = Indexer(
        **{"read": 0, "write": 0, "row": 0, field: index, "k": 4, "q": np.zeros(4), "grid": np.zeros((2, 3))}
    )
    try:
        expected = rule.act(None)
    except IndexError:
        with pytest.raises(InputError, match="past the end"):
            fused(GAME, Indexer(**{field: index}), 1, rounds=1)
    else:
        result = fused(GAME, Indexer(**{field: index}), 1, rounds=1, record_state=["q", "grid", "action"])
        assert not result.experiment.interpreted
        state = {name: values[0, 0].tolist() for name, values in result.state.items()}
        assert state == {"q": rule.q.tolist(), "grid": rule.grid.tolist(), "action": expected}


def test_bounds_checks_cannot_be_switched_off(tmp_path):
    source = RULE_FILE.replace("import neighbour", "").replace("neighbour.choose()", "int(self.unused[self.k])")
    (tmp_path / "peek.py").write_text(dedent(source))
    done = command("run", GAME, "--rule", tmp_path / "peek.py", env=os.environ | {"NUMBA_BOUNDSCHECK": "0"})
    assert done.returncode == 2
    assert "past the end of an array" in done.stderr


class Faulty(Rule):
    sees, knows = Collided, "seat"
    returns: int = 0

    def act(self, rng):
        if self.seat == 3 and self.round == 50:
            if self.returns:
                return self.returns
            raise ValueError("out of ideas")
        return 0


class DictFaulty(Faulty):
    def start(self, rng):
        self.memory = {}


@pytest.mark.parametrize(("rule", "placement"), [(Faulty, "fused"), (Faulty, "actors"), (DictFaulty, "fused")])
@pytest.mark.parametrize(
    ("returns", "cause"),
    [(0, "ValueError: out of ideas"), (4, "action 4, but"), (-1, "action -1, but"), (2**32, "4294967296")],
)
def test_a_failing_rule_is_named_with_agent_and_round(rule, placement, returns, cause):
    message = rf"rule {rule.__name__}.* failed for agent 3 in round 50 of trial 0: .*{cause}"
    with pytest.raises(RuleError, match=message):
        blindplay.run(GAME, ["freeze", rule(returns=returns)], trials=1, stop="never", placement=placement)


def test_an_action_that_is_no_whole_number_is_never_rounded():
    class Fraction(MyFreeze):
        def act(self, rng):
            return 1.5

    with pytest.raises(RuleError, match=r"it chose 1\.5, but an action is a whole number"):
        fused(GAME, Fraction)


class Undeclared(MyFreeze):
    def act(self, rng):
        return self.n - 1


class NextSeat(MyFreeze):
    def act(self, rng):
        if self.frozen:
            return self.action
        return rng.integers(self.k) if self.round == 1 else (self.action + rng.integers(2)) % self.k


class Remembering(Rule):
    sees = AllCounts

    class Summary:
        rounds: int

        def read(self, counts):
            self.rounds += 1

    def act(self, rng):
        return self.action

    def learn(self, counts, summary):
        summary.rounds += 1
        self.action = summary.rounds % self.k


@pytest.mark.parametrize(
    ("rule", "test", "cause"),
    [
        (NumpyGenerator, "isolation", "global random generator"),
        (Undeclared, "legal actions", 'without declaring `knows = "n"`'),
        (NextSeat, "knowledge", 'declare `knows = "labels"`'),
    ],
)
def test_the_checker_explains_what_is_wrong(rule, test, cause):
    checkup = blindplay.check(rule)
    assert not checkup
    assert checkup.findings[-1].test == test
    assert cause in checkup.findings[-1].detail
    assert "numba" not in repr(checkup).lower()


def test_agents_cannot_signal_through_a_summary():
    result = fused(GAME, Remembering, 1, rounds=4, stop="never", record=1, record_actions=True)
    assert np.ptp(result.scores.trace["actions"], axis=1).max() == 0


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"sees": ()}, "declares no channel"),
        ({"sees": "colided"}, "did you mean 'collided'"),
        ({"knows": "lables"}, "did you mean 'labels'"),
        ({"act": lambda self: 0}, r"write `act\(self, rng\)`"),
        ({"learn": lambda self, a, b: 0}, r"write `learn\(self, collided\)`"),
        ({"__init__": lambda self: None}, "use `start"),
    ],
)
def test_a_malformed_rule_is_refused(members, message):
    with pytest.raises(InputError, match=message):
        fused(GAME, type("Odd", (MyFreeze,), members))


class SettlesInAct(Rule):
    sees = Collided

    def act(self, rng):
        self.settled = self.round == 2
        return self.round

    def learn(self, collided):
        if self.round > 1:
            raise ValueError("called after it settled")


class SettlesElsewhere(SettlesInAct):
    def act(self, rng):
        return self.round

    def learn(self, collided):
        self.action, self.settled = 2, True


@pytest.mark.parametrize("rule", [SettlesInAct, SettlesElsewhere])
def test_a_settled_agent_repeats_its_action_and_is_not_called_again(rule):
    trace = fused(GAME, rule, 1, rounds=5, stop="never", record=1, record_actions=True).scores.trace
    assert trace["actions"][:, 0].tolist() == [1, 2, 2, 2, 2]
