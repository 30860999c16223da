"""Decides where an experiment's agents live, and whether the machines can hold them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from blindplay.coordinator.ray_session import Node, local_cpus
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.fused_team import FusedTeamView
from blindplay.engine.lockstep import trial_bytes
from blindplay.engine.referee_layout import referee_layout
from blindplay.protocols.errors import InputError

PLACEMENTS = ("actors", "pooled", "fused")
ACTORS_PER_NODE = 16  # beyond this, the default is `pooled`
ACTOR_BYTES = 200 * 2**20  # a Ray worker with numba loaded
LEAST_BYTES = 32  # for each agent, whatever its rule


def this_machine(workers: int | None = None) -> list[Node]:
    """What `ray_session.capacity` would report, without starting Ray."""
    memory = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or no limit
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return [Node("local", workers or local_cpus(), memory)]


def default_placement(experiment: Experiment, nodes: Sequence[Node]) -> str:
    room = sum(min(ACTORS_PER_NODE, node.memory // ACTOR_BYTES - 2) for node in nodes)
    return "actors" if experiment.game.n <= room else "pooled"


def hosts_of(experiment: Experiment, placement: str, cpus: int) -> list[Group]:
    """The agents of each agent actor. A pooled actor holds agents of one rule, and so of one channel."""
    parts = experiment.game.n if placement == "actors" else max(1, cpus // len(experiment.groups))
    return [part for group in experiment.groups for part in group.split(parts)]


def fused_bytes(experiment: Experiment) -> int:
    return referee_layout(experiment).size + sum(FusedTeamView(experiment, group).size for group in experiment.groups)


def check_fits(experiment: Experiment, placement: str, nodes: Sequence[Node]) -> None:
    n, largest, total = experiment.game.n, max(node.memory for node in nodes), sum(node.memory for node in nodes)
    if placement == "actors" and (n + 1) * ACTOR_BYTES > total:
        raise InputError(
            f"{n:,} agent actors need about {_size((n + 1) * ACTOR_BYTES)} of memory, and {_size(total)} is free; "
            "use the placement `pooled`, which puts many agents in each actor"
        )
    need = n * LEAST_BYTES
    if need <= largest:  # even the exact figure takes some memory to work out
        need = fused_bytes(experiment) if placement == "fused" else trial_bytes(experiment, experiment.groups)
    if need > (free := largest if placement == "fused" else total):
        raise InputError(
            f"one trial of {experiment.rule} on {experiment.game.name} needs at least {_size(need)} of memory, "
            f"and {_size(free)} is free"
        )


def _size(count: int) -> str:
    return f"{count / 2**30:,.1f} GB"
