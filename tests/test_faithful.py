"""Compiled, a user's code means what it does in Python. Otherwise it is interpreted, or fails, with the reason."""

import math
from typing import Annotated

import numpy as np
import pytest
import rule_grammar
from support import fused

from blindplay import Collided, Floats, Game, InputError, OwnPayoff, PerAction, Rule, RuleError, best, permute
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.vetting import vet
from blindplay.native import audit, guards

GAME = "dispersion:n=4"


class Backoff(Rule):
    sees = Collided
    hit: bool
    fails: int

    def act(self, rng):
        moves = self.round == 1 or (self.hit and rng.random() < 2**-self.fails)
        return rng.integers(self.k) if moves else self.action

    def learn(self, collided):
        self.hit = collided
        self.fails += collided


def test_a_negative_power_is_a_fraction(capsys):
    assert fused("dispersion:n=4,k=16", Backoff, 1000, rounds=1000).converged == 945
    assert "write the base as a float" in capsys.readouterr().err


class Powers(Rule):
    sees = Collided
    first: int = 0
    step: int = 1
    power: int

    def act(self, rng):
        self.power = 2 ** (self.first + self.step * self.round)
        return self.power % 3

    def learn(self, collided): ...


def test_an_overflow_after_the_probe_is_an_error_that_names_the_rule():
    with pytest.raises(RuleError, match=r"rule Powers failed for agent 0 in round 63 of trial 0: .* passed 64 bits"):
        fused(GAME, Powers, 1, rounds=70, stop="never")


def test_an_overflow_within_the_probe_gives_pythons_result(capsys):
    result = fused(GAME, Powers(first=60), 1, rounds=70, stop="never", record_state="power")
    assert result.state["power"][0, 0] == 2**130
    assert "only its compiled form fails (OverflowError" in capsys.readouterr().err


class Large(Rule):
    sees = Collided
    knows = "seat"
    power: int = 53
    extra: int = 0
    held: int

    def act(self, rng):
        self.held = 2**self.power + self.extra if self.seat else -1
        return 0

    def learn(self, collided): ...


@pytest.mark.parametrize("power", [53, 63, 70, 2000])
def test_recorded_state_is_never_rounded(power):
    with pytest.raises(InputError, match=r"`held` holds a whole number past 2\^53"):
        fused(GAME, Large(power=power, extra=1), 1, rounds=2, record_state="held")
    if power < 1000:
        kept = fused(GAME, Large(power=power), 1, rounds=2, record_state="held").state["held"]
        assert kept.tolist() == [[-1, *[2**power] * 3]]


class WrongLength(Rule):
    sees = Collided
    q: PerAction
    seen: PerAction

    def act(self, rng):
        return rng.integers(self.k)

    def learn(self, collided):
        total = np.zeros(4 * self.k)
        total += self.q
        self.seen[:] = total[-self.k :]


def test_an_in_place_operator_never_reads_other_agents():
    with pytest.raises(RuleError, match="ValueError: operands could not be broadcast together"):
        fused(GAME, WrongLength, record_state=["q", "seen"])


def test_the_probe_catches_a_difference_in_state_that_the_compiler_lets_through(monkeypatch, tmp_path):
    class Rounder(Rule):
        sees = Collided
        unused: float

        def act(self, rng):
            self.unused = round(2.675 * min(self.round, 1), 2)  # 2.67 in Python, and 2.68 in numba
            return 0

    monkeypatch.setenv("BLINDPLAY_CACHE", str(tmp_path))  # no later run may find this kernel
    monkeypatch.setattr(audit.Audit, "run", lambda self: None)
    monkeypatch.setattr(guards, "ROUNDERS", ())
    for placement in ("fused", "actors"):
        plan = vet(make_experiment(GAME, Rounder), placement).groups[0].plan
        assert plan.obstacle == "the agents' field `unused` comes out differently in compiled code than in Python"


def test_the_probe_compares_a_game_in_the_same_way(monkeypatch, tmp_path):
    class Rounding(Game):
        n, k = 2, 2

        def payoff(self, play, seat, action):
            return round(2.675 * min(play.round, 1), 2)

    monkeypatch.setenv("BLINDPLAY_CACHE", str(tmp_path))
    monkeypatch.setattr(audit.Audit, "run", lambda self: None)
    monkeypatch.setattr(guards, "ROUNDERS", ())
    assert "comes out differently in compiled code" in vet(make_experiment(Rounding(), Ordinary)).obstacle


class Coin(Rule):
    sees = Collided
    q: Annotated[Floats, lambda self: (2, 2)]  # in a mix, another rule's `q` has another shape

    def act(self, rng):
        return rng.random() < 0.5

    def learn(self, collided):
        self.q[self.action] += 1


class Ordinary(Rule):
    """What learning rules are made of."""

    sees = OwnPayoff
    q: PerAction
    table: Annotated[Floats, lambda self: (2, self.k)]
    fails: int

    def act(self, rng):
        explores = self.fails and rng.random() < 0.99**self.round
        if explores:
            return permute(rng.bits(), best(self.q, rng), self.k, False)
        ties = [action for action in range(self.k) if self.q[action] == self.q.max()]
        return ties[rng.integers(len(ties))]

    def learn(self, payoff):
        total = 0
        for value in self.table[self.fails % 2]:
            total += value
        self.q[self.action] += 0.1 * (payoff + math.log1p(abs(total)) - self.q[self.action])
        self.table[self.round % 2, :] = np.exp(self.q - 1)
        self.fails = min(self.fails + (payoff < 0.5), 1 << 3)


def test_ordinary_code_is_compiled():
    assert [group.plan.obstacle for group in vet(make_experiment(GAME, [Ordinary, Coin])).groups] == ["", ""]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("self.i = self.i * self.j + (self.i << self.j) - (self.j >> self.i) + -self.i // self.j", "same"),
        ("self.i = int(self.x) + round(self.q[0]) + counts[0] * counts[1] + self.i**self.j", "same"),
        ("self.x = math.log(self.x) + math.exp(self.q[0])", "same"),
        ("self.x = math.sqrt(self.x) + self.x ** 0.5 + self.x ** self.i; self.v[0] = self.q[1]", "same"),
        ("for u in range(self.j % 3): pass\n        self.i = u", "same"),
        ("self.q[counts[: self.j] > 1] = 1; self.grid[:, self.i] = 2; self.x = self.q[self.v][0]", "same"),
        ("self.x = np.clip(self.q, 0, self.x)[0]", "same"),
        ("self.q *= 0.9; self.q /= self.q.sum(); self.v += counts; self.grid -= self.q", "same"),
        ("t = self.q.copy(); t += 1; self.q = t", "not compiled"),
        ("self.v[:] **= 2", "rounds `**=`"),
        ("self.i = (self.q[0] > 0) + (self.q[1] > 0)", "convert True or False"),
        ("self.i = self.b", "assigned True or False"),
        ("self.x = round(self.x, 2)", "`round` with these arguments"),
        ("np.exp(self.q, self.grid[0])", "`exp` with these arguments"),
        ("self.v[:] = counts * counts", "32-bit counts"),
        ("self.i = rng.integers(self.k / 2)", "passes rng.integers"),
        ("t = [0, 0]; t[0] += 0.5", "several types"),
    ],
)
def test_the_compiler_on_known_gaps(body, verdict, tmp_path):
    found = rule_grammar.judge_statement(body, tmp_path)
    assert found == "same" if verdict == "same" else verdict in found


def test_random_rules_play_as_in_python_and_an_edit_changes_their_identity(tmp_path):
    verdicts = [rule_grammar.judge(seed, tmp_path) for seed in range(12)]
    assert [verdict for verdict in verdicts if "FAULT" in verdict] == []
    assert verdicts.count("same") == 8


def test_the_judge_of_random_rules_can_fail(monkeypatch, tmp_path):
    monkeypatch.setenv("BLINDPLAY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(guards.GuardedLower, "arithmetic", lambda *_: None)
    assert "FAULT" in rule_grammar.judge_statement("self.j = self.i * self.i", tmp_path)
    monkeypatch.setattr(rule_grammar, "identify", lambda cls: "always the same")
    assert any("not its identity" in rule_grammar.judge_identity(seed, tmp_path) for seed in range(12))


class Counting(Rule):
    sees = Collided
    low: int = 0
    high: int = 0
    step: int = 1
    total: int
    turns: int

    def act(self, rng):
        for index in range(self.low, self.high, self.step):
            self.total, self.turns = (3 * self.total + index % 1000) % 1009, self.turns + 1
        return 0


@pytest.mark.parametrize(
    "ends", [(0, 5, 1), (5, 0, 1), (3, 3, 1), (-4, 9, 3), (9, -4, -2), (0, 5, -1), (2**62 - 3, 2**62, 1)]
)
def test_a_range_is_stepped_as_in_python(ends):
    options = dict(zip(("low", "high", "step"), ends, strict=True))
    (python := Counting(total=0, turns=0, **options)).act(None)
    result = fused(GAME, Counting(**options), 1, rounds=1, record_state=["total", "turns"])
    assert not result.experiment.interpreted
    assert (result.state["total"][0, 0], result.state["turns"][0, 0]) == (python.total, python.turns)
