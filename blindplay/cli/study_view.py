"""The live display of a study, and the table that ends it."""

import math
import re
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from rich.console import Console, Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from blindplay.analysis import means
from blindplay.analysis.evidence import Entry, Evidence
from blindplay.cli.live import PLAIN_SECONDS, Live
from blindplay.cli.text import plain
from blindplay.coordinator.backlog import SETUP_SECONDS, Work
from blindplay.coordinator.estimates import Estimate, Moments
from blindplay.coordinator.measures import Measure, main_column, main_measure, measures
from blindplay.coordinator.watcher import Update
from blindplay.engine.scores import Columns
from blindplay.studies.arrays import floats
from blindplay.studies.load import Study

LIVE_CELLS, FINAL_CELLS = 12, 60
DRAW_SECONDS = 0.25


class Row(NamedTuple):
    title: str
    trials: str = ""
    success: str = ""  # what the next field counts
    converged: str = ""
    mean: str = "failed"
    measure: str = ""  # what it is the mean of


class Tally:
    """What the view knows of a cell in progress."""

    def __init__(self, work: Work) -> None:
        self.measures = measures(work.experiment)
        self.main = _shown(self.measures, main_measure(work.experiment), str(work.experiment.stop))
        self.moments, self.converged, self.capped = Moments(), 0, 0

    def add(self, rows: Columns) -> None:
        self.moments.add(rows[self.main.column].reshape(len(rows["trial"]), -1).mean(1))
        self.converged += int(rows["converged"].sum())
        self.capped += int(rows["capped"].sum())

    @property
    def trials(self) -> int:
        return self.moments.count


class StudyLive(Live):
    """Shows the cells that last made progress, with their estimates so far. It prints plain lines when piped.

    Args:
        console: The rich console to draw on. The default writes to standard error.
    """

    def __init__(self, console: Console | None = None) -> None:
        self.titles: dict[Work, str] = {}
        self.tallies: dict[Work, Tally] = {}
        self.shown: dict[Work, None] = {}
        self.picture: RenderableType = Text()
        self.drawn = time.perf_counter()
        super().__init__(console)

    def begin_study(self, cells: Sequence[tuple[str, Work]]) -> None:
        first, self.titles = not self.titles, {work: title for title, work in cells}
        if first and (stored := sum(work.done for work in self.titles)):
            self.note(f"resuming: {stored:,} of {sum(work.trials for work in self.titles):,} trials are stored already")

    def update(self, update: Update) -> None:
        finished = [(work, scores) for work, scores in update.finished if work in self.titles] if self.screen else []
        for work, scores in finished:
            self.shown[work] = self.shown.pop(work, None)
            self.tallies.setdefault(work, Tally(work)).add(scores.rows)
        self.shown = dict.fromkeys(list(self.shown)[-LIVE_CELLS:])
        if not update.cpus or time.perf_counter() - self.drawn < (DRAW_SECONDS if self.screen else PLAIN_SECONDS):
            return
        self.drawn = time.perf_counter()
        if not self.screen:
            self.console.print(self.progress(update)[1], highlight=False, soft_wrap=True)
        elif self.shown or any(work.seconds for work in self.titles):
            fraction, status = self.progress(update)
            rows = [self._row(work) for work in self.titles if work in self.shown]
            bar = ProgressBar(1, fraction, width=min(self.console.width, 100))
            self.waiting, self.picture = None, Group(bar, Text(), Text(status), _table(rows))

    def progress(self, update: Update) -> tuple[float, str]:
        """The share of the work that is done, and a line about it."""
        works = [work for work in self.titles if not work.error]
        measured = [work.cost for work in works if work.cost < math.inf]
        guess = sum(measured) / len(measured) if measured else 1.0  # for cells that have not been timed yet
        costs = [(work.cost if work.cost < math.inf else guess) + SETUP_SECONDS / work.trials for work in works]
        total = sum(cost * work.trials for cost, work in zip(costs, works, strict=True))
        left = total - sum(cost * work.done for cost, work in zip(costs, works, strict=True))
        parts = [
            f"{sum(work.done == work.trials for work in works):,}/{len(self.titles):,} cells",
            *[f"{len(self.titles) - len(works):,} failed"] * (len(works) < len(self.titles)),
            f"{sum(work.done for work in works):,}/{sum(work.trials for work in works):,} trials",
            f"{min(update.jobs, update.cpus)}/{update.cpus} workers" + f" on {update.nodes} nodes" * (update.nodes > 1),
        ]
        if all(work.done == work.trials for work in works):
            parts.append("replaying for the audit")
        else:
            parts.append(
                f"about {timedelta(seconds=round(left / update.cpus))} left" if measured else "time left unknown"
            )
        return 1 - left / total if total else 1, "   ".join(parts)

    def render(self) -> RenderableType:
        return self.waiting or self.picture

    def _row(self, work: Work) -> Row:
        if work.error:
            return Row(self.titles[work])
        tally = self.tallies[work]
        counts = {"trials": tally.trials, "converged": tally.converged, "capped": tally.capped}
        return _row(
            self.titles[work], work.trials, counts, tally.measures, tally.main, *tally.main.estimates(tally.moments)
        )


def study_table(study: Study) -> RenderableType:
    data = Evidence(study)
    cells = data.cells
    lines = []
    if len(cells) > FINAL_CELLS:
        lines.append(f"and {len(cells) - FINAL_CELLS:,} more cells, in summary.csv")
    lines += audit_lines(study)
    lines.append(f"{sum(cell['figures']['trials'] for cell in cells):,} trials are stored in {study.folder}")
    table = _table([_stored_row(data, cell) for cell in cells[:FINAL_CELLS]])
    return Group(table, *(plain(line, "dim") for line in lines))


def audit_lines(study: Study) -> list[str]:
    passed = [one for one in study.audit if one["passed"]]
    trials, rounds = (sum(one[name] for one in passed) for name in ("trials", "rounds"))
    return [f"audit: {rounds:,} rounds of {trials:,} trials were the same on actors"] * bool(passed)


def _table(rows: list[Row]) -> Table:
    success = " or ".join(dict.fromkeys(row.success for row in rows if row.success))
    counts = Column("trials", justify="right", no_wrap=True), Column(plain(success), justify="right", max_width=12)
    measured = {row.measure for row in rows} - {""}
    heading = plain(f"mean {min(measured) + ' ' if len(measured) == 1 else ''}[95% interval]")
    table = Table(Column("cell", overflow="fold"), *counts, Column(heading), box=None, pad_edge=False)
    # What every title says is said once, so that a row fits on a line.
    titles = [re.split(r" on |, |:(?=\w+=)", row.title) for row in rows]
    common = [part for part in titles[0] if all(part in title for title in titles)] if len(rows) > 1 else []
    table.caption, table.caption_justify = plain(f"all: {', '.join(common)}") if common else None, "left"
    for title, row in zip(titles, rows, strict=True):
        own = ", ".join(part for part in title if part not in common) if common else row.title
        mean = f"{row.measure}: " * (bool(row.measure) and len(measured) > 1) + row.mean
        table.add_row(*map(plain, [own or "-", row.trials, row.converged, mean]))
    return table


def _stored_row(data: Evidence, cell: Entry) -> Row:
    if cell["figures"]["status"] == "failed":
        return Row(cell["title"])
    found, stop = means.measures(cell), cell["columns"]["stop"]
    judged = cell.get("precision", {}).get("of")
    main = _shown(found, judged or main_column(stop, means.metrics([cell], "one", "agent", "action")), stop)
    moments = Moments()
    for batch in data.read("trials", cell, [main.column]):
        moments.add(floats(batch[main.column]).mean(1))
    return _row(cell["title"], cell["trials"], cell["figures"], found, main, *main.estimates(moments))


def _shown(found: dict[str, Measure], main: str, stop: str) -> Measure:
    """A row has room for one number, which a value for each action does not give."""
    return found[main_column(stop, []) if found[main].entries == "action" else main].overall


def _row(title: str, wanted: int, counts: Entry, found: dict[str, Measure], main: Measure, mean: Estimate) -> Row:
    if counts["capped"] and main.column == "rounds":
        text = f"unknown: {counts['capped']:,} hit the cap"
    else:
        text = str(mean) * bool(counts["trials"])
        text += f"; {counts['capped']:,} hit the cap" * bool(counts["capped"])
    trials = f"{counts['trials']:,}" + f"/{wanted:,}" * (counts["trials"] < wanted)
    measure = main.words.removeprefix("mean ") * bool(text)
    if "converged" not in found:
        return Row(title, trials, mean=text, measure=measure)
    success = found["converged"].words.removeprefix("share of trials that ")
    return Row(title, trials, success, f"{counts['converged']:,}", text, measure)
