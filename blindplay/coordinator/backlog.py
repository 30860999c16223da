"""The trials that are still to be played, cut into chunks by their measured cost."""

import heapq
import itertools
import math
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores, Snapshot, Tick

JOB_SECONDS, LEAST_SECONDS = 2.0, 0.1  # a job's length; it shrinks near the end, so that the workers finish together
JOB_BYTES, JOB_CHUNKS = 2**21, 256
SETUP_SECONDS = 0.002  # for each chunk
HOSTED_SECONDS, HOSTED_TRIALS = 10.0, 1024  # on actors, trials share messages, so small chunks would cost more


@dataclass(eq=False)
class Work:
    """The first `trials` trials of one experiment, and how far they have got."""

    key: str
    experiment: Experiment
    placement: str
    trials: int
    missing: list[range]  # neither finished nor handed out
    total: int = 0  # the trials that the choice of kernel should assume, if not `trials`
    cpus: int = 0  # how many a pooled placement spreads its agents over, if not all
    done: int = 0  # this and `rounds` include chunks in progress
    rounds: int = 0
    began: float = math.inf  # on the clock `perf_counter`, without start-up and compiling
    seconds: float = 0.0
    snapshot: Snapshot | None = None
    cost: float = math.inf  # seconds a trial, once measured
    size: int = 0  # bytes of results a trial, once measured
    losses: int = 0  # of a process, since the last finished chunk
    error: Exception | None = None

    def __post_init__(self) -> None:
        self.done = self.trials - sum(map(len, self.missing))


@dataclass(eq=False)
class Chunk:
    """Consecutive trials. A worker may finish only the first few; with no trials, it only compiles."""

    work: Work
    trials: range
    losses: int = 0  # of its work, when it was handed out
    kept: int = 0  # trials whose scores have arrived, ...
    kept_rounds: int = 0  # ... and their rounds
    latest: Tick = Tick(0, 0, 0.0, None, None)  # noqa: RUF009


def family(experiment: Experiment) -> tuple[Any, ...]:
    """Experiments of one family share their compiled code, as a rule."""
    game, rules = experiment.game, tuple(group.plan.definition.cls for group in experiment.groups)
    metrics = tuple(map(type, experiment.metrics))
    return rules, type(game), game.kind, metrics, experiment.restricted, experiment.stop.windowed


def result_bytes(experiment: Experiment) -> int:
    """About the least that one trial adds to the results. A trial that may stop early counts as one round long."""
    game, recording = experiment.game, experiment.recording
    widths = {"one": 1, "agent": game.n, "action": game.k}
    metrics = 8 * sum(widths[metric.entries] for metric in experiment.metrics)
    earlier = bisect_left(recording.rounds, experiment.rounds) if experiment.stop.when == "never" else 0
    trace = (earlier + 1) * (33 + metrics + 4 * game.n * recording.actions) if recording.rounds else 0
    return 80 + metrics + 4 * game.n * (not game.anonymous) + trace + 8 * game.n * len(recording.state)


def size_of(scores: Scores) -> int:
    """In bytes."""
    return sum(column.nbytes for table in (scores.rows, scores.trace, scores.state) for column in table.values())


class Backlog:
    """Hands out unmeasured work first, and then that with the longest trials."""

    def __init__(self, works: Sequence[Work], hosted: bool) -> None:
        self.hosted = hosted
        self.queue: list[tuple[float, int, Work]] = []
        self.order = itertools.count()
        self.typical = JOB_SECONDS / 8  # the length of recent chunks, as a guess for unmeasured ones
        self.cold: dict[Hashable, list[Work]] = {}  # waiting for one worker to compile for all
        for work in works:
            if hosted:
                self._push(work)
            else:
                self.cold.setdefault(family(work.experiment), []).append(work)
        self.warm_ups = [min(waiting, key=lambda work: work.experiment.game.n) for waiting in self.cold.values()][::-1]

    def take(self, workers: int) -> list[Chunk]:
        """The next job, or nothing if there is none for now."""
        if self.warm_ups:
            return [Chunk(self.warm_ups.pop(), range(0))]
        job: list[Chunk] = []
        seconds = self._job_seconds(workers)
        most = 1 if self.hosted else min(JOB_CHUNKS, math.ceil(len(self.queue) / workers))
        sharing = workers if len(self.queue) < workers else 1
        while self.queue and len(job) < most and seconds > 0:
            priority, _, work = self.queue[0]
            if work.error or not work.missing or priority != -work.cost:
                heapq.heappop(self.queue)
                continue
            if job and work.losses:  # it may be what kills its worker, so it goes alone
                break
            fitting = JOB_BYTES // (work.size or result_bytes(work.experiment))
            size = min(self._size(work, seconds, sharing), max(1, fitting))
            trials, rest = work.missing[0][:size], work.missing[0][size:]
            work.missing[:1] = [rest] if rest else []
            job.append(Chunk(work, trials, work.losses))
            seconds -= SETUP_SECONDS + (self.typical if work.cost == math.inf else work.cost * len(trials))
            if work.missing or work.losses:
                break
        return job

    def waiting(self) -> bool:
        """Whether any trials are still to be handed out."""
        return bool(self.cold) or any(work.missing and not work.error for *_, work in self.queue)

    def settle(self, chunk: Chunk) -> None:
        """Learn from a chunk that has ended, and take back what it left unplayed."""
        work, tick = chunk.work, chunk.latest
        if not chunk.trials:
            for waiting in self.cold.pop(family(work.experiment)):
                self._push(waiting)
            return
        if tick.seconds:
            work.cost = tick.seconds / tick.done if tick.done else max(tick.seconds, JOB_SECONDS)
            self.typical += (min(work.cost * len(chunk.trials), JOB_SECONDS) - self.typical) / 4
        if rest := chunk.trials[chunk.kept :]:
            work.missing.insert(0, rest)
        if work.missing:
            self._push(work)

    def _push(self, work: Work) -> None:
        heapq.heappush(self.queue, (-work.cost, next(self.order), work))

    def _size(self, work: Work, seconds: float, sharing: int) -> int:
        if self.hosted:
            return max(HOSTED_TRIALS, int(HOSTED_SECONDS / work.cost))
        return math.ceil(work.trials / sharing) if work.cost == math.inf else max(1, int(seconds / work.cost))

    def _job_seconds(self, workers: int) -> float:
        if len(self.queue) > JOB_CHUNKS:
            return JOB_SECONDS
        works = {work for *_, work in self.queue if work.missing}
        left = sum(work.cost * sum(map(len, work.missing)) for work in works)
        return min(JOB_SECONDS, max(LEAST_SECONDS, left / (2 * workers)))
