"""Play rules, or one rule under other restrictions, on the same draws, and say how far they differ."""

import argparse
import json

from blindplay.cli import options
from blindplay.protocols.specs import parse_value

ROWS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_experiment(parser, metric="what to compare, such as welfare or fairness; default rounds")
    add = parser.add_argument
    add("--rule", action="append", required=True, help="one arm of the comparison; repeat it for each of the others")
    add("--versus", action="append", metavar="KEY=X", help="play each rule again under these, such as loss=0.1,delay=1")
    add("--trials", type=parse_value, metavar="N", help="of each arm; default 1,000, or at most 10^6 with --precision")
    add("--precision", type=parse_value, metavar="X", help="play until the interval is within this share of A - B")
    options.add_workers(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", default=False, help="print the result as one JSON object")
    add("--latex", action="store_true", default=False, help="print the tables as LaTeX")
    add("--markdown", action="store_true", default=False, help="print the tables as Markdown")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.analysis.compare import compare
    from blindplay.cli.live import Live
    from blindplay.cli.result import shown_table
    from blindplay.cli.text import plain

    done = compare(**options.keywords(args, "latex", "markdown"), watch=Live())
    if args.json:
        print(json.dumps(done.summary()))
        return 0
    if args.latex or args.markdown:
        print(done.latex() if args.latex else done.markdown())
        return 0
    console = Console()
    console.print(plain(done.title, "bold"))
    console.print(*(shown_table(table, ROWS) for table in done.tables()))
    for note in done.notes:
        console.print(plain(note, "dim"))
    return 0
