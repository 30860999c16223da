"""The tables and warnings of a report, as plain text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from blindplay.analysis import means
from blindplay.analysis.estimates import growth
from blindplay.analysis.evidence import Entry, Evidence, fixed_length
from blindplay.analysis.page import Section
from blindplay.analysis.pairs import contrast_table
from blindplay.analysis.series import along, label, legend, settings
from blindplay.analysis.tables import Table
from blindplay.coordinator.digits import number
from blindplay.studies.load import Study
from blindplay.studies.schema import QUANTILES

ROWS = 500  # of a table


def shown(data: Evidence, cell: Entry, measure: str) -> str:
    return str(means.estimate(data, cell, measure)) if means.has_mean(cell, measure) else "–"


def cautions(study: Study, cells: Sequence[Entry]) -> list[str]:
    """What a reader must know before trusting the figures."""
    status, of = Counter(cell["figures"]["status"] for cell in cells), f"of {len(cells):,} cells"
    capped = sum(bool(cell["figures"]["capped"]) for cell in cells)
    vague = sum(cell.get("precision", {}).get("met") is False for cell in cells)
    found = {
        "The audit failed, so these results cannot be trusted.": study.status == "audit failed",
        f"{status['failed']:,} {of} failed, and their trials are left out.": status["failed"],
        f"{status['unfinished']:,} {of} are unfinished. Their figures are provisional and may favour short trials; "
        "the command that began the study resumes it.": status["unfinished"],
        f"In {capped:,} {of} some trials hit the cap. Their mean rounds are lower bounds, marked ≥, and stay out "
        "of the growth fits.": capped,
        f"{vague:,} {of} did not reach the precision that was asked for.": vague,
    }
    return [text for text, applies in found.items() if applies]


def growth_table(cells: Sequence[Entry]) -> Table:
    timed = [cell for cell in cells if cell["figures"]["trials"] and not fixed_length(cell)]
    found, rows = [one for one in along(timed, "n") if len(one.x) > 1], []
    for one, name in zip(found[:ROWS], legend([one.settings for one in found])[1] if found else (), strict=False):
        fit, sizes = growth(one)
        used = f"{len(sizes)} of {len(one.x)}" + (f", n={sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else "")
        rows.append([name, str(fit), used])
    rows += [[f"and {len(found) - ROWS:,} more series", "", ""]] * (len(found) > ROWS)
    return Table(["series", "growth of the mean rounds", "sizes fitted"], rows)


def cell_tables(data: Evidence, cells: Sequence[Entry]) -> list[str | Table]:
    parts: list[str | Table] = []
    for group, usual, metrics in _groups(cells):
        fixed, title = fixed_length(group[0]), legend([settings(cell) for cell in group])[0]
        parts.append(
            ("Fixed-length play" if fixed else "Play to a stopping condition")
            + f" ({title})" * bool(title)
            + ". Brackets hold 95% intervals, and a dash stands for a mean that some trial has no value for."
            + " The last columns are quantiles of the rounds." * (not fixed)
            + f" These are the first {ROWS} of {len(group):,} cells; summary.csv has all." * (len(group) > ROWS)
        )
        parts.append(_cell_table(data, group, usual + metrics, {} if fixed else QUANTILES))
    return parts


def narrow_tables(data: Evidence, cells: Sequence[Entry], growth: Table) -> list[Table]:
    """For a terminal: the growth or else the two main measures, and every metric, two to a table."""
    tables = [growth] * bool(growth.rows)
    for group, usual, metrics in _groups(cells):
        main = [] if growth.rows or (metrics and fixed_length(group[0])) else usual[:2]
        columns = main + metrics
        tables += [_cell_table(data, group, columns[at : at + 2], {}) for at in range(0, len(columns), 2)]
    return tables


def _groups(cells: Sequence[Entry]) -> Iterator[tuple[list[Entry], list[str], list[str]]]:
    """The cells with a stop, and those of fixed length, each with their usual measures and their metrics."""
    for fixed in (False, True):
        if group := [cell for cell in cells if cell["figures"]["trials"] and fixed_length(cell) == fixed]:
            usual = ["converged", *(["goal_share", "welfare", "regret"] if fixed else ["rounds"]), "recovery", "peak"]
            if fixed and not any(means.has_mean(cell, "regret") for cell in group):  # the best welfare is not known
                usual.remove("regret")
            yield group, [x for x in usual if means.words(group, x)], means.metrics(group, "one", "agent")


def _cell_table(data: Evidence, cells: list[Entry], columns: list[str], quantiles: Mapping[str, Any]) -> Table:
    rows = [
        [name, f"{cell['figures']['trials']:,}", *(shown(data, cell, measure) for measure in columns)]
        + [_quantile(cell, column) for column in quantiles]
        for cell, name in zip(cells[:ROWS], legend([settings(cell) for cell in cells])[1], strict=False)
    ]
    words = [means.words(cells, column).removeprefix("share of trials that ") for column in columns]
    return Table(["cell", "trials", *words, *(f"{q}%" for q in quantiles.values())], rows)


def contrasts(data: Evidence, cells: Sequence[Entry]) -> list[str | Table]:
    table, more = contrast_table(data, cells)
    lead = (
        "Each row sets two rules, or one rule under two restrictions, against each other on the same draws. The "
        f"intervals are paired, and widened so that all {len(table.rows):,} hold together 95% of the time."
    )
    left = f" There was no room for {more:,} more rows; `compare` gives any one of them." * bool(more)
    return [lead + left, table] if table.rows else []


def _quantile(cell: Entry, column: str) -> str:
    found = cell["figures"][column]
    return f"> {cell['columns']['cap']:,}" if found is None else number(found)


def gaps(cells: Sequence[Entry]) -> Section:
    rows = [
        [cell["title"], cell.get("error") or f"unfinished: {cell['figures']['trials']:,} of {cell['trials']:,} trials"]
        for cell in sorted(cells, key=lambda cell: "error" not in cell)
        if cell["figures"]["status"] != "finished"
    ]
    return Section("Failed and unfinished cells", _limited(["cell", "what happened"], rows))


def rules(cells: Sequence[Entry]) -> Section:
    found: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for rule in (rule for cell in cells for rule in cell["rules"]):
        found.setdefault((rule["name"], rule["source_hash"]), []).append(rule)
    rows = []
    for (name, source), uses in found.items():
        first = uses[0]
        values = {
            k: v if all(u["parameters"][k] == v for u in uses) else "varies" for k, v in first["parameters"].items()
        }
        origin = (
            "built in" if first["builtin"] else f"own, source {source[:8]}" + ", interpreted" * first["interpreted"]
        )
        rows.append([name, ", ".join(first["sees"]), ", ".join(first["knows"]) or "nothing", label(values), origin])
    return Section("Rules", _limited(["rule", "channel", "must know beforehand", "parameters", "origin"], rows))


def audit(study: Study) -> Section:
    rows = [
        [
            one["cell"],
            one["placement"],
            *(one.get(key, "–") for key in ("trials", "rounds", "whole_trials")),
            "equal" if one["passed"] else f"FAILED: {one['problem']}",
        ]
        for one in sorted(study.audit, key=lambda one: one["passed"])
    ]
    if rows:
        lead = "These fused trials were replayed on Ray actors, which receive only what their channel permits."
    elif study.status in ("running", "interrupted"):
        lead = "The study has not ended, so it has no audit yet."
    elif any(cell["placement"] == "fused" for cell in study.cells.values()):
        lead = "The trials were played fused, and none was audited."
    else:
        lead = "All trials were played on Ray actors, so none needed an audit."
    header = ["cell", "replayed as", "trials", "rounds compared", "whole trials", "result"]
    return Section("Audit", [lead, *_limited(header, rows)])


def provenance(study: Study) -> Section:
    manifest = study.manifest
    keys = [[key, str(value)[:2000]] for key, value in manifest["study"].items()]
    versions = ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())
    return Section("Study", [*_limited(["key", "value"], keys), f"Seed {manifest['seed']}. Played with {versions}."])


def _limited(header: list[str], rows: list[list[Any]]) -> list[str | Table]:
    more = [f"And {len(rows) - ROWS:,} more; manifest.json has all."] * (len(rows) > ROWS)
    return [Table(header, rows[:ROWS]), *more] if rows else []
