"""Draws the play itself in a terminal."""

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from blindplay.cli.text import plain
from blindplay.protocols.fields import Floats, Indices
from blindplay.protocols.game import Game

HEIGHT = 5
EIGHTHS = " ▁▂▃▄▅▆▇█"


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
    shown = min(game.k, max(1, (width - 10) // 11))
    table = Table.grid(padding=(0, 1))
    for seat, row in enumerate(played):
        actions = sorted(np.argsort(-row[: game.action_counts[seat]], kind="stable")[:shown].tolist())
        cells = []
        for action in actions:
            label = plain(game.label(seat, action), "dim")
            label.truncate(3 if game.k > 4 else 10)
            cells.append(
                Text.assemble(
                    " ", label, (":", "dim"), (EIGHTHS[round(8 * row[action])], "cyan"), f"{row[action]:<4.0%}"
                )
            )
        table.add_row(Text(f"agent {seat + 1}", "bold"), *cells)
    return table
