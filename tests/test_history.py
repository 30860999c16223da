"""Pins the history that a seed gives. If one changes, raise HISTORY_VERSION, then run this file to pin them anew."""

import json
from pathlib import Path

import pytest
from support import fused

from blindplay.coordinator.check.rule import FAMILIES, fitting_games
from blindplay.engine.experiment import HISTORY_VERSION
from blindplay.rules.catalog import named_rules

PINS = Path(__file__).parent / "data" / f"histories_{HISTORY_VERSION}.json"
LIMITS = {"noise": 0.05, "delay": 2, "loss": 0.2, "idle": 0.1, "tremble": 0.02, "count_cap": 3, "private_labels": True}
LIMITS |= {"crash": 0.2, "crash_round": 20, "join": 0.2, "join_round": 10}
CASES = {name: (fitting_games(name, [["dispersion:n=7"], *FAMILIES])[0], name, {}) for name in named_rules()}
CASES |= {f"{name}, restricted": ("dispersion:n=7", name, LIMITS) for name in ("freeze", "flow", "urn", "history-rank")}
CASES |= {game: (game, "urn", {}) for game in ("additive:n=3,m=3", "niches:n=4", "weighted:n=5,k=2", "three-founders")}
CASES |= {name: ("colouring:n=20,edges=50,k=4", name, {}) for name in ("dsa", "communication-free:spread=others")}
CASES |= {"braess": ("braess", "log-linear", {})}
CASES |= {"q-learning, cooling": ("six-actions", "q-learning", {})}
CASES |= {"pricing": ("pricing:k=3", "state-q-learning:survey=30,exploration=0.05", {})}


def digest(game, rule, limits):
    return fused(game, rule, 5, rounds=100, stop="never", seed=1, stress=True, **limits).digest


@pytest.mark.parametrize("case", CASES)
def test_a_seed_gives_the_pinned_history(case):
    assert digest(*CASES[case]) == json.loads(PINS.read_text())[case]


def test_histories_without_restrictions_are_those_of_the_first_version():
    first, now = (json.loads(path.read_text()) for path in (PINS.with_name("histories_1.json"), PINS))
    assert {case for case in first if first[case] != now[case]} == {"flow, restricted", "history-rank, restricted"}


if __name__ == "__main__":  # a pin that exists is never replaced
    pins = json.loads(PINS.read_text()) if PINS.exists() else {}
    PINS.write_text(
        json.dumps({case: pins.get(case) or digest(*CASES[case]) for case in sorted(CASES)}, indent=1) + "\n"
    )
