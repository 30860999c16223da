"""Tests that a metric keeps the promises that results rest on."""

from collections.abc import Callable

from blindplay.channels.payoffs import OwnPayoff
from blindplay.coordinator.check.examination import Tests
from blindplay.coordinator.check.referee import RefereeExamination
from blindplay.coordinator.conformance import metric as promises
from blindplay.coordinator.conformance.rehearsal import Rehearsal
from blindplay.metrics.catalog import MetricLike, find_metric, load_metric
from blindplay.protocols.game import Game
from blindplay.protocols.metric import Metric


class MetricExamination(RefereeExamination):
    def __init__(self, metric: MetricLike, games: list[Game]) -> None:
        super().__init__(f"metric {find_metric(metric)[0].name}", OwnPayoff, games, metric=metric)
        self.metric = metric

    def promises(self) -> Tests:
        return {test.__name__: self.prepared(test) for test in (promises.numbers, promises.purity)}

    def prepared(self, test: Callable[[Rehearsal, Metric], str]) -> Callable[[], str]:
        return self.rehearsed(lambda rehearsal: test(rehearsal, load_metric(self.metric, rehearsal.game)))
