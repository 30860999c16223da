"""The processors that a run or a study may use: threads of this process, or a Ray cluster."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property

from blindplay.coordinator import placement as placing
from blindplay.coordinator.backlog import Work
from blindplay.coordinator.ray_session import Node, capacity, local_cpus, ray_session
from blindplay.coordinator.watcher import Watcher
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import whole

RECOUNT_SECONDS = 2
OVERBOOKING = 4  # workers a core, at most; each is a process
LARGE = 2**12  # agents or actions; below this, a fused trial takes less memory than its worker


class Workers(ExitStack):
    """Starts Ray only when work needs it. With `threads`, local fused work does not: kernels release the GIL."""

    def __init__(self, address: str | None, workers: int | None, watch: Watcher, threads: bool = False) -> None:
        super().__init__()
        self.address, self.watch, self.threads = address, watch, threads and not address
        self.workers = None if workers is None else whole("workers", workers, 1)
        if self.workers and not address and self.workers > OVERBOOKING * local_cpus():
            raise InputError(f"{self.workers:,} workers are too many for this machine's {local_cpus()} cores")
        self.on_ray, self.counted = False, 0.0
        self.cpus, self.actor_sets, self.largest = 1, 0, 1
        self.starting: Future[None] | None = None

    @cached_property
    def nodes(self) -> list[Node]:
        if not self.address:
            return placing.this_machine(self.workers)
        self.watch.stage("joining the cluster")
        self.enter_context(ray_session(self.address))
        return capacity() or placing.this_machine(1)  # a cluster may start its workers only on demand

    def start(self, works: Sequence[Work]) -> None:
        """Get ready for these."""
        fused = [work.experiment for work in works if work.placement == "fused"]
        hosted = [work for work in works if work.placement != "fused"]
        self.largest = max((placing.fused_bytes(x) for x in fused if max(x.game.n, x.game.k) > LARGE), default=1)
        self.cpus = self.workers or sum(node.cpus for node in self.nodes)
        interpreted = any(experiment.interpreted for experiment in fused)
        if self.threads and not hosted:
            self.cpus = 1 if interpreted else self.cpus
        elif fused and not (self.address or interpreted or "ray" in sys.modules) and self.cpus > 1:
            self.watch.stage("starting Ray")
            self.starting = self._start_ray_aside()
        else:
            self.watch.stage("starting Ray")
            self.enter_context(ray_session(self.address, self.workers))
            self.on_ray = True
            self.watch.stage("starting the workers" if fused else "starting the actors")
        if hosted:
            actors = 1 + max(len(placing.hosts_of(work.experiment, work.placement, self.cpus)) for work in hosted)
            room = sum(node.memory for node in self.nodes) // (2 * placing.ACTOR_BYTES)
            self.actor_sets = 1 if self.threads or fused else max(1, min(self.cpus, room) // actors)

    def _start_ray_aside(self) -> Future[None]:
        """Ray takes one core some seconds to start. Meanwhile, threads play on the others."""
        session = self.enter_context(ExitStack())
        return self.enter_context(ThreadPoolExecutor(1)).submit(session.enter_context, ray_session(None, self.workers))

    def slots(self) -> int:
        """How many jobs may be in flight."""
        if self.starting and self.starting.done():
            self.starting.result()
            self.starting, self.on_ray = None, True
        if self.on_ray and not self.workers and time.perf_counter() - self.counted > RECOUNT_SECONDS:
            self.counted = time.perf_counter()
            self.nodes = capacity() or self.nodes
            self.cpus = sum(node.cpus for node in self.nodes)
        # Jobs that wait for a processor are what makes a cluster grow.
        wanted = 2 * self.cpus if self.address and not self.workers else self.cpus
        return max(1, min(wanted - bool(self.starting), sum(node.memory // (2 * self.largest) for node in self.nodes)))
