"""Draws an automaton's state diagram."""

import math

from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from blindplay.analysis.style import GREY, key, look, text
from blindplay.search.automaton import Automaton


def draw(automaton: Automaton, symbols: list[str]) -> Figure:
    """Each state is a box that lists its moves. An arrow has its symbol's colour, and is dashed if a coin decides."""
    boxes = [
        "\n".join([f"state {state}" + " (start)" * (not state), *(text(f"{x}: {y}", 48, 3) for x, y in lines)])
        for state, lines in enumerate(automaton.describe(symbols))
    ]
    wide = 0.075 * max(len(line) for box in boxes for line in box.split("\n"))  # in inches, as all else here
    tall = 0.17 * max(box.count("\n") + 2 for box in boxes)
    radius = 0.5 / math.sin(math.pi / len(boxes)) if len(boxes) > 1 else 0.0  # neighbours are then 1 apart
    angles = [math.pi * (1 - 2 * state / len(boxes)) for state in range(len(boxes))]
    places = [(radius * (wide + 0.9) * math.cos(at), radius * (tall + 1.3) * math.sin(at)) for at in angles]
    right = max(abs(x) for x, _ in places) + max(wide / 2 + 0.3, 1.0)
    top = max(abs(y) for _, y in places) + tall / 2 + 0.7
    figure = Figure((2 * right, 2 * top))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-right, right), ylim=(-top, top))
    ax.set_axis_off()
    style = {"boxstyle": "round,pad=0.6", "facecolor": "#f4f4f4", "edgecolor": GREY}
    drawn = [
        ax.text(*place, box, ha="center", va="center", multialignment="left", size=9, bbox=style, zorder=2)
        for place, box in zip(places, boxes, strict=True)
    ]
    arrows: dict[tuple[int, int], list[tuple[int, bool]]] = {}
    for state, symbol, (heads, tails) in automaton.entries():
        for target in sorted({heads.state, tails.state} - {state}):
            arrows.setdefault((state, target), []).append((symbol, heads.state == tails.state))
    for (state, target), causes in arrows.items():
        for place, (symbol, sure) in enumerate(causes):
            arrow = FancyArrowPatch(
                places[state],
                places[target],
                patchA=drawn[state].get_bbox_patch(),
                patchB=drawn[target].get_bbox_patch(),
                connectionstyle=f"arc3,rad={0.08 + 0.2 * place / len(causes)}",
                arrowstyle="-|>",
                mutation_scale=14,
                color=look(symbol, len(symbols))["color"],
                linestyle="-" if sure else "--",
                zorder=3,  # an arrow ends at the boxes, whose sizes are known once they are drawn
            )
            ax.add_patch(arrow)
    if used := sorted({symbol for causes in arrows.values() for symbol, _ in causes}):
        keys = [key(text(symbols[symbol]), look(symbol, len(symbols))["color"]) for symbol in used]
        keys.append(key("on a coin flip", linestyle="--"))
        figure.legend(handles=keys, loc="lower center", ncols=min(4, len(keys)), frameon=False, fontsize=8)
    return figure
