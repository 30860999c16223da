"""Play a game with one rule, or with a mix of rules."""

import argparse
import json
from dataclasses import fields

from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.specs import parse_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS  # the defaults are those of `blindplay.run`
    add = parser.add_argument
    add("game", metavar="GAME", help="a name such as dispersion:n=8, or a file; see `blindplay list`")
    add("--rule", action="append", required=True, help="such as freeze, urn:balls=1 or my_rules.py:Mine; repeat to mix")
    add("--trials", type=parse_value, metavar="N", help="default 100")
    add("--rounds", type=parse_value, metavar="N", help="the cap (default 10^6), or with no stop the length (1,000)")
    add("--stop", metavar="WHEN", help="goal (default in dispersion games), never, or dominant:share=0.9,window=1000")
    add("--seed", type=parse_value, metavar="S", help="default 0")
    add("--placement", metavar="NAME", help="actors (default up to 16 agents a node), pooled (past that) or fused")
    add("--workers", type=parse_value, metavar="N", help="cores to use; default all")
    add("--address", metavar="ADDR", help="join this Ray cluster")
    add("--out", metavar="DIR", help="store the trials there, as a study of one cell; the same command again resumes")
    add("--record", type=parse_value, metavar="EVERY", help="keep welfare and goal every so many rounds, or `log`")
    add("--record-actions", action="store_true", help="also keep everyone's action in the recorded rounds")
    add(
        "--replay",
        action="store_true",
        default=False,
        help="first show the opening of trial 0, slowly enough to follow",
    )
    add("--json", action="store_true", default=False, help="print the result as one JSON object")
    add = parser.add_argument_group("restrictions", argument_default=argparse.SUPPRESS).add_argument
    add("--channel", action="append", metavar="NAME", help="refuse rules that need more; repeat to deal them to seats")
    for option in fields(Restrictions):
        name, text = "--" + option.name.replace("_", "-"), option.metadata["help"]
        if option.type is bool:
            add(name, action="store_true", help=text)
        else:
            add(name, type=parse_value, metavar="N" if option.type is int else "X", help=text)
    add("--stress", action="store_true", help="play a rule even where it lacks knowledge that it declares")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.cli.live import Live, replay
    from blindplay.cli.result import result_table
    from blindplay.studies.run import run

    settings = {
        name: value for name, value in vars(args).items() if name not in ("execute", "version", "json", "replay")
    }
    if args.replay:
        replay(**settings)
    result = run(**settings, watch=Live())
    if args.json:
        print(json.dumps(result.summary()))
    else:
        Console().print(result_table(result))
    return 0
