"""What all figures share: colours, safe text, scales and legends. Nothing here changes matplotlib's settings."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullFormatter, NullLocator, PercentFormatter

from blindplay.analysis.evidence import Entry
from blindplay.coordinator.estimates import Estimate
from blindplay.protocols.errors import InputError

SIZE = (7.0, 4.0)  # inches
# Okabe and Ito's colour-blind safe palette, with grey for its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
MARKERS = "osDvPXph"  # the upward triangle is kept for lower bounds
GREY = "#555555"
LEGEND_ENTRIES = 16
LONGEST_WORD = 40  # that is kept in one piece


def canvas(ax: Axes | None) -> Axes:
    """The given axes, or new ones that pyplot knows of, so that `plt.show()` and notebooks display them."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=SIZE, layout="constrained").add_subplot()
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def text(content: object, width: int = 70, lines: int = 2) -> str:
    """Wrapped, and never read as mathtext."""
    printable = "".join(char if char.isprintable() else " " for char in str(content))
    width = max([width, *(len(word) for word in printable.split() if len(word) <= LONGEST_WORD)])
    return textwrap.fill(printable, width, max_lines=lines, placeholder=" …", break_on_hyphens=False).replace(
        "$", r"\$"
    )


def look(index: int, count: int) -> dict[str, Any]:
    """Series differ in marker as well as in colour, so that they survive printing in grey."""
    colour = COLOURS[index] if count <= len(COLOURS) else colormaps["viridis"](0.9 * index / (count - 1))
    return {"color": colour, "marker": MARKERS[index % len(MARKERS)], "markersize": 4.5}


def key(label: str, color: Any = GREY, **style: Any) -> Line2D:
    return Line2D([], [], label=text(label, 30, 3), color=color, **style)


def withheld(estimates: Sequence[Estimate]) -> list[Line2D]:
    """A key that says why some points have no interval, since they would otherwise look exact."""
    reasons = sorted({one.withheld for one in estimates} - {""})
    return [key(f"some have no interval: {', '.join(reasons)}", linestyle="")] * bool(reasons)


def scale(ax: Axes, which: str, values: Sequence[float], log: bool | None = None) -> None:
    """Logarithmic where the values are spread that way, with plain numbers as ticks."""
    axis, set_scale = (ax.xaxis, ax.set_xscale) if which == "x" else (ax.yaxis, ax.set_yscale)
    points = np.unique([value for value in values if np.isfinite(value)])
    positive = points[points > 0]
    if not len(positive) or points[0] < 0:
        return
    if len(points) == 1:
        axis.set_ticks(points)
        return
    span = positive[-1] / positive[0]
    if log is None:
        log = span >= 10 and np.median(positive) < positive[-1] / 3
    if log and points[0] == 0 and which == "x":
        set_scale("symlog", linthresh=positive[0], linscale=0.4)
    elif log and points[0] > 0 and span >= 2:
        set_scale("log")
    else:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=bool((points % 1 == 0).all())))
        return
    room = 64 / max(len(f"{point:,.8g}") for point in points[:12])  # about how many labels fit side by side
    if which == "x" and len(points) <= 12 and np.diff(np.log(positive)).min(initial=9) > np.log(span) / room:
        axis.set_ticks(points)
        axis.set_minor_locator(NullLocator())
    elif span < 100:
        steps = np.outer(10.0 ** np.arange(-12, 19), [1, 2, 5] if span > 6 else [1, 1.5, 2, 3, 4, 6]).ravel()
        axis.set_ticks([0] * int(points[0] == 0) + [*steps[(steps > positive[0] / 1.15) & (steps < points[-1] * 1.15)]])
    crowded = which == "x" and points[-1] >= 10**6 and not isinstance(axis.get_major_locator(), FixedLocator)
    if points[-1] < 10**7 and not crowded:  # otherwise they are powers of ten
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.8g}"))
    axis.set_minor_formatter(NullFormatter())


def shares(ax: Axes, which: str = "y") -> None:
    (ax.set_xlim if which == "x" else ax.set_ylim)(-0.03, 1.03)
    (ax.xaxis if which == "x" else ax.yaxis).set_major_formatter(PercentFormatter(1))


def finish(
    ax: Axes, cells: Sequence[Entry], title: str, x: str, y: str, keys: Sequence[Any] = (), grid: bool = True
) -> Figure:
    """The legend stands beside the axes, where it can cover no data."""
    if any(cell["figures"]["status"] != "finished" for cell in cells):
        title = f"UNFINISHED: {title}"  # a figure travels without its page
    ax.set_title(text(title, 60), loc="left", fontsize="medium")
    ax.set(xlabel=text(x), ylabel=text(y, 45), axisbelow=True)
    if grid:
        ax.grid(color="#e6e6e6", linewidth=0.6)
    if len(keys) > LEGEND_ENTRIES:
        keys = [*keys[:8], key(f"and {len(keys) - 12:,} more", linestyle=""), *keys[-4:]]
    if keys:
        labels = [one.get_label() for one in keys]
        ax.legend(keys, labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize="small")
    return ax.figure.figure  # type: ignore[return-value]  # the outer figure, also from within a subfigure
