"""Plays one experiment."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from blindplay.coordinator import placement as placing
from blindplay.coordinator.backlog import Work, result_bytes, size_of
from blindplay.coordinator.dispatch import dispatch
from blindplay.coordinator.result import Result
from blindplay.coordinator.vetting import interpreted_notes, vet
from blindplay.coordinator.watcher import Update, Watcher
from blindplay.coordinator.workers import Workers
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores, Tick
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import one_of, whole

SLOW_SECONDS = 5
FAIR_SAMPLE = 0.02  # of the free memory: this many results tell how large all will be

# Plays at least so many trials in a placement, and returns the work with the scores of its chunks, in order.
Player = Callable[[Experiment, int, str, Workers, Watcher], tuple[Work, list[Scores]]]


def check_room(trials: int, size: float, free: int) -> None:
    if 3 * trials * size > free:  # joining copies them
        raise InputError(f"the results of {trials:,} trials would not fit in memory; `sweep` stores them as they come")


def in_memory(
    experiment: Experiment, trials: int, placement: str, workers: Workers, watch: Watcher
) -> tuple[Work, list[Scores]]:
    work, parts = Work("", experiment, placement, trials, [range(trials)]), list[Scores]()
    gather(work, parts, workers, watch)
    return work, parts


def gather(work: Work, parts: list[Scores], workers: Workers, watch: Watcher) -> None:
    """Play the missing trials, or until an error, and add their scores to `parts` in order."""
    held, kept = sum(map(size_of, parts)), sum(map(len, parts))
    free = placing.this_machine()[0].memory + held
    check_room(work.trials, held / kept if kept else 0, free)
    watch.begin_study([("", work)])
    if not parts:
        workers.start([work])
    with closing(dispatch([work], workers)) as updates:
        for update in updates:
            for _, scores in update.finished:
                parts.append(scores)
                held, kept = held + size_of(scores), kept + len(scores)
            if held > free * FAIR_SAMPLE:  # only play shows how many rounds a trial records
                check_room(work.trials, held / kept, free)
            watch.update(update)
            if work.error:
                break
    parts.sort(key=lambda part: part.rows["trial"][0])


def play(
    experiment: Experiment,
    trials: int,
    placement: str | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    watch: Watcher | None = None,
    player: Player = in_memory,
) -> Result:
    """Vet the experiment, choose its placement unless one is given, and have `player` play it."""
    watch = watch or Watcher()
    trials = whole("trials", trials, 1)
    if placement is not None:
        one_of("placement", placement, placing.PLACEMENTS)
    with ExitStack() as stack:
        stack.callback(watch.end)
        pool = stack.enter_context(Workers(address, workers, watch, threads=True))
        chosen = placement or placing.default_placement(experiment, pool.nodes)
        placing.check_fits(experiment, chosen, pool.nodes)
        check_room(trials, result_bytes(experiment), placing.this_machine()[0].memory)
        watch.stage("compiling")
        experiment = vet(experiment, chosen)
        for note in interpreted_notes(experiment) + _recompile_notes(experiment):
            watch.note(note)
        if chosen == "pooled" and not placement:
            watch.note(f"{experiment.game.n:,} agents are too many for an actor each, so they are pooled in a few")
        work, parts = player(experiment, trials, chosen, pool, Relay(watch, pool))
    if work.error:
        raise work.error
    return Result(experiment, Scores.join(parts), chosen, work.seconds)


class Relay(Watcher):
    """Reports the progress of a study of one cell as that of a run."""

    def __init__(self, watch: Watcher, workers: Workers) -> None:
        self.watch, self.workers = watch, workers
        self.seconds, self.advised = 0.0, False

    def note(self, text: str) -> None:
        self.watch.note(text)

    def begin_study(self, cells: Sequence[tuple[str, Work]]) -> None:
        self.work = work = cells[0][1]
        cpus = self.workers.limit or sum(node.cpus for node in self.workers.nodes)
        hosts = 0 if work.placement == "fused" else len(placing.hosts_of(work.experiment, work.placement, cpus))
        self.advised = work.experiment.interpreted or not hosts
        self.watch.begin(work.experiment, work.trials, work.placement, hosts)

    def update(self, update: Update) -> None:
        work = self.work
        if work.seconds == self.seconds:
            return
        self.seconds = work.seconds
        self.watch.tick(Tick(work.done, work.rounds, work.seconds, work.snapshot, None))
        if work.seconds > SLOW_SECONDS and work.done < work.trials and not self.advised:
            self.note("every round costs a message to each actor; `--placement fused` gives the same result far faster")
            self.advised = True


def _recompile_notes(experiment: Experiment) -> list[str]:
    definitions = dict.fromkeys(group.plan.definition for group in experiment.groups if not group.plan.obstacle)
    return [
        f"rule {rule.name} is compiled anew each time, because there is no telling whether {rule.code.doubts[0]} is "
        "the same as before"
        for rule in definitions
        if rule.code.doubts
    ]
