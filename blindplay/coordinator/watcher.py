"""How runs and studies report their progress."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from blindplay.coordinator.backlog import Work
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores, Tick


class Update(NamedTuple):
    finished: list[tuple[Work, Scores]]  # since the last update
    jobs: int  # in flight
    cpus: int
    nodes: int


class Watcher:
    """Prints notes to standard error, and ignores the rest. Subclass it to follow a run or a study."""

    def stage(self, text: str) -> None:
        """`text` says what the run is waiting for."""

    def note(self, text: str) -> None:
        """`text` is something that the user should know."""
        print(f"blindplay: {text}", file=sys.stderr)

    def begin(self, experiment: Experiment, trials: int, placement: str, hosts: int) -> None:
        """A run is about to play `trials` trials of `experiment`, in `placement`, on `hosts` agent actors."""

    def tick(self, tick: Tick) -> None:
        """`tick` holds a run's progress."""

    def begin_study(self, cells: Sequence[tuple[str, Work]]) -> None:
        """A study is about to play `cells`, each with its title. Their `Work` is kept up to date.

        It is called again whenever a precision asks for more trials.
        """

    def update(self, update: Update) -> None:
        """`update` holds a study's progress. A resumed cell first reports the trials that were stored before."""

    def stored(self, folder: Path) -> None:
        """A study's tables are written to `folder`, and only its audit is left."""

    def end(self) -> None:
        """Called last, also after an error."""
