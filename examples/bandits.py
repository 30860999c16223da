"""Plays bandits.toml, and draws what collision sensing is worth.

python examples/bandits.py [STUDY_FOLDER [FIGURE]]
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import blindplay
from blindplay.coordinator.estimates import mean

HERE = Path(__file__).parent
RULES = {
    "selfish-ucb:index=klucb": ("Selfish (no sensing)", "#555555"),
    "rho-rand:index=klucb": ("RhoRand", "#D55E00"),
    "musical-chairs": ("Musical Chairs", "#009E73"),
    "mc-top-m:index=klucb": ("MCTopM", "#0072B2"),
}


def intervals(rows, by):
    found = {key: vars(mean(regrets)) for key, regrets in rows.groupby(by).cumulative_regret}
    return pd.DataFrame.from_dict(found, orient="index")


def main(out="out/bandits", path=HERE.parent / "docs" / "img" / "bandits.png"):
    study = blindplay.sweep(HERE / "bandits.toml", out, watch=blindplay.StudyLive())
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for rule, (label, colour) in RULES.items():
        cells = study.summary.query("rule == @rule")
        trace = study.trace[study.trace.cell.isin(cells.query("name == 'curves'").cell)]
        curve = intervals(trace, "round")
        left.plot(curve.value, color=colour, label=label)
        left.fill_between(curve.index, curve.low, curve.high, color=colour, alpha=0.15)
        if rule.startswith("selfish"):
            right.axhline(curve.value.iloc[-1], color=colour, linestyle="--", label=label)
        elif len(cells) > 1:
            errors = [text.removeprefix("collided=") or "0" for text in cells.channel_noise]
            ends = intervals(study.trials, "cell").loc[cells.cell]
            right.plot(errors, ends.value, color=colour, marker="o", label=label)
            right.vlines(errors, ends.low, ends.high, color=colour)
    left.set(title="With a true collision bit", xlabel="round", ylabel="cumulative regret")
    right.set(title="With a faulty one", xlabel="chance that the bit is wrong", ylabel="regret after 10,000 rounds")
    left.set_ylim(0, 3200)  # room for the legend
    right.set_yscale("log")
    for ax in (left, right):
        ax.spines[["top", "right"]].set_visible(False)
        ax.yaxis.set_major_formatter("{x:,.0f}")
        ax.legend(frameon=False, loc="upper left")
    figure.suptitle(
        "Six players on nine arms. Bands and bars are 95% intervals, where the trials are not too skewed for one."
    )
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
