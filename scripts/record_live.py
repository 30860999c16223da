#!/usr/bin/env python
"""Runs the README's command, and saves what its live view shows as the animation docs/img/live.svg."""

import io
import os
import time
from contextlib import redirect_stderr, redirect_stdout
from html import escape
from itertools import groupby, pairwise
from pathlib import Path
from unittest.mock import patch

from rich.console import Console, Group, RenderableType
from rich.terminal_theme import MONOKAI as THEME
from rich.text import Text

from blindplay.cli.live import Live
from blindplay.cli.main import main

COMMAND = "run dispersion:n=8 --rule freeze --trials 1000 --replay"
PICTURE = Path(__file__).parent.parent / "docs/img/live.svg"
COLUMNS, CELL, LINE, MARGIN = 80, 8.4, 18, 14
FONTS = "Menlo, Consolas, DejaVu Sans Mono, monospace"
LONGEST, LAST = 1.2, 5.0  # seconds for which a frame may stand, and for which the result does


def record() -> list[tuple[float, RenderableType]]:
    """Each picture that the display drew, with its time, and then the table that the command printed."""
    frames, render = [], Live.render

    def keep(live: Live) -> RenderableType:
        picture = render(live)
        frames.append((time.monotonic(), Group(live.title, live.waiting.text) if live.waiting else picture))
        return picture

    os.environ.update(TTY_COMPATIBLE="1", TERM="xterm", COLUMNS=str(COLUMNS))
    with patch.object(Live, "render", keep), redirect_stderr(io.StringIO()), redirect_stdout(io.StringIO()) as printed:
        status = main(COMMAND.split())
    if status:
        raise SystemExit(f"blindplay {COMMAND} failed")
    return [*frames, (time.monotonic(), Text.from_ansi(printed.getvalue()))]


def drawn(picture: RenderableType) -> list[str]:
    """The SVG of each line of the screen."""
    console, rows = Console(width=COLUMNS, force_terminal=True, color_system="standard"), []
    for row, line in enumerate(console.render_lines(Group(Text(f"$ blindplay {COMMAND}"), picture), pad=False), 1):
        column, svg = 0, ""
        for part in line:
            if text := part.text.rstrip():
                look = escape(part.style.get_html_style(THEME).replace("color:", "fill:")) if part.style else ""
                x, y = MARGIN + CELL * column, MARGIN + LINE * row
                place = f'x="{x:.0f}" y="{y}" textLength="{CELL * len(text):.0f}"'
                svg += f'<text {place} style="{look}">{escape(text).replace(" ", "&#160;")}</text>'
            column += part.cell_length
        rows.append(svg)
    return rows


def animation(frames: list[tuple[float, RenderableType]]) -> str:
    changes = [next(same) for _, same in groupby(((at, drawn(picture)) for at, picture in frames), lambda x: x[1])]
    lengths = [min(LONGEST, later[0] - earlier[0]) for earlier, later in pairwise(changes)]
    lengths.append(LAST)
    total, start, groups = sum(lengths), 0.0, []
    for (_, rows), length in zip(changes, lengths, strict=True):
        times = f'keyTimes="0;{start / total:.4f};{(start + length) / total:.4f}" dur="{total:.1f}s"'
        show = f'<animate attributeName="opacity" values="0;1;0" calcMode="discrete" {times} repeatCount="indefinite"/>'
        groups.append(f'<g opacity="{int(length == LAST)}">{show}{"".join(rows)}</g>')  # a still shows the result
        start += length
    width, height = 2 * MARGIN + CELL * COLUMNS, 2 * MARGIN + LINE * max(len(rows) for _, rows in changes) + 8
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" viewBox="0 0 {width:.0f} {height}" '
        f'font-family="{FONTS}" font-size="14" fill="{THEME.foreground_color.hex}">'
        f'<rect width="100%" height="100%" rx="8" fill="{THEME.background_color.hex}"/>'
    )
    return "\n".join([head, *groups, "</svg>\n"])


if __name__ == "__main__":
    PICTURE.write_text(animation(record()), encoding="utf-8")
