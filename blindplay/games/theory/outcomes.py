"""Sets of outcomes, which may be too many to list."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from blindplay.games.theory.verdict import Outcome
from blindplay.protocols.fields import Flags
from blindplay.protocols.game import Game
from blindplay.protocols.specs import whole

MAX_DIGITS = 4000  # Python prints, and reads from JSON, no integer of more than 4,300 digits


class Outcomes(NamedTuple):
    """Some or all of a set of outcomes, in `listed`. Its size, `total`, is None if unknown or too long to write."""

    listed: list[Outcome]
    total: int | None

    @property
    def complete(self) -> bool:
        """Whether all are listed."""
        return self.total == len(self.listed)


def list_limit(game: Game, limit: int | None) -> int:
    """How many outcomes to list: by default 10,000, or fewer if they are long."""
    return min(10_000, max(1, 100_000 // game.n)) if limit is None else whole("limit", limit, 0)


def flagged(flags: Flags, limit: int) -> Outcomes:
    """The outcomes that are set in a table of flags."""
    found = np.flatnonzero(flags)
    return Outcomes(list(map(tuple, np.transpose(np.unravel_index(found[:limit], flags.shape)).tolist())), len(found))


def combined(choices: Flags, limit: int) -> Outcomes:
    """The outcomes in which each agent takes any of its flagged actions."""
    actions = [np.flatnonzero(row).tolist() for row in choices]
    return Outcomes(some(itertools.product(*actions), limit), math.prod(map(len, actions)))


def countable(game: Game) -> bool:
    return game.n * math.log10(game.k) <= MAX_DIGITS


def some(outcomes: Iterable[Outcome], limit: int) -> list[Outcome]:
    return sorted(itertools.islice(outcomes, limit))
