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
from blindplay.analysis.estimates import with_peak
from blindplay.analysis.evidence import Evidence
from blindplay.analysis.gallery import Sketch, choose
from blindplay.analysis.page import Picture, Section, Table, render
from blindplay.analysis.style import SIZE
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import whole
from blindplay.studies.load import Study

PAGE, LEDGER, DPI = "index.html", ".blindplay-report", 160
GROWTH = (
    "The mean rounds are fitted by a + b ln n, a n^b and a e^(bn), and ± is the standard error of b. A class is named "
    "only if it fits clearly best, and it describes only the sizes fitted."
)


@dataclass(frozen=True, repr=False)
class Report:
    page: Path
    figures: list[Path]  # PNG files, each with a PDF beside it
    summary: str
    cautions: list[str]
    growth: Table
    tables: list[Table]  # a row for each cell

    def __repr__(self) -> str:
        return f"<report with {len(self.figures)} figures in {self.page}>"


def report(
    study: Study | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    figures: int = 4,
    sections: Sequence[Section] = (),
) -> Report:
    """Write figures as PNG and PDF, and one HTML page that holds everything, to `out` or to the study's `report/`.

    It draws at most `figures` figures of each kind. `sections` of your own go at the top of the page.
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
    _claim(folder, [PAGE, *(f"{name}.{kind}" for name in chosen for kind in ("png", "pdf"))])
    parts: dict[str, list[str | Table | Picture]] = {}
    for name, sketch in chosen.items():
        parts.setdefault(sketch.section, []).append(draw(sketch, folder / f"{name}.png"))
    for section, count in Counter(sketch.section for sketch in left).items():
        parts.setdefault(section, []).append(
            f"{count:,} more figures were left out; `--figures N` draws N of each kind."
        )

    cells = [with_peak(data, cell) for cell in cells[: findings.ROWS]] + cells[findings.ROWS :]
    growth, tables, cautions = (
        findings.growth_table(cells),
        findings.cell_tables(cells),
        findings.cautions(study, cells),
    )
    trials = sum(cell["figures"]["trials"] for cell in cells)
    summary = f"{trials:,} trial{'s' * (trials != 1)} in {len(cells):,} cell{'s' * (len(cells) != 1)}"
    summary += f"; the study's status is “{study.status}”."
    sections = [
        *own,
        findings.gaps(cells),
        Section("Means", parts.pop("Means", [])),
        Section("Growth", [GROWTH, growth] if growth.rows else []),
        Section("Cells", tables),
        *(Section(*section) for section in parts.items()),
        findings.rules(cells),
        findings.audit(study),
        findings.provenance(study),
    ]
    title = str(study.manifest["study"].get("name") or study.folder.resolve().name)
    (folder / PAGE).write_text(render(title, summary, cautions, sections), encoding="utf-8", errors="replace")
    pngs = [folder / f"{name}.png" for name in chosen]
    return Report(folder / PAGE, pngs, summary, cautions, growth, [one for one in tables if isinstance(one, Table)])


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
