"""Turns a user's settings into an Experiment, or refuses them. Nothing is started or compiled here."""

import copy
import math
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from blindplay.engine.experiment import Experiment, Group, Recording, Stop
from blindplay.games.catalog import GameLike, load_game
from blindplay.metrics.catalog import MetricLike, load_metrics
from blindplay.protocols.channel import Channel, implied, may_name_actions, named_channels, noise_of
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.rule import KNOWLEDGE
from blindplay.protocols.specs import flag, is_listed, listed, one_of, whole
from blindplay.protocols.streams import root_key
from blindplay.rules.catalog import RuleLike, load_rule

DEFAULT_CAP, DEFAULT_LENGTH = 10**6, 1000
STABLE_WINDOWS = 1000  # the default cap, in windows of the stop `stable`
MAX_MARKS = 10**7
RESTRICTIONS = [option.name for option in fields(Restrictions)]


def make_experiment(
    game: GameLike,
    rule: RuleLike | Sequence[RuleLike],
    *,
    rounds: int | None = None,
    stop: str | None = None,
    seed: int = 0,
    channel: str | Sequence[str] | None = None,
    stress: bool = False,
    record: str | int | Sequence[int] | None = None,
    record_actions: bool = False,
    record_state: str | Sequence[str] = (),
    metric: MetricLike | Sequence[MetricLike] | None = None,
    burn_in: int = 0,
    **restrictions: Any,
) -> Experiment:
    """Several rules, and several channels, are dealt to the seats in turn."""
    game = load_game(game)
    if not is_builtin(type(game)):  # its owner may change it after the run, and the result must not follow
        game = copy.copy(game)
    for name in restrictions:
        if name not in RESTRICTIONS:
            raise unknown("setting", name, [*RESTRICTIONS, *(make_experiment.__kwdefaults__ or ())])
    limits = Restrictions(**restrictions)
    plans = [load_rule(one) for one in listed(rule)]
    seen = [one for plan in plans for one in plan.definition.sees]
    caps = [_cap(cap, seen) for cap in listed(channel)] if channel is not None else []
    for what, dealt in (("rules", plans), ("channels", caps)):
        if len(dealt) > game.n:
            raise InputError(f"{len(dealt)} {what} cannot be dealt to {game.n} agents")
    if not plans:
        raise InputError("give at least one rule")
    for seat in range(min(game.n, math.lcm(len(plans), len(caps) or 1))):
        plan = plans[seat % len(plans)]
        _check_channels(plan, game, limits, caps[seat % len(caps)] if caps else None)
        if not flag("stress", stress):
            _check_fit(plan, game, limits)
    for name in limits.noise_levels():
        one_of("channel to blur, among those that the rules see:", name, {x.name.replace("_", "-") for x in seen})
    condition = Stop.parse(game.default_stop if stop is None else str(stop))
    default = DEFAULT_LENGTH if condition.when == "never" else DEFAULT_CAP
    default = max(default, STABLE_WINDOWS * condition.window * (condition.when == "stable"))
    rounds = default if rounds is None else whole("rounds", rounds, 1, 10**12)
    _check_timing(game, limits, condition, rounds, restrictions)
    if (burn_in := whole("burn_in", burn_in, 0)) >= rounds:
        raise InputError(f"a burn-in of {burn_in:,} rounds leaves none of the {rounds:,} to measure")
    seed = whole("seed", seed, 0, 2**63 - 1)
    groups = _deal(game, plans, limits)
    state = _state_names(groups, listed(record_state))
    marks = _marks("log" if record is None and record_actions else record, rounds)
    recording = Recording(marks, flag("record_actions", record_actions), state)
    name = " + ".join(plan.name for plan in plans)
    root = root_key(seed, game.fingerprint)
    metrics = load_metrics(() if metric is None else listed(metric), game, limits.turnover(game.n))
    return Experiment(
        game, groups, name, rounds, condition, seed, root, limits, recording, metrics=metrics, burn_in=burn_in
    )


def _cap(cap: Any, seen: list[type[Channel]]) -> tuple[str, set[str]]:
    """A cap such as `collided+mdo-bit`, with the names of all channels that it gives."""
    valid = {name: channel for name, channel in named_channels().items() if not channel.basis}
    valid |= {channel.name: channel for channel in seen if not channel.basis}
    names = [one_of("channel", name.strip(), valid) for name in str(getattr(cap, "name", cap)).split("+")]
    return "+".join(names), {channel.name for name in names for channel in implied(valid[name])}


def _check_channels(plan: Plan, game: Game, limits: Restrictions, cap: tuple[str, set[str]] | None) -> None:
    for channel in plan.definition.sees:
        needed = dict(game.bases).get(channel.name) or channel.basis or channel.name
        why = f"{game.name} hides it" if {needed, channel.name} & set(game.hides) else channel.objection(game)
        if why:
            raise InputError(f"rule {plan.name} needs the channel {channel.name}, but {why}")
        if cap and needed not in cap[1] and not (needed == "own-payoff" and game.payoff_channel() in cap[1]):
            raise InputError(f"rule {plan.name} needs the channel {needed}, which {cap[0]} does not give")
        if limits.sample and channel.entries in ("action", "agent"):
            raise InputError(
                f"rule {plan.name} needs the channel {needed}, but sample={limits.sample} hides most actions; "
                "sample-and-move plays from a sample"
            )
        if limits.private_labels and may_name_actions(channel):
            raise InputError(
                f"private labels must renumber any actions that channel {channel.name} gives; say whether its values "
                "are actions, with `names_actions = True` or `False`"
            )
        if (noise := limits.noise_on(channel.name)) and not noise_of(channel):
            raise InputError(f"channel {channel.name} gives whole numbers, so it needs a `blur` to say what noise does")
        if noise > 1 and channel.dtype != "float64":
            raise InputError(f"noise on {channel.name} is a probability, so at most 1, not {noise}")


def _check_fit(plan: Plan, game: Game, limits: Restrictions) -> None:
    if objection := plan.definition.cls.objection(game):
        raise InputError(f"rule {plan.name} cannot play {game.name}: {objection}")
    for fact, cause in limits.withheld().items():
        if fact in plan.definition.knows:
            raise InputError(
                f"rule {plan.name} must know {KNOWLEDGE[fact].partition(', as')[0]} ({fact}), which {cause} withholds; "
                "use `stress` to play it anyway"
            )


def _check_timing(game: Game, limits: Restrictions, stop: Stop, rounds: int, given: dict[str, Any]) -> None:
    for name in ("crash", "join"):
        if f"{name}_round" in given and name not in given:
            raise InputError(f"{name}_round has no effect without {name}, the share of agents that {name}")
    if limits.shock and not game.allows_absence:
        hint = "" if is_builtin(type(game)) else "; if its code copes with one, set `allows_absence = True`"
        raise InputError(f"{game.name} has no payoffs for an absent agent, so nobody can crash or join late{hint}")
    if stop.when == "goal" and not game.goal:
        raise InputError(f"{game.name} has no goal (a method `at_goal`), so `goal` could never stop it")
    limits.turnover(game.n)
    if limits.shock > rounds:
        raise InputError(f"agents would crash or join in round {limits.shock}, but only {rounds} rounds are played")
    if stop.window > rounds:
        raise InputError(f"the stopping condition looks at {stop.window} rounds, but only {rounds} are played")
    if stop.when == "dominant" and not game.dominant().any(1).all():
        raise InputError(f"not every agent of {game.name} has a dominant action, so `dominant` could never stop it")


def _deal(game: Game, plans: list[Plan], limits: Restrictions) -> tuple[Group, ...]:
    """One group for each distinct plan and number of actions."""
    needy = [plan.name for plan in plans if "bounds" in plan.definition.knows]
    bounds = game.bounds_with_absence if limits.shock else game.bounds
    if needy and bounds() is None:
        raise InputError(
            f"rule {needy[0]} must know the least and the greatest payoff, and {game.name} does not say them; "
            "give it a method such as `def bounds(self): return 0, 1`"
        )
    lowest, highest = (needy and bounds()) or (math.nan, math.nan)
    facts = {"n": game.n, "lowest": float(lowest), "highest": float(highest), "disperses": game.disperses}
    facts |= {"delay": limits.delay} | (offered := game.facts())
    for plan in plans:
        for fact in plan.definition.knows:
            one_of(f"knowledge of {plan.definition.name}, in {game.name},", fact, [*KNOWLEDGE, *offered])
    sizes, groups = game.action_counts, []
    turns: dict[Any, list[int]] = {}
    for turn, plan in enumerate(plans):
        turns.setdefault(plan.identity, []).append(turn)
    for own in turns.values():
        plan, seats = plans[own[0]], range(own[0], game.n, len(plans))
        if len(own) == 1 and sizes.min() == game.k:
            groups.append(Group(plan, game.k, plan.resolve(game.k, facts), seats))
            continue
        dealt = np.flatnonzero(np.isin(np.arange(game.n) % len(plans), own))
        groups += [
            Group(plan, k, plan.resolve(k, facts), dealt[sizes[dealt] == k]) for k in np.unique(sizes[dealt]).tolist()
        ]
    return tuple(groups)


def _marks(record: str | int | Sequence[int] | None, rounds: int) -> tuple[int, ...] | range:
    if record is None:
        return ()
    if is_listed(record):
        return tuple(sorted({whole("a recorded round", mark, 1) for mark in listed(record)}))
    if record == "log":  # ten a decade, the same whatever the cap
        return tuple(sorted({round(10 ** (step / 10)) for step in range(int(10 * math.log10(rounds)) + 2)}))
    if isinstance(record, str) and not record.strip()[:1].isdigit():
        raise InputError(f"record must be 'log' or a number of rounds, not {record!r}")
    every = whole("record", record, 1)
    if rounds // every > MAX_MARKS:
        raise InputError(f"recording every {every} of {rounds:,} rounds keeps too many; use 'log' or fewer rounds")
    return range(every, rounds + every, every)


def _state_names(groups: Sequence[Group], names: list[str]) -> tuple[str, ...]:
    valid = set().union(*(group.plan.state_names(group.values) for group in groups)) if names else set()
    return tuple(one_of("field of the agents' state", name, valid) for name in names)
