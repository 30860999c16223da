"""What the tests of a game, a channel and a metric share, since all three run in the referee."""

from collections.abc import Callable
from typing import Any

import numpy as np

from blindplay.channels.payoffs import OwnPayoff
from blindplay.coordinator.check.examination import Examination, Tests
from blindplay.coordinator.conformance.rehearsal import Rehearsal
from blindplay.coordinator.interrupts import interruptible
from blindplay.coordinator.probe import difference
from blindplay.coordinator.silence import silenced
from blindplay.coordinator.vetting import vet
from blindplay.protocols.channel import Channel
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import BlindplayError
from blindplay.protocols.game import Game
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.catalog import load_rule

ROUNDS, STEPS, SAMPLE = 24, 100_000, 5


class Listener(Rule):
    """Plays at random, and keeps a sum that tells of all that it heard."""

    sees = OwnPayoff
    heard: float

    def act(self, rng: Rng) -> int:
        return rng.integers(self.k) if self.round == 1 or rng.random() < 0.5 else self.action

    def learn(self, reading: Any) -> None:
        self.heard += float(reading) / self.round


class ArrayListener(Listener):
    def learn(self, reading: Any) -> None:
        for index in range(len(reading)):
            self.heard += np.float64(reading[index]) / (self.round + index)


def listener(channel: type[Channel]) -> Plan:
    base = Listener if channel.entries == "one" else ArrayListener
    return load_rule(type("Listener", (base,), {"sees": channel, "__module__": __name__}))


class RefereeExamination(Examination):
    def __init__(self, label: str, channel: type[Channel], games: list[Game], **settings: Any) -> None:
        super().__init__(label, listener(channel), games, record_state="heard", **settings)

    def promises(self) -> Tests:
        """The tests in plain Python."""
        raise NotImplementedError

    def tests(self) -> Tests:
        return self.promises() | {
            "compiling": self.compiling,
            "determinism": self.determinism,
            "restrictions": self.restrictions,
            "placements": self.placements,
        }

    def rehearsed(self, test: Callable[[Rehearsal], str]) -> Callable[[], str]:
        """The test, on each game with everyone present, and then with some absent if the game allows that."""

        @interruptible(lambda: f"testing {self.label}")
        def on_all() -> str:
            found = []
            for game in self.games:
                rounds = max(2, min(ROUNDS, STEPS // max(game.n, game.k)))
                with silenced():
                    found += [test(Rehearsal(game, rounds, x, SAMPLE)) for x in sorted({False, game.allows_absence})]
            return found[0]

        return on_all

    def compiling(self) -> str:
        for game in self.games:
            experiment = vet(self.experiment(game))
            self.obstacle = self.obstacle or experiment.obstacle
            if not experiment.user_classes and (found := difference(experiment, None)):  # `vet` trusts these
                raise BlindplayError(f"on {game.name}, {found}")
        if self.obstacle:
            return f"it runs interpreted, and so far more slowly, because {self.obstacle}"
        return "it compiles, and plays as it does in Python"
