"""The live display of a search, and the tables that end it."""

import math
import time

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from blindplay.cli.live import PLAIN_SECONDS, Live
from blindplay.cli.result import Figures
from blindplay.cli.text import plain
from blindplay.coordinator.digits import number
from blindplay.search.automaton import Automaton
from blindplay.search.finding import Finding, Progress, SearchWatcher

BARS, SHOWN_GENERATIONS = "▁▂▃▄▅▆▇█", 60


class SearchLive(Live, SearchWatcher):
    """Shows how far a search is, and its leading rule. Where the output is not a terminal, it prints lines.

    Args:
        console: The rich console to draw on. The default writes to standard error.
    """

    progress: Progress | None = None
    spoke = -math.inf

    def advance(self, progress: Progress) -> None:
        self.progress = progress
        if not self.screen and time.monotonic() - self.spoke > PLAIN_SECONDS:
            self.console.print(plain(_status(progress)), soft_wrap=True)
            self.spoke = time.monotonic()

    def render(self) -> RenderableType:
        parts: list[RenderableType] = [self.waiting] if self.waiting else []
        if progress := self.progress:
            shown = progress.history[-SHOWN_GENERATIONS:]
            low, span = min(shown), max(shown) - min(shown) or 1.0
            parts += [
                ProgressBar(progress.generations, len(progress.history), width=min(self.console.width, 100)),
                Text(),
                plain(_status(progress)),
                Text("".join(BARS[round(7 * (value - low) / span)] for value in shown), "cyan"),
                states_table(progress.leader, progress.symbols),
            ]
        return Group(*parts)


def _status(progress: Progress) -> str:
    return (
        f"generation {len(progress.history)}/{progress.generations}   {progress.candidates:,} candidates   "
        f"leader's {progress.words}: about {number(progress.history[-1], 3)}"
    )


def states_table(automaton: Automaton, symbols: list[str]) -> Table:
    table = Table("state", "hears", "moves → next state", box=None, pad_edge=False)
    for state, lines in enumerate(automaton.describe(symbols)):
        for line, (heard, answer) in enumerate(lines):
            table.add_row("" if line else str(state), plain(heard), plain(answer))
    return table


def finding_table(finding: Finding) -> Table:
    table, experiment = Figures(), finding.experiment
    table.add("game", experiment.game.name)
    table.add_restrictions(experiment)
    table.add(
        "measure", f"{finding.measure.words} to {finding.hold} in a row" if finding.hold > 1 else finding.measure.words
    )
    rival = finding.rival
    for title, one in (("best found", finding.found), (f"best built in: {rival and rival.name}", rival)):
        if one:
            table.add(title, *one.estimate.texts())
        if one and one.capped:
            table.add("  hit the cap", f"{one.capped:,} at {experiment.rounds:,} rounds")
    if not math.isnan(finding.difference.value):
        table.add("difference", *finding.difference.texts())
    if finding.bound is not None:
        table.add("lower bound", number(finding.bound))
    table.add("measured on", f"{finding.trials:,} fresh trials (seed {experiment.seed})")
    table.add("searched", f"{finding.candidates:,} candidates")
    if finding.out:
        table.add("written", f"{finding.out}, {finding.out.with_suffix('.png')}")
    return table
