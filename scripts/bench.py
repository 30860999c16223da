#!/usr/bin/env python
"""Times blindplay beside the scripts that a researcher could write instead, and prints the ratios.

Each side runs in a process of its own, in turn, and keeps its best rate. Start-up and compiling are left out on both
sides. `fused` and its baselines are pinned to one core. JAX, Mesa and OpenSpiel come with the `bench` extra.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

BASELINES = Path(__file__).parent / "baselines"


class Workload(NamedTuple):
    name: str
    ours: str  # the arguments of `blindplay run`
    peer: str
    theirs: str  # a script in `baselines` with its arguments, or other arguments of `blindplay run`
    target: float
    needs: str = "numpy"


def dispersion(rule: str, n: int, trials: int, more: str = "") -> str:
    return f"dispersion:n={n} --rule {rule} --trials {trials} {more}"


FREEZE, BASIC, FREE = (dispersion(rule, 1000, 1000) for rule in ("freeze", "basic-simple", "communication-free"))
Q_100 = dispersion("q-learning:temperature=0.01", 100, 200)
Q_SIX = "six-actions --rule q-learning:cooling=0.125,initial=12 --trials 1000 --rounds 20000"
URN, HAND_URN = "six-actions --rule urn", "numba_urn.py 100000000"
FREEZE_ACTORS = dispersion("freeze", 8, 1000, "--placement actors")
Q_ACTORS, RAY = dispersion("q-learning", 8, 1, "--stop never --rounds 5000 --placement actors"), "ray_per_agent.py 8 60"
MILLION = dispersion("basic-simple", 10**6, 10)
BANDITS = "bandits:n=6,k=9 --trials 1000 --rounds 5000 --rule"
MINORITY = "minority:n=255,memory=8,history=random --rule strategy-tables --trials 40 --rounds 102400 --burn-in 51200"
COLOURING = "colouring:n=200,edges=1000,k=8,seed=0 --rule communication-free:spread=others --trials 5000"
PRICING = "pricing --rule state-q-learning --metric profit-gain --trials 30"
LOSS = " --loss 0.05"

WORKLOADS = [
    Workload("freeze, n=1,000", FREEZE, "NumPy", "numpy_dispersion.py freeze 1000 1000", 8),
    Workload("basic-simple, n=1,000", BASIC, "NumPy", "numpy_dispersion.py basic-simple 1000 1000", 10),
    Workload("Q-learning, n=100", Q_100, "NumPy", "numpy_dispersion.py q-learning 100 200", 10),
    Workload("Q-learning, six actions", Q_SIX, "JAX", "jax_q_learning.py 1000 20000", 4, "jax"),
    Workload("urn, 10^8 rounds", f"{URN} --trials 1 --rounds 100000000", "hand-fused", HAND_URN, 0.6),
    Workload("urn, 1,000 x 10^5 rounds", f"{URN} --trials 1000 --rounds 100000", "hand-fused", HAND_URN, 0.9),
    Workload("freeze, n=100", dispersion("freeze", 100, 1000), "Mesa", "mesa_freeze.py 100 100", 300, "mesa"),
    Workload("Q-learning, six actions", Q_SIX, "OpenSpiel", "openspiel_q_learning.py 20000", 2000, "pyspiel"),
    Workload("selfish-ucb", f"{BANDITS} selfish-ucb", "NumPy", "numpy_bandits.py selfish 5000 1000", 2.5),
    Workload("mc-top-m", f"{BANDITS} mc-top-m", "NumPy", "numpy_bandits.py mctopm 5000 1000", 3),
    Workload("minority, n=255", f"{MINORITY} --metric volatility", "NumPy", "numpy_minority.py random 255 8 392", 1.5),
    Workload("colouring", COLOURING, "NumPy", "numpy_colouring.py 200 1000 8 5000", 4),
    Workload("pricing", PRICING, "hand-fused", "numba_collusion.py 30", 0.7),
    Workload("freeze, n=8, actors", FREEZE_ACTORS, "plain Ray", RAY, 1000),
    Workload("Q-learning, n=8, one trial, actors", Q_ACTORS, "plain Ray", RAY, 8),
    Workload("basic-simple, n=10^6, pooled", f"{MILLION} --placement pooled", "fused", MILLION, 1 / 3),
    Workload("basic-simple, 5% loss", BASIC + LOSS, "no loss", BASIC, 0.33),
    Workload("communication-free", FREE, "freeze", FREEZE, 0.2),
    Workload("communication-free, 5% loss", FREE + LOSS, "freeze", FREEZE + LOSS, 0.2),
]


def rate(arguments: list[str], one_core: bool) -> float:
    """Agent steps a second."""

    def pin() -> None:
        if one_core and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    # Without the platform, JAX may look for accelerators on the network.
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, preexec_fn=pin, env=environment)
    if done.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{done.stderr}")
    figures = json.loads(done.stdout.splitlines()[-1])
    return figures["agent_steps"] / figures["play_seconds"]


def rate_of(text: str, one_core: bool) -> float:
    first, *rest = text.split()
    if first.endswith(".py"):
        return rate([str(BASELINES / first), *rest], one_core)
    fused = "--placement" not in rest
    return rate(
        ["-m", "blindplay", "run", first, *rest, "--json", *["--placement=fused", "--workers=1"] * fused], fused
    )


def compare(workload: Workload, repeats: int) -> tuple[float, float]:
    fused = "--placement" not in workload.ours
    rates = [(rate_of(workload.ours, fused), rate_of(workload.theirs, fused)) for _ in range(repeats)]
    return max(own for own, _ in rates), max(other for _, other in rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the workloads whose name or baseline contains this")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    table = Table("workload", "baseline", "its steps/s", "blindplay", "ratio", "target", box=None, pad_edge=False)
    for workload in (w for w in WORKLOADS if args.only in f"{w.name} {w.peer}"):
        if not importlib.util.find_spec(workload.needs):
            table.add_row(workload.name, workload.peer, "not installed")
            continue
        print(f"{workload.name} against {workload.peer}", file=sys.stderr)
        ours, theirs = compare(workload, args.repeats)
        verdict = f"{workload.target:,.4g}x" + ("" if ours / theirs >= workload.target else " missed")
        table.add_row(workload.name, workload.peer, f"{theirs:.3g}", f"{ours:.3g}", f"{ours / theirs:,.2f}x", verdict)
    Console(width=100).print(table)


if __name__ == "__main__":
    main()
