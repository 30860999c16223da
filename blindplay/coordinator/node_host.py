"""The process that owns a private Ray cluster. `loopback_cluster` runs this file, with the nodes' CPUs as arguments.

It answers on stdout with the cluster's address, then kills the node whose index arrives on stdin. When stdin
closes or its parent dies, in whatever way, it ends every process of the cluster and removes their files.
Being a process of its own, it can change Ray's settings and environment without touching the user's program.
"""

import contextlib
import ctypes
import importlib.util
import os
import queue
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import psutil

OBJECT_STORE_BYTES = 256 * 2**20
INLINE_BYTES = 8 * 2**20
LONGEST_FOLDER = 36  # Ray adds some 65 characters, and a Unix socket's path holds about 104.
PR_SET_CHILD_SUBREAPER = 36

ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite the name, this selects loopback on Linux too.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Else glibc hands each large message's memory back to the system, and pays for fresh pages every round.
    "MALLOC_MMAP_THRESHOLD_": str(2 * INLINE_BYTES),
    "MALLOC_TRIM_THRESHOLD_": str(4 * INLINE_BYTES),
}
# These would attach the cluster to another one.
FOREIGN = ("RAY_ADDRESS", "RAY_REDIS_ADDRESS", "RAY_AUTH_TOKEN_PATH", "RAY_GCS_SERVER_PORT")
# Workers are the unit of parallelism; a thread pool in each would only slow their start.
THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
SYSTEM_CONFIG = {
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
    "max_direct_call_object_size": INLINE_BYTES,  # A message is read once, so the object store only delays it.
    "worker_niceness": 0,  # A round waits for its slowest actor, so none may be starved.
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,  # Notice a lost node within seconds.
}


def cache_bytecode(folder: str) -> None:
    """Where Ray is installed without bytecode and none may be written, every worker would compile it anew."""
    ray = importlib.util.find_spec("ray")
    if sys.dont_write_bytecode and ray and ray.cached and not os.path.exists(ray.cached):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix = os.path.join(folder, "bytecode")
        sys.dont_write_bytecode = False


def start_nodes(cpus_per_node: list[int], folder: str) -> tuple[Any, list[Any]]:
    for name in FOREIGN:
        os.environ.pop(name, None)
    for name in THREAD_COUNTS:
        os.environ.setdefault(name, "1")
    os.environ.update(ENVIRONMENT, RAY_TMPDIR=folder)
    cache_bytecode(folder)

    sys.path.insert(0, str(Path(__file__).parents[2]))  # this copy of the package, however the parent found it
    from blindplay.coordinator import ray_internals

    del sys.path[0]
    cluster, head = ray_internals.private_cluster(), ray_internals.head_options(SYSTEM_CONFIG)
    nodes = [
        cluster.add_node(
            num_cpus=cpus,
            resources={"TPU": 0},  # Detecting a TPU asks Google's metadata address.
            object_store_memory=OBJECT_STORE_BYTES,
            include_log_monitor=False,
            **(head if index == 0 else {}),
        )
        for index, cpus in enumerate(cpus_per_node)
    ]
    return cluster, nodes


def watch_parent(requests: queue.Queue[int]) -> None:
    parent = os.getppid()
    # A fork of the parent can keep stdin open after the parent's death, so check both.
    while os.getppid() == parent:
        if select.select([0], [], [], 0.2)[0]:
            line = os.read(0, 64)
            if not line.strip().isdigit():
                break
            requests.put(int(line))
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def kill_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    if sys.platform == "linux":  # Adopt the workers of a killed node, so that they are found at the end.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    short = len(os.path.join(tempfile.gettempdir(), "blindplay-12345678")) <= LONGEST_FOLDER
    folder = tempfile.mkdtemp(prefix="blindplay-", dir=None if short else "/tmp")

    def stop(*_: object) -> None:
        try:
            kill_descendants()
            shutil.rmtree(folder, ignore_errors=True)
        finally:
            os._exit(0)

    signal.signal(signal.SIGTERM, stop)
    requests: queue.Queue[int] = queue.Queue()
    threading.Thread(target=watch_parent, args=(requests,), daemon=True).start()
    try:
        cluster, nodes = start_nodes([int(cpus) for cpus in sys.argv[1:]], folder)
        print(cluster.address, file=answers)
        while True:
            cluster.remove_node(nodes[requests.get()], allow_graceful=False)
            print("killed", file=answers)
    except Exception as error:
        print("error", " ".join(f"{type(error).__name__}: {error}".split()), file=answers)
    finally:
        stop()


if __name__ == "__main__":
    main()
