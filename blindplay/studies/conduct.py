"""Plays what a folder lacks of a list of cells, and stores it as it comes."""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from blindplay.coordinator.backlog import Work
from blindplay.coordinator.dispatch import dispatch
from blindplay.coordinator.watcher import Update, Watcher
from blindplay.coordinator.workers import Workers
from blindplay.studies.audit import Audit, audited
from blindplay.studies.cells import Cell, check_fit, describe_cells, jsonable
from blindplay.studies.journal import Journal
from blindplay.studies.replays import pictured, replay
from blindplay.studies.store import Store

COMMIT_SECONDS = 0.5


def conduct(study: Any, cells: Sequence[Cell], store: Store, crew: Workers, watch: Watcher) -> dict[str, Work]:
    """Returns the work of each cell by its key. Failures are recorded there and in the manifest, and not raised."""
    journal, study, entries = store.journal, jsonable(study), describe_cells(cells)
    # Cells that differ only in name, or in a channel that their rule does not use, share their trials.
    longest = {cell.key: cell for cell in sorted(cells, key=lambda cell: cell.trials)}
    works = {
        key: Work(key, cell.experiment, cell.placement, cell.trials, journal.missing(key, cell.trials))
        for key, cell in longest.items()
    }
    openings = {c.key: replay(c, "opening", short, c.placement, 1, journal) for c, short in pictured(cells).items()}
    for entry in entries:
        entry |= {"opening": openings[entry["key"]].key} if entry["key"] in openings else {}
    audits = [Audit(cell, journal) for cell in audited(cells)]
    extras = [*(work for audit in audits for work in audit.works), *openings.values()]
    pending = [work for work in [*extras, *works.values()] if work.missing]
    if not pending and store.holds(study, entries):
        return works
    if crew.address and pending:
        check_fit(longest.values(), crew.nodes)
    if gone := {cell["key"] for cell in store.manifest["cells"]} - works.keys():
        watch.note(
            f"{len(gone):,} of the cells stored in {store.folder} changed or left the study. "
            "The tables leave them out; their trials are kept, and return if the cells do"
        )
    store.begin(study, entries)
    try:
        if pending:
            watch.begin_study([(longest[key].title, work) for key, work in works.items()])
            for work in works.values():
                for scores in journal.read(work.key, work.trials) if work.done and work.missing else ():
                    watch.update(Update([(work, scores)], 0, 0, 0))
            crew.start(pending)
            _play(pending, journal, crew, watch)
    except KeyboardInterrupt:
        journal.commit()
        watch.stage("writing the finished trials")
        _finish(store, works, "interrupted", [])
        raise
    watch.stage("writing the tables")
    verdicts = [audit.verdict() for audit in audits if not works[audit.cell.key].error]
    status = "failed" if any(work.error for work in works.values()) else "finished"
    _finish(store, works, status if all(verdict["passed"] for verdict in verdicts) else "audit failed", verdicts)
    return works


def _play(works: Sequence[Work], journal: Journal, crew: Workers, watch: Watcher) -> None:
    committed = 0.0
    with closing(dispatch(works, crew)) as updates:
        for update in updates:
            for work, scores in update.finished:
                journal.add(work.key, scores)
            if time.perf_counter() - committed > COMMIT_SECONDS:
                journal.commit()
                committed = time.perf_counter()
            watch.update(update)
    journal.commit()


def _finish(store: Store, works: dict[str, Work], status: str, verdicts: list[dict[str, Any]]) -> None:
    for entry in store.manifest["cells"]:
        if error := works[entry["key"]].error:
            entry["error"] = str(error) or repr(error)
    store.finish(status, verdicts)
