"""Find a rule's best parameters for a game and its restrictions."""

import argparse
import json

from blindplay.cli import options
from blindplay.protocols.specs import parse_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_experiment(parser, metric="what to improve, such as welfare or fairness; default rounds")
    add = parser.add_argument
    add("--rule", action=options.Several, required=True, help="such as q-learning, or my_rules.py:Mine")
    add("--vary", action="append", required=True, metavar="NAME=LOW..HIGH", help="a parameter's range; may be repeated")
    add("--trials", type=parse_value, metavar="N", help="for each candidate; default 100")
    add("--candidates", type=parse_value, metavar="N", help="about how many to try; default 30 for each parameter")
    options.add_workers(parser)
    add("--json", action="store_true", default=False, help="print the result as one JSON object")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--maximize", action="store_true", default=None, help="higher is better, if the metric does not say")
    add("--minimize", action="store_false", default=None, dest="maximize", help="lower is better")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.cli.live import Live
    from blindplay.cli.result import Figures
    from blindplay.search.tune import tune

    done = tune(**options.keywords(args), watch=Live())
    if args.json:
        print(json.dumps(done.summary()))
        return 0
    result, table = done.result, Figures()
    table.add("game", result.experiment.game.name)
    table.add("rule", done.rule)
    table.add_restrictions(result.experiment)
    table.add(done.measure.words, *done.estimate.texts())
    if result.capped:
        table.add("hit the cap", f"{result.capped:,} at {result.experiment.rounds:,} rounds")
    table.add("measured on", f"{result.trials:,} fresh trials (seed {result.experiment.seed})")
    table.add("searched", f"{done.candidates:,} candidates, {done.search_trials:,} trials")
    if done.at_ends:
        table.add("at an end of its range", ", ".join(done.at_ends))
    Console().print(table)
    return 0
