"""Small rules and shortcuts that several test files use."""

import subprocess
import sys

import numpy as np

import blindplay
from blindplay import Ints, MdoBit, Rule


def fused(game, rule, trials=100, **settings):
    return blindplay.run(game, rule, trials=trials, placement="fused", workers=1, **settings)


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "blindplay", *map(str, arguments)], capture_output=True, text=True, **options
    )


def actions_of(result):
    """[trial, round, seat], from a run of fixed length that recorded every round."""
    return result.scores.trace["actions"].reshape(result.trials, result.experiment.rounds, -1)


def hall(values, mean):
    """Student's statistic for this mean, after Hall's transformation."""
    from scipy import stats

    count, skew = len(values), stats.skew(values)
    x = (np.mean(values) - mean) / np.std(values, ddof=1)
    return count**0.5 * (x + skew * x**2 / 3 + skew**2 * x**3 / 27 + skew / (6 * count))


class Scripted(Rule):
    """Plays script[round - 1, seat]."""

    sees, knows = MdoBit, ("seat", "labels", "clock")
    script: Ints = np.zeros((1, 1), int)

    def act(self, rng):
        return self.script[(self.round - 1) % len(self.script), self.seat]
