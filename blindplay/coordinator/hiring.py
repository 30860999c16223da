"""Gets actors for a piece of work, and lets them go after it."""

from weakref import WeakKeyDictionary

from blindplay.actors.actors import Actors
from blindplay.coordinator.placement import ACTORS_PER_NODE
from blindplay.coordinator.ray_session import private_instance

# Starting actors takes longer than most runs, so one set waits for the next run. Not so on anyone else's cluster.
_spare: WeakKeyDictionary[object, Actors] = WeakKeyDictionary()


def hire(num_cpus: float = 0, memory: int = 0) -> Actors:
    instance = private_instance()
    return (instance and _spare.pop(instance, None)) or Actors(num_cpus, memory)


def release(actors: Actors) -> None:
    """For actors that have finished their work."""
    instance = private_instance()
    if not instance or len(actors.agents) > ACTORS_PER_NODE or _spare.setdefault(instance, actors) is not actors:
        actors.close()
