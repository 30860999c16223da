"""What a game, its agents and their actions are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Ints
from blindplay.protocols.specs import is_listed, listed

Labels = Sequence[str] | Sequence[Sequence[str]]


@dataclass(frozen=True)
class Names:
    """Whatever has no name goes by its position, from 1."""

    labels: tuple[tuple[str, ...], ...] = ()  # one row for everyone, or a row per agent
    agents: tuple[str, ...] = ()
    title: str = ""

    def label(self, seat: int, action: int) -> str:
        return self.labels[seat % len(self.labels)][action] if self.labels else str(action + 1)

    def agent(self, seat: int) -> str:
        return self.agents[seat] if self.agents else str(seat + 1)

    @classmethod
    def checked(cls, counts: Ints, labels: Any, agents: Any, title: Any) -> Self:
        if not isinstance(title, str):
            raise InputError(f"title must be text, not {title!r}")
        labels = listed(labels) if is_listed(labels) else labels
        if labels is None:
            rows = []
        elif not is_listed(labels) or not any(map(is_listed, labels)):
            if counts.min() != counts.max():
                raise InputError("labels must hold a list per agent, since the agents' action counts differ")
            rows = [_distinct("labels", labels, counts[0])]
        elif len(labels) != len(counts):
            raise InputError(f"labels must hold {len(counts)} lists, one per agent, not {len(labels)}")
        else:
            rows = [_distinct(f"labels of agent {i + 1}", row, counts[i]) for i, row in enumerate(labels)]
        return cls(tuple(rows), () if agents is None else _distinct("agents", agents, len(counts)), title)


def _distinct(what: str, names: Any, count: int) -> tuple[str, ...]:
    """Results name actions by label, so an empty one becomes its position and a repeated one gains it."""
    if not is_listed(names) or not all(isinstance(name, str | int | float) for name in listed(names)):
        raise InputError(f"{what} must be a list of text")
    if len(names) != count:
        raise InputError(f"{what} must hold {count} names, not {len(names)}")
    names = [name if name.strip() else str(i + 1) for i, name in enumerate(map(str, listed(names)))]
    while max((uses := Counter(names)).values()) > 1:
        names = [name if uses[name] == 1 else f"{name} ({i + 1})" for i, name in enumerate(names)]
    return tuple(names)
