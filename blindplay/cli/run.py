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
    add("--json", action="store_true", default=False, help="print the result as one JSON object")
    add = parser.add_argument_group("looking into one trial").add_argument
    add("--trial", type=parse_value, metavar="N", help="play only this trial (from 0), where prints and pdb work")
    add("--show", action="store_true", default=False, help="print what each agent heard, held and did in it")
    add("--show-rounds", default=None, metavar="LIST", help="such as 5,20..30 or all; default 1..3,last3")
    add("--show-seats", default=None, metavar="LIST", help="such as 0,4..6 or all; default the 8 that tell most")
    add("--replay", action="store_true", default=False, help="first animate its opening, slowly enough to follow")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.cli.live import Live, replay
    from blindplay.cli.result import result_table
    from blindplay.cli.transcript import transcribe
    from blindplay.coordinator.measures import built_in
    from blindplay.coordinator.stepping import step
    from blindplay.studies.run import ACROSS_TRIALS, check_replay, run

    settings = options.keywords(args, "replay", "show", "show_rounds", "show_seats")
    one_trial = {name: value for name, value in settings.items() if name not in ACROSS_TRIALS}
    if args.replay:
        replay(**one_trial)
    if args.show or args.show_rounds is not None or args.show_seats is not None:
        check_replay(settings.get("out"))
        stepper = step(**one_trial, watch=Live())
        result = transcribe(stepper, Console(stderr=args.json), args.show_rounds, args.show_seats)
    else:
        result = run(**settings, watch=Live())
    if args.json:
        print(json.dumps(result.summary()))
    else:
        Console().print(result_table(result, built_in(settings.get("metric"))))
    return 0
