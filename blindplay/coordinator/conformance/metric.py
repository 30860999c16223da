"""The promises of a metric. Each test returns what it found, or raises an error that says what is wrong."""

import copy

import numpy as np

from blindplay.coordinator.conformance.rehearsal import Broken, Rehearsal, call, changed, changes, number, state
from blindplay.protocols.fields import blank_state
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import defined_at
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play


def _fresh(metric: Metric) -> Metric:
    fresh = copy.deepcopy(metric)
    vars(fresh).update(blank_state(fresh))
    return fresh


def _update(metric: Metric, game: Game, play: Play) -> None:
    metric.rounds += 1
    call(f"metric {metric.name}", play, metric.update, game, play)


def _values(rehearsal: Rehearsal, metric: Metric, game: Game, play: Play) -> list[float]:
    indices = [()] if metric.entries == "one" else [(index,) for index in rehearsal.some(metric.width, play)]
    return [number(f"metric {metric.name}", play, metric.value, game, play, *at, missing=True) for at in indices]


def numbers(rehearsal: Rehearsal, metric: Metric) -> str:
    metric = call(f"metric {metric.name}", None, _fresh, metric)
    for game, play in rehearsal:
        _update(metric, game, play)
        _values(rehearsal, metric, game, play)
    return f"its value is a number after each of {rehearsal.rounds} rounds"


def purity(rehearsal: Rehearsal, metric: Metric) -> str:
    label, cls = f"metric {metric.name}", type(metric)
    for function in (cls.update, cls.value):
        rehearsal.refuse_changes(label, function, 1)
    asked, unasked = (call(label, None, _fresh, metric) for _ in range(2))
    for game, play in rehearsal:
        before = state(rehearsal.watched(game, label))
        _update(asked, game, play)
        if field := changed(before, game):
            raise changes(label, cls.update, field)
        found = _values(rehearsal, asked, game, play)
        if field := changed(before, game):
            raise changes(label, cls.value, field)
        _update(unasked, game, play)
        last = play is rehearsal.plays[-1]
        if last and not np.array_equal(found, _values(rehearsal, unasked, game, play), equal_nan=True):
            raise Broken(
                f"{label} gives another value if `value`{defined_at(cls.value)} was also called in earlier rounds, as "
                "it is when rounds are recorded; change its fields in `update` only"
            )
    return "it leaves the game alone, and asking for its value changes no later one"
