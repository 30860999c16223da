"""Plays minority.toml, and draws its figure.

python examples/minority.py [STUDY_FOLDER [FIGURE]]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import blindplay
from blindplay.papers.fields.minority import critical_alpha

HERE = Path(__file__).parent
COLOURS = ["#0072B2", "#009E73", "#D55E00"]


def curve(ax, rows, label, colour):
    rows = rows.sort_values("n")
    alpha = 2**rows.memory / rows.n
    ax.errorbar(alpha, rows.volatility_mean, rows.volatility_se, label=label, color=colour, marker="o", markersize=3)


def main(out="out/minority", path=HERE.parent / "docs" / "img" / "minority.png"):
    summary = blindplay.sweep(HERE / "minority.toml", out, watch=blindplay.StudyLive()).summary
    figure = Figure((9, 4), layout="constrained")
    late, noisy = figure.subplots(1, 2, sharex=True, sharey=True)
    for ax, block, column, title in (
        (late, "delay", "delay", "rounds by which feedback is late"),
        (noisy, "noise", "channel_noise", "chance of hearing a random history"),
    ):
        curve(ax, summary[summary.name == "clean"], "0", "black")
        for colour, (level, rows) in zip(COLOURS, summary[summary.name == block].groupby(column), strict=True):
            curve(ax, rows, str(level).removeprefix("history="), colour)
        ax.axhline(1, color="grey", linestyle=":", linewidth=1)
        ax.axvline(critical_alpha(), color="grey", linestyle=":", linewidth=1)
        ax.annotate("coin flips", (2.6, 1.03), color="grey", size=8, ha="right")
        ax.annotate(" transition in theory", (critical_alpha(), 1.3), color="grey", size=8)
        ax.set(xscale="log", yscale="log", xlabel="histories for each agent, 64 / n")
        for axis, ticks in ((ax.xaxis, [0.125, 0.25, 0.5, 1, 2]), (ax.yaxis, [0.2, 0.3, 0.5, 1, 2, 3])):
            axis.set(ticks=ticks, major_formatter="{x:g}", minor_formatter="")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(title=title, frameon=False, ncols=4, columnspacing=1, loc="lower center", bbox_to_anchor=(0.5, 1))
    late.set_ylabel("volatility, with its standard error")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
