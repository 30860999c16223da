"""Plays what a folder lacks of a list of cells, and stores it as it comes."""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from blindplay.coordinator.backlog import Work
from blindplay.coordinator.dispatch import dispatch
from blindplay.coordinator.watcher import Update, Watcher
from blindplay.coordinator.workers import Workers
from blindplay.studies.audit import Audit, audited, fused_keys
from blindplay.studies.cells import Cell, check_fit, describe_cells, jsonable
from blindplay.studies.replays import pictured, replay
from blindplay.studies.stages import Stage, extend, stage_of
from blindplay.studies.store import Store

COMMIT_SECONDS = 0.5


def conduct(study: Any, cells: Sequence[Cell], store: Store, workers: Workers, watch: Watcher) -> dict[str, Work]:
    """Returns the work of each cell by its key. Failures are recorded there and in the manifest, and not raised."""
    conductor = Conductor(cells, store, workers, watch)
    conductor.conduct(jsonable(study))
    return conductor.works


class Conductor:
    def __init__(self, cells: Sequence[Cell], store: Store, workers: Workers, watch: Watcher) -> None:
        self.cells, self.store, self.journal, self.workers, self.watch = cells, store, store.journal, workers, watch
        self.stages: dict[Cell, Stage] = {}
        # Cells that differ only in name, or in a channel that their rule does not use, share their trials.
        self.longest = {cell.key: cell for cell in sorted(cells, key=lambda cell: cell.trials)}
        self.works = {
            key: Work(key, self.longest[key].experiment, self.longest[key].placement, n, self.journal.missing(key, n))
            for key, n in self._wanted().items()
        }
        self.openings = {
            cell.key: replay(cell, "opening", short, cell.placement, 1, self.journal)
            for cell, short in pictured(cells).items()
        }
        self.fused = fused_keys(cells, self.journal)
        self.audits = [Audit(cell, self.journal) for cell in audited(cells, self.fused)]
        self.written = False  # whether the tables are final, and only the audit is left

    def conduct(self, study: Any) -> None:
        store, works, entries = self.store, self.works, self._entries()
        replays = [work for audit in self.audits for work in audit.works]
        pending = [work for work in [*replays, *self.openings.values(), *works.values()] if work.missing]
        if not pending and store.holds(study, entries):
            return
        if self.workers.address and pending:
            check_fit(self.longest.values(), self.workers.nodes)
        if gone := {cell["key"] for cell in store.manifest["cells"]} - works.keys():
            self.watch.note(
                f"{len(gone):,} of the cells stored in {store.folder} changed or left the study. "
                "The tables leave them out; their trials are kept, and return if the cells do"
            )
        store.begin(study, entries)
        try:
            if pending:
                self._play_all(pending, set(replays))
        except KeyboardInterrupt:
            self.journal.commit()
            self.watch.stage("writing the finished trials")
            self._write("interrupted", [])
            raise
        verdicts = [audit.verdict() for audit in self.audits if not works[audit.cell.key].error]
        status = "failed" if any(work.error for work in works.values()) else "finished"
        self._write(status if all(verdict["passed"] for verdict in verdicts) else "audit failed", verdicts)

    def _play_all(self, pending: list[Work], replays: set[Work]) -> None:
        titled = [(self.longest[key].title, work) for key, work in self.works.items()]
        self.watch.begin_study(titled)
        for work in self.works.values():
            for scores in self.journal.read(work.key, work.trials) if work.done and work.missing else ():
                self.watch.update(Update([(work, scores)], 0, 0, 0))
        self.watch.stage("compiling")
        self.workers.start(pending)
        self._play(pending, replays)
        while more := self._more():
            for work, trials in more.items():
                extend(work, trials, self.journal.missing(work.key, trials))
            self.watch.begin_study(titled)
            self._play([work for work in more if work.missing], set())

    def _play(self, works: Sequence[Work], replays: set[Work]) -> None:
        """The results do not wait for the audit's `replays`."""
        committed, waiting = 0.0, bool(replays.intersection(works))
        left = {work: sum(map(len, work.missing)) for work in works if work not in replays}
        with closing(dispatch(works, self.workers)) as updates:
            for update in updates:
                for work, scores in update.finished:
                    self.journal.add(work.key, scores)
                    if work in left:
                        left[work] -= len(scores)
                if time.perf_counter() - committed > COMMIT_SECONDS:
                    self.journal.commit()
                    committed = time.perf_counter()
                self.watch.update(update)
                if waiting and all(work.error or not count for work, count in left.items()):
                    waiting = False
                    if not self._more():
                        self._write("auditing", [])
                        self.watch.stored(self.store.folder)
        self.journal.commit()

    def _wanted(self) -> dict[str, int]:
        """How many trials each key should have, to judge by those that are stored."""
        wanted: dict[str, int] = {}
        for cell in self.cells:
            trials = cell.trials
            if cell.precision:
                if cell not in self.stages or self.stages[cell].met is None:
                    self.stages[cell] = stage_of(cell.precision, cell.experiment, self.journal.read(cell.key, trials))
                trials = self.stages[cell].trials
            wanted[cell.key] = max(trials, wanted.get(cell.key, 0))
        return wanted

    def _more(self) -> dict[Work, int]:
        """The works whose precision asks for more trials."""
        wanted = {self.works[key]: trials for key, trials in self._wanted().items()}
        return {work: trials for work, trials in wanted.items() if trials > work.trials and not work.error}

    def _entries(self) -> list[dict[str, Any]]:
        entries = describe_cells(self.cells, self.stages)
        for entry in entries:
            if entry["key"] in self.openings:
                entry["opening"] = self.openings[entry["key"]].key
            if entry["key"] in self.fused and entry["placement"] != "fused":
                entry["began_fused"] = True
            if error := self.works[entry["key"]].error:
                entry["error"] = str(error) or repr(error)
        return entries

    def _write(self, status: str, verdicts: list[dict[str, Any]]) -> None:
        if not self.written:
            if status != "interrupted":
                self.watch.stage("writing the tables")
            if self.stages or any(work.error for work in self.works.values()):
                self.store.manifest["cells"] = self._entries()
            self.store.write_tables()
            self.written = True
        self.store.conclude(status, verdicts)
