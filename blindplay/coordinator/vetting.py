"""Before a user's rule first runs: finds out whether it compiles, and refuses it if it cheats."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from types import FunctionType
from typing import Any

import numpy as np

from blindplay.coordinator.interrupts import interruptible
from blindplay.engine.experiment import Experiment, Group, Recording, Stop
from blindplay.engine.fused import play_fused
from blindplay.engine.host import Host
from blindplay.engine.layouts import Role
from blindplay.engine.lockstep import LocalHosts, play_hosted
from blindplay.engine.scores import Tick, scores_of
from blindplay.protocols.definition import Definition
from blindplay.protocols.errors import InputError, RuleError
from blindplay.protocols.inspection import describe, dotted_references, is_library, references

UNCHECKED = {"flat", "ctypes", "as_strided", "objmode", "carray"}  # ways round the bounds checks, or back into Python
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
PROBE_ROUNDS, PROBE_TRIALS, PROBE_STEPS = 40, 3, 20_000


@interruptible(lambda experiment, *_, **__: f"testing rule {experiment.rule} on {experiment.game.name}")
def vet(experiment: Experiment, placement: str = "fused") -> Experiment:
    """The experiment, with each plan that cannot be compiled marked with the reason."""
    if all(group.plan.definition.builtin for group in experiment.groups):
        return experiment
    groups = tuple(_settle(experiment, group) for group in experiment.groups)
    experiment = replace(experiment, groups=groups)
    probe(experiment, placement, [g.plan.definition for g in groups if not g.plan.definition.builtin])
    return experiment


def interpreted_notes(experiment: Experiment) -> list[str]:
    reasons = {group.plan.definition.name: group.plan.obstacle for group in experiment.groups if group.plan.obstacle}
    return [f"rule {name} runs interpreted, and so far more slowly, because {why}" for name, why in reasons.items()]


def _settle(experiment: Experiment, group: Group) -> Group:
    definition = group.plan.definition
    if definition.builtin:
        return group
    for function in definition.played:
        if source := _global_generator(function):
            raise InputError(
                f"rule {definition.name} draws from a global random generator ({source} in `{function.__name__}`), "
                "which agents would share and the seed does not control; use the `rng` that is passed to it"
            )
    if unchecked := UNCHECKED & definition.mentioned:
        obstacle = f"it uses `{min(unchecked)}`, which escapes the checks on compiled code"
    elif "print" in definition.mentioned:
        obstacle = "it calls `print`"
    else:
        try:
            Host().assign(Role.of(experiment, group))
            return group
        except InputError:
            raise
        except Exception as error:  # numba raises many kinds
            obstacle = _obstacle(error, definition)
    return replace(group, plan=replace(group.plan, obstacle=obstacle))


def _global_generator(function: FunctionType) -> str | None:
    """Making a generator of one's own from `rng` is fine; the probe catches one that is left unseeded."""
    for name, value in (references(function) | dotted_references(function)).items():
        if isinstance(getattr(value, "__self__", value), GENERATORS) or value is np.random.seed:
            return name
    return None


def _obstacle(error: Exception, definition: Definition) -> str:
    """Why numba refused, in a sentence."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    files = {function.__code__.co_filename for function in definition.played}
    lines = [
        line for file, line in re.findall(r'(?:File "|at )(\S.*?)(?:", line | \()(\d+)', text) if _among(file, files)
    ]
    where = f" (line {lines[0]})" if lines else ""
    if found := re.search(
        r"(?:Unknown attribute|Cannot resolve setattr: \(\S+\)\.) ?'?(\w+)'?(?: of type (\w+))?", text
    ):
        if found[2] is None or found[2].startswith(definition.cls.__name__):
            return f"self.{found[1]} is not declared as an int, a float, a bool or an array{where}"
        return f"compiled code has no `.{found[1]}` there{where}"
    if found := re.search(r"Untyped global name '(\w+)'", text):
        return f"compiled code cannot use `{found[1]}`{where}"
    if found := re.search(r"self\.\w+ (cannot be assigned|is declared as).*", text):
        return found[0] + where
    return f"it uses Python that numba cannot compile{where}"


def _among(file: str, files: set[str]) -> bool:
    """Numba shortens paths."""
    return any(known.endswith(file.lstrip("./")) for known in files)


def _shared_state(definition: Definition) -> dict[str, str]:
    """Everything outside the agent that its code can reach, by name."""
    classes = [cls for cls in definition.cls.__mro__[:-1] if not cls.__module__.startswith("blindplay.")]
    state: dict[str, Any] = {}
    for function in definition.played:
        found = references(function)
        state |= found | {f"{function.__name__}'s defaults": (function.__defaults__, vars(function))}
        classes += [value for value in found.values() if isinstance(value, type) and not is_library(value, function)]
    state |= {f"{cls.__name__}.{name}": x for cls in classes for name, x in vars(cls).items() if name[:2] != "__"}
    return {name: describe(value) for name, value in state.items()}


def probe(experiment: Experiment, placement: str, guests: Sequence[Definition]) -> None:
    """Play the opening rounds in two ways. Agents that share nothing give the same history in both."""
    rounds = max(2, min(PROBE_ROUNDS, PROBE_STEPS // experiment.game.n))
    short = replace(experiment, rounds=min(experiment.rounds, rounds), recording=Recording())
    if not short.stop.windowed:
        short = replace(short, stop=Stop("never"))
    before = [_shared_state(definition) for definition in guests]
    try:
        trials = range(PROBE_TRIALS)
        if experiment.interpreted or placement != "fused":
            together = _digests([_hosted(short, trials, short.groups)])
            apart = [part for group in short.groups for part in group.split(2)][::-1]
            alone = _digests([_hosted(short, range(trial, trial + 1), apart) for trial in trials[::-1]])[::-1]
        else:
            together = _digests([play_fused(short, trials)])
            alone = _digests([play_fused(short, range(trial, trial + 1)) for trial in trials[::-1]])[::-1]
    except RuleError as error:
        if "past the end of an array" in str(error):
            raise InputError(str(error)) from None
        together = alone = []  # the run itself reports this one
    for definition, old in zip(guests, before, strict=True):
        for name, value in _shared_state(definition).items():
            if old.get(name) != value:
                raise InputError(
                    f"rule {definition.name} changes `{name}`, which all agents in a process would share; "
                    "keep state in fields of `self`"
                )
    if together != alone:
        raise InputError(
            f"rule {' or '.join(definition.name for definition in guests)} plays the same trial differently twice, "
            "so it uses something besides its own state, its feedback and `rng`, such as a shared variable, another "
            "random generator or the time"
        )


def _hosted(experiment: Experiment, trials: range, groups: Sequence[Group]) -> Iterator[Tick]:
    return play_hosted(experiment, trials, groups, LocalHosts(len(groups)))


def _digests(plays: Sequence[Iterator[Tick]]) -> list[int]:
    return scores_of(chain(*plays)).rows["digest"].tolist()
