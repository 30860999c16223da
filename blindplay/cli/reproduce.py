"""Run both papers' experiments, and judge their claims."""

import argparse
import json

from blindplay.protocols.specs import parse_value

COLOURS = ("green", "yellow", "red", "dim")  # of the verdicts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="where to store it; the same command again resumes")
    add("--quick", action="store_true", help="fewer trials and smaller games; some claims stay undecided")
    add(
        "--fields",
        nargs="*",
        metavar="FIELD",
        help="check the published figures of neighbouring fields instead: of all, or of those named, such as bandits",
    )
    add("--workers", type=parse_value, metavar="N", help="cores to use; default all")
    add("--address", metavar="ADDR", help="join this Ray cluster")
    add("--json", action="store_true", help="print the claims as one JSON object")


def execute(args: argparse.Namespace) -> int:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from blindplay.cli.study_view import StudyLive
    from blindplay.cli.text import plain
    from blindplay.papers.claims import VERDICTS
    from blindplay.papers.output import reading
    from blindplay.papers.reproduce import reproduce

    fields = args.fields is not None and (",".join(args.fields) or True)
    done = reproduce(
        args.out, quick=args.quick, fields=fields, workers=args.workers, address=args.address, watch=StudyLive()
    )
    if args.json:
        print(json.dumps(done.to_dict(), allow_nan=False))
        return 0
    tables: dict[str, Table] = {}
    styles = dict(zip(VERDICTS, COLOURS, strict=True))
    for claim in done.claims.values():
        if claim.paper not in tables:
            columns = [Column(name, ratio=ratio) for name, ratio in (("claim", 3), ("measured", 4), ("verdict", 2))]
            tables[claim.paper] = Table(*columns, title=claim.paper, box=box.HORIZONTALS, show_lines=True, expand=True)
        stated = Text.assemble(claim.statement, (f"\nPaper: {claim.paper_value}", "dim"))
        lines = [
            Text.assemble((f"{one.setting}: ", "dim"), one.measured, f" ({one.answer})" * (len(claim.findings) > 1))
            for one in claim.findings
        ]
        tables[claim.paper].add_row(stated, Text("\n").join(lines), plain(claim.ruling, styles[claim.verdict]))
    console, (key, caveat) = Console(), reading(bool(fields))
    console.print(*tables.values(), plain(key + f" {caveat}" * done.quick, "dim"))
    console.print(plain(done.summary, "bold"))
    console.print(plain(f"The criteria{' and Figure 2' * (not fields)} are in {done.page}"), soft_wrap=True)
    return 0
