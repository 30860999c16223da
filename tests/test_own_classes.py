"""A user's game, channel and metric take the path that a rule takes."""

import linecache
import pickle
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
from support import actions_of, fused

import blindplay
from blindplay import BlindplayError, Channel, Game, InputError, Metric, OwnPayoff, PerAction, Rule
from blindplay.cli.main import main
from blindplay.coordinator.check.referee import RefereeExamination
from blindplay.coordinator.check.rule import RuleExamination
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.vetting import interpreted_notes, vet
from blindplay.engine.fused import play_fused
from blindplay.engine.lists import as_tables
from blindplay.engine.scores import scores_of
from blindplay.engine.traits import traits_of

MINE = """
from blindplay import Channel, Game, Metric, Rule


class Minority(Game):
    def __init__(self, n: int = 101):
        self.n, self.k = n, 2

    def payoff(self, play, seat, action):  # what `seat` gets for `action`, while the others play as they do
        crowd = play.counts[action] + (play.actions[seat] != action)
        return 1.0 if 2 * crowd < self.n else 0.0


class Crowded(Channel):
    dtype = "bool"

    @staticmethod
    def read(game, play, seat, index):
        return play.counts[play.actions[seat]] > 2


class Swing(Metric):
    total: float

    def update(self, game, play):
        self.total += abs(play.counts[0] - play.counts[1])

    def value(self, game, play):
        return self.total / self.rounds


class Shy(Rule):
    sees = Crowded
    crowded: bool

    def act(self, rng):
        return rng.integers(self.k) if self.round == 1 or self.crowded else self.action

    def learn(self, crowded):
        self.crowded = crowded
"""
EDITS = [("return 1.0 if", "return 2.0 if"), ("]] > 2", "]] > 3"), ("+= abs(", "+= 2 * abs(")]
RUN = {"game": "mine.py:n=5", "rule": "mine.py", "metric": "mine.py", "rounds": 20, "trials": 8}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("mine.py")).write_text(MINE)
    return path


class Left(Channel):
    """The actions of all the seats before its own."""

    dtype = "int"

    @staticmethod
    def width(game, seat):
        return seat

    @staticmethod
    def read(game, play, seat, index):
        return play.actions[index]


class Adder(Rule):
    sees = Left
    total: int

    def act(self, rng):
        return rng.integers(self.k)

    def learn(self, left):
        self.total += left.sum()


def test_one_digest_in_all_three_placements_on_two_nodes(mine):
    options = RUN | {"record": 1, "record_actions": True}
    alone = blindplay.run(**options, placement="fused", workers=1)
    ones = actions_of(alone).sum(2)
    assert len(set(alone.scores.rows["digest"])) == 8
    assert alone.scores.rows["swing"] == pytest.approx(abs(5 - 2 * ones).mean(1))
    assert alone.scores.rows["welfare"] == pytest.approx(np.minimum(ones, 5 - ones).mean(1))
    blindplay.shutdown()
    with blindplay.loopback_cluster([1, 1]) as cluster:
        for placement in ("fused", "pooled", "actors"):
            spread = blindplay.run(**options, placement=placement, address=cluster.address)
            assert spread.digest == alone.digest
            np.testing.assert_equal(vars(spread.scores), vars(alone.scores))
        options = {"rounds": 9, "stop": "never", "record": 1, "record_actions": True, "record_state": "total"}
        ragged = blindplay.run(
            "dispersion:n=3", Adder, trials=4, placement="actors", address=cluster.address, **options
        )
    heard = actions_of(ragged)[:, :-1].sum(1)
    assert np.array_equal(ragged.state["total"], heard.cumsum(1) - heard)


def test_an_edit_to_the_game_the_channel_or_the_metric_starts_new_cells(mine):
    def cells(source):
        mine.write_text(source.replace("return self.total", "return {0: self.total}[0]"))  # so that nothing compiles
        one = blindplay.run(**RUN, placement="fused", workers=1, out="run", audit=False).scores.rows
        study = blindplay.sweep(RUN | {"game": "mine.py", "n": [5, 7], "audit": False}, "study", workers=1)
        assert study.summary.n.tolist() == [5, 7] and study.summary.swing_mean[0] == pytest.approx(one["swing"].mean())
        return (one["welfare"].sum(), one["swing"].sum()), [*blindplay.load("run").summary.cell, *study.summary.cell]

    first, keys = cells(MINE)
    assert cells(MINE.replace("# what", "# What")) == (first, keys)
    for old, new in EDITS:
        numbers, edited = cells(MINE.replace(old, new))
        assert numbers != first and set(keys).isdisjoint(edited)


def cell(source, name):
    """Runs it as a notebook does."""
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    exec(compile(source, name, "exec"), scope := {"__name__": "__main__"})
    return fused(scope["Minority"](5), scope["Shy"], 8, metric=scope["Swing"], rounds=20).scores.rows


def test_classes_from_a_notebook_play_as_they_were_last_edited(capsys):
    first = cell(MINE, "/nowhere/cell1.py")
    second = cell(MINE.replace(*EDITS[0]).replace(*EDITS[2]), "/nowhere/cell1.py")
    assert np.array_equal(2 * first["welfare"], second["welfare"]) and np.array_equal(
        2 * first["swing"], second["swing"]
    )
    assert "interpreted" not in capsys.readouterr().err


def test_check_takes_every_class_of_a_file_and_names_the_one_that_fails(mine, monkeypatch, capsys):

    monkeypatch.setattr(RefereeExamination, "tests", lambda self: self.promises())  # the rest compiles, and needs Ray
    monkeypatch.setattr(RuleExamination, "tests", lambda self: {"games": lambda: self.games[0].name})
    found = {test: detail for test, _, detail in blindplay.check(mine).findings}
    assert found.keys() >= {"game Minority: purity", "channel Crowded: noise", "metric Swing: purity"}
    assert found["rule Shy: games"] == "Minority:n=5"
    assert blindplay.check("mine.py:Minority:n=9").name == "Minority:n=9"
    mine.write_text(MINE.replace("]] > 2", "]]").replace("value(self, game, play)", "value(self)"))
    failed = [test for test, passed, _ in blindplay.check(mine).findings if not passed]
    assert failed == ["channel Crowded: values", "metric Swing"]
    assert main(["check", "mine.py:Crowded"]) == 1 and "FAIL" in capsys.readouterr().out
    with pytest.raises(InputError, match="did you mean 'Swing'"):
        blindplay.check("mine.py:Swng")


class Orchard(Game):
    """With chance, state, presets, lists, a property and a static helper."""

    n, k = 4, 2
    yields = (1, 0.5)
    weather: float
    picked: PerAction

    def __init__(self):
        self.season, self.bonus = 10, [[0, 1], [0, 0], [0, 0], [0, 0]]

    @property
    def scale(self):
        return self.season * self.weather

    @staticmethod
    def shared(amount, crowd):
        return amount / crowd

    def start(self, rng):
        self.picked[:] = 1

    def update(self, play, rng):
        self.season, self.weather = self.season + 1, rng.uniform(0, 2)
        self.picked[play.actions[0]] += play.counts.max()

    def payoff(self, play, seat, action):
        crowd = play.counts[action] + (play.actions[seat] != action)
        return self.shared(self.scale * self.yields[action], crowd) + self.bonus[seat][action]

    def realised(self, play, seat, action, rng):
        return self.payoff(play, seat, action) + rng.normal()


class Stock(Metric):
    level: int = 100  # a preset

    def update(self, game, play):
        self.level -= 1

    def value(self, game, play):
        return self.level + game.season + game.picked.sum()


class Earner(Rule):
    sees, knows = OwnPayoff, "seat"
    earned: float

    def act(self, rng):
        return self.seat // 3

    def learn(self, payoff):
        self.earned += payoff


def test_a_game_with_chance_and_state_compiles_and_starts_each_trial_afresh(capsys):
    result = fused(Orchard, Earner, 2000, rounds=2, metric=Stock, record_state="earned")
    assert capsys.readouterr().err == ""
    assert (result.scores.rows["stock"] == 98 + 12 + 2 + 2 * 3).all()
    assert result.scores.rows["welfare"].mean() == pytest.approx(1.5 * 11.5, abs=0.5)
    heard = result.state["earned"]  # of the first round: the same weather for all, and a draw for each
    assert heard.mean(0) == pytest.approx([11 / 3] * 3 + [5.5], abs=0.25)
    assert (heard[:, 0] - heard[:, 1]).std() == pytest.approx(2**0.5, abs=0.08)
    python = scores_of(play_fused(replace(result.experiment, obstacle="asked"), range(5)))
    assert python.state["earned"] == pytest.approx(heard[:5]) and (python.rows["stock"] == 118).all()


class Plain(Game):
    n, k = 4, 2

    def __init__(self):
        self.prizes, self.costs, self.curve, self.stock = [1, 2], {"entry": 1}, lambda x: x, np.ones(2)

    def payoff(self, play, seat, action):
        return 1.0


class Doubling(Plain):
    def payoff(self, play, seat, action):
        return len(self.prizes * 2)


class Keyed(Plain):
    def payoff(self, play, seat, action):
        return self.costs["entry"]


class Curved(Plain):
    def payoff(self, play, seat, action):
        return self.curve(action)


class Undeclared(Plain):
    def update(self, play):
        self.price = 1.0


class Draining(Plain):
    def update(self, play):
        self.stock[0] /= 2


class Unfinished(Plain):
    def at_goal(self, play):
        if play.counts[0] == 2:
            return True


@pytest.mark.parametrize(
    ("game", "advice"),
    [
        (Doubling, "self.prizes is a list .* make it a NumPy array"),
        (Keyed, "self.costs is a dict .* keep its numbers in fields"),
        (Curved, "self.curve holds a function .* write it as an ordinary method"),
        (Undeclared, "self.price is not declared .* add `price: float`"),
        (Draining, "it changes self.stock .* fill it in `start`"),
        (Unfinished, "a value is sometimes None"),
    ],
)
def test_a_game_that_does_not_compile_gets_one_line_that_says_what_to_change(game, advice):
    (note,) = interpreted_notes(vet(make_experiment(game, Earner)))
    assert re.fullmatch(rf"game {game.__name__} runs interpreted, .* because {advice}.*", note) and "(line " in note


def test_a_list_becomes_an_array_only_where_that_means_the_same():
    class Indexing(Plain):
        def payoff(self, play, seat, action):
            return self.prizes[action] / sum(self.prizes)

    found = [list(as_tables(vars(cls()), traits_of(cls(), (), ()))) for cls in (Indexing, Doubling)]
    assert found == [["prizes"], []]


def test_a_game_that_uses_a_global_generator_is_the_one_to_be_blamed():
    class Lucky(Plain):
        @staticmethod
        def draw():
            return np.random.random()

        def payoff(self, play, seat, action):
            return self.draw()

    with pytest.raises(InputError, match=r"^game Lucky draws from a global random generator \(np.random.random in"):
        fused(Lucky, Earner)


def test_an_interpreted_referee_plays_a_mix_as_a_compiled_one_does():
    experiment = make_experiment(Keyed, [Earner, "naive"], rounds=12, stress=True, record_state="earned")
    experiment = vet(experiment)
    assert experiment.obstacle
    mixed = scores_of(play_fused(experiment, range(3)))
    assert np.array_equal(mixed.state["earned"], [[11, np.nan, 11, np.nan]] * 3, equal_nan=True)
    assert (mixed.rows["welfare"] == 4).all() and len(set(mixed.rows["digest"])) == 3


class Fuse(Plain):
    """One of the four classes fails in round 50, which is after the probe."""

    def __init__(self, fault: int):
        self.fault = fault

    def payoff(self, play, seat, action):
        return 1 / (play.round - 50 * (self.fault == 0))  # game


class Spark(Channel):
    dtype = "bool"

    @staticmethod
    def read(game, play, seat, index):  # misfit
        if play.round == 50 and game.fault == 1:
            return int(play.actions[seat + 4])  # channel
        return 2 * int(play.round == 50 and game.fault == 4) + int(play.round == 49 and game.fault == 3)


class Gauge(Metric):
    def update(self, game, play):
        if play.round == 50 and game.fault == 2:
            raise ValueError("too hot")  # metric

    def value(self, game, play):
        return 0.0


class Startled(Rule):
    sees = Spark
    calm: int = 1

    def act(self, rng):
        return 1 // self.calm  # rule

    def learn(self, spark):
        self.calm = 1 - int(spark)


@pytest.mark.parametrize(
    ("fault", "mark", "message"),
    [
        (0, "game", "game Fuse failed in round 50 of trial 0: ZeroDivisionError"),
        (1, "channel", "channel Spark failed in round 50 of trial 0: it reads or writes past the end"),
        (2, "metric", "metric Gauge failed in round 50 of trial 0: ValueError: too hot"),
        (3, "rule", "rule Startled failed for agent 0 in round 50 of trial 0: ZeroDivisionError"),
        (4, "misfit", "channel Spark is declared to give True or False, .* another value in round 50 of trial 0"),
    ],
)
def test_a_fault_in_compiled_code_names_the_class_and_the_line(fault, mark, message, capsys):
    with pytest.raises(BlindplayError, match=f"^{message}") as caught:
        fused(Fuse(fault), Startled, 2, rounds=60, metric=Gauge)
    line = int(re.search(r"\(test_own_classes.py, line (\d+)\)", str(caught.value))[1])
    assert re.search(rf"# {mark}$", linecache.getline(__file__, line + (mark == "misfit")))
    assert "interpreted" not in capsys.readouterr().err


class Lookup(Game):
    def __init__(self, table, bonus=0):
        self.n, self.k, self.table, self.bonus = 1, 1, table, bonus

    def payoff(self, play, seat, action):
        return self.table.sum() + self.bonus if play.round > 50 else 0.0  # later than the probe looks


@pytest.mark.parametrize("table", [np.array([1.0, 2.0], ">f8"), np.ma.array([1.0, 2.0, 90.0], mask=[0, 0, 1])])
def test_an_unusual_array_means_what_it_does_in_numpy(table):
    assert fused(Lookup(table), "naive", 1, rounds=100, stress=True).rows.welfare[0] == 1.5


def test_a_result_keeps_the_game_as_it_was_played():
    game = Lookup(np.ones(2))
    first = make_experiment(game, "naive", stress=True)
    game.bonus = 5
    second = make_experiment(game, "naive", stress=True)
    assert (first.game.name, second.game.name) == ("Lookup:n=1,k=1,bonus=0", "Lookup:n=1,k=1,bonus=5")
    assert first.root != second.root


def test_a_metric_may_not_give_a_value_to_the_numbers_of_absent_agents():
    class Mine(Gauge):
        absent_counts = 3

    with pytest.raises(InputError, match="gives `absent_counts` a value that would be lost"):
        make_experiment("dispersion:n=4", "freeze", metric=Mine)


def test_a_class_with_a_cached_property_can_be_shipped():
    from ray import cloudpickle

    class Local:
        @cached_property
        def size(self):
            return 3

    copy = pickle.loads(cloudpickle.dumps(Local()))
    assert copy.size == 3 and vars(copy) == {"size": 3}
