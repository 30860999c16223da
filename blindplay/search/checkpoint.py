"""The state of a search between two generations, and its file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from blindplay.protocols.atomic import atomic
from blindplay.protocols.errors import InputError
from blindplay.search.automaton import Automaton, Branch

FORMAT = 1


@dataclass
class Checkpoint:
    settings: dict[str, Any]  # all that decides the result
    symbols: list[str]
    seeds: list[Automaton] = field(default_factory=list)  # the starting rules, best first
    climbers: list[Automaton] = field(default_factory=list)  # where the next generation starts
    leaders: list[Automaton] = field(default_factory=list)  # the best of each generation ...
    history: list[float] = field(default_factory=list)  # ... and its loss
    best: list[Automaton] = field(default_factory=list)  # the result, once there is one
    usual: float = 0.0  # the leader's usual loss, which sets the caps
    heat: int = 0  # trials in the first heat of a race
    candidates: int = 0
    work: int = 0

    def save(self, path: Path) -> None:
        with atomic(path, f".{path.name}.tmp") as scratch:
            scratch.write_text(json.dumps({"format": FORMAT} | asdict(self)) + "\n", "utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored.pop("format")) != FORMAT:
                raise InputError(f"{path} is a checkpoint of format {version}, which needs a newer blindplay")
            found = cls(**stored)
            for name in ("seeds", "climbers", "leaders", "best"):
                setattr(found, name, [_automaton(table, len(found.symbols)) for (table,) in stored[name]])
            return found
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read the checkpoint {path}: {error.strerror}") from None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is not a checkpoint of a search, or it is damaged") from None


def _automaton(stored: Any, symbols: int) -> Automaton:
    table = tuple(tuple((Branch(*heads), Branch(*tails)) for heads, tails in row) for row in stored)
    targets = {branch.state for row in table for entry in row for branch in entry}
    if {len(row) for row in table} != {symbols} or not targets <= set(range(len(table))):
        raise ValueError("not a whole table")
    return Automaton(table)
