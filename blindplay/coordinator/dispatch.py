"""Keeps the workers busy with jobs, and replays the chunks of a process that is lost."""

import queue
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from blindplay.coordinator.backlog import Backlog, Chunk, Work
from blindplay.coordinator.jobs import POLL_SECONDS, News, Stream, orders, play_job, play_on_ray
from blindplay.coordinator.placement import hosts_of
from blindplay.coordinator.watcher import Update
from blindplay.coordinator.workers import Workers
from blindplay.engine.lockstep import compile_hosted
from blindplay.engine.scores import Scores, Tick
from blindplay.protocols.errors import BlindplayError

if TYPE_CHECKING:
    from blindplay.actors.actors import Actors

TRIES = 4  # in a row without a finished chunk


@dataclass(eq=False)
class Job:
    chunks: list[Chunk]
    backlog: Backlog
    actors: "Actors | None"


def dispatch(works: Sequence[Work], workers: Workers) -> Generator[Update, None, None]:
    """Play the missing trials, with an update several times a second. Work that fails gets an `error`, alone."""
    with closing(Dispatcher(works, workers)) as dispatcher:
        dispatcher.fill()
        while dispatcher.running or workers.starting:
            finished = dispatcher.listen()
            dispatcher.fill()  # before the caller takes its time to store them
            yield Update(finished, len(dispatcher.running), workers.cpus, len(workers.nodes))


class Dispatcher:
    """Each job in flight has a thread, which only passes on news. All bookkeeping is on the caller's thread."""

    def __init__(self, works: Sequence[Work], workers: Workers) -> None:
        self.workers = workers
        self.fused = Backlog([work for work in works if work.placement == "fused"], hosted=False)
        self.hosted = Backlog([work for work in works if work.placement != "fused"], hosted=True)
        self.running: dict[Job, threading.Thread] = {}
        self.idle: list[Actors] = []
        self.inbox: queue.SimpleQueue[tuple[Job, float, News | Exception | None]] = queue.SimpleQueue()
        self.cancelled = threading.Event()

    def fill(self) -> None:
        slots = self.workers.slots()
        actor_sets = self.workers.actor_sets if self.workers.on_ray else 0
        while sum(bool(job.actors) for job in self.running) < actor_sets and (chunks := self.hosted.take(1)):
            from blindplay.coordinator.hiring import hire  # imports Ray

            actors = self.idle.pop() if self.idle else hire()
            self._start(Job(chunks, self.hosted, actors), self._play_hosted(actors, chunks[0]))
        while self.idle:
            from blindplay.coordinator.hiring import release

            release(self.idle.pop())
        while len(self.running) < slots and (chunks := self.fused.take(slots)):
            self._start(
                Job(chunks, self.fused, None), (play_on_ray if self.workers.on_ray else play_job)(orders(chunks))
            )

    def listen(self) -> list[tuple[Work, Scores]]:
        """The trials that have finished, after a short wait for news."""
        try:
            letters = [self.inbox.get(timeout=POLL_SECONDS)]
        except queue.Empty:
            return []
        letters += [self.inbox.get() for _ in range(self.inbox.qsize())]
        finished = []
        for job, when, news in letters:
            if not isinstance(news, list):
                self._end(job, news)
                continue
            for place, item in news:
                chunk = job.chunks[place]
                if isinstance(item, Exception):
                    chunk.work.error = chunk.work.error or item
                    continue
                _advance(chunk, item, when)
                finished += [(chunk.work, item.scores)] if item.scores else []
        return finished

    def close(self) -> None:
        self.cancelled.set()
        for actors in [*self.idle, *(job.actors for job in self.running if job.actors)]:
            actors.close()
        for thread in self.running.values():
            thread.join()

    def _play_hosted(self, actors: "Actors", chunk: Chunk) -> Stream:
        experiment = chunk.work.experiment
        groups = hosts_of(experiment, chunk.work.placement, self.workers.cpus)
        actors.grow(len(groups))
        compile_hosted(experiment, groups)  # while the actors start
        for tick in actors.play(experiment, chunk.trials, groups):
            yield [(0, tick)]

    def _start(self, job: Job, stream: Stream) -> None:
        def relay() -> None:
            try:
                with closing(stream):
                    for news in stream:
                        if self.cancelled.is_set():
                            return
                        if news:
                            self.inbox.put((job, time.perf_counter(), news))
                self.inbox.put((job, 0, None))
            except BaseException as error:  # even a rule that calls `sys.exit` must end its job
                self.inbox.put((job, 0, error if isinstance(error, Exception) else BlindplayError(repr(error))))

        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        self.running[job] = thread

    def _end(self, job: Job, error: Exception | None) -> None:
        del self.running[job]
        lost = False
        if error and self.workers.on_ray:
            from ray.exceptions import RayError, RayTaskError

            while isinstance(error, RayTaskError):
                error = error.cause  # type: ignore[assignment]
            lost = isinstance(error, RayError)
        if job.actors and lost:
            job.actors.close()
        elif job.actors:
            self.idle.append(job.actors)
        for chunk in job.chunks:
            work = chunk.work
            work.done -= chunk.latest.done - chunk.kept
            work.rounds -= chunk.latest.rounds - chunk.kept_rounds
            # A lost node takes many chunks of one work with it, which is one loss.
            work.losses = int(lost) if chunk.kept else max(work.losses, (chunk.losses + 1) * lost)
            if work.losses >= TRIES:
                cause = str(error).strip().splitlines()[-1]
                work.error = work.error or BlindplayError(f"its process was lost {TRIES} times in a row: {cause}")
            elif not lost:
                work.error = work.error or error
            job.backlog.settle(chunk)
        if lost and any(not chunk.work.error for chunk in job.chunks):
            self.workers.watch.note(
                f"{'an actor' if job.actors else 'a worker'} was lost, so its trials are played again"
            )


def _advance(chunk: Chunk, tick: Tick, when: float) -> None:
    work = chunk.work
    work.done += tick.done - chunk.latest.done
    work.rounds += tick.rounds - chunk.latest.rounds
    work.began = min(work.began, when - tick.seconds)
    work.seconds, work.snapshot = when - work.began, tick.snapshot
    chunk.latest = tick._replace(scores=None, snapshot=None)
    if tick.scores:
        chunk.kept += len(tick.scores)
        chunk.kept_rounds += int(tick.scores.rows["rounds"].sum())
