"""Play a game with one rule, or with a mix of rules."""

import argparse
import json

from blindplay.cli import options
from blindplay.protocols.specs import parse_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_experiment(parser)
    add = parser.add_argument
    add("--rule", action="append", required=True, help="such as freeze, urn:balls=1 or my_rules.py:Mine; repeat to mix")
    add("--trials", type=parse_value, metavar="N", help="default 100, or at most 10^6 with --precision")
    add("--precision", type=parse_value, metavar="X", help="play until the interval is within this share of the mean")
    options.add_workers(parser, "actors (default up to 16 agents a node), pooled (past that) or fused")
    add("--out", metavar="DIR", help="store the trials there, as a study of one cell; the same command again resumes")
    add("--no-audit", dest="audit", action="store_false", help="with --out, do not check fused trials on actors")
    add("--record", type=parse_value, metavar="EVERY", help="keep welfare and goal every so many rounds, or `log`")
    add("--record-actions", action="store_true", help="also keep everyone's action in the recorded rounds")
    add(
        "--replay",
        action="store_true",
        default=False,
        help="first show the opening of trial 0, slowly enough to follow",
    )
    add("--json", action="store_true", default=False, help="print the result as one JSON object")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.cli.live import Live, replay
    from blindplay.cli.result import result_table
    from blindplay.studies.run import run

    settings = options.keywords(args, "replay")
    if args.replay:
        replay(**settings)
    result = run(**settings, watch=Live())
    if args.json:
        print(json.dumps(result.summary()))
    else:
        Console().print(result_table(result))
    return 0
