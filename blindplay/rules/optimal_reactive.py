"""Plays the policy that `reactive_policy` computes."""

from typing import Any

from blindplay.channels.counts import AllCounts
from blindplay.protocols.fields import Floats, Indices, Ints
from blindplay.protocols.streams import Rng
from blindplay.rules.reactive_policy import MAX_AGENTS, optimal_policy
from blindplay.rules.simple import PAPER, DispersionRule


class OptimalReactive(DispersionRule):
    """The fastest rule that reacts to the last round's counts alone, for n = k, found by dynamic programming."""

    name, source = "optimal-reactive", f"{PAPER}, Discussion"
    sees, knows = AllCounts, "n"
    codes: Ints
    moves: Floats

    @classmethod
    def objection(cls, game: Any) -> str | None:
        solved = game.n == game.k <= MAX_AGENTS
        return super().objection(game) or (None if solved else f"it is solved for n = k up to {MAX_AGENTS}")

    def prepare(self) -> None:
        policy = optimal_policy(self.n)
        self.codes, self.moves = policy.codes, policy.moves

    def start(self, rng: Rng) -> None:
        self.action = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.action

    def learn(self, counts: Indices, rng: Rng) -> None:
        code = 0
        for count in counts:
            code += (self.n + 1) ** min(count, self.n + 1)
        own, draw = self.action, rng.random()
        self.action = own  # under late feedback, staying means going back to the action that the counts are about
        for state in range(len(self.codes)):
            if self.codes[state] != code:  # counts that noise has spoilt match no state, and the agent stays
                continue
            for action in range(self.k):
                if action != own and draw >= 0:
                    draw -= self.moves[state, counts[own], counts[action]]
                    self.action = action if draw < 0 else own
