"""Finds a metric from its name, its file or its class, and prepares it for a game."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from blindplay.protocols.definition import checked, explain
from blindplay.protocols.errors import BlindplayError, InputError, unknown
from blindplay.protocols.fields import declared_arrays, refuse_counting, refuse_lost_values
from blindplay.protocols.game import Game
from blindplay.protocols.inspection import arguments, field_hints
from blindplay.protocols.kinds import built_in, is_builtin, place
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.metric import ENTRIES, Metric
from blindplay.protocols.specs import one_of, parse_spec

MetricLike = str | PathLike[str] | type[Metric] | Metric

MEASURES = ("rounds", "converged", "capped", "first_goal", "goal_share", "welfare", "regret", "recovery")  # of any run
TAKEN = {*MEASURES, "trial", "round", "digest", "outcome", "at_goal", "actions", "peak"}
TAKEN |= {"cell", "name", "game", "rule", "n", "k"}


def named_metrics() -> dict[str, type[Metric]]:
    return built_in("metrics", Metric)


def load_metrics(metrics: Sequence[MetricLike], game: Game, turnover: tuple[int, int]) -> tuple[Metric, ...]:
    """Naming a measure that every run has, such as `welfare`, adds nothing."""
    wanted = [metric for metric in metrics if not (isinstance(metric, str) and metric.replace("-", "_") in MEASURES)]
    found: dict[str, Metric] = {}
    for metric in (load_metric(one, game, turnover) for one in wanted):
        if metric.column in TAKEN or metric.column in found:
            raise InputError(f"metric {metric.name} would be a second column called {metric.column}; rename it")
        found[metric.column] = metric
    return tuple(found.values())


def load_metric(metric: MetricLike, game: Game, turnover: tuple[int, int] = (0, 0)) -> Metric:
    """`metric` is `name:key=value`, `file.py:Class:key=value`, a Metric class, or one called with its parameters.

    `turnover` is how many agents crash, and how many join late.
    """
    cls, options = find_metric(metric)
    made = cls(**_parameters(cls, options))
    made.n, made.k = game.n, game.k
    if any(turnover):
        made.absent_counts = tuple(sorted({0, *turnover, sum(turnover)}))
    try:
        made.prepare(game)
    except BlindplayError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"metric {cls.name} failed in `prepare`: {explain(error)}{place(error)}") from None
    remedy = "an annotated array starts each trial at zero; fill it in the first `update`, or take out the annotation"
    refuse_lost_values(f"metric {cls.name}", made, declared_arrays(cls), remedy)
    return made


def find_metric(metric: MetricLike) -> tuple[type[Metric], Mapping[str, Any]]:
    """Its class, once that is known to be well formed, and the options that were given."""
    if isinstance(metric, Metric):
        cls, options = type(metric), vars(metric)
    elif isinstance(metric, type) and issubclass(metric, Metric):
        cls, options = metric, {}
    elif spec := split_file_spec(metric):
        cls, options = load_class(spec.file, spec.name, Metric), spec.options
    elif isinstance(metric, str):
        name, options = parse_spec(metric)
        if name.replace("_", "-") not in named_metrics():
            raise unknown("metric", name, [*named_metrics(), *(measure.replace("_", "-") for measure in MEASURES)])
        cls = named_metrics()[name.replace("_", "-")]
    else:
        raise InputError(f"a metric is a name, a .py file or a subclass of Metric, not {metric!r}")
    index = {"one": "", "agent": ", seat", "action": ", action"}[one_of(f"entries of {cls.name}", cls.entries, ENTRIES)]
    if not hasattr(cls, "value") or len(arguments(cls.value)) != 3 + bool(index):
        raise InputError(f"metric {cls.name}: write `value(self, game, play{index})`")
    if len(arguments(cls.update)) != 3:
        raise InputError(f"metric {cls.name}: write `update(self, game, play)`")
    if cls.__init__ is not Metric.__init__:
        raise InputError(f"metric {cls.name} has an __init__: declare its fields, and use `prepare(self, game)`")
    if not is_builtin(cls):
        remedy = "blindplay sets that field itself; choose another name"
        refuse_lost_values(f"metric {cls.name}", cls, ["n", "k", "rounds", "absent_counts"], remedy)
        refuse_counting(f"metric {cls.name}", cls, "rounds")
    return cls, options


def metric_defaults(cls: type[Metric]) -> dict[str, Any]:
    """Its parameters."""
    members = {name: x for base in cls.__mro__[::-1] for name, x in vars(base).items() if name[0] != "_"}
    hints = field_hints(cls)
    own = {name: x for name, x in members.items() if name not in Metric.__annotations__}
    return {name: x for name, x in own.items() if name in hints or isinstance(x, int | float | str)}


def _parameters(cls: type[Metric], options: Mapping[str, Any]) -> dict[str, Any]:
    defaults, hints = metric_defaults(cls), field_hints(cls)
    for name in options.keys() - defaults.keys():
        raise unknown(f"parameter of {cls.name}", name, defaults)
    return {
        name: value if value is None else checked(f"{name} of {cls.name}", value, hints.get(name, type(defaults[name])))
        for name, value in (defaults | dict(options)).items()
    }
