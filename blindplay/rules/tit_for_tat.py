"""Answering in kind."""

from typing import Annotated, Any

from blindplay.channels.profile import FullProfile
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Between, Indices
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng


class TitForTat(Rule):
    """Play what the other agent played last.

    It opens with the action `opening`, counted from 0. By default that is the last, which cooperates in
    `prisoners-dilemma`.
    """

    name = "tit-for-tat"
    sees, knows = FullProfile, ("seat", "labels")
    opening: Annotated[int, Between(0)] = None  # type: ignore[assignment]
    next: int

    @classmethod
    def objection(cls, game: Any) -> str | None:
        fits = game.n == 2 and game.action_counts.min() == game.k
        return None if fits else "it needs two agents with the same number of actions"

    def prepare(self) -> None:
        if self.opening is None:
            self.opening = self.k - 1
        if self.opening >= self.k:
            raise InputError(f"opening of tit-for-tat counts from 0, so it is at most {self.k - 1}, not {self.opening}")

    def start(self, rng: Rng) -> None:
        self.next = self.opening

    def act(self, rng: Rng) -> int:
        return self.next

    def learn(self, profile: Indices) -> None:
        other = profile[(self.seat + 1) % len(profile)]
        if 0 <= other < self.k:
            self.next = other
