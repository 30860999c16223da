"""Test a rule, a game, a channel or a metric, or all that a file holds."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="CLASS", help="such as mine.py:Name, or mine.py for all of its classes")
    parser.add_argument("--game", help="test on this game; by default, on several small ones")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.table import Table

    from blindplay.cli.live import Live
    from blindplay.cli.text import plain
    from blindplay.coordinator.check import check

    checkup = check(args.subject, args.game, watch=Live())
    if args.json:
        findings = [finding._asdict() for finding in checkup.findings]
        print(json.dumps({"name": checkup.name, "rule": checkup.name, "passed": bool(checkup), "findings": findings}))
    else:
        table = Table.grid(padding=(0, 2))
        for test, passed, detail in checkup.findings:
            table.add_row(
                plain("ok", "green") if passed else plain("FAIL", "bold red"), plain(test, "bold"), plain(detail)
            )
        Console().print(table, plain(f"{checkup.name} {'passes' if checkup else 'fails'}"))
    return 0 if checkup else 1
