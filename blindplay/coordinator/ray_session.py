"""The one way into Ray: use the program's own instance, join a cluster, or start a private local one."""

import atexit
import importlib
import logging
import math
import os
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from blindplay.coordinator import ray_internals
from blindplay.coordinator.loopback_cluster import LoopbackCluster
from blindplay.coordinator.process_guards import environment, native_stderr_hidden, uninterrupted
from blindplay.protocols.errors import InputError

Lock = AbstractContextManager[object]

CONNECT_SECONDS = 3
IMPATIENT = {"RAY_py_gcs_connect_timeout_s": str(CONNECT_SECONDS), "RAY_gcs_rpc_server_connect_timeout_s": "1"}
NO_SIGNAL_HANDLERS = {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1"}


@dataclass(frozen=True)
class Node:
    """A live node of the cluster; `memory` is the bytes that Ray offers to actors and tasks."""

    id: str
    cpus: int
    memory: int


@dataclass
class _State:
    blocks: int = 0  # open `ray_session` blocks
    address: str | None = None  # of the connection that this module made
    local: LoopbackCluster | None = None
    undo: ExitStack = field(default_factory=ExitStack)


_state = _State()
_lock = threading.RLock()


@contextmanager
def ray_session(address: str | None = None, workers: int | None = None, *, aside: Lock | None = None) -> Iterator[None]:
    """Make Ray available inside the block.

    If Ray is in use already, by the program or by an enclosing block, it is used as it is. Otherwise `address`
    ("host:port" or "auto") joins that cluster until the block ends. Without it, a private instance starts with
    `workers` CPUs (all, by default), and stays up for later blocks until `shutdown` or the end of the process.

    A thread that starts Ray while others play gives `aside`, a lock under which those change Python's warning
    filters. Importing Ray changes them too, and holds the GIL, so it then waits for the nodes and for that lock.
    """
    if workers is not None and (type(workers) is not int or workers < 1):
        raise InputError(f"workers must be a whole number of at least 1, not {workers!r}")
    if address is not None and address != "auto":
        _host_and_port(address)
    with _lock:
        _open(address, workers or local_cpus(), aside)
        _state.blocks += 1
    try:
        yield
    finally:
        with _lock:
            _state.blocks -= 1
            if not _state.blocks and not _state.local:
                shutdown()  # Ray ends a process that stays connected to a cluster that has gone.


def shutdown() -> None:
    """Stop the Ray instance that blindplay started, if any. One that your program started keeps running."""
    with _lock:
        try:
            _state.undo.close()
        finally:
            _state.address = _state.local = None


def private_instance() -> LoopbackCluster | None:
    """The local instance that this module started, if that is the one in use."""
    return _state.local if _state.address == _current_address() else None


def capacity() -> list[Node]:
    """The live nodes that have CPUs. Call it inside `ray_session`."""
    import ray

    nodes = [(node["NodeID"], node["Resources"]) for node in ray.nodes() if node["Alive"]]
    return [Node(id, int(has["CPU"]), int(has.get("memory", 0))) for id, has in nodes if has.get("CPU", 0) >= 1]


def local_cpus(root: Path = Path("/")) -> int:
    """The CPUs that this process may use, given its affinity and the quotas of its control groups."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    groups = [Path()]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[-1].lstrip("/"))
            groups += [group, *group.parents]
    for group in set(groups):
        v2, v1 = root / "sys/fs/cgroup" / group, root / "sys/fs/cgroup/cpu" / group
        for files in [v2 / "cpu.max"], [v1 / "cpu.cfs_quota_us", v1 / "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # No such file, or the quota is "max".
                quota, period = (int(word) for file in files for word in file.read_text().split())
                if quota > 0:
                    limits.append(math.ceil(quota / period))
    return min(limits)


def _open(address: str | None, cpus: int, aside: Lock | None) -> None:
    current = _current_address()
    if current and (_state.blocks or current != _state.address):
        if address not in (None, "auto") and not _same_address(str(address), current):
            raise InputError(f"cannot join {address}: this program is already connected to Ray at {current}")
        return
    kept = _state.local
    if current and kept and kept.alive and (address == current if address else kept.cpus_per_node == [cpus]):
        return
    shutdown()
    try:
        if address is None:
            # The nodes start while Ray is imported.
            _state.local = _state.undo.enter_context(closing(LoopbackCluster([cpus])))
            if aside:
                _ = _state.local.address
        with aside or nullcontext():
            _import_ray()
        _join(address)
    except BaseException:
        shutdown()
        raise


def _current_address() -> str | None:
    ray = sys.modules.get("ray")
    return ray.get_runtime_context().gcs_address if ray and ray.is_initialized() else None


def _import_ray() -> None:
    with environment({}), uninterrupted(), ray_internals.quiet_import(), warnings.catch_warnings(action="ignore"):
        importlib.import_module("ray")


def _join(address: str | None) -> None:
    import ray

    # Registered after Ray's own exit hook, so that it runs first.
    atexit.unregister(shutdown)
    atexit.register(shutdown)

    cluster = _state.local or LoopbackCluster.running.get(str(address))
    logger = logging.getLogger("ray")
    _state.undo.callback(logger.setLevel, logger.level)
    with environment(NO_SIGNAL_HANDLERS | (cluster.env if cluster else {})), ray_internals.quiet_joining():
        if cluster:
            ray_internals.no_runtime_environment()
        ray_internals.reload_settings()
        _state.undo.callback(_leave)
        _state.address = cluster.address if cluster else _check_cluster(str(address))
        try:
            with uninterrupted():
                ray.init(_state.address, logging_level=logging.CRITICAL, log_to_driver=False)
                _state.address = _current_address()
        except (ConnectionError, RuntimeError) as error:  # Such as another version of Ray or Python.
            raise InputError(f"cannot join the Ray cluster at {_state.address}: {error.__cause__ or error}") from error


def _leave() -> None:
    import ray

    if _current_address() in (None, _state.address):  # Else the program has since connected by itself.
        with uninterrupted():
            ray.shutdown()
        ray_internals.reload_settings()


def _check_cluster(address: str) -> str:
    """The cluster's "host:port". Refuses at once where `ray.init` would retry for minutes."""
    from ray.exceptions import AuthenticationError, RayError

    try:
        if address == "auto":
            address = ray_internals.auto_address()
        socket.create_connection(_host_and_port(address), CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from None
    try:
        with environment(IMPATIENT), native_stderr_hidden():
            nodes = ray_internals.cluster_nodes(address, CONNECT_SECONDS)
    except AuthenticationError:
        raise InputError(
            f"the token for the Ray cluster at {address} is wrong or missing; set RAY_AUTH_TOKEN to the cluster's token"
        ) from None
    except (RayError, OSError) as error:
        raise InputError(f"something listens at {address}, but it does not answer as a Ray cluster") from error
    if not nodes & ray_internals.nodes_here():
        raise InputError(f"this machine is not a node of the Ray cluster at {address}; run the command on its head")
    ray_internals.reload_settings()
    return address


def _host_and_port(address: str) -> tuple[str, int]:
    host, _, port = str(address).rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(f"the address of a Ray cluster is HOST:PORT or 'auto', not {address!r}")
    return host.strip("[]"), int(port)


def _same_address(one: str, other: str) -> bool:
    def endpoints(address: str) -> set[object]:
        try:
            return {info[4] for info in socket.getaddrinfo(*_host_and_port(address))}
        except OSError:
            return set()

    return one == other or bool(endpoints(one) & endpoints(other))
