"""How often the intervals of `compare` and of `--precision` hold the exact value: python scripts/interval_coverage.py

Trials are independent, so one long run that is cut into 1,000 pieces stands for 1,000 repetitions.
"""

import numpy as np

import blindplay
from blindplay.analysis.contrasts import paired
from blindplay.coordinator.measures import BUILT_IN
from blindplay.coordinator.precision import Precision, main_estimates

GAME, RULES, MOST = "dispersion:n=4", ("freeze", "basic-simple", "naive"), 2400


def coverage(repetitions: int = 1000) -> dict[str, float]:
    exact = {rule: blindplay.exact(GAME, rule).rounds_mean for rule in RULES}
    played = {rule: blindplay.run(GAME, rule, trials=repetitions * MOST, placement="fused") for rule in RULES}
    hits: dict[str, list[bool]] = {}

    def piece(rule: str, at: int, count: int) -> dict[str, np.ndarray]:
        return {name: played[rule].scores.rows[name][at * MOST :][:count] for name in ("rounds", "capped")}

    def contrast(at: int, count: int) -> tuple[blindplay.Estimate, blindplay.Estimate]:
        return paired(BUILT_IN["rounds"], piece("freeze", at, count), piece("basic-simple", at, count))[0]

    def note(case: str, found: blindplay.Estimate, truth: float) -> None:
        hits.setdefault(case, []).append(found.low <= truth <= found.high)  # a withheld interval counts as a miss

    difference, ratio = exact["freeze"] - exact["basic-simple"], exact["freeze"] / exact["basic-simple"]
    for at in range(repetitions):
        for count in (200, 1000):
            found = contrast(at, count)
            note(f"compare, {count} trials: difference", found[0], difference)
            note(f"compare, {count} trials: ratio", found[1], ratio)
        wanted = Precision(0.15, MOST)
        looks = ((contrast(at, count)[0], count) for count in wanted.counts())
        note("compare, precision 0.15", next(one for one, count in looks if wanted.settled([one], count)), difference)
        for rule, relative in (("freeze", 0.05), ("naive", 0.1), ("naive", 0.05)):
            experiment, rows = played[rule].experiment, piece(rule, at, MOST)
            count = Precision(relative, MOST).wanted(experiment, rows)
            note(f"{rule}, precision {relative}", main_estimates(experiment, rows, count)[0], exact[rule])
    return {case: float(np.mean(found)) for case, found in hits.items()}


if __name__ == "__main__":
    for case, covered in coverage().items():
        print(f"{case:40}{covered:.1%}")
