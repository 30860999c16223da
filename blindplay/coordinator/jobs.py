"""Plays a job of fused chunks, in this process or as a Ray task."""

import math
import time
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from blindplay.actors.shipping import accepted, checked_task, packed, ship
from blindplay.coordinator import ray_internals
from blindplay.coordinator.backlog import JOB_BYTES, JOB_SECONDS, Chunk, size_of
from blindplay.engine.experiment import Experiment
from blindplay.engine.fused import play_fused
from blindplay.engine.scores import Scores, Tick
from blindplay.protocols.errors import BlindplayError

POLL_SECONDS = 0.2
RECALLED_SECONDS = 60  # far longer than a cancellation takes to arrive

News = list[tuple[int, Tick | Exception]]  # each with the place of its chunk in the job
Stream = Generator[News, None, None]


class Order(NamedTuple):
    """What a worker needs to know of a chunk."""

    experiment: Experiment
    trials: range
    total: int
    measured: bool


def orders(job: Sequence[Chunk]) -> list[Order]:
    return [Order(c.work.experiment, c.trials, c.work.total or c.work.trials, c.work.cost < math.inf) for c in job]


def play_job(job: Sequence[Order]) -> Stream:
    """Stops early if the job turns out far longer or larger than planned. The backlog then cuts the rest finer."""
    deadline, room = time.perf_counter() + 2 * JOB_SECONDS, JOB_BYTES
    for place, order in enumerate(job):
        try:
            for tick in play_fused(order.experiment, order.trials, order.total):
                yield [(place, tick)]
                if tick.scores:
                    room -= size_of(tick.scores)
                    if time.perf_counter() > deadline or room < 0:
                        return
                elif not order.measured and _too_long(tick, len(order.trials)):
                    break
        except MemoryError:
            yield [(place, BlindplayError(f"a trial of {order.experiment.rule} ran out of memory"))]
        except SystemExit as error:  # it would end the worker, or the command, without a word
            yield [(place, BlindplayError(f"SystemExit: {error}"))]
        except Exception as error:
            yield [(place, error)]
        if time.perf_counter() > deadline:
            return


def _too_long(tick: Tick, trials: int) -> bool:
    if trials == 1 or tick.seconds < 0.02:
        return False
    return tick.seconds * trials > (2 * JOB_SECONDS * tick.done if tick.done else JOB_SECONDS / 2)


def play_on_ray(job: Sequence[Order], needs: Mapping[str, int]) -> Stream:
    """The task reserves `needs` besides a CPU. A lost worker or node surfaces as a `ray.exceptions.RayError`."""
    for order in job:
        ship(order.experiment)
    yield from as_task(partial(_play_whole, job), needs)


def as_task(play: Callable[[], News], needs: Mapping[str, int]) -> Stream:
    """Closing the stream ends the task, even one that would never return.

    If Ray cancels a task just as it ends, it can abort this process, or kill the worker's next task. So a task is
    first recalled, after which it does not end by itself.
    """
    import ray

    name = uuid.uuid4().hex
    answer = (_task().options(**needs) if needs else _task()).remote(*packed(partial(_unless_recalled, name), play))
    try:
        while not ray.wait([answer], timeout=POLL_SECONDS)[0]:
            yield []
    except GeneratorExit:
        ray_internals.raise_flag(name)
        if not ray.wait([answer], timeout=POLL_SECONDS)[0]:  # an answer may have been on its way
            ray.cancel(answer, force=True)
        raise
    yield accepted(ray.get(answer))


def _unless_recalled(name: str, play: Callable[[], News]) -> News:
    news = play()
    if ray_internals.flag_is_up(name):
        time.sleep(RECALLED_SECONDS)
    return news


@cache
def _task() -> Any:
    return checked_task(num_cpus=1, max_retries=0, scheduling_strategy="SPREAD")


def _play_whole(job: Sequence[Order]) -> News:
    """One piece of news for each chunk that was begun."""
    last: dict[int, Tick | Exception] = {}
    parts: dict[int, list[Scores]] = {}
    for ((place, news),) in play_job(job):
        if isinstance(news, Tick):
            parts.setdefault(place, []).extend([news.scores] if news.scores else [])
            last[place] = news if len(job) == 1 else news._replace(snapshot=None)
        else:  # not every exception can be pickled
            last[place] = news if isinstance(news, BlindplayError) else BlindplayError(f"{type(news).__name__}: {news}")
    return [
        (place, news._replace(scores=Scores.join(parts[place])) if isinstance(news, Tick) and parts[place] else news)
        for place, news in last.items()
    ]
