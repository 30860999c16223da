"""Sends users' rules and games to other nodes."""

import sys
from types import ModuleType
from typing import Any

from blindplay.engine.experiment import Experiment
from blindplay.protocols.inspection import is_library, methods, reachable, references


def ship(experiment: Experiment) -> None:
    """Have the user's own modules pickled whole, since other nodes cannot import them."""
    from ray import cloudpickle

    definitions = [group.plan.definition for group in experiment.groups]
    for owner in {type(experiment.game), *(d.cls for d in definitions), *(d.summary for d in definitions if d.summary)}:
        if owner.__module__.startswith("blindplay."):
            continue
        functions = reachable(list(methods(owner).values()))
        used: list[Any] = [(base, owner) for base in owner.__mro__] + [(function, owner) for function in functions]
        used += [(x, f) for f in functions for x in references(f).values() if isinstance(x, ModuleType | type)]
        for value, user in used:
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            own = name.partition(".")[0] not in ("blindplay", "__main__") and not is_library(value, user)
            if own and name in sys.modules:
                cloudpickle.register_pickle_by_value(sys.modules[name])
