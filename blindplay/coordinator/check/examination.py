"""The tests that every kind of class gets: those that play it in the engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from blindplay.coordinator.interrupts import interruptible
from blindplay.coordinator.probe import with_line
from blindplay.coordinator.run import play
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.engine.fused import play_fused
from blindplay.engine.scores import Scores, scores_of
from blindplay.protocols.channel import may_name_actions, noise_of
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.game import Game

ROUNDS, TRIALS = 60, 40
MOST_ACTORS = 16
HARDSHIPS: dict[str, Any] = {"delay": 2, "loss": 0.2, "idle": 0.1, "tremble": 0.02, "count_cap": 3}
NOISE = 0.05
TURNOVER: dict[str, Any] = {"crash": 0.2, "crash_round": 20, "join": 0.2, "join_round": 10}

# Each returns what it found, or raises a BlindplayError that says what is wrong.
Tests = dict[str, Callable[[], str]]


class Finding(NamedTuple):
    test: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Checkup:
    """True if every test passed. A class's tests stop at its first failure, since later ones would share the cause."""

    name: str
    findings: tuple[Finding, ...]

    def __bool__(self) -> bool:
        return all(finding.passed for finding in self.findings)

    def __repr__(self) -> str:
        lines = [f"{'ok  ' if passed else 'FAIL'} {test}: {detail}" for test, passed, detail in self.findings]
        return "\n".join([f"{self.name} {'passes' if self else 'fails'}", *lines])


class _Silent(Watcher):
    def note(self, text: str) -> None: ...


class Examination:
    """Of the class that `label` names, in play by `plan` on `games`, with these `settings`."""

    def __init__(self, label: str, plan: Plan, games: list[Game], **settings: Any) -> None:
        self.label, self.plan, self.games, self.settings = label, plan, games, settings
        self.obstacle = ""  # once it is known why the referee runs interpreted

    def tests(self) -> Tests:
        raise NotImplementedError

    def findings(self, watch: Watcher) -> Iterator[Finding]:
        for test, method in self.tests().items():
            watch.stage(f"checking {test}")
            try:
                yield Finding(test, True, method())
            except BlindplayError as error:
                yield Finding(test, False, str(error))
                return

    def experiment(self, game: Game, rounds: int = ROUNDS, **settings: Any) -> Experiment:
        made = make_experiment(game, self.plan, rounds=rounds, stop="never", stress=True, **self.settings, **settings)
        return replace(made, obstacle=self.obstacle if made.user_classes else "")

    @interruptible(lambda self, experiment, *_, **__: f"testing {self.label} on {experiment.game.name}")
    def play(self, experiment: Experiment, trials: range = range(TRIALS)) -> Scores:
        try:
            return scores_of(play_fused(experiment, trials))
        except InputError:
            raise
        except BlindplayError as error:
            limits = ", ".join(f"{name}={value}" for name, value in experiment.restrictions.active().items())
            where = f"on {experiment.game.name}{f' with {limits}' if limits else ''}"
            raise type(error)(f"{where}, {with_line(error, experiment)}") from None

    def determinism(self) -> str:
        for experiment in map(self.experiment, self.games):
            late, whole = self.play(experiment, range(TRIALS // 2, TRIALS)), self.play(experiment)
            if _differs(whole, late, TRIALS // 2):
                raise BlindplayError(f"on {experiment.game.name}, a trial depends on which were played before it")
        return "one seed gives one history"

    def restrictions(self) -> str:
        noise = {channel.name: NOISE for channel in self.plan.definition.sees if noise_of(channel)}
        relabels = not any(map(may_name_actions, self.plan.definition.sees))
        absence = [game.allows_absence and game.n > 2 for game in self.games]
        for game, absent in zip(self.games, absence, strict=True):
            self.play(
                self.experiment(game, private_labels=relabels, noise=noise, **HARDSHIPS, **TURNOVER if absent else {})
            )
        crashes = " and crashes" * any(absence)
        return f"no error under {'noisy, ' * bool(noise)}late and lost feedback, and with trembles{crashes}"

    def placements(self) -> str:
        experiment = self.experiment(self.games[0])
        fused = play(experiment, TRIALS, "fused", watch=_Silent())
        others = ["actors"] * (experiment.game.n <= MOST_ACTORS) + ["pooled"]
        for placement in others:
            if _differs(fused.scores, play(experiment, TRIALS, placement, watch=_Silent()).scores):
                raise BlindplayError(
                    f"it plays differently on `{placement}` than fused, so something is shared that should not be, "
                    "such as a module's variable"
                )
        names = "fused, pooled and actors all" if len(others) > 1 else "fused and pooled"
        return f"{names} give the digest {fused.digest}"


def _differs(whole: Scores, part: Scores, first: int = 0) -> bool:
    """Whether the trials from `first` on differ from the part in a column, or in the agents' recorded state."""
    pairs = [(x[name][first:], y[name]) for x, y in ((whole.rows, part.rows), (whole.state, part.state)) for name in x]
    return not all(np.array_equal(one, other, equal_nan=True) for one, other in pairs)
