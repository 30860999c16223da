"""Runs a study."""

import os
from contextlib import ExitStack

from blindplay.coordinator.vetting import interpreted_notes
from blindplay.coordinator.watcher import Watcher
from blindplay.coordinator.workers import Workers
from blindplay.protocols.errors import BlindplayError
from blindplay.studies.cells import check_fit, make_cell, told_apart, vet_cells
from blindplay.studies.conduct import conduct
from blindplay.studies.grid import StudyLike, expand, read_study
from blindplay.studies.keys import reuse_notes
from blindplay.studies.load import Study
from blindplay.studies.stages import shortfall
from blindplay.studies.store import open_store

SHOWN_FAILURES = 5


class StudyError(BlindplayError):
    """A cell or the audit failed. `study` holds all that was played."""

    study: Study


def sweep(
    study: StudyLike,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    address: str | None = None,
    watch: Watcher | None = None,
) -> Study:
    """Play every cell of a study, and store the trials.

    A cell that fails leaves the others to finish, and then raises `StudyError`.

    Args:
        study: A TOML file, or a dict of the same keys.
        out: The folder to store it in. Only what the folder lacks is played, so the same call resumes.
        workers: How many cores to use (all).
        address: The Ray cluster to join.
        watch: A `Watcher`, such as `StudyLive()`.
    """
    watch = watch or Watcher()
    with ExitStack() as stack:
        stack.callback(watch.end)
        pool = stack.enter_context(Workers(address, workers, watch))
        watch.stage("checking the cells")
        keys, folder = read_study(study)
        cells = told_apart([make_cell(point) for point in expand(keys, folder)])
        if not address:
            check_fit(cells, pool.nodes)
        cells = vet_cells(cells)
        notes = (interpreted_notes(cell.experiment) + reuse_notes(cell.experiment) for cell in cells)
        for note in dict.fromkeys(note for found in notes for note in found):
            watch.note(note)
        store = stack.enter_context(open_store(out, watch.note))
        conduct(keys, cells, store, pool, watch)
        stored = Study(store.folder)
        if unmet := [cell for cell in stored.cells.values() if cell.get("precision", {}).get("met") is False]:
            asked, others = unmet[0]["precision"], f" ({len(unmet):,} cells fall short)" * (len(unmet) > 1)
            watch.note(f"{unmet[0]['title']}: {shortfall(asked['of'], unmet[0]['trials'], asked['budget'])}{others}")
    raise_problems(stored)
    return stored


def raise_problems(stored: Study) -> None:
    problems = [f"the audit of {one['cell']} failed: {one['problem']}" for one in stored.audit if not one["passed"]]
    problems += [f"cell {cell['title']} failed: {cell['error']}" for cell in stored.cells.values() if "error" in cell]
    if problems:
        more = len(problems) - SHOWN_FAILURES
        error = StudyError("\n".join(problems[:SHOWN_FAILURES] + [f"and {more:,} more; see the manifest"] * (more > 0)))
        error.study = stored
        raise error
