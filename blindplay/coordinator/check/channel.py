"""Tests that a channel keeps the promises that results rest on."""

from functools import partial

from blindplay.coordinator.check.examination import Tests
from blindplay.coordinator.check.referee import RefereeExamination
from blindplay.coordinator.conformance import channel as promises
from blindplay.protocols.channel import Channel
from blindplay.protocols.game import Game


class ChannelExamination(RefereeExamination):
    def __init__(self, channel: type[Channel], games: list[Game]) -> None:
        super().__init__(f"channel {channel.name}", channel, games)
        self.channel = channel

    def promises(self) -> Tests:
        tests = (promises.values, promises.purity, promises.public, promises.noise)
        return {test.__name__: self.rehearsed(partial(test, channel=self.channel)) for test in tests}
