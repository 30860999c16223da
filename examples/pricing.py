"""Plays pricing.toml, and draws how much monitoring collusion needs, and how a forced price cut is answered.

python examples/pricing.py [STUDY_FOLDER [FIGURE]]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import blindplay
from blindplay.coordinator.estimates import mean

HERE = Path(__file__).parent
GAME = blindplay.load_game("pricing")
SESSIONS, BEFORE, AFTER = 100, 3, 15


def response(trial):
    """Both prices in each round around a forced move of firm 0, to its best reply to the rival's last price."""
    session = blindplay.step(GAME, "state-q-learning", seed=1, trial=trial).finish()
    profiles = [session.play().actions for _ in range(BEFORE)]
    session.force(0, max(range(GAME.k), key=lambda price: GAME.payoffs([price, profiles[-1][1]])[0]))
    return GAME.prices[profiles + [session.play().actions for _ in range(1 + AFTER)]]


def sight(cell):
    if cell.name == "blind":
        return "no prices seen"
    if cell.channel_noise:
        return f"{float(cell.channel_noise.partition('=')[2]):.0%} replaced at random"
    return (
        f"{cell.loss:.0%} of feedback lost" if cell.loss else f"{cell.delay} rounds late" if cell.delay else "all seen"
    )


def intervals(samples):
    """The low ends and the high ends."""
    return np.transpose([(one.low, one.high) for one in map(mean, samples)])


def main(out="out/pricing", path=HERE.parent / "docs" / "img" / "pricing.png"):
    study = blindplay.sweep(HERE / "pricing.toml", out, watch=blindplay.StudyLive())
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    labels = [sight(cell) for cell in study.summary.itertuples()]
    gains = [study.trials.profit_gain[study.trials.cell == cell] for cell in study.summary.cell]
    left.barh(labels, study.summary.profit_gain_mean, color="#0072B2")
    left.hlines(labels, *intervals(gains), color="black")
    left.invert_yaxis()
    left.set(title="What the firms see of prices", xlabel="profit gain (0 is Nash, 1 is monopoly)", xlim=(-0.1, 1))
    prices, rounds = np.array([response(trial) for trial in range(SESSIONS)]), range(-BEFORE, AFTER + 1)
    for firm, (label, colour) in enumerate([("the firm that is forced", "#D55E00"), ("its rival", "#0072B2")]):
        paths = prices[..., firm]
        right.plot(rounds, paths.mean(0), color=colour, marker="os"[firm], markersize=4, label=label)
        right.vlines(rounds, *intervals(paths.T), color=colour)
    for label, price in (("Nash", GAME.nash_price), ("monopoly", GAME.monopoly_price)):
        right.axhline(price, color="#555555", linestyle=":")
        right.text(AFTER, price + 0.005, label, ha="right", color="#555555")
    right.set(title="A forced price cut", xlabel="rounds since the cut", ylabel="mean price", xticks=rounds[::3])
    right.legend(frameon=False, loc=(0.5, 0.2))
    for ax in (left, right):
        ax.spines[["top", "right"]].set_visible(False)
    figure.suptitle("Two Q-learning firms. Bars are 95% intervals, where the trials are not too skewed for one.")
    figure.savefig(path, dpi=110)
    print("mean prices from the round before the cut:", prices.mean(0)[BEFORE - 1 :].round(3).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
