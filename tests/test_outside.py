"""A user's rule depends on nothing but its state, its feedback and its generator."""

import datetime
import itertools
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import fused

import blindplay
from blindplay import Collided, InputError, Rule
from blindplay.coordinator.check.rule import RuleExamination
from blindplay.games.catalog import load_game
from blindplay.rules.catalog import load_rule

GAME = "dispersion:n=4"
CALLS, BOARD, LAST = itertools.count(), {}, 0


class Plain(Rule):
    sees = Collided

    def act(self, rng):
        return 0


def remember(self, rng):
    global LAST
    LAST = self.round


def imports_the_clock(self, rng):
    import time

    return int(time.time())


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"prepare": lambda self: setattr(self, "leave", np.random.random())}, r"global random .*np.random.random in"),
        ({"prepare": lambda self: setattr(self, "x", np.random.default_rng())}, r"default_rng\(\) without a seed"),
        ({"prepare": lambda self: setattr(self, "leave", next(CALLS))}, "sets self.leave differently each time"),
        ({"act": lambda self, rng: int(time.time() > 0)}, r"uses the clock.*\(time.time in"),
        ({"act": imports_the_clock}, r"uses the clock.*\(time.time in"),
        ({"act": lambda self, rng: datetime.datetime.now().year % 2}, "uses the clock"),
        ({"act": lambda self, rng: len(os.environ["PATH"]) % 2}, "environ in"),
        ({"act": lambda self, rng: len(Path("board").read_text())}, "read_text in"),
        ({"act": lambda self, rng: os.urandom(1)[0] % 2}, "os.urandom in"),
        ({"start": remember}, "changes `LAST`"),
    ],
)
def test_outside_state_is_refused(members, cause):
    with pytest.raises(InputError, match=cause):
        fused(GAME, type("Odd", (Plain,), members))


def test_a_game_may_not_be_built_from_a_global_generator():
    class Lottery(blindplay.Game):
        def __init__(self):
            self.n, self.k, self.prize = 2, 2, np.random.random()

        def payoff(self, play, seat, action):
            return self.prize

    with pytest.raises(InputError, match=r"game Lottery draws from a global .* in `__init__`"):
        fused(Lottery(), Plain, stress=True)


def order():
    return np.random.permutation(4)


class Talkative(Rule):
    sees, knows = Collided, ("seat", "bounds")

    def prepare(self):
        print("prepared")
        self.lowest -= 1
        self.order = np.random.default_rng(7).permutation(self.k)  # which has nothing to do with the function `order`

    def act(self, rng):
        print("seat", self.seat, file=sys.stderr)
        breakpoint()
        return self.order[self.seat]


def test_prints_and_breakpoints_fire_only_in_the_trials_that_were_asked_for(capsys, monkeypatch):
    stops = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(0))
    assert fused(GAME, Talkative, 1).converged == 1
    out, err = capsys.readouterr()
    assert (out, err.count("seat "), len(stops)) == ("prepared\n", 4, 4)


class LateSharer(Plain):
    def act(self, rng):
        if self.round > 50:
            BOARD[len(BOARD)] = 0
        return 0


@pytest.mark.parametrize("placement", ["fused", "pooled"])
def test_sharing_that_begins_after_the_probe_is_caught_where_it_is_played(placement):
    with pytest.raises(InputError, match="changes `BOARD`"):
        blindplay.run(GAME, LateSharer, trials=2, rounds=60, placement=placement)


class TakesTurns(Rule):
    """Finds a free action in even rounds, and in odd rounds plays the next one."""

    sees, knows = Collided, "labels"
    own: int
    found: bool

    def act(self, rng):
        if not self.found:
            self.own = rng.integers(self.k)
        return (self.own + self.round % 2) % self.k

    def learn(self, collided):
        self.found = not collided


@pytest.mark.parametrize(("rule", "relies"), [(TakesTurns, True), ("freeze", False)])
def test_check_finds_an_undeclared_shared_clock(rule, relies):
    examination = RuleExamination(load_rule(rule), [load_game(GAME)])
    if relies:
        with pytest.raises(blindplay.RuleError, match='declare `knows = "clock"`'):
            examination.clock()
    else:
        assert "does as well" in examination.clock()
