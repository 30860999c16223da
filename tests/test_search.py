import io
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from support import fused

import blindplay
from blindplay import BlindplayError, InputError, load_game
from blindplay.cli.main import main
from blindplay.coordinator import pool
from blindplay.coordinator.measures import BUILT_IN
from blindplay.coordinator.setup import make_experiment
from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.streams import Rng
from blindplay.rules.catalog import load_rule
from blindplay.search.automaton import Automaton, Branch
from blindplay.search.checkpoint import Checkpoint
from blindplay.search.climb import climb, score, simplify
from blindplay.search.evolution import Evolution
from blindplay.search.files import starting_rule
from blindplay.search.finding import SearchWatcher
from blindplay.search.mutation import mutate, seeds
from blindplay.search.objective import Objective
from blindplay.search.source import load, packed, rule_source, table_rule
from blindplay.search.space import Space, readings

STORED = Path(__file__).parent / "data" / "search-format-1.search.json"
SMALL = {"game": "dispersion:n=3", "channel": "mdo-bit", "states": 2, "budget": 10**7, "climbers": 4, "trials": 2000}
CHANNEL = """
from blindplay import Channel

class Crowded(Channel):
    dtype = "bool"

    @staticmethod
    def read(game, play, seat, index):
        return play.counts[play.actions[seat]] > 2
"""


def space_of(channel, states=6, n=8, **limits):
    limits = Restrictions(**limits)
    return Space(readings(channel, load_game(f"dispersion:n={n}"), limits.count_cap), states, limits)


def automaton(*rows):
    """Each entry is one branch, or two."""
    return Automaton.of([[[Branch(*entry[:2]), Branch(*entry[-2:])] for entry in row] for row in rows])


FREEZE = automaton([("stay", 1), ("random", 0)], [("stay", 1), ("stay", 1)])


@pytest.fixture(scope="module")
def objective():
    space = space_of("collided")
    experiment = make_experiment("dispersion:n=8", table_rule(space), stop="goal:window=20", rounds=10_000)
    return Objective(experiment, space, BUILT_IN["rounds"], 20)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return blindplay.search(**SMALL, out=tmp_path_factory.mktemp("search") / "found.py", workers=1)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(["collided", "own-count", "singles", "all-counts", "collided+mdo-bit", "own-count+singles"]),
    st.sampled_from([{}, {"private_labels": True}, {"delay": 1, "count_cap": 2}]),
    st.integers(1, 5),
    st.integers(0, 2**62),
)
def test_a_rule_file_does_exactly_what_its_table_does(channel, limits, states, key):
    space, rng = space_of(channel, states, 4, **limits), Rng(key)
    found = seeds(space)[0]
    for _ in range(40):
        found = mutate(found, space, rng)
        assert found.states <= states and found.moves <= set(space.moves)
    table, written = table_rule(space)(table=packed(found, space)), load(rule_source(found, space, '"\\'), space)()
    assert "labels" not in written.knows or not limits.get("private_labels")
    for agent in (table, written):
        vars(agent).update(k=4, state=0, asleep=False)
        agent.start(Rng(key))
    for _ in range(60):
        heard = [np.array([rng.integers(x.high + 1 + x.channel.cappable) for _ in range(4)]) for x in space.readings]
        heard = [values if x.per_action else values[0] for values, x in zip(heard, space.readings, strict=True)]
        about, draws = rng.integers(4), rng.bits()
        for agent in (table, written):
            agent.action = about
            agent.learn(*heard, Rng(draws))
        assert (table.state, table.act(rng), table.asleep) == (written.state, written.act(rng), written.asleep)
        assert 0 <= written.choice < 4


def test_freeze_as_an_automaton_has_the_exact_mean(objective):
    assert FREEZE in seeds(objective.space)
    law = blindplay.exact("dispersion:n=8", "freeze")
    assert score(objective, FREEZE, range(20_000), 100).loss == pytest.approx(
        law.rounds_mean, abs=4 * 8.5 / 20_000**0.5
    )


def test_a_rule_that_only_passes_through_the_goal_is_stuck(objective):
    restless = automaton([("stay", 1), ("random", 0)], [("stay", 2)] * 2, [("stay", 3)] * 2, [("other", 0)] * 2)
    assert score(objective, restless, range(50), 20).loss == 10_000


def test_a_climb_improves_on_freeze_in_trials_that_it_never_saw(objective):
    climbed = climb(objective, FREEZE, 13, 1, 5 * 10**7, 100, 0.005, range(5000))
    assert climbed.score.loss < score(objective, FREEZE, range(5000), 13).loss - 0.6  # 4 standard errors


def test_idle_states_are_dropped_and_useful_ones_kept(objective):
    padded = automaton([("stay", 1), ("random", 0, "random", 2)], [("stay", 1)] * 2, [("stay", 1), ("random", 0)])
    assert simplify(objective, padded, 13, 0, 10**8, 100) == FREEZE
    best = starting_rule(STORED, objective.space)
    assert best.minimal() == best


def test_the_stored_checkpoint_opens_and_its_rule_meets_its_figure(objective):
    stored, best = Checkpoint.load(STORED), starting_rule(STORED, objective.space)
    assert (len(stored.history), stored.candidates, [best]) == (16, 20704, stored.best)
    assert score(objective, best, range(20_000), 20).loss < 8.7
    for space, cause in [(space_of("collided", 5), "6 states"), (space_of("mdo-bit"), "hears")]:
        with pytest.raises(InputError, match=cause):
            starting_rule(STORED, space)


def test_the_figures_are_those_of_a_run_of_the_written_file(small):
    rounds = fused(SMALL["game"], str(small.out), 2000, stop="goal:window=20").scores.rows["rounds"]
    assert small.found.estimate.value == pytest.approx(rounds.mean() - 19)
    assert small.rival.name == "naive" and small.rival.estimate.within(4.2, 4.8)  # it takes 27 / 6
    assert small.bound < small.found.estimate.low < small.rival.estimate.high
    assert small.out.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


class Interrupter(SearchWatcher):
    def advance(self, progress):
        raise KeyboardInterrupt


def test_neither_workers_nor_an_interruption_change_the_result(small, tmp_path, monkeypatch, capsys):
    with pytest.raises(KeyboardInterrupt):
        blindplay.search(**SMALL, out=tmp_path / "found.py", workers=2, watch=Interrupter())
    assert [path.name for path in tmp_path.iterdir()] == ["found.search.json"]
    monkeypatch.setattr(pool, "MOST_THREADS", 0)  # the rest runs as Ray tasks
    blindplay.search(**SMALL, out=tmp_path / "found.py")
    assert "resuming after generation 1" in capsys.readouterr().err
    for name in ("found.py", "found.search.json"):
        assert (tmp_path / name).read_text() == small.out.with_name(name).read_text()


def test_an_interrupted_command_says_how_to_go_on(tmp_path, monkeypatch, capsys):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Evolution, "advance", interrupted)
    options = [f"--{name}={value}" for name, value in SMALL.items() if name != "game"]
    for said in "the same command resumes", "resuming after the simple rules":
        assert main(["search", SMALL["game"], *options, f"--out={tmp_path / 'found.py'}"]) == 130
        assert said in capsys.readouterr().err


def test_the_command_reports_a_finished_search_again(small, capsys):
    options = [f"--{name}={value}" for name, value in SMALL.items() if name != "game"]
    command = ["search", SMALL["game"], *options, "--out", str(small.out)]
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == small.summary()
    assert main(command) == 0
    shown = capsys.readouterr().out
    assert "best built in: naive" in shown and "lower bound" in shown and "optimal" not in shown + small.source


def test_the_live_view_shows_the_leader():
    console = Console(file=io.StringIO(), force_terminal=True, width=100)
    watch = blindplay.SearchLive(console)
    blindplay.search(**SMALL, watch=watch)
    assert "generation 2/2" in console.file.getvalue() and "not mdo-bit" in console.file.getvalue()


def test_no_file_is_replaced(small, tmp_path):
    with pytest.raises(InputError, match="differs in its states"):
        blindplay.search(**SMALL | {"states": 3}, out=small.out)
    (mine := tmp_path / "found.py").write_text("mine")
    with pytest.raises(InputError, match="never replaces"):
        blindplay.search(**SMALL, out=mine)
    stored = small.out.with_suffix(".search.json").read_text()
    for text, cause in [(stored, "not as the search wrote it"), (stored[:-9], "damaged"), ('{"format": 2}', "newer")]:
        mine.with_suffix(".search.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            blindplay.search(**SMALL, out=mine)
    assert mine.read_text() == "mine"


def test_a_rule_file_loads_a_users_channel_from_anywhere(tmp_path):
    (tmp_path / "mine.py").write_text(CHANNEL)
    (folder := tmp_path / "rules").mkdir()
    (folder / "found.py").write_text(rule_source(FREEZE, space_of(f"{tmp_path / 'mine.py'}:Crowded"), "", folder))
    assert [channel.name for channel in load_rule(str(folder / "found.py")).definition.sees] == ["Crowded"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"channel": "own-payoff"}, "finitely many"),
        ({"channel": "full-profile"}, "finitely many"),
        ({"channel": "collided+collided"}, "different channels"),
        ({"channel": "own-count", "game": "dispersion:n=100"}, "count_cap"),
        ({"states": 0}, "states must be at least 1"),
        ({"out": "found.txt"}, r"end in \.py"),
        ({"hold": 5, "metric": "welfare"}, "hold is for"),
        ({"budget": 1000}, "too small"),
        ({"game": "dispersion:n=30", "rounds": 40, "budget": 10**8}, "nothing to improve on"),
    ],
)
def test_what_cannot_be_searched_is_refused(changes, cause):
    with pytest.raises(BlindplayError, match=cause):
        blindplay.search(**SMALL | changes)


@pytest.mark.parametrize("channel", ["collided+mdo-bit", "own-count", "singles", "all-counts"])
def test_a_rule_for_collisions_carries_over_to_a_richer_channel(channel):
    stay, leave = ((Branch(move, 0),) * 2 for move in ("stay", "random"))
    earlier = SimpleNamespace(automaton=Automaton(((stay, leave),)), symbols=["not collided", "collided"])
    space = Space(readings(channel, blindplay.load_game("dispersion:n=3"), 0), 1, Restrictions())
    (row,) = starting_rule(earlier, space).table
    alone = {"not collided, not mdo-bit", "not collided, mdo-bit", "own-count 1", "singles", "all-counts 1"}
    assert list(row) == [stay if words in alone else leave for words in space.words]
