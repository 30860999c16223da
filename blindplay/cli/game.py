"""Show a game's properties, equilibria and best outcomes, or save it as a file."""

import argparse
import json
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from blindplay.coordinator.digits import ordinal

Report = dict[str, Any]

SHOWN = 8  # items of one list on the screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "game", metavar="GAME", help="a name such as dispersion:n=8, or an .nfg, .toml, .csv or .py file"
    )
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.add_argument("--save", metavar="FILE", help="also write the game to a new .nfg or .toml file")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.table import Table

    from blindplay.cli.text import plain
    from blindplay.games.catalog import load_game
    from blindplay.games.formats.saving import save_game
    from blindplay.games.theory.report import PROPERTIES, describe

    game = load_game(args.game)
    report = describe(game)
    if args.save is not None:
        save_game(game, args.save)
        print(plain(f"Saved {args.save}"), file=sys.stderr)
    if args.json:
        print(json.dumps(report, allow_nan=False))
        return 0
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for heading, lines in _rows(report, list(PROPERTIES)):
        for i, line in enumerate(lines):
            style = "dim" if i else {"yes": "green", "no": "red", "undecided": "yellow"}.get(line, "")
            table.add_row("" if i else heading, plain(line, style))
    console = Console()
    console.print(plain(report["name"], "bold"), "", table, sep="\n")
    return 0


def _rows(report: Report, properties: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each heading with its answer, and then any lines of detail."""
    counts = report["actions"]
    yield "agents", [f"{len(counts):,}" + (f": {_few(report['agents'])}" if report["agents"] else "")]
    yield "actions", [f"{counts[0]:,} each" if report["common_action"] else _few(counts)]
    if report["common_action"]:
        yield "MDOs", [_count(report["mdo_count"], report["mdo_count_log10"])]
    yield "", [""]
    for key in properties:
        yield key.replace("_", " "), _verdict(report, key, properties)
    if report["additive_max_error"]:
        errors = report["additive_rms_error"], report["additive_max_error"]
        yield "nearest additive game", ["off by {:.4g} (root mean square), {:.4g} at most".format(*errors)]
    yield "", [""]
    yield "dominant actions", [_dominant(report, "dominant_actions")]
    if report["weakly_dominant_actions"] != report["dominant_actions"]:
        yield "weakly dominant actions", [_dominant(report, "weakly_dominant_actions")]
    total, *examples = _listing(report, "pure_equilibria")
    yield "pure equilibria", ["exactly the MDOs" if report["equilibria_are_mdos"] else total, *examples]
    if report["pure_equilibria"]:
        yield "the first is Pareto optimal", _verdict(report, "first_equilibrium_pareto_optimal", [])
    if report["pareto_optimal"] is not None:
        yield "Pareto optimal outcomes", _listing(report, "pareto_optimal")
    if report["best_welfare"] is not None:
        yield "best welfare", [f"{report['best_welfare']:,.10g}", *_listing(report, "best_outcomes")[1:]]


def _verdict(report: Report, key: str, properties: list[str]) -> list[str]:
    if report[key]:
        return ["yes"]
    witnesses = report["witnesses"]
    answer, witness = "undecided" if report[key] is None else "no", witnesses[key]
    source = next((other for other in properties if witnesses.get(other) == witness), key)
    if source != key and report[key] is None:
        return [answer]  # the reason is given once
    if source != key:
        return [answer, f"needs {source.replace('_', ' ')}"]
    outcomes = [f"{name} = {_outcome(report, o)}" for name, o in zip("ABCD", witness["outcomes"] or [], strict=False)]
    return [answer, witness["reason"], *outcomes]


def _listing(report: Report, key: str) -> list[str]:
    outcomes, total = report[key] or [], report[f"{key}_count"]
    shown = [_outcome(report, outcome) for outcome in outcomes[: SHOWN if len(report["actions"]) <= 4 else 2]]
    more = "" if total == len(shown) else " and more" if total else " ..."
    return ["not counted" if total is None else _count(total), *([" ".join(shown) + more] if shown else [])]


def _dominant(report: Report, key: str) -> str:
    if report[key] is None:
        return "undecided"
    found = [(seat, actions) for seat, actions in enumerate(report[key]) if actions]
    agents = report["agents"]
    parts = [
        f"{agents[seat] if agents else f'{ordinal(seat)} agent'}: {_few([_label(report, seat, a) for a in actions])}"
        for seat, actions in found[:SHOWN]
    ]
    return "; ".join(parts) + (f"; and {len(found) - SHOWN:,} more" if len(found) > SHOWN else "") or "none"


def _outcome(report: Report, outcome: list[int]) -> str:
    labels = [_label(report, seat, position) for seat, position in enumerate(outcome[: 2 * SHOWN])]
    return f"({','.join(labels)}{',...' if len(outcome) > len(labels) else ''})"


def _label(report: Report, seat: int, position: int) -> str:
    rows = report["labels"]
    return rows[seat % len(rows)][position - 1] if rows else str(position)


def _few(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:SHOWN])) + (f" and {len(items) - SHOWN:,} more" if len(items) > SHOWN else "")


def _count(count: int | None, log10: float = 0.0) -> str:
    if count is not None and count < 10**15:
        return f"{count:,}" if count else "none"
    exponent, rest = divmod(math.log10(count) if count else log10, 1)
    return f"about {10**rest:.2f} x 10^{exponent:.0f}"
