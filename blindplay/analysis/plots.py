"""Plots of what each cell of a study came to.

Each takes a study, its folder, or results of `run`, draws on `ax` or on a new figure, and returns the figure. Other
keywords choose cells by their settings, as in `rule="freeze", loss=[0, 0.1]`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from blindplay.analysis import means, style
from blindplay.analysis.estimates import exact_law
from blindplay.analysis.evidence import Entry, Source, evidence, fixed_length
from blindplay.analysis.series import Series, along, legend, select, settings
from blindplay.coordinator.measures import BUILT_IN
from blindplay.protocols.errors import InputError
from blindplay.protocols.metric import Metric
from blindplay.protocols.specs import one_of

AXIS_NAMES = {
    "n": "agents, n",
    "k": "actions, k",
    "ratio": "agents per action, n/k",
    "cap": "rounds allowed",
    "loss": "chance that feedback is lost",
    "delay": "delay of feedback, in rounds",
    "sample": "actions sampled per round",
}
BOUND: dict[str, Any] = {"marker": "^", "markersize": 7, "markerfacecolor": "white", "linestyle": ""}
BOUND_LABEL = "lower bound: some trials hit the cap"
EXACT_POINTS, COMPARED, DENSE, BARS = 16, 60, 40, 64


def plot_convergence(source: Source, *, ax: Axes | None = None, exact: bool = True, **where: Any) -> Figure:
    """Draw mean rounds against n on log-log axes, with 95% intervals.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        ax: The axes to draw on. By default a new figure is made.
        exact: Also draw the exact law, where it is known.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    return plot_against(source, "n", "rounds", ax=ax, exact=exact, **where)


def plot_against(
    source: Source, x: str, measure: str | None = None, *, ax: Axes | None = None, exact: bool = True, **where: Any
) -> Figure:
    """Draw a measure against any numeric setting, with 95% intervals.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        x: The setting, such as "n", "loss" or a rule's parameter. The study key `rounds` is "cap" here.
        measure: A metric's name, or "rounds", "converged", "goal_share", "welfare", "regret", "recovery" or "peak". The
            default is "rounds", or for fixed-length play "goal_share", or "welfare" if the game has no goal. A metric
            with a value for each agent is averaged over them.
        ax: The axes to draw on. By default a new figure is made.
        exact: Also draw the exact law, where it is known.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    cells, measure = _measured(source, measure, where)
    found = along(cells, x)
    if not found:
        numeric = {key for cell in cells for key, held in settings(cell).items() if type(held) in (int, float)}
        raise InputError(f"no cell has a number for {x!r}; choose from {', '.join(sorted(numeric))}")
    ax = style.canvas(ax)
    found = [one for one in found if len(one.x) > 1] or found
    title, labels = legend([one.settings for one in found])
    keys, theory = [], False
    points = [{(x, cell["estimate"].value) for x, cell in zip(one.x, one.cells, strict=True)} for one in found]
    for index, (one, label) in enumerate(zip(found, labels, strict=True)):
        look = style.look(index, len(found))
        # A series that later ones would cover exactly still shows around their markers.
        look["markersize"] += 3 * min(3, sum(points[index] <= later for later in points[index + 1 :]))
        drawn = exact and measure == "rounds" and _draw_exact(ax, one, look["color"])
        _draw_series(ax, one, linestyle=":" if drawn else "-", **look)
        keys.append(style.key(label, linestyle=":" if drawn else "-", **look))
        theory |= drawn
    shown = [cell for one in found for cell in one.cells]
    keys += [style.key("exact mean", linewidth=4, alpha=0.3)] * theory + _caveats(shown)
    loads = {-(-cell["game"]["n"] // cell["game"]["k"]) for cell in shown}
    if measure == "peak" and len(loads) == 1:
        ax.axhline(load := loads.pop(), color=style.GREY, linestyle="--", linewidth=1)
        keys.append(style.key(f"balanced: {load:,}", linestyle="--", linewidth=1))
    style.scale(ax, "x", [at for one in found for at in one.x], log=True if x == "n" else None)
    _scale(ax, "y", shown, measure, log=True if x == "n" else None)
    return style.finish(ax, shown, title, AXIS_NAMES.get(x, x), _name(shown, measure), keys)


def plot_comparison(source: Source, measure: str | None = None, *, ax: Axes | None = None, **where: Any) -> Figure:
    """Draw a measure of each cell on a row of its own, with its 95% interval.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        measure: As for `plot_against`.
        ax: The axes to draw on. By default a new figure is made.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    cells, measure = _measured(source, measure, where)
    if len(cells) > COMPARED:
        raise InputError(f"{len(cells):,} cells are too many to compare; choose up to {COMPARED}, as in n=100")
    ax = style.canvas(ax)
    title, labels = legend([settings(cell) for cell in cells])
    for row, cell in enumerate(cells):
        mean, low, high, at_least = _point(cell)
        ax.plot([low, high], [row, row], color=style.COLOURS[0])
        ax.plot(mean, row, color=style.COLOURS[0], **BOUND | {"marker": ">"} if at_least else {"marker": "o"})
    ax.set_yticks(range(len(cells)), [style.text(label, 42) for label in labels], fontsize="small")
    ax.set_ylim(len(cells) - 0.5, -0.5)
    _scale(ax, "x", cells, measure, None)
    return style.finish(ax, cells, title, _name(cells, measure), "", _caveats(cells, marker=">"))


def plot_entries(source: Source, measure: str | None = None, *, ax: Axes | None = None, **where: Any) -> Figure:
    """Draw a metric's mean for each agent or each action, with 95% intervals.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        measure: The metric. The default is the first that has such values.
        ax: The axes to draw on. By default a new figure is made.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    data = evidence(source)
    cells = select(data.cells, where)
    if not (valid := means.metrics(cells, "agent", "action")):
        raise InputError("none of these cells has a metric with a value for each agent or action; set `metric`")
    measure = one_of("metric of agents or actions", column_of(measure or valid[0]), valid)
    cells = [cell for cell in cells if measure in means.metrics([cell], "agent", "action")]
    if len(cells) > len(style.COLOURS):
        raise InputError(f"{len(cells):,} cells are too many for one plot; choose up to {len(style.COLOURS)}")
    ax, keys, described = style.canvas(ax), list[Any](), means.measures(cells[0])[measure]
    title, labels = legend([settings(cell) for cell in cells])
    found = [means.entry_estimates(data, cell, measure) for cell in cells]
    for index, (entries, label) in enumerate(zip(found, labels, strict=True)):
        mean, low, high = np.array([(one.value, one.low, one.high) for one in entries]).T
        x, colour = np.arange(1, len(mean) + 1), style.look(index, len(cells))["color"]
        if sum(map(len, found)) <= BARS:
            places = x + 0.8 * ((index + 0.5) / len(cells) - 0.5)
            ax.bar(places, mean, 0.75 / len(cells), color=colour)
            ax.vlines(places, low, high, color="#333333", linewidth=1)
        else:
            ax.plot(x, mean, color=colour, linewidth=1)
            ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0, rasterized=len(x) > 1000)
        keys.append(Patch(color=colour, label=style.text(label, 30, 3)))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    keys += style.withheld([one for entries in found for one in entries])
    return style.finish(ax, cells, title, described.entries, described.words, keys)


def column_of(measure: Any) -> Any:
    """A metric may be named as it was asked for, with hyphens, or by its class."""
    if isinstance(measure, type) and issubclass(measure, Metric):
        measure = measure()
    if isinstance(measure, Metric):
        return measure.column
    return measure.replace("-", "_") if isinstance(measure, str) else measure


def _point(cell: Entry) -> tuple[float, float, float, bool]:
    found = cell["estimate"]
    return (found.value, np.nan, np.nan, True) if found.at_least else (found.value, found.low, found.high, False)


def _draw_series(ax: Axes, series: Series, **look: Any) -> None:
    """Means joined by a line, and lower bounds as open triangles that no line passes through."""
    x, (mean, low, high, at_least) = np.array(series.x), np.array([*map(_point, series.cells)]).T
    bound = at_least.astype(bool)
    ax.plot(x, np.where(bound, np.nan, mean), linewidth=1.3, markevery=1 + len(x) // DENSE, **look)
    if len(x) < DENSE:
        ax.vlines(x, low, high, color=look["color"], linewidth=1.1)
    else:
        ax.fill_between(x, low, high, color=look["color"], alpha=0.12, linewidth=0)
    if bound.any():
        ax.plot(x[bound], mean[bound], color=look["color"], **BOUND)


def _draw_exact(ax: Axes, series: Series, colour: Any) -> bool:
    places = np.unique(np.geomspace(1, len(series.x), EXACT_POINTS).round().astype(int) - 1)
    places = np.arange(len(series.x)) if len(series.x) <= EXACT_POINTS else places
    points = [(series.x[at], law.rounds_mean) for at in places if (law := exact_law(series.cells[at]))]
    # Far above the cap the exact mean would squeeze all the measurements into a corner.
    points = [(x, mean) for x, mean in points if mean <= 100 * max(cell["columns"]["cap"] for cell in series.cells)]
    if len(points) > 1:
        ax.plot(*zip(*points, strict=True), color=colour, linewidth=4, alpha=0.3, gid="exact")
    return len(points) > 1


def _measured(source: Source, measure: str | None, where: dict[str, Any]) -> tuple[list[Entry], str]:
    """The chosen cells, each with its `estimate` of the measure."""
    data = evidence(source)
    cells = select(data.cells, where)
    default = "goal_share" if any(cell["game"]["goal"] for cell in cells) else "welfare"
    measure = column_of(measure or (default if all(map(fixed_length, cells)) else "rounds"))
    if measure in means.metrics(cells, "action"):
        raise InputError(f"{measure} has a value for each action, which `plot_entries` draws")
    one_of("measure", measure, [*BUILT_IN, "peak", *means.metrics(cells, "one", "agent")])
    if measure != "recovery" and not (cells := [cell for cell in cells if measure in means.measures(cell)]):
        causes = {
            "rounds": f"these trials play a fixed number of rounds, so they have no mean rounds; try {default}",
            "peak": "the peak load needs a dispersion game that was played with `record` and `record_actions`",
        }
        raise InputError(causes.get(measure, f"these games have no goal, so they have no {measure}; try welfare"))
    if not any(means.has_mean(cell, measure) for cell in cells):
        raise InputError(f"no cell has a mean {measure}, since in each some trial lacks that value")
    return [cell | {"estimate": means.estimate(data, cell, measure)} for cell in cells], measure


def _name(cells: Sequence[Entry], measure: str) -> str:
    caps, name = {cell["columns"]["cap"] for cell in cells}, means.words(cells, measure)
    if measure == "converged" and len(caps) == 1 and not any(map(fixed_length, cells)):
        return f"{name} within {caps.pop():,} rounds"
    if measure == "peak" and len(caps) == 1:
        return f"agents on the fullest action, by round {caps.pop():,}"
    return name


def _scale(ax: Axes, which: str, cells: Sequence[Entry], measure: str, log: bool | None) -> None:
    if measure in ("converged", "goal_share"):
        style.shares(ax, which)
    elif measure in ("rounds", "recovery", "peak"):
        style.scale(ax, which, [end for cell in cells for end in _point(cell)[:3]], log)


def _caveats(cells: Sequence[Entry], **look: Any) -> list[Any]:
    found = [cell["estimate"] for cell in cells]
    missing = style.key("no point where some trial has no value", linestyle="")
    bound = style.key(BOUND_LABEL, **BOUND | look)
    keys = [bound] * any(one.at_least for one in found) + [missing] * any(np.isnan(one.value) for one in found)
    return keys + style.withheld(found)
