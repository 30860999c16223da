"""Validates the cells of a study, and describes each so that a report needs nothing but the stored folder."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from os import PathLike, fspath
from typing import Any

import numpy as np

from blindplay.coordinator import placement as placing
from blindplay.coordinator.backlog import family
from blindplay.coordinator.conformance.every_run import refuse_broken
from blindplay.coordinator.precision import Precision
from blindplay.coordinator.ray_session import Node
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.vetting import vet
from blindplay.engine.experiment import Experiment, Group
from blindplay.metrics.catalog import metric_defaults
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game
from blindplay.protocols.metric import Metric
from blindplay.protocols.specs import flag, is_listed, listed, one_of
from blindplay.studies.grid import AXES, Point
from blindplay.studies.keys import cell_key, game_hash, short_hash, source_hash
from blindplay.studies.schema import RESERVED
from blindplay.studies.stages import Stage, budget

LABELLED_SEATS, LABELLED_ACTIONS = 16, 256


@dataclass(frozen=True, eq=False)
class Cell:
    experiment: Experiment
    trials: int
    placement: str
    audit: bool = False
    name: str | None = None
    channel: Any = None
    options: Mapping[str, Any] = field(default_factory=dict)  # the game's
    precision: Precision | None = None  # then `trials` is its budget
    metric_options: Mapping[str, Any] = field(default_factory=dict)  # those that were set, by their columns
    limits: Mapping[str, Any] = field(default_factory=dict)  # its stop or its rounds, if only they tell it apart

    @cached_property
    def key(self) -> str:
        return cell_key(self.experiment)

    @property
    def title(self) -> str:
        x = self.experiment
        shown = x.restrictions.active() | {"channel": self.channel, "burn_in": x.burn_in, "seed": x.seed}
        shown = {key: value for key, value in shown.items() if value} | {**self.metric_options, **self.limits}
        return _title(self.name, x.rule, x.game.name, shown)


def _title(name: Any, rule: str, game: str, settings: Mapping[str, Any]) -> str:
    head = f"{name}: " * bool(name) + f"{rule} on {game}"
    return ", ".join([head, *(f"{key}={value}" for key, value in settings.items())])


@contextmanager
def _naming(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cell {title}: {error}") from None


def make_cell(point: Point) -> Cell:
    settings = dict(point.settings)
    name, rule = settings.pop("name", None), " + ".join(plan.name for plan in point.plans)
    with _naming(_title(name, rule, point.game.name, {key: settings[key] for key in AXES if key in settings})):
        if not isinstance(name, str | None):
            raise InputError(f"name must be text, not {name!r}")
        asked = settings.pop("trials", None), settings.pop("precision", None)
        placement = one_of("placement", settings.pop("placement", "fused"), placing.PLACEMENTS)
        audit = flag("audit", settings.pop("audit", True))
        experiment = make_experiment(point.game, point.plans, metric=point.metrics, **settings)
        trials, precision = budget(experiment, *asked, point.metrics)
    chosen = {
        f"{x.column}_{key}": value for x in point.metrics if isinstance(x, Metric) for key, value in vars(x).items()
    }
    return Cell(experiment, trials, placement, audit, name, settings.get("channel"), point.options, precision, chosen)


def told_apart(cells: Sequence[Cell]) -> list[Cell]:
    """A title leaves out the stop and the rounds, unless it would then be that of another cell."""
    titles, found = [cell.title for cell in cells], list(cells)
    for name in "stop", "rounds":
        values = [getattr(cell.experiment, name) for cell in cells]
        kinds = Counter(title for title, _ in set(zip(titles, values, strict=True)))
        for at, (title, value) in enumerate(zip(titles, values, strict=True)):
            if kinds[title] > 1:
                found[at] = replace(found[at], limits={**found[at].limits, name: value})
                titles[at] = found[at].title
    return found


def check_fit(cells: Iterable[Cell], nodes: Sequence[Node]) -> None:
    checked = set()
    for cell in cells:
        x = cell.experiment
        sizes = family(x), x.rule, x.game.n, x.game.k, x.restrictions.delay, x.stop, x.recording, cell.placement
        if sizes not in checked:
            checked.add(sizes)
            with _naming(cell.title):
                placing.check_fits(x, cell.placement, nodes)


def vet_cells(cells: Sequence[Cell]) -> list[Cell]:
    """Vets users' code on the smallest cell of each family, and carries the verdict over to the others."""
    obstacles: dict[Any, list[str]] = {}  # of the referee, and of each group
    vetted, rehearsed = {}, set()
    for cell in sorted(cells, key=lambda cell: cell.experiment.game.n):
        x = cell.experiment
        if not x.user_classes and all(group.plan.definition.builtin for group in x.groups):
            continue
        types = tuple(type(value) for group in x.groups for value in group.values.values())
        types += tuple(type(value) for one in (x.game, *x.metrics) for value in vars(one).values() if x.user_classes)
        kind = family(x), tuple(x.restrictions.active()), types, x.game.n == 1
        parts = id(x.game), x.channels, tuple(map(type, x.metrics)), bool(x.restrictions.shock)
        if kind not in obstacles:
            with _naming(cell.title):
                found = vet(x, cell.placement)
            obstacles[kind] = [found.obstacle, *(group.plan.obstacle for group in found.groups)]
        elif parts not in rehearsed:  # `bounds`, say, may hold for one size and not for the next
            with _naming(cell.title):
                refuse_broken(x)
        rehearsed.add(parts)
        if any(obstacles[kind]):
            pairs = zip(x.groups, obstacles[kind][1:], strict=True)
            groups = tuple(replace(group, plan=replace(group.plan, obstacle=why)) for group, why in pairs)
            vetted[cell] = replace(cell, experiment=replace(x, groups=groups, obstacle=obstacles[kind][0]))
    return [vetted.get(cell, cell) for cell in cells]


def describe_cells(cells: Sequence[Cell], stages: Mapping[Cell, Stage] | None = None) -> list[dict[str, Any]]:
    """The manifest's entries. A cell that a study names twice gets one, with the greater number of trials."""
    measured = {metric.column for cell in cells for metric in cell.experiment.metrics}
    measured |= {f"{column}_{figure}" for column in measured for figure in ("mean", "se")}
    if clash := measured & RESERVED:
        raise InputError(f"a metric would make the column {min(clash)}, which a study has already; rename it")
    entries = [_entry(cell, (stages or {}).get(cell, Stage(cell.trials, None)), measured) for cell in cells]
    _tell_apart(entries, "game", [game_hash(cell.experiment.game) for cell in cells])
    _tell_apart(entries, "rule", [short_hash(*sorted({r["source_hash"] for r in e["rules"]})) for e in entries])
    unique: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if entry["trials"] > unique.setdefault(entry["id"], entry)["trials"]:
            unique[entry["id"]] = entry
    return list(unique.values())


def _tell_apart(entries: list[dict[str, Any]], column: str, hashes: list[str]) -> None:
    """Two games or rules of one name must not be pooled by someone who groups the rows by it."""
    meanings: dict[str, set[str]] = {}
    for entry, meaning in zip(entries, hashes, strict=True):
        meanings.setdefault(entry["columns"][column], set()).add(meaning)
    for entry, meaning in zip(entries, hashes, strict=True):
        if len(meanings[entry["columns"][column]]) > 1:
            entry["columns"][column] += f" #{meaning[:6]}"


def _entry(cell: Cell, stage: Stage, measured: set[str]) -> dict[str, Any]:
    x = cell.experiment
    channel = " + ".join(jsonable(listed(cell.channel))) if cell.channel else None
    columns = {"name": cell.name, "game": x.game.name, "rule": x.rule, "n": x.game.n, "k": x.game.k}
    columns |= {"channel": channel, "seed": x.seed, "stop": str(x.stop), "cap": x.rounds, "burn_in": x.burn_in or None}
    options = {key: value for key, value in cell.options.items() if key not in ("n", "k")}
    columns |= {f"game_{key}" if key in measured else key: value for key, value in options.items()}
    columns |= {f"metric_{key}" if key in measured else key: value for key, value in cell.metric_options.items()}
    columns |= _parameter_columns([group.plan for group in x.groups], RESERVED | measured | columns.keys())
    columns = jsonable({name: value for name, value in columns.items() if value is not None})
    entry = {
        "id": short_hash(cell.key, cell.name, x.game.name, x.rule, channel, columns.get("ratio"))[:12],
        "key": cell.key,
        "title": cell.title,
        "trials": cell.trials if stage.met is None else stage.trials,
        "placement": cell.placement,
        "columns": columns,
        "restrictions": jsonable(x.restrictions.active()),
        "game": _game(x.game),
        "rules": [_rule(group) for group in x.groups],
        "metrics": [_metric(metric) for metric in x.metrics],
        "recorded": {"rounds": bool(x.recording.rounds), "actions": x.recording.actions, "state": [*x.recording.state]},
    }
    if precision := cell.precision:
        asked = {"relative": precision.relative, "of": precision.column, "budget": precision.budget}
        entry["precision"] = asked | {"met": stage.met}
    return entry


def _metric(metric: Metric) -> dict[str, Any]:
    described = {name: getattr(metric, name) for name in ("name", "column", "entries", "higher_is_better")}
    parameters = {name: getattr(metric, name) for name in metric_defaults(type(metric))}
    description = (type(metric).__doc__ or "").strip().partition("\n")[0]
    return described | {"description": description, "parameters": jsonable(parameters)}


def _parameter_columns(plans: list[Plan], taken: set[str]) -> dict[str, Any]:
    """Those that the user set. Where a mix gives one several values, only the rule's name shows them."""
    values: dict[str, list[Any]] = {}
    for plan in plans:
        for name, value in plan.options.items():
            values.setdefault(f"rule_{name}" if name in taken else name, []).append(jsonable(value))
    return {name: found[0] for name, found in values.items() if found.count(found[0]) == len(found)}


@lru_cache(maxsize=256)
def _game(game: Game) -> dict[str, Any]:
    names = "name", "kind", "disperses", "anonymous", "goal", "n", "k", "fingerprint"
    entry = {name: getattr(game, name) for name in names}
    if not (game.anonymous and game.disperses) and game.k <= LABELLED_ACTIONS:
        seats = range(min(game.n, LABELLED_SEATS))
        entry["agents"] = [game.agent(seat) for seat in seats]
        entry["labels"] = [[game.label(seat, a) for a in range(game.action_counts[seat])] for seat in seats]
    return jsonable(entry)


def _rule(group: Group) -> dict[str, Any]:
    definition = group.plan.definition
    return {
        "name": definition.name,
        "spec": group.plan.name,
        "builtin": definition.builtin,
        "interpreted": bool(group.plan.obstacle),
        "agents": len(group.seats),
        "sees": [channel.name for channel in definition.sees],
        "knows": list(definition.knows),
        "parameters": jsonable({name: group.values[name] for name in definition.defaults}),
        "source_hash": source_hash(definition),
    }


def jsonable(value: Any) -> Any:
    """Plain data as it is, and anything else by its name."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [jsonable(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist()) if value.size <= 256 else f"array {value.shape} #{short_hash(value)[:6]}"
    if is_listed(value):
        return jsonable(listed(value))
    if isinstance(value, PathLike):
        return fspath(value)
    return str(getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__))
