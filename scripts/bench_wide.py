#!/usr/bin/env python
"""Times every built-in rule at a small and a large size: fused, restricted, recorded, pooled and on actors.

It prints nanoseconds an agent-step. A figure that grows with n shows a cost that is more than linear.
"""

import argparse
import sys
from contextlib import suppress

from rich.console import Console
from rich.table import Table

import blindplay
from blindplay.coordinator.check.rule import fitting_games
from blindplay.rules.catalog import named_rules

ROUNDS, STEPS = 20, 10**6
RESTRICTED = {"loss": 0.05, "delay": 1, "tremble": 0.001}
SIZED = {  # a rule for any other kind of game is timed on its small one alone
    "dispersion": "dispersion:n={n}",
    "colouring": "colouring:n={n},edges={n},k=8",
    "bandits": "bandits:n={n},k={n}",
    "minority": "minority:n={odd}",
    "el-farol": "el-farol:n={n}",
}
COLUMNS = {
    "n=8": (8, "fused", {}),
    "n=100": (100, "fused", {}),
    "n=1,000": (1000, "fused", {}),
    "restricted, n=8": (8, "fused", RESTRICTED),
    "n=1,000 ": (1000, "fused", RESTRICTED),
    "recorded, n=8": (8, "fused", {"record": "log", "record_actions": True}),
    "pooled, n=1,000": (1000, "pooled", {}),
    "actors, n=8": (8, "actors", {}),
}


def nanoseconds(rule: str, n: int, placement: str, settings: dict) -> str:
    """A dash where the rule cannot play at that size, or its state (k x k for `race`) would not fit."""
    small = fitting_games(rule)[0]
    game = SIZED[small.kind].format(n=n, odd=n | 1) if small.kind in SIZED else small if n == 8 else None
    options = {"rounds": ROUNDS, "stop": "never", "workers": 1 if placement == "fused" else None} | settings
    if game:
        with suppress(blindplay.InputError):
            result = blindplay.run(
                game, rule, trials=STEPS // (n * ROUNDS * (1 + 9 * (n > 100))), placement=placement, **options
            )
            return f"{1e9 * result.play_seconds / result.agent_steps:,.0f}"
    return "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", default=sorted(named_rules()))
    parser.add_argument("--fused", action="store_true", help="leave out the placements that start Ray")
    args = parser.parse_args()
    columns = {name: case for name, case in COLUMNS.items() if case[1] == "fused" or not args.fused}
    table = Table("rule", *columns, box=None, pad_edge=False)
    for rule in args.rules:
        print(rule, file=sys.stderr)
        table.add_row(rule, *(nanoseconds(rule, *case) for case in columns.values()))
    Console(width=130).print(table)


if __name__ == "__main__":
    main()
