"""Plays one trial in this process, whole or round by round."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

from numpy.typing import NDArray

from blindplay.coordinator import placement as placing
from blindplay.coordinator.interrupts import interruptible
from blindplay.coordinator.probe import with_line
from blindplay.coordinator.result import Result
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.silence import silenced
from blindplay.coordinator.vetting import interpreted_notes, vet
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.engine.fused import play_fused
from blindplay.engine.inbox import Heard
from blindplay.engine.scores import Scores
from blindplay.engine.stepper import Did, PausedTrial
from blindplay.games.catalog import GameLike
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.fields import Ints
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.specs import one_of, whole
from blindplay.rules.catalog import RuleLike

T = TypeVar("T")
LAST_TRIAL = 2**62


def vetted(experiment: Experiment, watch: Watcher | None = None) -> Experiment:
    """Ready to be played in this process."""
    placing.check_fits(experiment, "fused", placing.this_machine())
    experiment = vet(experiment)
    for note in interpreted_notes(experiment):
        (watch or Watcher()).note(note)
    return experiment


def guarded(experiment: Experiment, play: Callable[[], T], quiet: bool = False) -> T:
    """Calls `play` so that Ctrl-C ends it, and so that a fault names its line. `quiet` drops the user's prints."""
    if not experiment.user_classes and all(is_builtin(x.plan.definition.cls) for x in experiment.groups):
        return play()  # built-in code always comes back, and a thread costs more than a round
    play = silenced()(play) if quiet else play
    try:
        return interruptible(lambda: f"playing rule {experiment.rule} on {experiment.game.name}")(play)()
    except BlindplayError as error:
        raise with_line(error, experiment) from None


def replay(experiment: Experiment, trial: int, quiet: bool = False) -> Result:
    """One trial of a vetted experiment."""
    trials = range(first := whole("trial", trial, 0, LAST_TRIAL), first + 1)

    def play() -> tuple[Scores, float]:
        return next((tick.scores, tick.seconds) for tick in play_fused(experiment, trials) if tick.scores)

    scores, seconds = guarded(experiment, play, quiet)
    return Result(experiment, scores, "fused", seconds)


def step(
    game: GameLike,
    rule: RuleLike | Sequence[RuleLike],
    *,
    trial: int = 0,
    watch: Watcher | None = None,
    **settings: Any,
) -> "Stepper":
    """A `Stepper` that stands before round 1 of a trial. Left alone, it plays that trial just as `run` does.

    Args:
        game: As for `run`.
        rule: As for `run`.
        trial: The number of the trial, from 0.
        watch: A `Watcher` that is told which code runs interpreted.
        settings: Those of `run` that describe the experiment: `seed`, `rounds`, `stop`, the restrictions and so on.
    """
    trial = whole("trial", trial, 0, LAST_TRIAL)
    given = {name: value for name, value in settings.items() if value is not None}
    return Stepper(vetted(make_experiment(game, rule, **given), watch), trial)


class Stepper:
    """One trial, paused between rounds. `step` makes one. Seats and actions count from 0, and rounds from 1."""

    def __init__(self, experiment: Experiment, trial: int) -> None:
        self.experiment, self.trial = experiment, trial
        self._paused = guarded(experiment, lambda: PausedTrial(experiment, trial))
        self.quiet = False  # set it to drop the prints and breakpoints of the user's code
        self._sound, self._seconds = True, 0.0

    def play(self, rounds: int = 1) -> Self:
        """Play `rounds` more rounds, even if the stopping condition holds meanwhile or has held."""
        until, cap = self.round + whole("rounds", rounds, 0), self.experiment.rounds
        if until > cap:
            raise InputError(f"round {until:,} is past the trial's last, {cap:,}; give `step` a larger `rounds`")
        return self._play(until, past_stop=True)

    def finish(self, within: int | None = None) -> Self:
        """Play until the trial ends, as it does in `run`, but for no more than `within` rounds if that is given."""
        cap = self.experiment.rounds
        return self._play(cap if within is None else min(cap, self.round + whole("within", within, 0)), past_stop=False)

    def _play(self, until: int, past_stop: bool) -> Self:
        if not self._sound:
            raise BlindplayError("this trial was broken off, so it cannot go on; call `step` again")
        self._sound, began, counted = False, time.perf_counter(), not self._paused.scores
        guarded(self.experiment, lambda: self._paused.play(until, past_stop), self.quiet)
        self._sound, self._seconds = True, self._seconds + counted * (time.perf_counter() - began)
        return self

    def force(self, seat: int, action: int, rounds: int = 1) -> Self:
        """Have `seat` play `action` in the next `rounds` rounds, whatever its rule chooses.

        As after a tremble, the rule then learns from the action that was played.
        """
        seat = self._seat(seat)
        last = int(self.experiment.game.action_counts[seat]) - 1
        self._paused.force(seat, whole(f"the action of agent {seat}", action, 0, last), whole("rounds", rounds, 1))
        return self

    @property
    def round(self) -> int:
        """The last round that was played."""
        return self._paused.fused.round

    @property
    def actions(self) -> Ints:
        """Everyone's action in the last round, with -1 for an absent agent."""
        return self._played().actions

    @property
    def at_goal(self) -> bool:
        """Whether the last round was at the game's goal."""
        return self._paused.at_goal

    @property
    def result(self) -> Result | None:
        """The trial as `run` reports it, once it has ended. Playing on does not change it."""
        scores = self._paused.scores
        return Result(self.experiment, scores, "fused", self._seconds) if scores else None

    def heard(self, seat: int) -> Heard:
        """The feedback that `seat` got just before it chose in the last round."""
        return self._played().heard(self._seat(seat))

    def held(self, seat: int) -> dict[str, Any]:
        """A copy of the state of `seat`, just after it chose in the last round."""
        return self._played().held(self._seat(seat))

    def did(self, seat: int) -> Did:
        """What `seat` played in the last round, and why."""
        return self._played().did(self._seat(seat))

    def state(self, name: str) -> NDArray[Any]:
        """The field `name` of every agent's state, as [seat, ...], with NaN where an agent has no such entry."""
        valid = set().union(*(group.plan.state_names(group.values) for group in self.experiment.groups))
        name = one_of("field of the agents' state", name, valid)
        return self._played().fused.state((name,))[name][0]

    def _seat(self, seat: int) -> int:
        return whole("seat", seat, 0, self.experiment.game.n - 1)

    def _played(self) -> PausedTrial:
        if self.round == 0:
            raise InputError("no round has been played yet; call `play()` first")
        return self._paused

    def __repr__(self) -> str:
        return f"<{self.experiment.rule} on {self.experiment.game.name}: trial {self.trial} after {self.round} rounds>"
