"""A value that a user gives a field is the one that is played, or the class is refused."""

from dataclasses import dataclass

import numpy as np
import pytest

import blindplay
from blindplay import Collided, Congestion, Dispersion, Game, InputError, Metric, PerAction, Rule, load_game
from blindplay.coordinator.setup import make_experiment
from blindplay.protocols.inspection import stores
from blindplay.studies.keys import cell_key

BONUS = [0.0]


class Idle(Rule):
    sees, knows = Collided, "delay"

    def act(self, rng):
        return 0


class Flat(Game):
    n = k = 2

    def __init__(self, **fields):
        vars(self).update(fields)

    def payoff(self, play, seat, action):
        return BONUS[0]


class Ponds(Flat):
    stock: PerAction


class Peak(Metric):
    def value(self, game, play):
        return 0.0


class Lowest(Peak):
    seen: PerAction


def count(self, *_):
    self.round += 1
    self.rounds += 1


def changed(base, **members):
    return type("Odd", (base,), members)


def summary_with(**members):
    return changed(object, __annotations__={"least": int}, read=lambda self, counts: None, **members)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"rule": changed(Idle, k=1)}, "rule Odd gives `k` a value that would be lost"),
        ({"rule": changed(Idle, action=-1)}, "gives `action` a value"),
        ({"rule": changed(Idle, delay=3)}, "gives `delay` a value"),
        ({"rule": changed(Idle, sees="all-counts", Summary=summary_with(least=99))}, "a Summary starts at zero"),
        ({"rule": changed(Idle, act=lambda self, rng: 0, tick=count)}, r"assigns self.round \(.*, line \d+\)"),
        ({"metric": changed(Peak, rounds=100)}, "metric Odd gives `rounds` a value"),
        ({"metric": changed(Peak, k=1)}, "gives `k` a value"),
        ({"metric": changed(Peak, update=lambda self, game, play: self.tick(), tick=count)}, "assigns self.rounds"),
        ({"metric": changed(Lowest, prepare=lambda self, game: setattr(self, "seen", np.ones(2)))}, "gives `seen`"),
        ({"metric": Peak}, "second column called peak"),
        ({"game": Ponds(stock=np.ones(2))}, "game Ponds gives `stock` a value .* fill it in `start`"),
        ({"game": Flat(goal=3)}, "sets `goal`, which means something else"),
        ({"game": Flat(names=["Al", "Bo"])}, "sets `names`"),
        ({"game": Flat(payoffs=np.eye(2))}, "a value called `payoffs`"),
        ({"game": Flat(bounds=(0, 1))}, "a value called `bounds`"),
        ({"game": changed(Flat, __annotations__={"table": "Unknown"})}, "Odd has an annotation that cannot be read"),
    ],
)
def test_a_value_that_would_be_lost_or_misread_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        make_experiment(**{"game": Flat(), "rule": Idle} | setting)


def test_a_zero_loses_nothing():
    experiment = make_experiment(Ponds(stock=np.zeros(2)), changed(Idle, settled=False), metric=Lowest)
    assert experiment.game.fresh().stock.tolist() == [0, 0]


def test_each_form_of_assignment_to_a_field_is_found():
    def method(self, x, other):
        self.plain = x
        self.entry[x] = x
        self.added += x
        self.part[1:] = x
        other.own[self.read] = self

    assert [name for name, _ in stores(method, "self")] == ["plain", "entry", "added", "part"]


def key(game):
    return cell_key(make_experiment(game, Idle))


def test_a_name_is_part_of_a_game_only_if_the_game_plays_by_it():
    named = changed(Flat, payoff=lambda self, play, seat, action: float(self.name == "stag"))
    assert key(named(name="stag")) != key(named(name="hare"))
    assert key(Flat(name="stag")) == key(Flat(name="hare"))


def test_a_game_that_is_changed_after_a_run_is_another_game():
    bar, flat = load_game("el-farol"), Flat(level=1.0)
    before = key(bar), key(flat)
    bar.capacity, flat.level = 10, 2.0
    assert key(bar) == key("el-farol:capacity=10") != before[0]
    assert key(flat) == key(Flat(level=2.0)) != before[1]


def test_a_table_of_payoffs_follows_all_that_the_game_reads():
    @dataclass
    class Unhashable(Flat):
        n: int = 2

    game, tables = Unhashable(), []
    for BONUS[0] in (1.0, 0.0):
        tables.append(blindplay.payoff_table(game).max())
    assert tables == [1, 0]


def test_a_changed_built_in_game_does_not_pass_for_it():
    class Easy(Dispersion):
        def at_goal(self, play):
            return play.in_use() > 1

    class Tolled(Congestion):
        def cost(self, route, own):
            return 5.0, 5.0

    with pytest.raises(InputError, match=r"exact laws exist only .* not Easy:n=8,k=8"):
        blindplay.exact(Easy(8), "naive")
    roads = Tolled({"a": 1, "b": 2}, [["a"], ["b"]], 3).fresh()
    assert roads.welfare(roads.play([0, 0, 1])) == -15 and roads.bounds() is None
