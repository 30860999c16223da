"""Tests that a game keeps the promises that results rest on."""

from blindplay.channels.payoffs import OwnPayoff
from blindplay.coordinator.check.examination import Tests
from blindplay.coordinator.check.referee import RefereeExamination
from blindplay.coordinator.conformance import game as promises
from blindplay.protocols.channel import Channel, named_channels
from blindplay.protocols.game import Game


class GameExamination(RefereeExamination):
    def __init__(self, game: Game) -> None:
        channels: list[type[Channel]] = [OwnPayoff, *named_channels().values()]
        shown = (x for x in channels if not {x.name, x.basis} & set(game.hides))
        super().__init__(f"game {game.name}", next(x for x in shown if not x.objection(game)), [game])

    def promises(self) -> Tests:
        tests = {
            "numbers": promises.numbers,
            "purity": promises.purity,
            "other actions": promises.deviations,
            "bounds": promises.bounds,
            "best welfare": promises.best_welfare,
            "chance": promises.chance,
        }
        return {name: self.rehearsed(test) for name, test in tests.items()}
