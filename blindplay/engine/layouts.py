"""Lays out the referee, desks, posts and teams of an experiment, and sets the constants that they are compiled with."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.messages import Messages, Readings
from blindplay.engine.referee import Record, Referee
from blindplay.engine.team import Team
from blindplay.engine.team_referee import TeamReferee
from blindplay.native.layout import Layout, Many
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Ints
from blindplay.protocols.play import Play
from blindplay.protocols.rule import Rule

DEFAULT_SAMPLE = 2
NONE = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Role:
    """All that the host of a team is told. Nothing here depends on a fact that its rule may not know."""

    plan: Plan
    values: Mapping[str, Any]
    size: int
    seats: Any  # empty unless the rule knows its seat
    widths: tuple[int, ...]  # entries in a reading, by channel
    restricted: bool
    shared: bool  # public feedback is the same for all
    sleeping: bool
    slots: int = 1

    @classmethod
    def of(cls, experiment: Experiment, group: Group) -> Self:
        definition, limits = group.plan.definition, experiment.restrictions
        sample = min(limits.sample or DEFAULT_SAMPLE, group.k)
        entries = {"one": 1, "action": group.k, "agent": experiment.game.n, "sample": sample}
        return cls(
            group.plan,
            group.values,
            len(group.seats),
            group.seat_array if "seat" in definition.knows else NONE,
            tuple(entries[channel.entries] for channel in definition.sees),
            experiment.restricted,
            not (limits.noise or experiment.relabels(group)),
            experiment.sleeping,
        )

    @property
    def sleeps(self) -> bool:
        """Under restrictions the same outcome can give different feedback, so sleepers hear every round."""
        definition = self.plan.definition
        on_own_action = all(channel.entries in ("one", "action") for channel in definition.sees)
        return self.sleeping and not self.restricted and on_own_action and "asleep" in definition.mentioned

    @property
    def drops(self) -> bool:
        return self.sleeps or (self.sleeping and "settled" in self.plan.definition.mentioned)


def post_layout(role: Role) -> Layout:
    common = {
        "size": role.size,
        "slots": role.slots,
        "sleepers": role.size * role.sleeps,
        "RESTRICTED": role.restricted,
    }
    chain: dict[str, Any] = {"MORE": False}
    for channel, width in zip(role.plan.definition.sees[::-1], role.widths[::-1], strict=True):
        given = {
            "k": role.values["k"],
            "width": width,
            "shared": role.shared,
            "copies": 1 if channel.public and role.shared else role.size,
            "DTYPE": channel.dtype,
            "READ": channel.read,
            "BLUR": channel.blur,
            "SALT": zlib.crc32(channel.name.encode()),
            "PUBLIC": channel.public,
            "CAPPABLE": channel.cappable,
            "NAMES_ACTIONS": channel.names_actions,
            "SCALAR": channel.entries == "one",
            "PER_ACTION": channel.entries == "action",
            "SAMPLED": channel.entries == "sample",
        }
        chain = {"MORE": True, "next": Layout(Readings, common | chain | given)}
    return Layout(Messages, common | {"feedback": chain["next"], "EVERYONE": not (role.drops or role.restricted)})


def team_layout(role: Role) -> Layout:
    definition, values = role.plan.definition, role.values
    uses = {"action", *definition.mentioned & {"round", "settled", "asleep"}, *{"seat"} & set(definition.knows)}
    # A field with a default that the rule assigns is state that starts at that default.
    state = role.plan.state_names(values)
    preset = {name: value for name, value in values.items() if name in state}
    fixed = {name: value for name, value in values.items() if name not in preset}
    hints = {name: type(value) for name, value in values.items()}
    own = {name: Rule.__annotations__[name] for name in sorted(uses)}
    try:
        declared = {name: hint for name, hint in definition.hints.items() if name not in values}
        agent = Layout(definition.cls, fixed, hints | declared | own, definition.code_hash)
        summary = Layout(
            definition.summary or SimpleNamespace, values, definition.summary_hints | hints, definition.code_hash
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"rule {role.plan.name} declares an array whose shape cannot be worked out: {error}") from None
    given = {
        "size": role.size,
        "agents": Many(agent, role.size),
        "summary": summary,
        "initial": Layout(SimpleNamespace, preset, hints, definition.code_hash),
        "seats": role.seats,
        "shared": role.shared,
        "PRESET": _presetter(tuple(preset)),
        "STARTS": definition.cls.start is not Rule.start,
        "LEARNS": hasattr(definition.cls, "learn"),
        "DRAWS": "rng" in definition.extras,
        "SUMMARISES": "summary" in definition.extras,
        "SEATED": "seat" in uses,
        "TIMED": "round" in uses,
        "SETTLES": "settled" in uses,
        "DOZES": "asleep" in uses,
        "RESTRICTED": role.restricted,
        "DROPS": role.drops,
        "SLEEPS": role.sleeps,
        "PROMPT": role.drops and not role.restricted and definition.rests_on_feedback,
    }
    return Layout(Team, given)


@cache
def _presetter(names: tuple[str, ...]) -> Callable[..., None]:
    """Compiled code cannot loop over field names, so the assignments are written out."""
    scope: dict[str, Any] = {"__name__": __name__}
    exec("def preset(agent, team): " + "; ".join([*(f"agent.{n} = team.initial.{n}" for n in names), "pass"]), scope)
    return scope["preset"]


def desk_layouts(experiment: Experiment, group: Group) -> tuple[Layout, Layout]:
    """The desk of a group, and the referee's side of its post."""
    role = Role.of(experiment, group)
    local = all(channel.local for channel in group.plan.definition.sees)
    whole = role.size == experiment.game.n
    watching = role.sleeps and local and whole
    given = {
        "seats": NONE if whole else group.seat_array,
        "k": group.k,
        "sleepers_size": role.size * role.sleeps,
        "watched_size": (experiment.game.k + 1) * watching,
        "WHOLE": whole,
        "WATCHING": watching,
        "RESTRICTED": role.restricted,
        "SLEEPS": role.sleeps,
    }
    slots = min(experiment.restrictions.delay, experiment.rounds) + 1
    return Layout(TeamReferee, given), post_layout(replace(role, slots=slots))


@lru_cache(maxsize=1)
def _salts(n: int) -> Ints:
    """NumPy keeps the raw output of a bit generator the same in every version."""
    return np.random.PCG64(0).random_raw(n).view(np.int64)


def referee_layout(experiment: Experiment) -> Layout:
    game, stop, limits, restricted = experiment.game, experiment.stop, experiment.restrictions, experiment.restricted
    channels = [channel for group in experiment.groups for channel in group.plan.definition.sees]
    crashing, joining = limits.turnover(game.n)
    relabelled = np.zeros(game.n * restricted, bool)
    for group in filter(experiment.relabels, experiment.groups):
        relabelled[group.seat_array] = True
    per_agent = stop.when == "dominant"
    traced_seats = game.n * experiment.recording.actions
    score = {
        "marks": len(experiment.marks),
        "traced_seats": traced_seats,
        "outcome_seats": game.n * (not game.disperses),
    }
    given = vars(limits) | {
        "play": Layout(Play, {"n": game.n, "k": game.k}),
        "game": Layout(type(game), vars(game)),
        "score": Layout(Record, score),
        "root": experiment.root,
        "salts": _salts(game.n),
        "marks": experiment.marks,
        "traced_seats": traced_seats,
        "stops_at_goal": stop.when == "goal",
        "earliest_stop": limits.shock,
        "needed": stop.needed,
        "per_agent": per_agent,
        # An absent agent does not hold the others up.
        "dominant": np.pad(game.dominant(), ((0, 0), (0, 1)), constant_values=True)
        if per_agent
        else np.ones((1, 1), bool),
        "window": stop.window,
        "series": game.n if per_agent else 1,
        "relabelled": relabelled,
        "crashing": crashing,
        "crash_round": limits.crash_round * bool(crashing),
        "joining": joining,
        "join_round": limits.join_round * bool(joining),
        "sizes": game.action_counts.astype(np.int32) if restricted else NONE,
        "restricted_seats": game.n * restricted,
        "COUNTS": game.disperses or any(channel.counted for channel in channels),
        "RESTRICTED": restricted,
        "RESTS": all(group.plan.definition.mentioned & {"settled", "asleep"} for group in experiment.groups),
        "WINDOW": stop.windowed,
    }
    return Layout(Referee, given)
