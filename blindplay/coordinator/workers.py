"""The processors that a run or a study may use: threads of this process, or a Ray cluster."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cached_property

from blindplay.coordinator import placement as placing
from blindplay.coordinator.backlog import Work
from blindplay.coordinator.interrupts import in_background
from blindplay.coordinator.ray_session import Node, capacity, local_cpus, private_instance, ray_session
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.native.compiler import global_compiler_lock
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.specs import whole

RECOUNT_SECONDS = 2
REPAY_SECONDS = 6  # fused work that would take threads longer than this repays the start of Ray and its workers
OVERBOOKING = 4  # workers a core, at most; each is a process
LARGE = 2**12  # agents or actions; below this, a fused trial takes less memory than its worker
TOKEN_CPUS = 0.01  # enough to make a cluster start a worker, and so little that one worker holds a hundred actors
TALKING = {"print", "breakpoint", "set_trace"}  # a Ray worker has no terminal


class Workers(ExitStack):
    """Starts Ray only when work needs it: for actors, for a cluster, or for fused work that turns out to be long.

    Local fused work begins in threads, since kernels release the GIL. With `threads`, as for a single run, compiled
    work stays there, and interpreted work begins there too.
    """

    def __init__(self, address: str | None, workers: int | None, watch: Watcher, threads: bool = False) -> None:
        super().__init__()
        self.address, self.watch, self.threads = address, watch, threads and not address
        self.limit = None if workers is None else whole("workers", workers, 1)
        if self.limit and not address and self.limit > OVERBOOKING * local_cpus():
            raise InputError(f"{self.limit:,} workers are too many for this machine's {local_cpus()} cores")
        self.on_ray = False
        self.starting: Future[None] | None = None
        self.tasks = False  # whether fused work goes to Ray, once that is up
        self.optional = False  # whether threads would do as well as tasks, only more slowly
        self.stranded = False  # tasks were tried, and failed
        self.interpreted = False
        self.empty = False  # a cluster that has no workers yet
        self.counted = 0.0
        self.cpus, self.actor_sets, self.actors = 1, 0, 0
        self.largest, self.actor_bytes = 1, 0  # the memory of a fused trial, and of an actor

    @cached_property
    def nodes(self) -> list[Node]:
        if not self.address:
            return placing.this_machine(self.limit)
        self.watch.stage("joining the cluster")
        self.enter_context(ray_session(self.address))
        found = capacity()
        self.on_ray, self.empty = True, not found
        if self.empty:
            self.watch.note("the cluster has no workers yet, so the work waits until it starts some")
        return found or placing.this_machine(1)

    def start(self, works: Sequence[Work]) -> None:
        """Get ready for these."""
        fused = [work.experiment for work in works if work.placement == "fused"]
        hosted = [work for work in works if work.placement != "fused"]
        cores = sum(node.cpus for node in self.nodes)
        self.cpus = self.limit or cores
        self.largest = max(map(_large_bytes, fused), default=0) or 1
        self.interpreted = any(experiment.interpreted for experiment in fused)
        fragile = self.interpreted and not self.threads  # it can crash its process, and must not take a study with it
        needed = bool(self.address) or fragile or any(map(_may_lock_python, fused))
        gains = not self.threads or (self.interpreted and not any(map(_talks, fused)))
        self.optional = not needed and gains and self.cpus > 1
        self.tasks = needed or (self.tasks and self.optional)  # workers that earlier work has started are kept
        if needed or (hosted and not fused):
            self.watch.stage("starting Ray")
            self._connect()
            self.watch.stage("starting the workers" if fused else "starting the actors")
        elif hosted:
            self.start_ray_aside()
        if hosted:
            teams = [(x.experiment, placing.hosts_of(x.experiment, x.placement, x.cpus or self.cpus)) for x in hosted]
            size = 1 + max(len(groups) for _, groups in teams)
            room = sum(node.memory for node in self.nodes) // (2 * placing.ACTOR_BYTES)
            self.actor_sets = 1 if self.threads or fused else max(1, min(self.cpus, room) // size)
            self.actors = self.actor_sets * size
            self.actor_bytes = placing.ACTOR_BYTES + max(_large_bytes(x) // len(groups) for x, groups in teams)

    def start_ray_aside(self) -> None:
        """Ray takes some seconds to start. Meanwhile, this process can do other things."""

        def start() -> None:
            with ray_session(None, self.limit, aside=global_compiler_lock):  # a private instance outlives the block
                pass

        if not (self.address or self.on_ray or self.starting):
            self.starting, _ = in_background(start)
            self.push(self._await_start)

    def expect(self, seconds: float) -> None:
        """The fused work that is left would take threads about this long."""
        if self.optional and not self.stranded and seconds > REPAY_SECONDS:
            self.tasks = True
            self.start_ray_aside()

    def keep_to_threads(self, why: Exception) -> None:
        """Go on without Ray tasks, which were only meant to save time."""
        if self.tasks:
            self.watch.note(f"play stays in this process, since Ray's workers cannot take it: {why}")
        self.tasks, self.stranded = False, True

    def slots(self) -> int:
        """How many fused jobs may be in flight."""
        if self.starting and self.starting.done():
            starting, self.starting = self.starting, None
            try:
                starting.result()
                self._connect()
            except BlindplayError as error:
                if self.actor_sets:
                    raise
                self.keep_to_threads(error)
        if not (self.on_ray and self.tasks):
            wanted = 1 if self.interpreted else self.cpus  # interpreted play holds the GIL
        else:
            self._recount()
            # Jobs that wait for a processor are what makes a cluster grow.
            wanted = 2 * self.cpus if self.address and not self.limit else self.cpus
        return max(1, min(wanted, sum(node.memory // (2 * self.largest) for node in self.nodes)))

    def task_needs(self, experiments: Sequence[Experiment]) -> dict[str, int]:
        """What a job reserves besides its CPU. More than the largest node has would wait for ever."""
        need = max(map(_large_bytes, experiments))
        return {"memory": self._fitted(need + placing.ACTOR_BYTES, 1)} if need else {}

    def actor_needs(self) -> tuple[float, int]:
        """The CPUs and the memory that each actor reserves. Whole CPUs would wait for ever on a small machine."""
        if private_instance():  # its actors are kept for later runs, and `check_fits` has the last word
            return 0, 0
        self._recount()
        return TOKEN_CPUS * self.empty, self._fitted(self.actor_bytes, self.actors)

    def _fitted(self, need: int, count: int) -> int:
        """`need`, or as much of it as lets the present nodes hold `count` such processes."""
        while need and not self.empty and sum(node.memory // need for node in self.nodes) < count:
            need = need * 9 // 10
        return need

    def _connect(self) -> None:
        if not self.on_ray:
            self.enter_context(ray_session(self.address, self.limit))
            self.on_ray = True

    def _await_start(self, kind: type[BaseException] | None, *_: object) -> None:
        if self.starting and kind is not KeyboardInterrupt:  # the start borrows the process's environment
            self.starting.exception()

    def _recount(self) -> None:
        if time.perf_counter() - self.counted > RECOUNT_SECONDS:
            self.counted = time.perf_counter()
            found = capacity()
            if found and max(node.memory for node in found) < self.largest <= max(node.memory for node in self.nodes):
                self.watch.note("no node that is left has the memory for the largest trials, so they wait for one")
            self.nodes, self.empty = found or self.nodes, not found
            self.cpus = self.limit or sum(node.cpus for node in self.nodes)


def _large_bytes(experiment: Experiment) -> int:
    """The memory of a trial, or 0 where that is not worth working out."""
    return placing.fused_bytes(experiment) if max(experiment.game.n, experiment.game.k) > LARGE else 0


def _may_lock_python(experiment: Experiment) -> bool:
    """Beside interpreted code, a user's compiled rule holds the GIL. If it looped, nothing could answer Ctrl-C."""
    plans = [group.plan for group in experiment.groups]
    return experiment.interpreted and any(not (plan.obstacle or plan.definition.builtin) for plan in plans)


def _talks(experiment: Experiment) -> bool:
    return any(TALKING & group.plan.definition.mentioned for group in experiment.groups)
