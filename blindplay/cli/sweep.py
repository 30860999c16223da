"""Run a study, or resume it."""

import argparse
from pathlib import Path

from blindplay.protocols.specs import parse_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY.toml", help="games, rules and settings; every list is an axis")
    add("--out", required=True, metavar="DIR", help="where to store it; the same command again resumes")
    add("--workers", type=parse_value, metavar="N", help="cores to use; default all")
    add("--address", metavar="ADDR", help="join this Ray cluster")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.cli.study_view import StudyLive, audit_lines, study_table
    from blindplay.cli.text import plain
    from blindplay.coordinator.watcher import Update
    from blindplay.studies.load import Study
    from blindplay.studies.sweep import StudyError, sweep

    class View(StudyLive):
        """Prints the results as soon as they are stored, which may be before the audit ends."""

        early = False

        def stored(self, folder: Path) -> None:
            self.end()
            Console().print(study_table(Study(folder)))
            self.early = True
            self.stage("auditing these results on actors")

        def update(self, update: Update) -> None:
            if not self.early:
                super().update(update)

        def conclude(self, study: Study) -> None:
            for part in [plain(line, "dim") for line in audit_lines(study)] if self.early else [study_table(study)]:
                Console().print(part)

    view = View()
    try:
        study = sweep(args.study, args.out, workers=args.workers, address=args.address, watch=view)
    except StudyError as error:
        view.conclude(error.study)
        raise
    view.conclude(study)
    return 0
