"""Search for the best rule with a few states of memory on a channel."""

import argparse
import json

from blindplay.cli import options
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import parse_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_experiment(
        parser,
        metric="what to improve, such as welfare or fairness; default rounds",
        channel="what the agents hear, such as collided, collided+mdo-bit or my_channels.py:Mine",
    )
    add = parser.add_argument
    add("--states", type=parse_value, required=True, metavar="N", help="of memory, at most")
    add("--out", required=True, metavar="FILE.py", help="the rule file to write; the same command again resumes")
    add("--hold", type=parse_value, metavar="N", help="rounds that the goal must last; default 20")
    add("--budget", type=parse_value, metavar="STEPS", help="agent steps to spend; default 6e9")
    add("--climbers", type=parse_value, metavar="N", help="rules improved side by side, a core each; default 16")
    add("--start", metavar="FILE.py", help="the --out of an earlier search, to build on")
    add("--trials", type=parse_value, metavar="N", help="fresh trials for the result; default 20,000")
    add("--workers", type=parse_value, metavar="N", help="cores to use; default all")
    add("--address", metavar="ADDR", help="join this Ray cluster")
    add("--json", action="store_true", default=False, help="print the result as one JSON object")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--maximize", action="store_true", default=None, help="higher is better, if the metric does not say")
    add("--minimize", action="store_false", default=None, dest="maximize", help="lower is better")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.cli.search_view import SearchLive, finding_table, states_table
    from blindplay.search.search import search

    if "channel" not in args:
        raise InputError("say what the agents hear, as in --channel collided")
    try:
        finding = search(**options.keywords(args), watch=SearchLive())
    except KeyboardInterrupt as error:
        raise KeyboardInterrupt(*error.args, "(the same command resumes the search)") from None
    if args.json:
        print(json.dumps(finding.summary()))
    else:
        Console().print(states_table(finding.automaton, finding.symbols), "", finding_table(finding))
    return 0
