"""Before a user's code first runs: refuses it if it cheats, and finds out whether it may be played compiled."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from blindplay.coordinator.interrupts import interruptible
from blindplay.coordinator.probe import difference, referee_difference, repeats, silenced
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.host import Host
from blindplay.engine.lockstep import compile_referee
from blindplay.engine.role import Role
from blindplay.engine.traits import code_of
from blindplay.protocols.errors import InputError, Uncompilable
from blindplay.protocols.identity import examine
from blindplay.protocols.inspection import methods, names_in, reachable
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.outside import refuse_outside

DEBUGGING = {"print", "breakpoint"}


@interruptible(lambda experiment, *_, **__: f"testing rule {experiment.rule} on {experiment.game.name}")
def vet(experiment: Experiment, placement: str = "fused") -> Experiment:
    """The experiment, with each part that is not to be compiled marked with the reason, in any placement."""
    for cls, label in experiment.user_classes.items():
        refuse_outside(label, code_of(cls, experiment.traits.played))
    if experiment.user_classes:
        names, kinds = experiment.traits.mentioned, list(experiment.user_classes)
        why = _try(lambda: compile_referee(experiment, experiment.groups), names, experiment.traits.played, kinds)
        experiment = replace(experiment, obstacle=why)
    users = [at for at, group in enumerate(experiment.groups) if not group.plan.definition.builtin]
    for at in users:
        _refuse_cheat(experiment.groups[at])
        experiment = _marked(experiment, at, _compile(experiment, experiment.groups[at]))
    for at in users:
        if not experiment.groups[at].plan.obstacle:
            experiment = _marked(experiment, at, difference(experiment, experiment.groups[at]))
    if experiment.user_classes and not experiment.obstacle:
        experiment = replace(experiment, obstacle=referee_difference(experiment))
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
        reasons[f"the referee, with {' and '.join(experiment.user_classes.values())},"] = experiment.obstacle
    return [f"{name} runs interpreted, and so far more slowly, because {why}" for name, why in reasons.items()]


def _marked(experiment: Experiment, at: int, obstacle: str) -> Experiment:
    groups = list(experiment.groups)
    groups[at] = replace(groups[at], plan=replace(groups[at].plan, obstacle=obstacle))
    return replace(experiment, groups=tuple(groups))


def _refuse_cheat(group: Group) -> None:
    definition = group.plan.definition
    setup = reachable([methods(definition.cls)["prepare"]])
    refuse_outside(f"rule {definition.name}", definition.played, setup)

    def prepared() -> dict[str, str]:
        with silenced():
            return _hashes(group.plan.resolve(group.k, group.values))

    # A `prepare` that changes a fact, such as self.lowest, is given another one here than at first.
    if (
        any(map(names_in, setup))
        and (second := prepared()) != _hashes(group.values)
        and (third := prepared()) != second
    ):
        name = next(name for name in second | third if second.get(name) != third.get(name))
        raise InputError(
            f"rule {definition.name} sets self.{name} differently each time that `prepare` runs, so one seed would "
            "not give one history; draw in `start`, from the `rng` that is passed to it"
        )


def _hashes(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: examine(value, stored=True).hash for name, value in values.items()}


def _compile(experiment: Experiment, group: Group) -> str:
    definition, role = group.plan.definition, Role.of(experiment, group)
    return _try(lambda: Host().assign(role), definition.mentioned, definition.played, [definition.cls])


def _try(compile: Callable[[], None], mentioned: Set[str], played: Sequence[Any], classes: list[type]) -> str:
    """What keeps this code of these classes from being compiled, if anything."""
    if debugging := mentioned & DEBUGGING:
        return f"it calls `{min(debugging)}`"
    try:
        compile()
    except InputError:
        raise
    except Uncompilable as error:
        return error.reason
    except Exception as error:  # numba raises many kinds
        return _obstacle(error, played, classes)
    return ""


def _obstacle(error: Exception, played: Sequence[Any], classes: list[type]) -> str:
    """Why numba refused, in a sentence."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    files = {function.__code__.co_filename for function in played if not is_builtin(function)}
    lines = [
        line for file, line in re.findall(r'(?:File "|at )(\S.*?)(?:", line | \()(\d+)', text) if _among(file, files)
    ]
    where = f" (line {lines[0]})" if lines else ""
    if found := re.search(
        r"(?:Unknown attribute|Cannot resolve setattr: \(\S+\)\.) ?'?(\w+)'?(?: of type (\w+))?", text
    ):
        if found[2] is None or found[2].startswith(tuple(cls.__name__ for cls in classes)):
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
