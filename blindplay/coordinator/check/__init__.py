"""Tests that a rule, a game, a channel or a metric keeps the promises that results rest on."""

from typing import Any

from blindplay.coordinator.check.examination import Checkup, Finding
from blindplay.coordinator.check.subjects import examinations
from blindplay.coordinator.watcher import Watcher
from blindplay.games.catalog import GameLike
from blindplay.protocols.errors import InputError


def check(subject: Any, game: GameLike | None = None, *, watch: Watcher | None = None) -> Checkup:
    """Test a rule, a game, a channel or a metric. The last test of each starts Ray.

    Args:
        subject: A class, an instance, a built-in name, `file.py:Name:key=value`, or a file for all of its classes.
        game: Where to try a rule, a channel or a metric. By default on its file's game, or on a few small ones.
        watch: Is told which test is running.
    """
    found, watch = examinations(subject, game), watch or Watcher()
    findings: list[Finding] = []
    try:
        if len(found) == 1:
            only = next(iter(found.values()))()
            return Checkup(only.label.partition(" ")[2], tuple(only.findings(watch)))
        for label, make in found.items():
            try:
                findings += [one._replace(test=f"{label}: {one.test}") for one in make().findings(watch)]
            except InputError as error:
                findings.append(Finding(label, False, str(error)))
    finally:
        watch.end()
    return Checkup(str(subject), tuple(findings))
