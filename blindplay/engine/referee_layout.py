"""Lays out the referee of an experiment, with its game, its metrics and its trace."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from blindplay.engine.experiment import Experiment
from blindplay.engine.layouts import is_watched, recounts
from blindplay.engine.lists import as_tables
from blindplay.engine.meter import Meter, MeterSettings
from blindplay.engine.record import Record, Trace
from blindplay.engine.referee import NEVER, Referee, RefereeSettings
from blindplay.engine.role import NONE, Role
from blindplay.engine.traits import assignments_of
from blindplay.engine.watchlist import Watchlist
from blindplay.native.layout import SCALARS, Layout
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Ints, shape_of
from blindplay.protocols.inspection import arguments, field_hints, helpers
from blindplay.protocols.play import Play
from blindplay.protocols.specs import scalar
from blindplay.protocols.streams import multiply

TRACE_BYTES = 2**18
FEW_LABELS = 2**14
DATA = int, float, np.ndarray, list, tuple
NO_FLAGS = np.ones((1, 1), bool)
# Interpreted code computes with NumPy's integers, and narrow ones would overflow.
WIDE_PLAY = field_hints(Play) | {
    name: Annotated[Ints, field_hints(Play)[name].__metadata__[0]] for name in ("actions", "counts")
}


@lru_cache(maxsize=1)
def _salts(n: int) -> tuple[Ints, int]:
    """With their sum. NumPy keeps the raw output of a bit generator the same in every version."""
    salts = np.random.PCG64(0).random_raw(n).view(np.int64)
    return salts, int(salts.sum())


def _guest(experiment: Experiment, kind: str, instance: Any, state: dict[str, Any]) -> Layout:
    """A game or a metric, laid out as a rule is. `state` declares the fields that the engine keeps in it."""
    cls, traits = type(instance), experiment.traits
    shared = {name: x for base in cls.__mro__[::-1] for name, x in vars(base).items() if name[0] != "_"}
    values: dict[str, Any] = {name: x for name, x in shared.items() if isinstance(x, DATA)}
    values |= vars(instance)
    values = {name: scalar(x) if isinstance(x, np.generic) else x for name, x in values.items()}
    values |= {} if experiment.obstacle else as_tables(values, traits)
    used = {name: type(x) for name, x in values.items() if name in traits.mentioned}
    try:
        declared = {name: hint for name, hint in field_hints(cls).items() if name not in values or shape_of(hint)}
        declared = {name: hint for name, hint in declared.items() if name not in helpers(cls)}
        preset = {name for name in assignments_of(cls, traits.played) if used.get(name) in SCALARS}
        used |= {name: float for name in preset if field_hints(cls).get(name) is float}
        values |= {name: used[name](values[name]) for name in preset}
        return Layout(cls, values, None, used | declared | state, experiment.code_of(cls), preset)
    except (AttributeError, NameError, TypeError, ValueError) as error:
        raise InputError(f"{kind} {instance.name} declares a field that cannot be worked out: {error}") from None


def _meters(experiment: Experiment) -> dict[str, Layout]:
    chain: dict[str, Layout] = {}
    first = experiment.metric_width
    for metric in experiment.metrics[::-1]:
        first -= metric.width
        given = {"metric": _guest(experiment, "metric", metric, {"rounds": int}), "first": first, "width": metric.width}
        chain = {"next": Layout(Meter, given | chain, MeterSettings(metric.entries == "one", bool(chain)))}
    return {"meter": chain["next"]} if chain else {}


def trace_layout(experiment: Experiment, lanes: int = 1) -> Layout:
    """It has room for a round of each of `lanes` trials."""
    seats, width = experiment.game.n * experiment.recording.actions, experiment.metric_width
    size = lanes + TRACE_BYTES // (33 + 4 * seats + 8 * width) if experiment.recording.traces else 1
    return Layout(Trace, {"size": size, "seats": seats, "width": width})


def referee_layout(experiment: Experiment) -> Layout:
    game, stop, limits, restricted = experiment.game, experiment.stop, experiment.restrictions, experiment.restricted
    n, traits, roles = game.n, experiment.traits, [Role.of(experiment, group) for group in experiment.groups]
    crowding, stability = experiment.needs("crowding", "occupied"), experiment.needs("stable")
    varies = not traits.steady or experiment.obstacle or experiment.metrics or stop.windowed or stability
    counts = crowding or experiment.needs("counts")
    settings = RefereeSettings(
        restrictions=restricted,
        guarded=traits.guarded,
        counts=counts,
        recount=counts and recounts(experiment),
        crowding=crowding,
        stability=stability,
        draws=len(arguments(type(game).update)) > 2,
        metrics=bool(experiment.metrics),
        window=stop.windowed,
        watchlist=any(is_watched(experiment, role) for role in roles),
        shortcut=not varies and all(role.drops for role in roles),
    )
    crashing, joining = limits.turnover(n)
    relabelled = np.zeros(n * restricted, bool)
    for group in filter(experiment.relabels, experiment.groups):
        relabelled[group.seat_array] = True
    per_agent, (salts, salts_sum) = stop.when == "dominant", _salts(n)
    recorded = experiment.recording.rounds
    every = recorded.step if isinstance(recorded, range) else 0
    play = {"n": n, "k": game.k, "parking": game.allows_absence}
    given = vars(limits) | _meters(experiment)
    given |= {
        "play": Layout(Play, play, hints=WIDE_PLAY if experiment.obstacle else None),
        "game": _guest(experiment, "game", game, {}) if traits.guarded else Layout(type(game), vars(game)),
        "record": Layout(Record, {"seats": n * (not game.anonymous), "width": experiment.metric_width}),
        "watchlist": Layout(Watchlist, {"actions": (game.k + 1) * settings.watchlist, "seats": n * settings.watchlist}),
        "root": experiment.root,
        "salts": salts,
        "first_change": multiply(salts_sum, -int(not game.allows_absence)),
        "cap": experiment.rounds,
        "burn_in": experiment.burn_in,
        "traces": experiment.recording.traces,
        "every": every,
        "listed": np.array([*(x for x in (() if every else recorded) if x < experiment.rounds), experiment.rounds]),
        "stops_at_goal": stop.when == "goal",
        "stable_rounds": stop.window if stop.when == "stable" else NEVER,
        "earliest_stop": limits.shock,
        "needed": stop.needed,
        "per_agent": per_agent,
        # An absent agent does not hold the others up.
        "dominant": np.pad(game.dominant(), ((0, 0), (0, 1)), constant_values=True) if per_agent else NO_FLAGS,
        "window": stop.window if stop.windowed else 1,
        "series": n if per_agent else 1,
        "one_revises": limits.revise == "one",
        "relabelled": relabelled,
        "labels_shape": (n * (limits.private_labels and n * game.k <= FEW_LABELS), 2, game.k),
        "crashing": crashing,
        "crash_round": limits.crash_round * bool(crashing),
        "joining": joining,
        "join_round": limits.join_round * bool(joining),
        "sizes": game.action_counts.astype(np.int32) if restricted else NONE,
        "restricted_seats": n * restricted,
        "changing_seats": n * bool(crashing or joining),
        "forced_seats": n * experiment.stepped,
    }
    return Layout(Referee, given, settings)
