"""Plays many small batches of trials on one set of workers, for those who decide what to play next as they go."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing

from blindplay.coordinator import placement as placing
from blindplay.coordinator.backlog import Work, result_bytes
from blindplay.coordinator.dispatch import dispatch
from blindplay.coordinator.vetting import interpreted_notes, vet
from blindplay.coordinator.watcher import Watcher
from blindplay.coordinator.workers import Workers
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import one_of


class Batches(ExitStack):
    def __init__(self, placement: str, workers: int | None, address: str | None, watch: Watcher | None) -> None:
        super().__init__()
        self.placement, self.watch = one_of("placement", placement, placing.PLACEMENTS), watch or Watcher()
        self.workers = Workers(address, workers, self.watch, threads=True)
        self.callback(self.watch.end)
        self.enter_context(self.workers)
        self.notes: set[str] = set()
        self.seconds: dict[Experiment, float] = defaultdict(float)  # of play
        self.trials = 0

    def vet(self, experiment: Experiment) -> Experiment:
        """The experiment, checked as `run` checks it and ready to be played."""
        placing.check_fits(experiment, self.placement, self.workers.nodes)
        experiment = vet(experiment, self.placement)
        for note in sorted(set(interpreted_notes(experiment)) - self.notes):
            self.notes.add(note)
            self.watch.note(note)
        return experiment

    def play(self, experiments: Sequence[Experiment], trials: range, stage: str) -> list[Scores]:
        """Those trials of each vetted experiment. `stage` tells the watcher what they are for."""
        if 3 * trials.stop * sum(map(result_bytes, experiments)) > placing.this_machine()[0].memory:
            raise InputError(f"the results of {trials.stop:,} trials would not fit in memory")
        parts: dict[Work, list[Scores]] = {Work("", x, self.placement, trials.stop, [trials]): [] for x in experiments}
        self.workers.start(list(parts))
        self.watch.stage(stage)
        with closing(dispatch(list(parts), self.workers)) as updates:
            for update in updates:
                for work, scores in update.finished:
                    parts[work].append(scores)
                for error in filter(None, (work.error for work in parts)):
                    raise error
        for work in parts:
            self.seconds[work.experiment] += work.seconds
        self.trials += len(trials) * len(experiments)
        return [Scores.join(sorted(own, key=lambda part: part.rows["trial"][0])) for own in parts.values()]
