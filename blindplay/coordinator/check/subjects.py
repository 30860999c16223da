"""Finds the classes that `check` is asked about, and games to try them on."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from blindplay.coordinator.check.channel import ChannelExamination
from blindplay.coordinator.check.examination import MOST_ACTORS, Examination
from blindplay.coordinator.check.game import GameExamination
from blindplay.coordinator.check.metric import MetricExamination
from blindplay.coordinator.check.referee import listener
from blindplay.coordinator.check.rule import FAMILIES, RuleExamination, fitting_games
from blindplay.games.catalog import GameLike, is_game_file, load_game, named_games
from blindplay.metrics.catalog import load_metric, named_metrics
from blindplay.protocols.channel import Channel, find_channel, named_channels
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.game import Game
from blindplay.protocols.loading import load_classes, split_file_spec
from blindplay.protocols.metric import Metric
from blindplay.protocols.rule import Rule
from blindplay.protocols.specs import parse_spec
from blindplay.rules.catalog import load_rule, named_rules

KINDS = (Game, Channel, Metric, Rule)
WRITTEN: dict[type, str] = {Game: "payoff", Channel: "read", Metric: "value", Rule: "act"}  # a base class may lack it
SMALL = 5  # agents
Families = Sequence[Sequence[GameLike]]


def examinations(subject: Any, game: GameLike | None) -> dict[str, Callable[[], Examination]]:
    """By the name of each class. Making an examination raises if its class is malformed."""
    given = None if game is None else [[load_game(game)]]
    if not (spec := split_file_spec(subject)):
        return {"": lambda: examination(subject, {}, given or FAMILIES)}
    classes = {name: cls for name, cls in load_classes(spec.file, "Python").items() if issubclass(cls, KINDS)}
    if spec.name and spec.name not in classes:
        raise unknown(f"class in {spec.file}", spec.name, classes)
    whole = [cls for cls in dict.fromkeys(classes.values()) if _is_whole(cls)]
    chosen = [classes[spec.name]] if spec.name else whole or list(classes.values())
    if not chosen:
        raise InputError(f"{spec.file} defines no subclass of blindplay's Rule, Game, Channel or Metric")
    if spec.options and len(chosen) > 1:
        raise InputError(f"say whose options these are, as in {spec.file}:{chosen[0].__name__}:{min(spec.options)}=...")
    own: list[list[GameLike]] = []  # a file's channel or metric may read the fields of the file's game
    for cls in (cls for cls in whole if issubclass(cls, Game) and not given):
        with suppress(InputError):
            own.append([_small(cls, {})])
    families: Families = given or [*own, *FAMILIES]
    return {
        f"{_kind(cls).__name__.lower()} {cls.__name__}": lambda cls=cls: examination(cls, spec.options, families)  # type: ignore[misc]
        for cls in sorted(chosen, key=lambda cls: KINDS.index(_kind(cls)))
    }


def examination(subject: Any, options: Mapping[str, Any], families: Families = FAMILIES) -> Examination:
    kind = _kind(subject)
    if kind is Rule:
        plan = load_rule(subject, options)
        return RuleExamination(plan, fitting_games(plan, families))
    if kind is Game:
        return GameExamination(_small(subject, options))
    if kind is Metric:
        metric = subject(**options) if options else subject
        return MetricExamination(metric, _measurable(metric, families))
    if options:
        raise InputError(f"a channel has no options, so {min(options)!r} cannot be set")
    channel = find_channel("channel", subject)
    return ChannelExamination(channel, fitting_games(listener(channel), families))


def _kind(subject: Any) -> type:
    if isinstance(subject, str) and not is_game_file(subject):
        named: dict[type, Mapping[str, Any]] = {Rule: named_rules(), Game: named_games()}
        named |= {Channel: named_channels(), Metric: named_metrics()}
        name = parse_spec(subject)[0]
        for kind, names in named.items():
            if name in names:
                return kind
        raise unknown("rule, game, channel or metric", name, [name for names in named.values() for name in names])
    cls = subject if isinstance(subject, type) else type(subject)
    return Rule if cls is Plan else next((kind for kind in KINDS if issubclass(cls, kind)), Game)


def _is_whole(cls: type) -> bool:
    method = WRITTEN[kind := _kind(cls)]
    return getattr(cls, method, None) is not getattr(kind, method, None)


def _small(game: Any, options: Mapping[str, Any]) -> Game:
    """With a few agents, if it is a class that leaves their number open."""
    size = inspect.signature(game).parameters.get("n") if isinstance(game, type) else None
    if size and "n" not in options and not (isinstance(size.default, int) and size.default <= MOST_ACTORS):
        with suppress(InputError):
            return load_game(game, **options, n=SMALL)
    return load_game(game, **options)


def _measurable(metric: Any, families: Families) -> list[Game]:
    """The games that the metric does not refuse, from the first of the families that has any."""
    refusals = []
    for family in families:
        games = []
        for game in map(load_game, family):
            try:
                load_metric(metric, game)
                games.append(game)
            except InputError as error:
                refusals.append(error)
        if games:
            return games
    raise refusals[0]
