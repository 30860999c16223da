"""What the tests of studies share. `python tests/study_support.py` stores the fixture of a new format."""

import shutil
import tempfile
from pathlib import Path

import blindplay
from blindplay.studies.schema import FORMAT_VERSION

DATA = Path(__file__).parent / "data"
SMALL = dict(game="dispersion", n=[3, 20], rule=["freeze", "basic-simple"], trials=50, seed=1, audit=False)
# Long enough to be cut into several chunks.
LONG = {"game": "dispersion:n=300", "rule": "freeze", "trials": 1500, "seed": 2, "audit": False}

RULE = """
from blindplay import Collided, Rule

STAY = 0.5


def stays(rng):
    return rng.random() < STAY


class Mine(Rule):
    sees = Collided
    fatal: int = 0
    notes: dict  # keeps it interpreted, which saves the tests a compile

    def start(self, rng):
        self.notes = {"alone": False}

    def act(self, rng):
        if self.round == self.fatal:
            raise ValueError("out of ideas")
        return self.action if self.notes["alone"] or (self.round > 1 and stays(rng)) else rng.integers(self.k)

    def learn(self, collided):
        self.notes["alone"] = not collided
"""

FIXTURE = {
    "game": "dispersion",
    "trials": 5,
    "seed": 1,
    "cells": [
        {"name": "sizes", "n": [2, 4], "rule": ["freeze", "basic-simple"]},
        {"name": "capped", "n": 6, "ratio": 0.5, "mix": ["freeze", "basic-simple"], "rounds": 2, "loss": 0.1},
        {"name": "curves", "game": "six-actions", "rule": "q-learning", "rounds": 20, "record": "log"}
        | {"record_actions": True, "record_state": "q", "parameters": {"q-learning": {"rate": [0.1, 0.2]}}},
    ],
}


class Counting(blindplay.Watcher):
    """Counts the trials of cells that are played, and not those that were stored before."""

    def __init__(self):
        self.works, self.played, self.notes = [], 0, []

    def begin_study(self, cells):
        self.works = [work for _, work in cells]

    def update(self, update):
        self.played += sum(len(scores) for work, scores in update.finished if update.cpus and work in self.works)

    def note(self, text):
        self.notes.append(text)


def assert_unbroken(study):
    """Every cell has exactly the rows of a plain fused run."""
    assert study.status == "finished"
    assert len(study.trials) == sum(cell["trials"] for cell in study.cells.values()) > 0
    for id, cell in study.cells.items():
        game, rule, seed = (cell["columns"][name] for name in ("game", "rule", "seed"))
        expected = blindplay.run(game, rule, trials=cell["trials"], seed=seed, placement="fused", workers=1).rows
        assert study.trials[study.trials.cell == id][list(expected)].reset_index(drop=True).equals(expected)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sizes, capped, curves = FIXTURE["cells"]
        later = [sizes | {"precision": 0.1}, capped, curves | {"metric": ["fairness", "payoff"], "burn_in": 5}]
        blindplay.sweep(FIXTURE | {"cells": later}, scratch)
        target = DATA / f"study-format-{FORMAT_VERSION}"
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns(".*"))
