"""Writes the claims as JSON, CSV and one HTML page, with Figure 2."""

import csv
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from blindplay.analysis import findings
from blindplay.analysis.gallery import Sketch
from blindplay.analysis.page import Picture, Section, render
from blindplay.analysis.plots import plot_convergence
from blindplay.analysis.report import draw
from blindplay.analysis.tables import Table
from blindplay.papers import agreement
from blindplay.papers.claims import VERDICTS, Claim
from blindplay.studies.load import Study

FORMAT, FORMAT_VERSION = "blindplay-claims", 1
PAGE, FIGURE, JSON, CSV = "index.html", "figure2.png", "claims.json", "claims.csv"
HEADER = ("claim", "paper's value", "criterion", "measured", "verdict")
READING = (
    "Brackets hold 95% intervals. A setting gets a yes if its whole interval meets the criterion, a no if none of it "
    "does, and is otherwise undecided."
)
QUICK = "A quick run has fewer trials and smaller games, and leaves out the longest urns. A full run decides more."
QUICK_FIELDS = "A quick run has fewer trials, so its errors are wide, and it leaves out the longest cells."
CAPTION = "Figure 2: mean rounds to the first MDO with n = k, with 95% intervals."


def summary(claims: Sequence[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    return f"{len(claims)} claims. " + "; ".join(f"{one}: {counts[one]}" for one in VERDICTS).capitalize() + "."


def reading(fields: bool) -> tuple[str, str]:
    """How to read the verdicts, and what to bear in mind after a quick run."""
    return (agreement.READING, QUICK_FIELDS) if fields else (READING, QUICK)


def document(claims: Sequence[Claim], quick: bool) -> dict[str, Any]:
    return {"format": FORMAT, "format_version": FORMAT_VERSION, "quick": quick, "claims": [c.to_dict() for c in claims]}


def tables(claims: Sequence[Claim]) -> dict[str, Table]:
    """For each paper, a row for each claim. Its settings stand on lines of their own."""
    rows: dict[str, list[list[str]]] = {}
    for claim in claims:
        lines = [f"{one.setting}: {one.measured} ({one.answer})" for one in claim.findings]
        row = [f"{claim.statement} ({claim.source})", claim.paper_value, claim.criterion, "\n".join(lines)]
        rows.setdefault(claim.paper, []).append([*row, claim.ruling])
    return {paper: Table(HEADER, found) for paper, found in rows.items()}


def draw_figure(study: Study, png: Path) -> Picture:
    def plot(ax: Any) -> None:
        plot_convergence(study, ax=ax, name="figure-2")
        ax.set_title("Rounds to the first MDO, n = k", loc="left", fontsize="medium")

    return draw(Sketch("", png.stem, CAPTION, plot), png)


def write(study: Study, claims: Sequence[Claim], quick: bool, fields: bool = False) -> None:
    folder = study.folder
    (folder / JSON).write_text(json.dumps(document(claims, quick), indent=1, allow_nan=False) + "\n", encoding="utf-8")
    _write_csv(claims, folder / CSV)
    sections = [
        *([] if fields else [Section("Figure 2", [draw_figure(study, folder / FIGURE)])]),
        *(Section(paper, [_by_setting(table)]) for paper, table in tables(claims).items()),
        findings.audit(study),
        findings.provenance(study),
    ]
    title, (key, caveat) = "Neighbouring fields" if fields else "Both papers", reading(fields)
    page = render(f"{title}, claim by claim", f"{summary(claims)} {key}", [caveat] * quick, sections)
    (folder / PAGE).write_text(page, encoding="utf-8", errors="replace")


def _by_setting(table: Table) -> Table:
    """A row for each setting, since a page's cells hold no line breaks."""
    rows: list[Sequence[object]] = []
    for *head, measured, verdict in table.rows:
        first, *others = str(measured).split("\n")
        rows += [[*head, first, verdict], *([*[""] * len(head), line, ""] for line in others)]
    return Table(table.header, rows)


def _write_csv(claims: Sequence[Claim], path: Path) -> None:
    """A row for each setting of each claim."""
    rows = [
        {key: value for key, value in claim.to_dict().items() if key != "findings"}
        | asdict(one)
        | {"format_version": FORMAT_VERSION}
        for claim in claims
        for one in claim.findings
    ]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
