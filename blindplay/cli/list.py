"""List the rules, games, channels and metrics."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="a rule, game, channel or metric to describe in full")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.table import Table

    from blindplay.analysis.catalog import catalog
    from blindplay.cli.text import plain
    from blindplay.protocols.errors import unknown

    listing = catalog()
    if args.name:
        entries = {name: entry for section in listing.values() for name, entry in section.items()}
        if args.name not in entries:
            raise unknown("name", args.name, entries)
        listing = entries[args.name]
    if args.json:
        print(json.dumps(listing))
        return 0

    def text(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(name if default is None else f"{name}={default}" for name, default in value.items())
        return ", ".join(value) if isinstance(value, list) else str(value)

    console = Console()
    if args.name:
        table = Table.grid("", "", padding=(0, 2))
        for key, value in listing.items():
            table.add_row(plain(key, "bold"), plain(text(value) or "-"))
        console.print(table)
        return 0
    for section in listing:
        shown = {"rules": ("sees", "knows"), "games": ("options",)}.get(section, ("summary",))
        table = Table(section[:-1], *shown, box=None, pad_edge=False)
        table.columns[0].no_wrap = True
        for name, entry in listing[section].items():
            table.add_row(plain(name, "cyan"), *(plain(text(entry[key])) for key in shown))
        console.print(table, "")
    console.print("`blindplay list NAME` describes one in full.", highlight=False)
    return 0
