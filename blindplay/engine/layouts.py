"""Lays out the teams of an experiment and their messages, with the settings that they are compiled for."""

import zlib
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.messages import Messages, MessageSettings
from blindplay.engine.readings import ChannelSettings, Readings
from blindplay.engine.role import NONE, Role
from blindplay.engine.team import Team, TeamSettings
from blindplay.engine.team_referee import TeamReferee, TeamRefereeSettings
from blindplay.native.layout import Layout, Many
from blindplay.protocols.channel import fitted, noise_of, unchanged
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import dtype_of, shape_of
from blindplay.protocols.game import Game
from blindplay.protocols.rule import Rule

FEW_ACTIONS, MANY_AGENTS = 4, 64
VAST = 2**18  # actions
NO_STARTS = np.zeros(0, np.int64)


def messages_layout(role: Role, experiment: Experiment | None = None) -> Layout:
    """The agents' side of the messages or, given the experiment, the referee's."""
    slots = min(experiment.restrictions.delay, experiment.rounds) + 1 if experiment else 1
    common = {"size": role.size, "slots": slots, "sleepers": role.size * role.sleeps}
    chain: dict[str, Any] = {}
    for channel, width, shared in reversed([*zip(role.plan.definition.sees, role.widths, role.shared, strict=True)]):
        kind, ragged = channel.entries, channel.entries == "own"
        starts = np.concatenate([[0], np.cumsum(width)]) if ragged else NO_STARTS
        width = int(starts[-1] if ragged else width)
        settings = ChannelSettings(
            restrictions=role.restricted,
            more=bool(chain),
            dtype=channel.dtype,
            public=channel.public,
            scalar=kind == "one",
            per_action=kind == "action",
            sampled=kind == "sample",
            ragged=ragged,
        )
        if experiment:
            settings = replace(
                settings,
                code=experiment.code_of(channel),
                read=fitted(channel, channel.read),
                blur=fitted(channel, noise_of(channel) or unchanged),
                salt=zlib.crc32(channel.name.encode()),
                cappable=channel.cappable,
                names_actions=channel.names_actions,
            )
        given = {
            "copies": 1 if shared or ragged else role.size,
            "entries": () if settings.scalar else (width,),
            "deck_size": role.values["k"] * settings.sampled,
            "width": width,
            "starts": starts,
            "shared": shared,
            "noise": experiment.restrictions.noise_on(channel.name) if experiment else 0.0,
        }
        chain = {"next": Layout(Readings, common | chain | given, settings)}
    revisions = "revised" in role.plan.definition.mentioned
    return Layout(
        Messages,
        common | {"feedback": chain["next"], "ordered": role.size * role.restricted},
        MessageSettings(role.restricted, everyone=not (role.drops or role.restricted), revisions=revisions),
    )


def team_layout(role: Role) -> Layout:
    definition, values = role.plan.definition, role.values
    uses = definition.mentioned & {"round", "settled", "asleep", "revised"} | {"seat"} & set(definition.knows)
    learn_assigns = definition.learn_assigns
    settings = TeamSettings(
        restrictions=role.restricted,
        learn=bool(definition.learning),
        learn_rng="rng" in definition.extras,
        summary="summary" in definition.extras,
        seat="seat" in uses,
        round="round" in uses,
        settled="settled" in uses,
        asleep="asleep" in uses,
        revised="revised" in uses,
        learn_acts="action" in learn_assigns,
        learn_rests=bool(learn_assigns & {"settled", "asleep"}),
        dropping=role.drops,
        sleepers=role.sleeps,
        prompt=(role.settles or (role.sleeps and definition.builtin))
        and not role.restricted
        and definition.rests_on_feedback,
        proof=not definition.builtin,
    )
    hints = {name: type(value) for name, value in values.items()}
    declared = {name: hint for name, hint in definition.hints.items() if name not in values}
    own = {name: Rule.__annotations__[name] for name in sorted({"action", *uses})}
    own |= {"action_assigned": bool} if role.restricted and settings.learn_acts else {}
    preset = role.plan.state_names(values) & values.keys()  # a field with a default that the rule assigns
    code, arrays = definition.code_hash, [dtype_of(hint) for hint in declared.values() if shape_of(hint)]
    in_step = definition.cls.columns and not (role.drops or role.restricted or role.plan.obstacle)
    columns = role.size * (in_step and set(arrays) <= {"int64", "float64"})
    try:
        agent = Layout(definition.cls, values, hints=hints | declared | own, guest=code, preset=preset, columns=columns)
        summary = Layout(definition.summary or SimpleNamespace, values, None, definition.summary_hints | hints, code)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"rule {role.plan.name} declares an array whose shape cannot be worked out: {error}") from None
    if columns and "delay" in definition.knows:
        agent.compile_in("delay")  # it is 0, and branches for late feedback would keep the loop from vectorising
    for name in sorted(name for name in definition.mentioned & values.keys() if type(values[name]) is bool):
        agent.compile_in(name)  # so that a variant which is off costs nothing
    given = {
        "agents": Many(agent, role.size),
        "summary": summary,
        "seats": role.seats,
        "shared": all(role.shared),
        "timed": role.size * (role.restricted and settings.round),
    }
    return Layout(Team, given | ({"before": agent} if settings.proof and role.sleeps else {}), settings)


def is_watched(experiment: Experiment, role: Role) -> bool:
    """Whether the team's sleepers hear nothing new until somebody joins or leaves their action."""
    channels, limits = role.plan.definition.sees, experiment.restrictions
    local = role.sleeps and all(channel.local and not limits.noise_on(channel.name) for channel in channels)
    return local and type(experiment.game).sharing is Game.sharing


def recounts(experiment: Experiment) -> bool:
    """Whether counting all actions afresh in each round beats following each move."""
    game = experiment.game
    if game.k > FEW_ACTIONS or game.n < MANY_AGENTS or experiment.restricted or experiment.obstacle:
        return False
    return not any(Role.of(experiment, group).drops for group in experiment.groups)


def team_referee_layouts(experiment: Experiment, group: Group) -> tuple[Layout, Layout]:
    """The referee's side of a group, and of its messages."""
    role = Role.of(experiment, group)
    messages, whole = messages_layout(role, experiment), role.size == experiment.game.n
    local = all(channel.local for channel in role.plan.definition.sees)
    settings = TeamRefereeSettings(
        restrictions=role.restricted,
        whole=whole,
        recount=recounts(experiment),
        dropping=role.drops,
        vast=experiment.game.k >= VAST,
        sleepers=role.sleeps,
        watchlist=is_watched(experiment, role),
        eager=role.sleeps and local and not (role.restricted or experiment.traits.guarded),
        revisions=messages.settings.revisions,
        switches=experiment.needs("stable") and not messages.settings.revisions,
    )
    given = {"seats": NONE if whole else group.seat_array, "k": group.k, "sleepers": role.size * role.sleeps}
    given |= {"scanned": role.size * (role.sleeps and not settings.watchlist)}
    return Layout(TeamReferee, given, settings), messages
