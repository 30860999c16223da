"""The interface of a metric."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

from blindplay.protocols.play import Play

ENTRIES = ("one", "agent", "action")


class Metric:
    """Something to measure during play. Subclass it, and write `update` and `value`.

    As in a rule, a field with a default is a parameter, and one without is state, which starts each trial at zero.
    `value(self, game, play)` gives the figure so far; with several `entries` it also takes the seat or the action.
    A metric runs inside the referee, so it sees everything and no rule sees it.
    """

    name: ClassVar[str]  #: by default the class's
    entries: ClassVar[str] = "one"  #: "one" value, or one for each "agent" or "action"
    value: ClassVar[Callable[..., float]]  #: gives the figure so far
    higher_is_better: ClassVar[bool | None] = None  #: for `tune` and `search`

    n: int  #: the number of agents
    k: int  #: the number of actions
    rounds: int  #: the rounds counted so far, this one included
    absent_counts: tuple[int, ...] = (0,)  #: for `prepare`: the values that `play.absent` can take in this run

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __init__(self, **parameters: Any) -> None:
        """`Mine(level=3)` stands for the metric with these parameters."""
        vars(self).update(parameters)

    @property
    def column(self) -> str:
        """Its name in tables and in JSON. `profit-gain` and `ProfitGain` both give `profit_gain`."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W+", "_", self.name).lower()

    @property
    def width(self) -> int:
        """How many values it has."""
        return {"one": 1, "agent": self.n, "action": self.k}[self.entries]

    def prepare(self, game: Any) -> None:
        """Runs once before play, as ordinary Python. It may set tables, or refuse `game` with an InputError."""

    def update(self, game: Any, play: Play) -> None:
        """Called with each round `play` of `game` past the burn-in."""
