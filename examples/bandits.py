"""Plays bandits.toml, and draws what collision sensing is worth.

python examples/bandits.py [STUDY_FOLDER [FIGURE]]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import blindplay

HERE = Path(__file__).parent
RULES = {
    "selfish-ucb:index=klucb": ("Selfish (no sensing)", "#555555"),
    "rho-rand:index=klucb": ("RhoRand", "#D55E00"),
    "musical-chairs": ("Musical Chairs", "#009E73"),
    "mc-top-m:index=klucb": ("MCTopM", "#0072B2"),
}


def main(out="out/bandits", path=HERE.parent / "docs" / "img" / "bandits.png"):
    study = blindplay.sweep(HERE / "bandits.toml", out, watch=blindplay.StudyLive())
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for rule, (label, colour) in RULES.items():
        cells = study.summary.query("rule == @rule")
        trace = study.trace[study.trace.cell.isin(cells.query("name == 'curves'").cell)]
        curve = trace.groupby("round").cumulative_regret.agg(["mean", "sem"])
        left.plot(curve["mean"], color=colour, label=label)
        left.fill_between(curve.index, *(curve["mean"] + z * curve["sem"] for z in (-2, 2)), color=colour, alpha=0.15)
        if rule.startswith("selfish"):
            right.axhline(curve["mean"].iloc[-1], color=colour, linestyle="--", label=label)
        elif len(cells) > 1:
            errors = [text.removeprefix("collided=") or "0" for text in cells.channel_noise]
            means, bars = cells.cumulative_regret_mean, 2 * cells.cumulative_regret_se
            right.errorbar(errors, means, bars, color=colour, marker="o", label=label)
    left.set(title="With a true collision bit", xlabel="round", ylabel="cumulative regret")
    right.set(title="With a faulty one", xlabel="chance that the bit is wrong", ylabel="regret after 10,000 rounds")
    right.set_yscale("log")
    for ax in (left, right):
        ax.spines[["top", "right"]].set_visible(False)
        ax.yaxis.set_major_formatter("{x:,.0f}")
        ax.legend(frameon=False)
    figure.suptitle("Six players on nine arms. Bands and bars reach two standard errors.")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
