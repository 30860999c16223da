"""A private Ray cluster on this machine, which listens on loopback only and contacts nothing else."""

import contextlib
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from blindplay.protocols.errors import BlindplayError, InputError


class LoopbackCluster:
    """Ray nodes on loopback. They start in the background; reading `address` waits for them.

    `env` holds what another process needs in its environment to join.
    """

    running: ClassVar[dict[str, "LoopbackCluster"]] = {}  # By address, so that this process joins without `env`.

    def __init__(self, cpus_per_node: list[int]) -> None:
        counts = isinstance(cpus_per_node, list | tuple) and all(type(n) is int and n >= 0 for n in cpus_per_node)
        if not counts or not any(cpus_per_node):
            raise InputError(f"cpus_per_node must list each node's CPUs, such as [1, 1], not {cpus_per_node!r}")
        self.cpus_per_node = list(cpus_per_node)
        self.env = {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),  # Given a token, Ray writes none into the home folder.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        self._killable = set(range(1, len(cpus_per_node)))
        self._host = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("node_host.py")), *map(str, cpus_per_node)],
            env=os.environ | self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,  # Ctrl-C reaches only the caller, who decides what it means.
        )

    @cached_property
    def address(self) -> str:
        """What to pass as `address` or `--address`."""
        address = self._answer("start")
        self.running[address] = self
        return address

    @property
    def alive(self) -> bool:
        return self._host.poll() is None

    def kill_node(self, index: int) -> None:
        """Kill node `index` without warning, as a crash would. Node 0 is the head, which a cluster cannot lose."""
        if index not in self._killable:
            raise InputError(f"cannot kill node {index!r}: the live nodes beside the head are {sorted(self._killable)}")
        self._killable.remove(index)
        print(int(index), file=self._host.stdin, flush=True)
        self._answer(f"kill node {index}")

    def close(self) -> None:
        """End the cluster's processes and remove its files."""
        self.running.pop(vars(self).get("address", ""), None)
        if self.alive:
            self._host.communicate("stop\n")

    def _answer(self, action: str) -> str:
        assert self._host.stdout
        answer = self._host.stdout.readline().strip()
        if not answer or answer.startswith("error "):
            raise BlindplayError(f"Ray could not {action}: {answer.removeprefix('error ') or 'its process ended'}")
        return answer


@contextlib.contextmanager
def loopback_cluster(cpus_per_node: list[int]) -> Iterator[LoopbackCluster]:
    """A cluster of Ray nodes on this machine, which lasts until the `with` block ends.

    Pass its `address` to `run` or `sweep`.

    Args:
        cpus_per_node: The CPUs of each node, as in [1, 1].
    """
    with contextlib.closing(LoopbackCluster(cpus_per_node)) as cluster:
        _ = cluster.address
        yield cluster
