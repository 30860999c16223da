"""Plots that look inside the trials. They take the same arguments as those in `plots`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from blindplay.analysis import estimates, means, style
from blindplay.analysis.evidence import Entry, Evidence, Source, evidence, fixed_length
from blindplay.analysis.plots import column_of
from blindplay.analysis.series import legend, select, settings
from blindplay.coordinator.digits import percent
from blindplay.coordinator.estimates import share
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import one_of, whole

CURVES, OUTCOMES, STEPS = 32, 5, 2000


def plot_distribution(source: Source, *, ax: Axes | None = None, exact: bool = True, **where: Any) -> Figure:
    """Draw the share of trials that have stopped by each round. With capped trials it ends below 100%.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        ax: The axes to draw on. By default a new figure is made.
        exact: Also draw the exact law, where it is known.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    data, cells = _chosen(source, where, lambda cell: not fixed_length(cell), "has a stopping condition")
    ax = style.canvas(ax)
    title, labels = legend([settings(cell) for cell in cells])
    curves = [estimates.converged_by(data, cell) for cell in cells]
    first = max(1, min((done.index[0] // 2 for done in curves if len(done)), default=1))
    keys, end, theory = [], first, False
    for index, (cell, label, done) in enumerate(zip(cells, labels, curves, strict=True)):
        look, done = style.look(index, len(cells)), done.iloc[:: -1 - len(done) // STEPS].iloc[::-1]
        capped = cell["figures"]["capped"] / cell["figures"]["trials"]
        last = cell["columns"]["cap"] if capped else done.index[-1]
        ax.step([first, *done.index, last], [0, *done, 1 - capped], where="post", linewidth=1.3, markevery=[-1], **look)
        if exact and (law := estimates.exact_law(cell)):
            grid = np.unique(np.geomspace(min(first, last), last, 400).round())
            ax.step(grid, law.cdf(grid), where="post", color=look["color"], linewidth=4, alpha=0.3, gid="exact")
            theory = True
        keys.append(style.key(label + f" ({percent(capped)} capped)" * bool(capped), **look))
        end = max(end, last)
    _scale_rounds(ax, first, end)
    style.shares(ax)
    keys += [style.key("exact law", linewidth=4, alpha=0.3)] * theory
    return style.finish(ax, cells, title, "round", means.words(cells, "converged"), keys)


def plot_learning(source: Source, measure: str | None = None, *, ax: Axes | None = None, **where: Any) -> Figure:
    """Draw the mean of a measure in each recorded round, with a 95% band. Ended trials keep their last value.

    A metric with a value for each agent or action gets a curve for each, if one cell is chosen and they are few.
    Otherwise the agents' values are averaged.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        measure: A metric, "at_goal" or "welfare". The default is "at_goal", or "welfare" if the game has no goal.
        ax: The axes to draw on. By default a new figure is made.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    data, cells = _chosen(source, where, lambda cell: cell["recorded"]["rounds"], "has trajectories; set `record`")
    valid = traced(cells)
    measure = one_of("measure", column_of(measure or valid[0]), valid)
    cells = [cell for cell in cells if measure in traced([cell])]
    title, labels = legend([settings(cell) for cell in cells])
    described, game = means.measures(cells[0]).get(measure), cells[0]["game"]
    entries, y = (described.entries, described.words) if described else ("one", "share of trials at the goal")
    if entries != "one" and len(cells) == 1 and (width := game["n" if entries == "agent" else "k"]) <= CURVES:
        curves = [estimates.learning_curve(data, cells[0], measure, entry) for entry in range(width)]
        title, labels = cells[0]["title"], [f"{entries} {entry + 1}" for entry in range(width)]
    elif entries == "action":
        raise InputError(f"{measure} has a curve for each action; choose one cell, with up to {CURVES} actions")
    else:
        curves = [estimates.learning_curve(data, cell, measure) for cell in cells]
        y = {"welfare": "mean welfare", "at_goal": y}.get(measure) or means.words(cells, measure)
    ax = style.canvas(ax)
    keys = _draw_curves(ax, curves, labels)
    if measure == "at_goal":
        style.shares(ax)
    return style.finish(ax, cells, title, _round_name(cells), y, keys)


def traced(cells: list[Entry]) -> list[str]:
    """The measures that these cells have in each recorded round."""
    goal = any(cell["game"]["goal"] for cell in cells)
    return ["at_goal"] * goal + ["welfare", *means.metrics(cells, "one", "agent", "action")]


def plot_actions(source: Source, agent: int = 0, *, ax: Axes | None = None, **where: Any) -> Figure:
    """Draw how often one agent of one cell plays each action in each recorded round, with 95% bands.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        agent: The agent's seat, from 0.
        ax: The axes to draw on. By default a new figure is made.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    wanted = f"has recorded actions, up to 16 agents and {CURVES} labelled actions; set `record` and `record_actions`"
    data, cells = _chosen(source, where, has_action_shares, wanted, False)
    if len(cells) > 1:
        raise InputError(f"this plot shows one cell, and {len(cells):,} match; choose one, as in rule='urn'")
    game, seat = cells[0]["game"], whole("agent", agent, 0, cells[0]["game"]["n"] - 1)
    ax, labels = style.canvas(ax), game["labels"][seat]
    curves = [estimates.learning_curve(data, cells[0], "actions", seat, action) for action in range(len(labels))]
    keys = _draw_curves(ax, curves, [f"action {label}" for label in labels])
    style.shares(ax)
    y = f"share of trials, agent {game['agents'][seat]}"
    return style.finish(ax, cells, cells[0]["title"], _round_name(cells), y, keys)


def has_action_shares(cell: Entry) -> bool:
    recorded = cell["recorded"]["rounds"] and cell["recorded"]["actions"]
    return recorded and estimates.has_labels(cell) and cell["game"]["k"] <= CURVES


def plot_outcomes(source: Source, *, ax: Axes | None = None, **where: Any) -> Figure:
    """Draw the commonest outcomes of the last round, with 95% intervals, for games of up to 16 agents with labels.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        ax: The axes to draw on. By default a new figure is made.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    data, cells = _chosen(source, where, estimates.has_outcomes, "stores outcomes, as dispersion games do not")
    ax = style.canvas(ax)
    title, labels = legend([settings(cell) for cell in cells])
    counts = [estimates.outcomes(data, cell) for cell in cells]
    best = {name: part for part, name in sorted((n / c.total(), x) for c in counts for x, n in c.most_common(9))}
    names = sorted(best, key=lambda name: -best[name])[: OUTCOMES + 1]
    rest = any(count.keys() - set(names) for count in counts)
    keys = []
    for index, (count, label) in enumerate(zip(counts, labels, strict=True)):
        hits = [count[name] for name in names]
        hits += [count.total() - sum(hits)] * rest
        rows, look = np.arange(len(hits)) + 0.8 * ((index + 0.5) / len(cells) - 0.5), style.look(index, len(cells))
        ax.barh(rows, np.array(hits) / count.total(), 0.7 / len(cells), color=look["color"])
        shares = [share(hit, count.total()) for hit in hits]
        ax.hlines(rows, [one.low for one in shares], [one.high for one in shares], color="#333333", linewidth=1)
        keys.append(Patch(color=look["color"], label=style.text(label, 30, 3)))
    ax.set_yticks(range(len(names) + rest), [style.text(name, 32) for name in [*names, *["all others"] * rest]])
    ax.set_ylim(max(len(names) + rest, 3) - 0.5, -0.5)
    style.shares(ax, "x")
    return style.finish(ax, cells, title, "share of trials", "outcome of the last round", keys)


def plot_trial(source: Source, *, ax: Axes | None = None, **where: Any) -> Figure:
    """Draw who played what in the first trial of the first cell that kept it. In dispersion games, colour is crowding.

    Args:
        source: A study, its folder, a result of `run`, or a list of results.
        ax: The axes to draw on. By default a new figure is made.
        where: Settings that choose the cells, as in `rule="freeze", loss=[0, 0.1]`.
    """
    wanted = "kept its actions; set `record` and `record_actions`"
    data, cells = _chosen(source, where, lambda cell: cell.get("opening") or cell["recorded"]["actions"], wanted, False)
    cell = next((cell for cell in cells if cell.get("opening")), cells[0])
    rows, game = estimates.history(data, cell), cell["game"]
    if rows.empty:
        raise InputError(f"the opening of {cell['title']} has not been played yet; resume the study")
    ax = style.canvas(ax)
    actions, rounds = np.stack(rows["actions"].tolist()).T, rows["round"].to_numpy()
    seats, labels, final = len(actions), game.get("labels", []), rounds[-1]
    x = "round" if final == len(rounds) else "round (only the recorded ones)"
    shown = np.flatnonzero(np.diff(actions).any(0)).max(initial=0) + 5
    if final == len(rounds) > shown and seats == game["n"]:
        actions, rounds, x = actions[:, :shown], rounds[:shown], f"round (then nobody moves up to round {final:,})"
    kinds, colours, names = _colouring(actions, game)
    shades = ListedColormap([*colours, "white"])
    kinds = np.where(actions < 0, len(colours), kinds)
    ax.imshow(kinds, shades, vmin=-0.5, vmax=len(colours) + 0.5, aspect="auto", interpolation="nearest")
    keys: list[Any] = [Patch(color=c, label=style.text(name, 30)) for c, name in zip(colours, names, strict=False)]
    if not names:
        bar = ax.figure.colorbar(ax.images[-1], ax=ax, label="action", ticks=MaxNLocator(integer=True))
        bar.formatter = FuncFormatter(lambda at, _: f"{at + 1:.0f}")
        bar.ax.set_ylim(-0.5, len(colours) - 0.5)  # the last shade is for absence
    keys += [Patch(facecolor="white", edgecolor=style.GREY, label="absent")] * bool((actions < 0).any())
    if seats <= 32 and len(rounds) <= 36:
        size = 6 if max(actions.shape) > 20 else 8
        for (seat, at), action in np.ndenumerate(actions):
            if action >= 0:
                ink = "white" if np.dot(to_rgb(colours[kinds[seat, at]]), [0.3, 0.6, 0.1]) < 0.5 else "black"
                ax.text(at, seat, str(action + 1), color=ink, ha="center", va="center", fontsize=size)
    if (at_goal := np.flatnonzero(rows["at_goal"].iloc[: len(rounds)])).size:
        ax.plot(at_goal, [-0.5 - seats / 40] * len(at_goal), "ks", markersize=3)
        keys.append(style.key("at the goal", color="black", marker="s", markersize=3, linestyle=""))
    ax.set_ylim(seats - 0.5, -0.5 - seats / 20)
    agents = game["agents"] if len(labels) == seats else range(1, seats + 1)
    for axis, ticks in ((ax.xaxis, rounds), (ax.yaxis, agents)):
        room = min(16, 40 // len(str(ticks[-1]))) if axis is ax.xaxis else 16
        step = next(step for step in (1, 2, 5, 10, 20, 50, 100, len(ticks) // room + 1) if len(ticks) <= room * step)
        places = range(step - 1, len(ticks), step)
        axis.set_ticks(places, [style.text(ticks[at], 16) for at in places])
    y = "agent" if seats == game["n"] else f"agent (the first {seats} of {game['n']:,})"
    return style.finish(ax, [], cell["title"], x, y, keys if names else (), grid=False)


def _draw_curves(ax: Axes, curves: list[Any], labels: list[str]) -> list[Any]:
    looks = [style.look(index, len(curves)) for index in range(len(curves))]
    for curve, look in zip(curves, looks, strict=True):
        ax.plot(curve.index, curve["mean"], linewidth=1.3, markevery=1 + len(curve) // 10, **look)
        ax.fill_between(curve.index, curve["low"], curve["high"], color=look["color"], alpha=0.18, linewidth=0)
    _scale_rounds(ax, min(curve.index[0] for curve in curves), max(curve.index[-1] for curve in curves))
    bare = any((curve["low"].isna() & curve["mean"].notna()).any() for curve in curves)
    note = [style.key("no band where trials are few, equal or skewed", linestyle="")] * bare
    return [style.key(label, **look) for label, look in zip(labels, looks, strict=True)] + note


def _round_name(cells: list[Entry]) -> str:
    return "round" if all(map(fixed_length, cells)) else "round (ended trials keep their last value)"


def _scale_rounds(ax: Axes, first: int, last: int) -> None:
    style.scale(ax, "x", np.geomspace(first, last, 30).round().tolist(), log=last > 30 * first)


def _colouring(actions: Any, game: dict[str, Any]) -> tuple[Any, list[Any], list[str]]:
    """A kind for each choice, a colour for each kind, and their names unless they are too many."""
    if game["disperses"] and game.get("anonymous", True) and len(actions) == game["n"]:
        crowded = np.zeros(actions.shape, int)
        for at, played in enumerate(actions.T):
            _, places, counts = np.unique(played, return_inverse=True, return_counts=True)
            crowded[:, at] = counts[places] > -(-np.count_nonzero(played >= 0) // game["k"])
        names = ["alone", "sharing its action"] if game["n"] <= game["k"] else ["not crowded", "crowded"]
        return crowded, ["#CFE6F5", style.COLOURS[1]], names
    k, labels = game["k"], game.get("labels", [])
    if k > len(style.COLOURS):
        return actions, [colormaps["viridis"](a / (k - 1)) for a in range(k)], []
    names = [" / ".join(dict.fromkeys(own[a] for own in labels if a < len(own))) or str(a + 1) for a in range(k)]
    names = [f"action {a + 1}" + f": {name}" * (name != str(a + 1)) for a, name in enumerate(names)]
    return actions, list(style.COLOURS[:k]), names


def _chosen(
    source: Source, where: dict[str, Any], fits: Callable[[Entry], Any], need: str, few: bool = True
) -> tuple[Evidence, list[Entry]]:
    data = evidence(source)
    cells = [cell for cell in select(data.cells, where) if fits(cell)]
    if not cells:
        raise InputError(f"none of these cells {need}")
    if few and len(cells) > CURVES:
        raise InputError(f"{len(cells):,} cells are too many for one plot; choose up to {CURVES}, as in n=100")
    return data, cells
