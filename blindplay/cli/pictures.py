"""Draws the play itself in a terminal."""

from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from blindplay.cli.text import plain
from blindplay.coordinator.digits import ordinal
from blindplay.engine.scores import SHOWN_SEATS
from blindplay.protocols.fields import Floats, Indices
from blindplay.protocols.game import Game

HEIGHT, BARS = 5, 8
EIGHTHS = " ▁▂▃▄▅▆▇█"
HUES = ("blue", "yellow", "green", "magenta", "cyan", "white", "dark_orange", "purple", "pink1", "grey50")


def by_counts(game: Game) -> bool:
    """Whether to draw how many chose each action, and not what each agent plays."""
    return game.anonymous or game.n > SHOWN_SEATS


def crowds(game: Game, counts: Indices, width: int) -> RenderableType:
    """How many chose each action. Only a game that disperses has a right number for each."""
    if game.disperses:
        return spread(game, counts, width)
    table, length = Table.grid(padding=(0, 1)), max(1, min(60, width - 24))
    for action in sorted(np.argsort(-counts, kind="stable")[:BARS].tolist()):
        label = plain(action + 1 if len(game.names.labels) > 1 else game.label(0, action), "bold")
        label.truncate(10)
        count = int(counts[action])
        table.add_row(label, Text.assemble(("█" * -(-length * count // game.n), "cyan"), f" {count:,}"))
    among = f"{'the first ' * (len(counts) < game.k)}{len(counts):,}"
    caption = f"agents on the {BARS} fullest of {among} actions" if game.k > BARS else "agents on each action"
    return Group(table, Text(caption, "dim"))


def vertices(game: Any, profile: Indices, width: int) -> RenderableType:
    """The first vertices of a graph in their colours, with those that clash crossed out."""
    colours = profile[: HEIGHT * width].tolist()
    marks, clashing = Text(overflow="fold"), 0
    for vertex, colour in enumerate(colours):
        near = game.neighbours[game.starts[vertex] : game.starts[vertex + 1]]
        clashes = colour < game.k and colour in profile[near[near < len(colours)]]
        marks.append(*(("x", "bold red") if clashes else ("●" if colour < game.k else "·", HUES[colour % len(HUES)])))
        clashing += clashes
    among = f"{'the first ' * (len(colours) < game.n)}{len(colours):,}"
    return Group(marks, Text(f"among {among} vertices, {clashing:,} clash (x)", "dim"))


def spread(game: Game, counts: Indices, width: int) -> RenderableType:
    """How agents spread over the actions: a stack of dots for each action or, if those do not fit, one mark each."""
    low, high = game.n // game.k, -(-game.n // game.k)
    styles = np.where(counts > high, "red", np.where(counts < max(low, 1), "yellow", "green")).tolist()
    column = len(str(game.k)) + 1 + (game.k <= 16)
    if game.k * column > width:
        shown = min(len(counts), HEIGHT * width)
        levels = np.ceil(8 * np.minimum(1, counts[:shown] / (3 * high))).astype(int)
        marks = Text.assemble(
            *((EIGHTHS[level] if level else "·", style) for level, style in zip(levels, styles, strict=False))
        )
        marks.overflow = "fold"
        return Group(marks, Text(f"one mark for each of {'the first ' * (shown < game.k)}{shown:,} actions", "dim"))
    per_dot = -(-high // (HEIGHT - 2))
    lines = [Text() for _ in range(HEIGHT)]
    for count, style in zip(counts.tolist(), styles, strict=True):
        dots = -(-count // per_dot)
        for level, line in enumerate(reversed(lines)):
            mark = "▲" if level == HEIGHT - 1 < dots - 1 else "●" if level < dots else " " if level else "·"
            line.append(mark.rjust(column), style)
    axis = "".join(str(action + 1).rjust(column) for action in range(game.k))
    return Group(*lines, Text(axis + (f"\na dot is up to {per_dot:,} agents" if per_dot > 1 else ""), "dim"))


def shares(game: Game, played: Floats, width: int) -> RenderableType:
    """`played[seat, action]` is the share of recent play."""
    # Labels such as prices may differ only in their last letters, so fewer are shown rather than shorter ones.
    letters = min(10, max((len(label) for row in game.names.labels for label in row), default=len(str(game.k))))
    shown = min(game.k, max(1, (width - 10) // (letters + 8)))
    table = Table.grid(padding=(0, 1))
    for seat, row in enumerate(played):
        actions = sorted(np.argsort(-row[: game.action_counts[seat]], kind="stable")[:shown].tolist())
        cells = []
        for action in actions:
            label = plain(game.label(seat, action), "dim")
            label.truncate(letters)
            cells.append(
                Text.assemble(
                    " ", label, (":", "dim"), (EIGHTHS[round(8 * row[action])], "cyan"), f"{row[action]:<4.0%}"
                )
            )
        table.add_row(Text(f"{ordinal(seat)} agent", "bold"), *cells)
    return Group(table, Text("shares of recent play", "dim"))
