"""Sets `tune` against a fine grid of Q-learning's temperature at n = 64: python scripts/tune_check.py"""

import numpy as np

import blindplay

GAME, LOW, HIGH = "dispersion:n=64", 1e-4, 0.02
POINTS, TRIALS, JUDGING = 41, 1000, 10_000


def rounds(rule: str, trials: int, seed: int) -> float:
    """A capped trial counts as the cap, which is four times the best mean or more."""
    return blindplay.run(GAME, rule, trials=trials, rounds=400, seed=seed, placement="fused").rows["rounds"].mean()


if __name__ == "__main__":
    grid = [f"q-learning:temperature={x:.3g}" for x in np.geomspace(LOW, HIGH, POINTS)]
    best = min(grid, key=lambda rule: rounds(rule, TRIALS, seed=100))
    tuned = blindplay.tune(GAME, "q-learning", {"temperature": (LOW, HIGH)})
    print(f"grid: {best}, from {POINTS * TRIALS:,} trials")
    print(f"tune: {tuned.rule}, from {tuned.search_trials + tuned.result.trials:,} trials")
    print("tune over grid:", blindplay.compare(GAME, [tuned.rule, best], trials=JUDGING, seed=200).contrasts[0].ratio)
