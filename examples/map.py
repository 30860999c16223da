"""Plays map.toml, and draws the README's two figures.

python examples/map.py [STUDY_FOLDER [FIGURE_FOLDER]]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import blindplay

HERE = Path(__file__).parent
# For each channel: the paper's rules that can run on it, and the best others.
CHANNELS = {
    "mdo-bit": (["naive"], []),
    "collided": (["freeze"], ["private-sweep", "fold-then-sweep"]),
    "own-count": (["freeze", "q-learning"], ["split"]),
    "singles": (["basic-simple"], ["park"]),
    "all-counts": (["extended-simple"], ["park-blocks"]),
    "full-profile": (["extended-simple"], ["history-rank"]),
}
PAPER = [{"color": "#D55E00", "marker": "s"}, {"color": "#E69F00", "marker": "v"}]
OTHER = [{"color": "#0072B2", "marker": "o"}, {"color": "#009E73", "marker": "D"}]
FAULTS = {"noise": "noise", "delay": "delay, in rounds", "loss": "share of feedback lost"}


def draw(ax, study, channel, block, x):
    """One channel's rules. Where trials hit the cap the mean is unknown, so an open triangle marks a lower bound."""
    knows = {rule["name"]: rule["knows"] for cell in study.cells.values() for rule in cell["rules"]}
    paper, others = CHANNELS[channel]
    for place, (rule, look) in enumerate([*zip(paper, PAPER, strict=False), *zip(others, OTHER, strict=False)]):
        rows = study.summary.query("name == @block and rule == @rule").sort_values(x).reset_index()
        at = rows[x] if x == "n" else rows.index + 0.14 * (place - (len(paper + others) - 1) / 2)
        facts = (", " if x == "n" else "\n") + "knows " + (", ".join(knows[rule]) or "nothing")
        label = rule + " (paper)" * (rule in paper) + facts
        ax.plot(at, rows.rounds_mean, label=label, markersize=4, **look)
        ax.vlines(at, rows.rounds_low, rows.rounds_high, color=look["color"])
        ax.plot(at, rows.rounds_mean.fillna(rows.rounds_at_least), ":", color=look["color"], linewidth=0.8)
        ax.plot(at, rows.rounds_at_least, "^", color=look["color"], markerfacecolor="white")
        if x != "n":
            ax.set_xticks(rows.index, [f"{value:g}" for value in rows[x]])
            for row in rows[rows.capped > 0].itertuples():
                share = f"{100 * row.capped / row.trials:.3g}%"
                ax.text(row.Index, 1500 * 1.9**place, share, color=look["color"], ha="center", size=7.5, weight="bold")
    ax.set_yscale("log")
    ax.yaxis.set(major_formatter="{x:,.0f}", minor_formatter="")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#e6e6e6")


def legend(ax, channel):
    where = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0, "alignment": "left"}
    ax.legend(title=channel, title_fontproperties={"weight": "bold"}, fontsize=8.5, frameon=False, **where)


def draw_map(study):
    figure = Figure((10, 6.6), layout="constrained")
    for ax, channel in zip(figure.subplots(2, 3, sharex=True, sharey="row").flat, CHANNELS, strict=True):
        draw(ax, study, channel, "size", "n")
        if channel in list(CHANNELS)[3:]:  # the upper row's scale would hide it
            sizes = sorted(set(study.summary.query("name == 'size'").n))
            bounds = [blindplay.lower_bound(f"dispersion:n={n}") for n in sizes]
            ax.plot(sizes, bounds, ":", color="#555555", label="lower bound for any rule")
        legend(ax, channel)
        ax.set(xscale="log", xlabel="agents = actions, n", ylabel="mean rounds to disperse")
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.label_outer()
    figure.axes[3].set_yticks([2, 3, 5, 10, 20])
    figure.suptitle("Rounds until every agent first has an action to itself, by channel. The two rows differ in scale.")
    return figure


def draw_degradation(study):
    figure = Figure((11, 8), layout="constrained")
    channels = list(CHANNELS)[1:]
    for row, fault in zip(figure.subplots(3, len(channels), sharey=True), FAULTS, strict=True):
        for ax, channel in zip(row, channels, strict=True):
            draw(ax, study, channel, fault, fault)
            ax.set(xlabel=FAULTS[fault], xlim=(-0.5, 3.5), ylim=(2, 11000))
        row[0].set_ylabel("mean rounds to disperse")
    for ax, channel in zip(figure.axes, channels, strict=False):
        legend(ax, channel)
    figure.supxlabel("Noise is the chance of a wrong bit or count; for q-learning, the deviation of payoffs.", size=9)
    cell = study.summary.query("name == 'noise'").iloc[0]
    figure.suptitle(
        f"Noisy, late and lost feedback, n = k = {cell.n}. Each rule reads only the channel that it needs.\n"
        f"Triangles are lower bounds; above them is the share of trials that had not dispersed in {cell.cap:,} rounds."
    )
    return figure


def main(out="out/map", figures=HERE.parent / "docs" / "img"):
    study = blindplay.sweep(HERE / "map.toml", out, watch=blindplay.StudyLive())
    Path(figures).mkdir(parents=True, exist_ok=True)
    for name, figure in (("map", draw_map(study)), ("degradation", draw_degradation(study))):
        path = Path(figures, f"{name}.png")
        figure.savefig(path, dpi=150)
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path)  # a third of the size
        print(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
