"""Rules that never return, and rules that exit. Every process that gets a signal here was started here."""

import signal
import subprocess
import sys
import threading
import time
import warnings

import pytest
from study_support import Counting

import blindplay
from blindplay import InputError, RuleError, StudyError
from blindplay.coordinator.interrupts import interruptible
from blindplay.coordinator.silence import silenced

RULES = """
import os, sys
from blindplay import Collided, Rule


class Endless(Rule):
    sees = Collided
    at: int = 1

    def act(self, rng):
        action = rng.integers(self.k)
        while self.round == self.at and action < self.k:
            action = rng.integers(self.k)
        return action


class Interpreted(Endless):
    notes: dict

    def start(self, rng):
        self.notes = {}


class Exits(Interpreted):
    def act(self, rng):
        if self.round == self.at:
            sys.exit(0)
        return 0


class Crashes(Interpreted):
    def act(self, rng):
        if self.round == self.at:
            os._exit(0)
        return 0


class ExitsEarly(Endless):
    def prepare(self):
        sys.exit(0)
"""
# Presses Ctrl-C once some thread has sat in one call of a kernel for a while.
COMMAND = """
import os, signal, sys, threading, time
from blindplay.__main__ import start

def press():
    seen = []
    while len(seen) < 10 or not set.intersection(*seen[-10:]):
        time.sleep(0.1)
        frames = sys._current_frames().values()
        seen.append({frame for frame in frames if "_keep" in frame.f_code.co_varnames})
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=press, daemon=True).start()
start()
"""
LONG = {"stop": "never", "rounds": 100, "trials": 3}  # longer than the probe


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    (path := tmp_path_factory.mktemp("rules") / "rules.py").write_text(RULES)
    return path


@pytest.fixture
def ctrl_c():
    return lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def interrupted(*arguments):
    done = subprocess.run([sys.executable, "-c", COMMAND, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 130
    return done.stderr


def test_ctrl_c_ends_a_compiled_loop_in_the_probe(rules):
    said = interrupted("run", "dispersion:n=2", "--rule", f"{rules}:Endless", "--placement", "fused")
    assert said.startswith("blindplay: interrupted while testing rule Endless on dispersion") and said.count("\n") == 1


def test_ctrl_c_ends_a_compiled_loop_in_a_study_and_keeps_its_finished_trials(rules, tmp_path):
    study = rules.with_name("study.toml")
    study.write_text(
        'game = "dispersion:n=2"\nrule = "rules.py:Endless"\nstop = "never"\nrounds = 300\ntrials = 3\naudit = false\n'
        "parameters.Endless.at = [0, 250]"
    )
    assert "from rule Endless:at=250" in interrupted("sweep", study, "--out", tmp_path, "--workers", "2")
    stored = blindplay.load(tmp_path)
    assert stored.status == "interrupted" and stored.trials["at"].tolist() == [0, 0, 0]


@pytest.mark.parametrize(("at", "placement"), [(1, "fused"), (50, "fused"), (50, "pooled")])
def test_an_interpreted_loop_is_named_and_ended(rules, ctrl_c, monkeypatch, at, placement):
    monkeypatch.setattr("blindplay.coordinator.dispatch.SILENT_SECONDS", 0)

    def looping():
        return [frame for frame in sys._current_frames().values() if frame.f_code.co_name in ("act", "integers")]

    class Presser(Counting):
        def stage(self, text):
            if text == "compiling" and at == 1:  # the probe comes next
                self.begin()

        def begin(self, *_):
            threading.Timer(0.5, ctrl_c).start()

    # Once without the loop, so that nothing is left to compile or start.
    blindplay.run("dispersion:n=2", f"{rules}:Interpreted:at=0", placement=placement, **LONG)
    watch = Presser()
    with pytest.raises(KeyboardInterrupt) as interruption:
        blindplay.run("dispersion:n=2", f"{rules}:Interpreted:at={at}", placement=placement, watch=watch, **LONG)
    assert "rule Interpreted" in (str(interruption.value) or watch.notes[-1])
    assert interruption.value.args or "nothing had come" in watch.notes[-1]
    deadline = time.monotonic() + 60
    while any(looping() or time.sleep(0.01) for _ in range(20)):
        assert time.monotonic() < deadline, "the loop goes on"


def test_a_probe_that_is_left_behind_gives_back_warnings_and_breakpoints(ctrl_c):
    def settings():
        return sys.stdout, sys.stderr, sys.breakpointhook, list(warnings.filters)

    @interruptible(lambda: "waiting")
    def stuck():
        with silenced(), silenced():
            threading.Timer(0.2, ctrl_c).start()
            gate.acquire()  # like compiled code, it cannot be broken off

    before, gate = settings(), threading.Semaphore(0)
    with pytest.raises(KeyboardInterrupt):
        stuck()
    assert settings() == before
    gate.release()


@pytest.mark.parametrize("placement", ["fused", "pooled", "actors"])
def test_a_rule_that_exits_fails_like_any_other(rules, placement):
    with pytest.raises(RuleError, match=r"rule Exits:at=50 failed for agent 0 in round 50 of trial 0: SystemExit"):
        blindplay.run("dispersion:n=2", f"{rules}:Exits:at=50", placement=placement, **LONG)


def test_a_rule_that_exits_in_prepare(rules):
    with pytest.raises(InputError, match="failed in `prepare`: SystemExit"):
        blindplay.run("dispersion:n=2", f"{rules}:ExitsEarly")


def test_the_other_cells_play_on_after_an_exit(rules, tmp_path):
    study = {"game": "dispersion:n=2", "rule": f"{rules}:Exits", "parameters": {"Exits": {"at": [1, 0, 50]}}}
    with pytest.raises(StudyError, match="SystemExit") as failure:
        blindplay.sweep(study | LONG | {"audit": False}, tmp_path, watch=Counting())
    assert failure.value.study.summary.status.tolist() == ["failed", "finished", "failed"]


def test_a_rule_that_ends_its_process_fails_only_its_cell(rules, tmp_path, monkeypatch):
    monkeypatch.setattr("blindplay.coordinator.dispatch.TRIES", 2)
    study = {"game": "dispersion:n=2", "rule": f"{rules}:Crashes", "parameters": {"Crashes": {"at": [0, 99]}}}
    with pytest.raises(StudyError, match=r"at=99.*it crashed") as failure:
        blindplay.sweep(study | LONG | {"audit": False}, tmp_path, watch=Counting())
    assert failure.value.study.summary.status.tolist() == ["finished", "failed"]
