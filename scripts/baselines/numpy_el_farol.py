"""The El Farol bar in NumPy, with the predictors of Mesa's example and its random opening history.

It shares no code with blindplay, and prints the mean crowd of 200 trials with its standard error.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

AGENTS, CAPACITY, PREDICTORS, WEEKS = 100, 60, 10, 10


def mean_crowd(rng, rounds=1000, burn_in=500):
    weights = rng.uniform(-1, 1, (AGENTS, PREDICTORS, WEEKS + 1))
    crowds = list(rng.integers(0, 100, 2 * WEEKS))
    for _ in range(rounds):
        recent = np.array(crowds[-2 * WEEKS :], float)
        forecasts = 100 * weights[..., :1] + weights[..., 1:] @ sliding_window_view(recent, WEEKS).T
        best = np.abs(forecasts[..., :-1] - recent[WEEKS:]).sum(-1).argmin(1)
        crowds.append((forecasts[np.arange(AGENTS), best, -1] <= CAPACITY).sum())
    return np.mean(crowds[burn_in - rounds :])


if __name__ == "__main__":
    means = [mean_crowd(np.random.default_rng(seed)) for seed in range(200)]
    print(f"{np.mean(means):.2f} ± {np.std(means, ddof=1) / len(means) ** 0.5:.2f}")
