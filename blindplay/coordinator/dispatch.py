"""Keeps the workers busy with jobs, and replays the chunks of a process that is lost."""

import queue
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pickle import PicklingError
from typing import TYPE_CHECKING

from blindplay.coordinator.backlog import Backlog, Chunk, Work, size_of
from blindplay.coordinator.interrupts import abandon
from blindplay.coordinator.jobs import POLL_SECONDS, News, Stream, orders, play_job, play_on_ray
from blindplay.coordinator.placement import hosts_of
from blindplay.coordinator.probe import with_line
from blindplay.coordinator.watcher import Update
from blindplay.coordinator.workers import Workers
from blindplay.engine.experiment import Group
from blindplay.engine.lockstep import compile_hosted
from blindplay.engine.scores import Scores, Tick
from blindplay.protocols.errors import BlindplayError

if TYPE_CHECKING:
    from blindplay.actors.actors import Actors

TRIES = 4  # in a row without a finished chunk
GRACE_SECONDS = 0.3  # for threads to end by themselves
SILENT_SECONDS = 1  # a job that is stopped after this long without news is named
SAMPLE_SECONDS = 0.5  # of play, before the time that is left is estimated


@dataclass(eq=False)
class Job:
    chunks: list[Chunk]
    backlog: Backlog
    actors: "Actors | None" = None
    on_ray: bool = False  # whether its thread may be calling Ray
    heard: float = field(default_factory=time.perf_counter)  # when it last made progress
    place: int = 0  # of the chunk that it last spoke of


def dispatch(works: Sequence[Work], workers: Workers) -> Generator[Update, None, None]:
    """Play the missing trials, with an update several times a second. Work that fails gets an `error`, alone."""
    with closing(Dispatcher(works, workers)) as dispatcher:
        dispatcher.fill()
        while dispatcher.running or (workers.starting and dispatcher.hosted.waiting()):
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
        self.trials = sum(len(part) for work in works if work.placement == "fused" for part in work.missing)
        self.done, self.seconds = 0, 0.0  # of fused play

    def fill(self) -> None:
        workers = self.workers
        slots = workers.slots()
        if self.seconds > SAMPLE_SECONDS and self.fused.waiting():
            # The trials that are left may be dearer than those so far, so the time spent counts as well.
            workers.expect(self.seconds * max(0.5, self.trials / max(self.done, 1) - 1) / slots)
        sets = workers.actor_sets if workers.on_ray else 0
        while sum(bool(job.actors) for job in self.running) < sets and (chunks := self.hosted.take(1)):
            from blindplay.coordinator.hiring import hire  # imports Ray

            actors = self.idle.pop() if self.idle else hire(*workers.actor_needs())
            work = chunks[0].work
            groups = hosts_of(work.experiment, work.placement, work.cpus or workers.cpus)
            actors.grow(len(groups))
            job = Job(chunks, self.hosted, actors)
            self._start(job, _play_hosted(job, actors, groups))
        while self.idle:
            from blindplay.coordinator.hiring import release

            release(self.idle.pop())
        # Actors reserve no CPU, so fused work does not wait for them.
        while sum(not job.actors for job in self.running) < slots and (chunks := self.fused.take(slots)):
            if workers.on_ray and workers.tasks:
                needs = workers.task_needs([chunk.work.experiment for chunk in chunks])
                self._start(Job(chunks, self.fused, on_ray=True), play_on_ray(orders(chunks), needs))
            else:
                self._start(Job(chunks, self.fused), play_job(orders(chunks)))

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
                chunk, job.place = job.chunks[place], place
                if isinstance(item, Exception):
                    chunk.work.error = chunk.work.error or with_line(item, chunk.work.experiment)
                    continue
                if not job.actors:
                    self.done += item.done - chunk.latest.done
                    self.seconds += item.seconds - chunk.latest.seconds
                _advance(chunk, item, when)
                finished += [(chunk.work, item.scores)] if item.scores else []
        return finished

    def close(self) -> None:
        """Stop all play, without waiting for a rule that may never return."""
        self.cancelled.set()
        now = time.perf_counter()
        for actors in [*self.idle, *(job.actors for job in self.running if job.actors)]:
            actors.close()
        for job, thread in self.running.items():
            # A thread must not call Ray after the session, since Ray would then start itself with its defaults.
            thread.join(None if job.on_ray else max(0, now + GRACE_SECONDS - time.perf_counter()))
        stuck = [job for job, thread in self.running.items() if thread.is_alive()]
        for job in stuck:
            abandon(self.running[job])
        silent = [job for job in self.running if job in stuck or now - job.heard > SILENT_SECONDS]
        if silent:
            job = min(silent, key=lambda job: job.heard)
            playing = [chunk for chunk in job.chunks[job.place :] if chunk.kept < len(chunk.trials)] or job.chunks
            rules = dict.fromkeys(chunk.work.experiment.rule for chunk in playing[: None if job.on_ray else 1])
            self.workers.watch.note(
                f"nothing had come from rule {' or '.join(rules)} for {time.perf_counter() - job.heard:.1f} s"
            )

    def _start(self, job: Job, stream: Stream) -> None:
        def relay() -> None:
            try:
                with closing(stream):
                    for news in stream:
                        if self.cancelled.is_set():
                            return
                        if news:
                            job.heard = time.perf_counter()
                            self.inbox.put((job, job.heard, news))
                self.inbox.put((job, 0, None))
            except BaseException as error:  # whatever it is, the job must end
                self.inbox.put((job, 0, error if isinstance(error, Exception) else BlindplayError(repr(error))))

        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        self.running[job] = thread

    def _end(self, job: Job, error: Exception | None) -> None:
        del self.running[job]
        cause = None
        if error and job.on_ray:
            from blindplay.coordinator.losses import cause_of_loss, unwrapped  # imports Ray

            error = unwrapped(error)
            cause = cause_of_loss(error)
            unsendable = isinstance(error, PicklingError) and not self.workers.address
            if not (cause or job.actors) and (self.workers.optional or unsendable):
                self.workers.keep_to_threads(error)
                error = None
        lost = bool(cause)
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
                work.error = work.error or BlindplayError(f"its process was lost {TRIES} times in a row: {cause}")
            elif not lost:
                work.error = work.error or (error and with_line(error, work.experiment))
            job.backlog.settle(chunk)
        if lost and any(not chunk.work.error for chunk in job.chunks):
            who = "an actor" if job.actors else "a worker"
            self.workers.watch.note(f"{who} was lost, so its trials are played again: {cause}")


def _play_hosted(job: Job, actors: "Actors", groups: Sequence[Group]) -> Stream:
    (chunk,) = job.chunks
    compile_hosted(chunk.work.experiment, groups)  # while the actors start
    job.on_ray = True
    yield []  # a job that was cancelled meanwhile ends here
    for tick in actors.play(chunk.work.experiment, chunk.trials, groups):
        yield [(0, tick)]


def _advance(chunk: Chunk, tick: Tick, when: float) -> None:
    work = chunk.work
    work.done += tick.done - chunk.latest.done
    work.rounds += tick.rounds - chunk.latest.rounds
    work.began = min(work.began, when - tick.seconds)
    work.seconds, work.snapshot = when - work.began, tick.snapshot
    chunk.latest = tick._replace(scores=None, snapshot=None)
    if tick.scores:
        work.size = size_of(tick.scores) // len(tick.scores)
        chunk.kept += len(tick.scores)
        chunk.kept_rounds += int(tick.scores.rows["rounds"].sum())
