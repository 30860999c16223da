"""What the host of a team is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from blindplay.engine.experiment import Experiment, Group
from blindplay.protocols.channel import Channel
from blindplay.protocols.definition import Plan
from blindplay.protocols.fields import Ints
from blindplay.protocols.inspection import names_in

DEFAULT_SAMPLE = 2
NONE = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Role:
    """Nothing here depends on a fact that its rule may not know."""

    plan: Plan
    values: Mapping[str, Any]
    size: int
    seats: Any  # empty unless the rule knows its seat
    widths: tuple[int | Ints, ...]  # by channel: the entries in a reading, or in each agent's
    shared: tuple[bool, ...]  # by channel: whether one reading serves all
    restricted: bool
    settles: bool  # settled agents are skipped, ...
    sleeps: bool  # ... and so are sleeping ones, until their feedback changes

    @classmethod
    def of(cls, experiment: Experiment, group: Group) -> Self:
        definition, limits = group.plan.definition, experiment.restrictions
        relabelled = experiment.relabels(group)
        return cls(
            group.plan,
            group.values,
            len(group.seats),
            group.seat_array if "seat" in definition.knows else NONE,
            tuple(_width(experiment, group, channel) for channel in definition.sees),
            tuple(channel.public and not (limits.noise_on(channel.name) or relabelled) for channel in definition.sees),
            experiment.restricted,
            experiment.sleeping and "settled" in definition.mentioned,
            experiment.sleeping and "asleep" in definition.mentioned and _can_sleep(experiment, group.plan),
        )

    @property
    def drops(self) -> bool:
        return self.settles or self.sleeps


def _width(experiment: Experiment, group: Group, channel: type[Channel]) -> int | Ints:
    if channel.entries == "own":
        return experiment.widths[channel][group.seat_array]
    sample = min(experiment.restrictions.sample or DEFAULT_SAMPLE, group.k)
    return {"one": 1, "action": group.k, "agent": experiment.game.n, "sample": sample}[channel.entries]


def _can_sleep(experiment: Experiment, plan: Plan) -> bool:
    """Whether a sleeper can go without feedback for as long as the entry on its own action stays the same.

    Tests show that for the built-in rules. For a user's, `Team` proves it agent by agent, which it can do only if the
    rule is compiled, hears single values, and learns alike in every round.
    """
    definition, limits = plan.definition, experiment.restrictions
    if limits.delay or limits.tremble or limits.revise == "one":
        return False
    if definition.builtin:
        return all(channel.entries in ("one", "action") for channel in definition.sees)
    timed = any("round" in names_in(function) for function in definition.learning)
    return not (plan.obstacle or timed) and all(channel.entries == "one" for channel in definition.sees)
