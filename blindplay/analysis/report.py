"""Writes the figures and the page of a stored study."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
import pyarrow as pa
from matplotlib.figure import Figure

from blindplay.analysis import findings
from blindplay.analysis.evidence import Evidence
from blindplay.analysis.gallery import Sketch, choose
from blindplay.analysis.page import Picture, Section, render
from blindplay.analysis.style import SIZE
from blindplay.analysis.tables import Table, latex, markdown
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import whole
from blindplay.studies.load import Study

PAGE, LATEX, MARKDOWN, LEDGER, DPI = "index.html", "tables.tex", "tables.md", ".blindplay-report", 160
GROWTH = (
    "The mean rounds are fitted by a + b ln n, a n^b and a e^(bn), and brackets hold the 95% interval of b. A class is "
    "named only if it fits within the errors and clearly best, and it describes only the sizes fitted."
)


@dataclass(frozen=True, repr=False)
class Report:
    """What `report` wrote."""

    page: Path  #: the HTML page
    figures: list[Path]  #: PNG files, each with a PDF beside it
    summary: str
    cautions: list[str]
    growth: Table
    tables: list[Table]  #: a row for each cell
    contrasts: Table | None  #: of the cells that were played on the same draws
    narrow: list[Table]  #: the main columns, in tables that fit a terminal

    def __repr__(self) -> str:
        return f"<report with {len(self.figures)} figures in {self.page}>"


def report(
    study: Study | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    figures: int = 4,
    sections: Sequence[Section] = (),
) -> Report:
    """Write figures as PNG and PDF, tables as LaTeX and Markdown, and one HTML page that holds everything.

    Args:
        study: A study, or its folder.
        out: Where to write. The default is the folder `report` in the study's.
        figures: The most figures to draw of each kind.
        sections: Sections of your own, which go at the top of the page.
    """
    most = whole("figures", figures, 0)
    if not isinstance(study, Study | str | os.PathLike):
        raise InputError(f"a report needs a stored study, not {type(study).__name__}; give `run` a folder as `out`")
    study = study if isinstance(study, Study) else Study(Path(study).expanduser())
    folder = study.folder / "report" if out is None else Path(out).expanduser().absolute()
    try:
        return _write(study, folder, most, sections)
    except pa.ArrowException as error:
        raise InputError(
            f"a table is damaged; delete that one .parquet file and run the study again: {error}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write the report to {folder}: {error.strerror or error}") from None


def _write(study: Study, folder: Path, most: int, own: Sequence[Section]) -> Report:
    data = Evidence(study)
    cells, (chosen, left) = data.cells, choose(data, most)
    _claim(folder, [PAGE, LATEX, MARKDOWN, *(f"{name}.{kind}" for name in chosen for kind in ("png", "pdf"))])
    parts: dict[str, list[str | Table | Picture]] = {}
    for name, sketch in chosen.items():
        parts.setdefault(sketch.section, []).append(draw(sketch, folder / f"{name}.png"))
    for section, count in Counter(sketch.section for sketch in left).items():
        parts.setdefault(section, []).append(
            f"{count:,} more figures were left out; `--figures N` draws N of each kind."
        )

    growth, cautions = findings.growth_table(cells), findings.cautions(study, cells)
    tables, contrasts = findings.cell_tables(data, cells), findings.contrasts(data, cells)
    trials = sum(cell["figures"]["trials"] for cell in cells)
    summary = f"{trials:,} trial{'s' * (trials != 1)} in {len(cells):,} cell{'s' * (len(cells) != 1)}"
    summary += f"; the study's status is “{study.status}”."
    exported: dict[str, list[str | Table]] = {"Growth": [GROWTH, growth] if growth.rows else []}
    exported |= {"Cells": tables, "Contrasts": contrasts}
    _export([*cautions, *(part for parts in exported.values() for part in parts)], folder)
    sections = [
        *own,
        findings.gaps(cells),
        Section("Means", parts.pop("Means", [])),
        *(Section(*section) for section in exported.items()),
        *(Section(*section) for section in parts.items()),
        findings.rules(cells),
        findings.audit(study),
        findings.provenance(study),
    ]
    title = str(study.manifest["study"].get("name") or study.folder.resolve().name)
    (folder / PAGE).write_text(render(title, summary, cautions, sections), encoding="utf-8", errors="replace")
    pngs = [folder / f"{name}.png" for name in chosen]
    means = [one for one in tables if isinstance(one, Table)]
    narrow = findings.narrow_tables(data, cells, growth)
    return Report(folder / PAGE, pngs, summary, cautions, growth, means, _last_table(contrasts), narrow)


def _last_table(parts: Sequence[str | Table]) -> Table | None:
    return next((part for part in reversed(parts) if isinstance(part, Table)), None)


def _export(parts: Sequence[str | Table], folder: Path) -> None:
    """The tables travel with the words that say how to read them."""
    for name, form in ((LATEX, latex), (MARKDOWN, markdown)):
        (folder / name).write_text(form(parts) + "\n", encoding="utf-8")


def _claim(folder: Path, names: list[str]) -> None:
    """Replace the files of an earlier report, which the ledger lists, and never anyone else's."""
    folder.mkdir(parents=True, exist_ok=True)
    ledger, present = folder / LEDGER, {path.name for path in folder.iterdir()}
    earlier = present & set(ledger.read_text("utf-8").splitlines()) if ledger.exists() else set()
    if foreign := present & set(names) - earlier:
        raise InputError(f"{folder / min(foreign)} is not from an earlier report; move it, or choose another --out")
    for name in earlier:
        (folder / name).unlink()
    ledger.write_text("\n".join(names), "utf-8")


def draw(sketch: Sketch, png: Path) -> Picture:
    # Type 42 embeds the fonts as TrueType, which publishers ask for.
    with matplotlib.style.context(["default", {"pdf.fonttype": 42}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((SIZE[0], sketch.height), layout="constrained")
        sketch.draw(ax=figure.add_subplot())
        figure.savefig(png, dpi=DPI)
        figure.set_layout_engine("none")  # laying it out takes longer than drawing it
        figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return Picture(png, sketch.caption)
