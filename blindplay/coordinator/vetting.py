"""Before a user's code first runs: refuses it if it cheats, and finds out whether it may be played compiled."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

from blindplay.coordinator.conformance.every_run import refuse_broken
from blindplay.coordinator.interrupts import interruptible
from blindplay.coordinator.obstacles import in_words, obstacle_of
from blindplay.coordinator.probe import difference, repeats
from blindplay.coordinator.silence import silenced
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.host import Host
from blindplay.engine.lockstep import compile_referee
from blindplay.engine.role import Role
from blindplay.engine.traits import code_of
from blindplay.protocols.errors import InputError, Uncompilable
from blindplay.protocols.identity import SETUP, examine
from blindplay.protocols.inspection import names_in, reached
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.outside import refuse_kept_generators, refuse_outside

DEBUGGING = {"print", "breakpoint"}


@dataclass(frozen=True)
class _Part:
    """Users' code that is compiled, or interpreted, as one: a group's rule, or the game, channels and metrics."""

    at: int | None  # the number of the group, if it is a rule
    played: Sequence[FunctionType]
    classes: dict[type, str]  # each with what to call it

    def group(self, experiment: Experiment) -> Group | None:
        return None if self.at is None else experiment.groups[self.at]

    def marked(self, experiment: Experiment, obstacle: str) -> Experiment:
        if self.at is None:
            return replace(experiment, obstacle=obstacle)
        groups = list(experiment.groups)
        groups[self.at] = replace(groups[self.at], plan=replace(groups[self.at].plan, obstacle=obstacle))
        return replace(experiment, groups=tuple(groups))


def _parts(experiment: Experiment) -> Iterator[_Part]:
    if experiment.user_classes:
        yield _Part(None, experiment.traits.played, experiment.user_classes)
    for at, definition in enumerate(group.plan.definition for group in experiment.groups):
        if not definition.builtin:
            yield _Part(at, definition.played, {definition.cls: f"rule {definition.name}"})


@interruptible(lambda experiment, *_, **__: f"testing rule {experiment.rule} on {experiment.game.name}")
def vet(experiment: Experiment, placement: str = "fused") -> Experiment:
    """The experiment, with each part that is not to be compiled marked with the reason, in any placement."""
    parts, compiled = list(_parts(experiment)), []
    for part in parts:
        _refuse_cheat(part, part.group(experiment))
    for one in (experiment.game, *experiment.metrics):
        if label := experiment.user_classes.get(type(one)):
            refuse_kept_generators(label, one, experiment.traits.played)
    refuse_broken(experiment)
    for part in parts:
        if obstacle := _compile(experiment, part):
            experiment = part.marked(experiment, obstacle)
        else:
            compiled.append(part)
    for part in compiled:
        experiment = part.marked(experiment, difference(experiment, part.group(experiment)))
    if experiment.interpreted:  # compiled code has nothing but its own state, its feedback and `rng`
        refuse_unrepeatable(experiment)
    return experiment


def refuse_unrepeatable(experiment: Experiment) -> None:
    if not repeats(experiment):
        names = dict.fromkeys(f"rule {x.plan.definition.name}" for x in experiment.groups if x.plan.obstacle)
        names |= dict.fromkeys(experiment.user_classes.values() if experiment.obstacle else ())
        raise InputError(
            f"{' or '.join(names) or f'rule {experiment.rule}'} plays the same trial differently twice, so it uses "
            "something besides its own state, its feedback and `rng`, such as a shared variable or another generator"
        )


def interpreted_notes(experiment: Experiment) -> list[str]:
    reasons = {f"rule {x.plan.definition.name}": x.plan.obstacle for x in experiment.groups if x.plan.obstacle}
    if experiment.obstacle:
        names = list(experiment.user_classes.values())
        reasons[names[0] if len(names) == 1 else f"the referee, with {' and '.join(names)},"] = experiment.obstacle
    return [f"{name} runs interpreted, and so far more slowly, because {why}" for name, why in reasons.items()]


def _refuse_cheat(part: _Part, group: Group | None) -> None:
    for cls, label in part.classes.items():
        own = [getattr(cls, name, None) for name in SETUP]
        setup = reached([code for code in own if isinstance(code, FunctionType) and not is_builtin(code)], [cls])
        refuse_outside(label, part.played if group else code_of(cls, part.played), setup)
        if group and setup:
            _prepare_again(group, label)


def _prepare_again(group: Group, label: str) -> None:
    def prepared() -> dict[str, str]:
        with silenced():
            return _hashes(group.plan.resolve(group.k, group.values))

    # A `prepare` that changes a fact, such as self.lowest, is given another one here than at first.
    if (second := prepared()) != _hashes(group.values) and (third := prepared()) != second:
        name = next(name for name in second | third if second.get(name) != third.get(name))
        raise InputError(
            f"{label} sets self.{name} differently each time that `prepare` runs, so one seed would not give one "
            "history; draw in `start`, from the `rng` that is passed to it"
        )


def _hashes(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: examine(value, stored=True).hash for name, value in values.items()}


def _compile(experiment: Experiment, part: _Part) -> str:
    """What keeps it from being compiled, if anything."""
    if debugging := DEBUGGING & {name for function in part.played for name in names_in(function)}:
        return f"it calls `{min(debugging)}`"
    try:
        if group := part.group(experiment):
            Host().assign(Role.of(experiment, group))
        else:
            compile_referee(experiment, experiment.groups)
    except InputError:
        raise
    except Uncompilable as error:
        return in_words(error.reason)
    except Exception as error:  # numba raises many kinds
        values = [group.values] if group else [vars(one) for one in (experiment.game, *experiment.metrics)]
        return obstacle_of(error, part.played, list(part.classes), ChainMap(*map(dict, values)))
    return ""
