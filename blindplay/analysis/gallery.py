"""Chooses the figures that suit a study."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from blindplay.analysis import means, plots, trial_plots
from blindplay.analysis.estimates import has_outcomes
from blindplay.analysis.evidence import Entry, Evidence, fixed_length
from blindplay.analysis.series import Settings, along, axes, grouped, settings
from blindplay.analysis.style import COLOURS, SIZE
from blindplay.games.colouring import Colouring

T = TypeVar("T")
ROWS = 20  # of a comparison


@dataclass(frozen=True, eq=False)
class Sketch:
    """A figure that is not drawn yet."""

    section: str
    name: str
    caption: str
    draw: Callable[..., Any]  # takes `ax`
    height: float = SIZE[1]
    game: Hashable = None


def choose(data: Evidence, most: int) -> tuple[dict[str, Sketch], list[Sketch]]:
    """At most `most` figures of each kind, by their file names, and those left out. Each game gets its turn."""
    chosen: dict[str, Sketch] = {}
    left = []
    for kind in grouped(_sketches(data), lambda sketch: sketch.name):
        games = grouped(kind, lambda sketch: sketch.game)
        quota = next((q for q in range(1, len(kind)) if sum(min(q, len(game)) for game in games) >= most), len(kind))
        taken = _spread([sketch for game in games for sketch in _spread(game, quota)], most)
        chosen |= {sketch.name + f"-{at + 1}" * bool(at): sketch for at, sketch in enumerate(taken)}
        left += [sketch for sketch in kind if sketch not in taken]
    return chosen, left


def _spread(items: list[T], most: int) -> list[T]:
    """Evenly spaced, and ending with the last, which is usually the largest."""
    return items if len(items) <= most else [items[(at + 1) * len(items) // most - 1] for at in range(most)]


def _sketches(data: Evidence) -> Iterator[Sketch]:
    cells = [cell for cell in data.cells if cell["figures"]["trials"]]
    yield from _means(data, cells)
    for panel in _panels([cell for cell in cells if not fixed_length(cell)], settings):
        caption = "Trials that had stopped by each round. A curve that ends below 100% ends at the cap."
        yield _sketch(data, "Distribution", "distribution", caption, trial_plots.plot_distribution, panel)
    for measure in means.metrics(cells, "agent", "action"):
        for panel in _panels([cell for cell in cells if measure in means.metrics([cell], "agent", "action")], settings):
            described = means.measures(panel[0])[measure]
            caption = f"{described.words.capitalize()} of each {described.entries}, with 95% intervals."
            draw = partial(plots.plot_entries, measure=measure)
            yield _sketch(data, "Means", f"{measure}-of-each", caption, draw, panel)
    yield from _learning(data, [cell for cell in cells if cell["recorded"]["rounds"]])
    for cell in filter(trial_plots.has_action_shares, cells):
        for seat in range(min(2, cell["game"]["n"])):
            caption = "How often one agent plays each action, with 95% bands."
            yield _sketch(data, "Learning", "actions", caption, partial(trial_plots.plot_actions, agent=seat), [cell])
    # A graph's colours are interchangeable, so hardly two trials end alike.
    for panel in _panels([x for x in cells if has_outcomes(x) and x["game"]["kind"] != Colouring.kind], settings):
        caption = "The commonest outcomes of the last round, with 95% intervals, in up to about a million trials."
        yield _sketch(data, "Outcomes", "outcomes", caption, trial_plots.plot_outcomes, panel)
    for cell in cells:
        if cell.get("opening") and list(data.read("openings", cell, ["round"])):
            caption = "Who played what in the opening of the first trial. Any numbers in the grid are actions."
            yield _sketch(data, "One trial", "trial", caption, trial_plots.plot_trial, [cell])


def _learning(data: Evidence, cells: list[Entry]) -> Iterator[Sketch]:
    for measure in trial_plots.traced(cells):
        having = [cell for cell in cells if measure in trial_plots.traced([cell])]
        if measure in means.metrics(cells, "action"):
            panels = [[cell] for cell in having if cell["game"]["k"] <= trial_plots.CURVES]
        else:
            panels = _panels(having, settings)
        name = {"at_goal": "trials at the goal", "welfare": "mean welfare"}.get(measure, measure.replace("_", " "))
        caption = f"{name.capitalize()} in the recorded rounds, with 95% bands."
        draw = partial(trial_plots.plot_learning, measure=measure)
        yield from (_sketch(data, "Learning", f"learning-{measure}", caption, draw, panel) for panel in panels)


def _means(data: Evidence, cells: list[Entry]) -> Iterator[Sketch]:
    plotted = set()
    for x in axes(cells):
        for panel in _panels([one for one in along(cells, x) if len(one.x) > 1], lambda one: one.settings):
            shown = [cell for one in panel for cell in one.cells]
            plotted |= {cell["id"] for cell in shown}
            for measure in _measures(shown):
                caption = f"{means.words(shown, measure).capitalize()} against {x}, with 95% intervals."
                draw = partial(plots.plot_against, x=x, measure=measure)
                yield _sketch(data, "Means", f"{measure}-by-{x}", caption, draw, shown)
    for group in grouped((cell for cell in cells if cell["id"] not in plotted), fixed_length):
        for shown in _chunks(group, ROWS) if len(group) > 1 else ():
            for measure in _measures(shown):
                caption = f"{means.words(shown, measure).capitalize()}, with 95% intervals."
                draw = partial(plots.plot_comparison, measure=measure)
                yield _sketch(data, "Means", measure, caption, draw, shown, 1.4 + 0.32 * len(shown))


def _sketch(
    data: Evidence, section: str, name: str, caption: str, plot: Any, cells: list[Entry], height: float = SIZE[1]
) -> Sketch:
    draw = partial(plot, data, cell=[cell["id"] for cell in cells])
    return Sketch(section, name, caption, draw, height, (settings(cells[0])["game"], fixed_length(cells[0])))


def _measures(cells: Sequence[Entry]) -> list[str]:
    def known(measure: str) -> list[bool]:
        return [means.has_mean(cell, measure) for cell in cells]

    if fixed_length(cells[0]):
        wanted = ["goal_share", "regret" if all(known("regret")) else "welfare"]
    else:
        capped = [bool(cell["figures"]["capped"]) for cell in cells]
        # Where every mean is only a bound, a plot of them shows the cap and little else.
        wanted = ["rounds"] * (not all(capped)) + ["converged"] * any(capped)
    peak = any(cell["figures"]["converged"] < cell["figures"]["trials"] for cell in cells)
    wanted += ["recovery", *["peak"] * peak, *means.metrics(cells, "one", "agent")]
    return [measure for measure in dict.fromkeys(wanted) if any(known(measure))]


def _panels(items: list[T], described: Callable[[T], Settings]) -> list[list[T]]:
    """Groups of no more items than there are colours. Rules are parted last, since people compare those."""

    def split(group: list[T], keys: list[str]) -> list[list[T]]:
        if len(group) <= len(COLOURS) or not keys:
            return _chunks(group, len(COLOURS))
        parts = grouped(group, lambda item: described(item).get(keys[0]))
        if 2 * len(parts) > len(group) and keys[0] != "name":  # it would leave most figures with one curve
            parts = [group]
        return [panel for part in parts for panel in split(part, keys[1:])]

    keys = dict.fromkeys(["name", *reversed([*dict.fromkeys(key for item in items for key in described(item))])])
    kinds = grouped(items, lambda item: (described(item)["game"], described(item)["stop"]))
    return [panel for kind in kinds for panel in split(kind, list(keys))]


def _chunks(items: list[T], most: int) -> list[list[T]]:
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
