"""The table that ends a run."""

import math

import numpy as np
from rich.table import Table

from blindplay.cli.text import plain
from blindplay.coordinator.digits import number
from blindplay.coordinator.intervals import mean_interval, share_interval
from blindplay.coordinator.result import Result
from blindplay.protocols.fields import Floats
from blindplay.protocols.specs import format_spec

SHOWN_OUTCOMES, SHOWN_SEATS = 3, 6


def result_table(result: Result) -> Table:
    experiment, rows, trials = result.experiment, result.scores.rows, result.trials
    table = Table("", "", "95% interval", box=None, pad_edge=False, title_justify="left")

    def add(*cells: str) -> None:
        table.add_row(plain(cells[0], "bold"), *map(plain, cells[1:]))

    add("game", experiment.game.name)
    for group, (name, values) in enumerate(result.parameters.items()):
        shown = {key: f"{value:g}" if isinstance(value, float) else value for key, value in values.items()}
        add("" if group else "rule", format_spec(name.partition(":")[0], shown).replace(",", ", "))
    if limits := experiment.restrictions.active():
        add("restrictions", ", ".join(f"{name}={value}" for name, value in limits.items()))
    fixed = experiment.stop.when == "never"
    if fixed:
        add("trials", f"{trials:,} of {experiment.rounds:,} rounds")
        add(f"ended at {experiment.game.goal}", *_share(result.converged, trials))
    else:
        add("converged", *_share(result.converged, trials))
    if result.capped:
        add("hit the cap", f"{result.capped:,} at {experiment.rounds:,} rounds")
        add("mean rounds", f"unknown, above {number(rows['rounds'].mean())}")
    elif not fixed:
        add("mean rounds", *_mean(rows["rounds"]))
    if not fixed and 2 * result.capped < trials:
        add("median rounds", f"{np.quantile(rows['rounds'], 0.5, method='inverted_cdf'):,}")
    if experiment.restrictions.shock:
        lost = int(np.isnan(rows["recovery"]).sum())
        add("rounds to recover", *((f"unknown: {lost:,} trials never did",) if lost else _mean(rows["recovery"])))
    if fixed or result.capped or not experiment.game.disperses:
        add("share of rounds at the goal", *_mean(rows["goal_share"]))
        add("welfare a round", *_mean(rows["welfare"]))
        if not np.isnan(rows["regret"]).any():
            add("regret a round", *_mean(rows["regret"]))
    for labels, count in result.outcomes[:SHOWN_OUTCOMES]:
        named = [label or "-" for label in labels[:SHOWN_SEATS]] + ["…"] * (len(labels) > SHOWN_SEATS)
        add(f"ended on ({', '.join(named)})", *_share(count, trials))
    add("placement", f"{result.placement}, {result.play_seconds:.3g} s of play")
    add("digest", f"{result.digest} (seed {experiment.seed})")
    return table


def _share(hits: int, count: int) -> tuple[str, str]:
    low, high = share_interval(hits, count)
    return f"{hits:,} of {count:,}", f"{low:.1%} to {high:.1%}"


def _mean(values: Floats) -> tuple[str, str]:
    mean = float(values.mean())
    if len(values) < 2:
        return number(mean), ""
    low, high = mean_interval(mean, float(values.std(ddof=1)) / math.sqrt(len(values)), len(values))
    return number(mean), f"{number(low)} to {number(high)}"
