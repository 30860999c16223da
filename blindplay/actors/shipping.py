"""Sends users' code to other processes, and makes sure that those run the same blindplay as this one."""

import copyreg
import io
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from weakref import WeakSet

from blindplay.actors import release
from blindplay.engine.experiment import Experiment
from blindplay.protocols.errors import BlindplayError
from blindplay.protocols.identity import examine, is_builtin

SOURCE = release.source_hash()  # now, since the files may change under a program that runs for long
SURVEY_SECONDS = 30

_shipped: WeakSet[Experiment] = WeakSet()

# Before Python 3.12 it holds a lock, which would keep a user's class from being pickled whole.
copyreg.pickle(cached_property, lambda one: (cached_property, (one.func,), {"attrname": one.attrname}))


def user_modules(experiment: Experiment) -> frozenset[str]:
    """The modules that hold the user's game, channels, metrics and rules, and all that these use."""
    parts: list[Any] = [*experiment.metrics, *[experiment.game] * (not is_builtin(type(experiment.game)))]
    for group in experiment.groups:
        if not (definition := group.plan.definition).builtin:
            parts += [definition.cls, *definition.sees, dict(group.values), dict(group.plan.options)]
    return examine(parts, stored=True).modules


def ship(experiment: Experiment) -> None:
    """Have the user's own modules pickled whole, since other nodes cannot import them."""
    from ray import cloudpickle

    if experiment not in _shipped:
        for name in user_modules(experiment) & sys.modules.keys() - {"__main__"}:
            cloudpickle.register_pickle_by_value(sys.modules[name])
        _shipped.add(experiment)


def portable(value: Any, experiment: Experiment) -> tuple[Any, ...] | None:
    """How to pickle an object that holds `experiment`, if that has classes which no process can import."""
    if user_modules(experiment) <= sys.modules.keys():
        return None
    from ray import cloudpickle

    class Pickler(cloudpickle.CloudPickler):
        def reducer_override(self, part: Any) -> Any:
            if part is value:
                return object.__reduce_ex__(part, 4)
            # Loading a copy of a notebook's class would cut the original off from the notebook's variables.
            if isinstance(part, type) and getattr(sys.modules["__main__"], part.__qualname__, None) is part:
                return NotImplemented
            return super().reducer_override(part)

    Pickler(buffer := io.BytesIO()).dump(value)
    return pickle.loads, (buffer.getvalue(),)


def checked_task(**options: Any) -> Any:
    """A Ray task that takes `packed(function, argument)`. Pass its answer through `accepted`."""
    import ray

    return ray.remote(**options)(_travelling(release.call))


def packed(function: Callable[[Any], Any], argument: Any) -> tuple[str, bytes]:
    from ray import cloudpickle

    return SOURCE, cloudpickle.dumps((function, argument))


def accepted(answer: Any) -> Any:
    """A node with another blindplay answers with text that says so."""
    if isinstance(answer, str):
        raise BlindplayError(
            f"{answer}, but this machine runs {release.release(SOURCE)}, and their trials could differ; install the "
            "same blindplay everywhere, or start this program again if blindplay has changed since it started"
        )
    return answer


def check_actors(actors: Sequence[Any]) -> None:
    """Refuses actors whose node has another blindplay."""
    import ray

    try:
        answers = ray.get([actor.__ray_call__.remote(_travelling(release.compare_actor), SOURCE) for actor in actors])
    except ray.exceptions.RayActorError as error:
        if error.actor_init_failed:  # another release may lack the very modules that an actor is made of
            _survey()
        raise
    for answer in answers:
        accepted(answer)


def _survey() -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    task = ray.remote(num_cpus=0)(_travelling(release.compare))
    places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in ray.nodes() if node["Alive"]]
    for answer in [task.options(scheduling_strategy=place).remote(SOURCE) for place in places]:
        with suppress(ray.exceptions.RayError):  # a node that cannot answer is not the one in question
            accepted(ray.get(answer, timeout=SURVEY_SECONDS))


def _travelling(function: Any) -> Any:
    from ray import cloudpickle

    cloudpickle.register_pickle_by_value(release)
    return function
