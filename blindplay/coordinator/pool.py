"""Runs short jobs that play trials, on threads or on Ray, and gives their results in order."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from threading import Thread
from typing import Any, TypeVar

from blindplay.actors.shipping import accepted, checked_task, packed, ship
from blindplay.coordinator.interrupts import POLL_SECONDS, abandon, in_background
from blindplay.coordinator.ray_session import ray_session
from blindplay.coordinator.workers import Workers
from blindplay.engine.experiment import Experiment
from blindplay.protocols.errors import BlindplayError

T = TypeVar("T")
MOST_THREADS = 4  # setting up a batch of trials holds the GIL, so more cores than these need processes


class Pool:
    """`experiment` names the user's code that the jobs need."""

    def __init__(self, workers: Workers, experiment: Experiment) -> None:
        self.cpus = workers.limit or sum(node.cpus for node in workers.nodes)
        self.on_ray = bool(workers.address) or self.cpus > MOST_THREADS
        if self.on_ray:
            workers.watch.stage("starting Ray")
            workers.enter_context(ray_session(workers.address, None if workers.address else workers.limit))
            ship(experiment)
        self.limit = workers.limit

    def map(self, job: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> list[T]:
        """`job(*each)`, for each of `arguments`."""
        calls = [partial(job, *each) for each in arguments]
        return self._on_ray(calls) if self.on_ray else self._in_threads(calls)

    def _in_threads(self, calls: Sequence[Callable[[], T]]) -> list[T]:
        started: list[tuple[Future[T], Thread]] = []
        try:
            while (busy := [future for future, _ in started if not future.done()]) or len(started) < len(calls):
                if len(busy) < self.cpus and len(started) < len(calls):
                    started.append(in_background(calls[len(started)]))
                else:
                    wait(busy, POLL_SECONDS, FIRST_COMPLETED)
        except BaseException:
            for _, thread in started:
                abandon(thread)
            raise
        return [future.result() for future, _ in started]

    def _on_ray(self, calls: Sequence[Callable[[], T]]) -> list[T]:
        """Jobs are short, so none is cancelled: Ray can abort a process that cancels a task just as it ends."""
        import ray

        task = checked_task(num_cpus=1, scheduling_strategy="SPREAD")  # Ray repeats a task that it lost
        answers: list[Any] = []
        try:
            for call in calls:
                if self.limit and len(answers) >= self.limit:
                    ray.wait(answers, num_returns=len(answers) - self.limit + 1)
                answers.append(task.remote(*packed(_boxed, call)))
            return [accepted(answer)[0] for answer in ray.get(answers)]
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise BlindplayError(f"the search lost its workers ({type(error).__name__})") from None


def _boxed(call: Callable[[], T]) -> list[T]:
    return [call()]
