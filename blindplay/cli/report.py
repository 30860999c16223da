"""Turn a stored study into figures and one HTML page."""

import argparse

from blindplay.protocols.specs import parse_value

ROWS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="what `sweep` or `run` wrote with --out, finished or not")
    add("--out", metavar="DIR", help="where to write; default DIR/report")
    add("--figures", type=parse_value, default=4, metavar="N", help="most figures of each kind; default 4")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.analysis.report import report
    from blindplay.cli.result import shown_table
    from blindplay.cli.text import plain

    with Console(stderr=True).status("drawing"):
        made = report(args.folder, out=args.out, figures=args.figures)
    console = Console()
    console.print(plain(made.summary, "bold"))
    for found in made.narrow:
        console.print(shown_table(found, ROWS, "the page has all"))
    console.print(plain("Brackets hold 95% intervals.", "dim"))
    for caution in made.cautions:
        console.print(plain(caution, "yellow"))
    console.print(plain(f"{len(made.figures)} figures, the tables, and the page: {made.page}"), soft_wrap=True)
    return 0
