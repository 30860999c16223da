import json

import pytest
from support import fused

from blindplay import BlindplayError, InputError, tune
from blindplay.cli.main import main
from blindplay.search.tune import Span

# Two agents on two actions part with chance 2p(1 - p), where p = leave * steps / 10. So the best p is 1/2.
RULE = """
from blindplay import Collided, Rule

class Leaver(Rule):
    sees = Collided
    leave: float = 1.0
    steps: int = 10
    last: int

    def start(self, rng):
        self.last = 0

    def act(self, rng):
        return self.last

    def learn(self, collided, rng):
        if collided and 10 * rng.random() < self.leave * self.steps:
            self.last = 1 - self.last
"""
GAME = "dispersion:n=2"


@pytest.fixture(scope="module")
def rule(tmp_path_factory):
    path = tmp_path_factory.mktemp("tune") / "leaver.py"
    path.write_text(RULE)
    return str(path)


def test_a_known_optimum_is_found_and_measured_on_fresh_trials(rule, capsys):
    """At both ends of the range no trial would end, however long the cap."""
    assert (
        main(f"tune {GAME} --rule {rule} --vary leave=0..1 --trials 1000 --candidates 9 --rounds 1e12 --json".split())
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["tuned"]["leave"] == pytest.approx(0.5, abs=0.08) and found["low"] < 3.03 and found["high"] > 3
    again = fused(GAME, found["rule"], found["trials"], seed=1)
    assert (found["seed"], found["digest"], found["mean"]) == (1, again.digest, again.rounds_mean)


def test_whole_numbers_directions_and_ends(rule):
    settings = {"metric": "converged", "rounds": 2, "trials": 2000, "candidates": 5}
    best = tune(GAME, rule, {"steps": (3, 7)}, **settings)
    assert (best.rule, best.at_ends) == (f"{rule}:steps=5", [])
    worst = tune(GAME, f"{rule}:leave=0.5", "steps=3..7", maximize=False, **settings)
    assert (worst.rule, worst.at_ends) == (f"{rule}:leave=0.5,steps=3", ["steps"])


def test_a_wide_range_is_searched_on_a_log_scale():
    assert [Span("x", 1e-4, 1.0, False).at(place) for place in (0, 0.25, 0.5, 1)] == [1e-4, 1e-3, 1e-2, 1]
    assert [Span("x", 0.999, 0.9999, False).at(0.5), Span("x", -1.0, 3.0, False).at(0.25)] == [0.99945, 0]
    assert [Span("x", 1, 3, True).at(place) for place in (0.1, 0.3, 0.4, 0.6, 0.7, 0.9)] == [1, 1, 2, 2, 3, 3]


def test_a_hopeless_range_is_named(rule):
    with pytest.raises(BlindplayError, match="no trial of"):
        tune(GAME, f"{rule}:steps=0", "leave=0..1", rounds=100)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("rate", "needs two ends"),
        ("rate=0.5", "needs two ends"),
        ("rates=0..1", "did you mean 'rate'"),
        ("rate=0.5..0.1", "from low to high"),
        ("rate=0.1..2", "at most 1"),
        (["rate=0.1..1"] * 2, "one range for each"),
        ([], "one range for each"),
    ],
)
def test_a_bad_range_names_its_cause(vary, message):
    with pytest.raises(InputError, match=message):
        tune(GAME, "q-learning", vary)
