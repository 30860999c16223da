"""Searches each channel with more and more states of memory, and draws the README's figure.

python examples/search_figure.py [SEARCH_FOLDER [FIGURE_FOLDER]]

It takes a few minutes, and resumes if it is interrupted.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import blindplay

HERE = Path(__file__).parent
GAME, STATES = "dispersion:n=8", (1, 2, 4, 6)
CHANNELS = ("mdo-bit", "collided", "collided+mdo-bit", "own-count", "singles", "all-counts")
BUDGET, COLLIDED_BUDGET = 4 * 10**8, 10**9  # for each search; on `collided`, for each state
FOUND, BUILT_IN, BOUND = "#0072B2", "#D55E00", "#555555"


def searches(channel, out, collided):
    """Each search builds on the one with fewer states, and on what was found with `collided` alone."""
    found = []
    for at, states in enumerate(STATES):
        settings = {"budget": BUDGET, "climbers": 4, "start": found[-1:] + collided[at : at + 1]}
        settings |= {"collided": {"budget": states * COLLIDED_BUDGET, "climbers": 16}, "mdo-bit": {"trials": 4000}}.get(
            channel, {}
        )
        found.append(blindplay.search(GAME, channel, states, Path(out, f"{channel}-{states}.py"), **settings))
        print(channel, states, found[-1].found.estimate, flush=True)
    return found


def draw(ax, channel, found):
    estimates, rival, bound = [one.found.estimate for one in found], found[-1].rival, found[-1].bound
    ax.plot(STATES, [one.value for one in estimates], "o-", color=FOUND, markersize=4, label="best rule found")
    ax.vlines(STATES, [one.low for one in estimates], [one.high for one in estimates], color=FOUND)
    for states, one in zip(STATES, estimates, strict=True):
        place = {"xytext": (6, 6), "textcoords": "offset points", "ha": "center"}
        ax.annotate("≥" * one.at_least + f"{one.value:.3g}", (states, one.value), size=8, color=FOUND, **place)
    lines = [(rival.name, rival.estimate.value, BUILT_IN, "--"), ("lower bound", bound, BOUND, ":")]
    for name, value, color, style in lines:
        ax.axhline(value, color=color, linestyle=style, label=f"{name}, {value:.3g}")
    ax.set(xticks=STATES, xlim=(0.6, 6.4), ylim=(0, 1.7 * max(estimates[0].value, rival.estimate.value)))
    ax.set_title(channel, loc="left", weight="bold", size=10)
    ax.legend(fontsize=8, frameon=False, loc="upper right")
    ax.spines[["top", "right"]].set_visible(False)


def main(out="out/search", figures=HERE.parent / "docs" / "img"):
    Path(out).mkdir(parents=True, exist_ok=True)
    figure = Figure((10, 6), layout="constrained")
    found = {}
    for ax, channel in zip(figure.subplots(2, 3, sharex=True).flat, CHANNELS, strict=True):
        found[channel] = searches(channel, out, found.get("collided", []))
        draw(ax, channel, found[channel])
    figure.supxlabel("states of memory", size=10)
    figure.supylabel("mean rounds to a dispersion that lasts", size=10)
    figure.suptitle(
        "What a search finds for 8 agents on 8 actions, on fresh trials. The panels differ in scale.\n"
        "The dashed line is the best built-in rule on the channel, whose memory is not limited.",
        size=11,
    )
    figure.savefig(path := Path(figures, "search.png"), dpi=130)
    print(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
