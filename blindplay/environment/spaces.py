"""The space of a channel's readings. Its bounds tell no more than a rule on that channel may know."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from blindplay.engine.experiment import Experiment
from blindplay.protocols.channel import Channel

LARGEST = 2**31 - 1


def space_of(experiment: Experiment, channel: type[Channel], width: int) -> spaces.Space[Any]:
    """It always holds zeros, which stand where no feedback arrived."""
    game, limits = experiment.game, experiment.restrictions
    shape = () if channel.entries == "one" else (width,)
    if channel.dtype == "float64":
        return spaces.Box(-np.inf, np.inf, shape, np.float64)
    if channel.dtype == "bool":
        return spaces.Box(0, 1, shape, np.int8) if shape else spaces.Discrete(2)
    low, size = 0, None if limits.noise_on(channel.name) else channel.alphabet(game)
    if channel.cappable:  # the alphabet of a count would give away the number of agents
        size = limits.count_cap + 1 if limits.count_cap else None
    elif channel.names_actions:
        low, size = -1, game.k
    elif size is None:
        low = -(2**63)
    if size and not (shape or low):
        return spaces.Discrete(size)
    return spaces.Box(low, size - 1 if size else LARGEST if channel.cappable else 2**63 - 1, shape, np.int64)


def caster(space: spaces.Space[Any]) -> Callable[[Any], Any]:
    """Turns a reading into a fresh member of the space."""
    return np.int64 if isinstance(space, spaces.Discrete) else partial(np.array, dtype=space.dtype)
