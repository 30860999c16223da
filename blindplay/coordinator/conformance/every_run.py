"""Picks the promises that the numbers of a run rest on. `check` tests them all, and for longer."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from blindplay.coordinator.conformance import channel, game, metric
from blindplay.coordinator.conformance.rehearsal import Raised, Rehearsal
from blindplay.coordinator.silence import silenced
from blindplay.engine.experiment import Experiment
from blindplay.metrics.equilibria import Deviations
from blindplay.metrics.payoffs import RealisedPayoff

ROUNDS, STEPS, LARGEST = 8, 2000, 5000


def refuse_broken(experiment: Experiment) -> None:
    """Raises an InputError that names the class, if one of the user's breaks a promise."""
    own, played = experiment.user_classes, experiment.game
    if not own:
        return
    # A round of a user's metric may take n x k steps. What is too large to rehearse still has its code read.
    slow = any(type(other) in own for other in experiment.metrics)
    size = max(played.n, played.k, played.n * played.k // 10 * slow)
    rounds = min(ROUNDS, max(STEPS // size, int(size <= LARGEST)))
    rehearsal = Rehearsal(played, rounds, absence=bool(experiment.restrictions.shock))
    tests: list[Callable[[], object]] = []
    if type(played) in own:
        tests += [partial(test, rehearsal) for test in (game.numbers, game.purity, game.bounds, game.best_welfare)]
    # Built-in ones are rehearsed too, to learn whether the run asks about actions that were not played.
    for one in experiment.channels:
        if one in own or type(played) in own:
            tests += [partial(test, rehearsal, one) for test in (channel.purity, channel.values)]
    tests += [partial(metric.purity, rehearsal, other) for other in experiment.metrics if type(other) in own]
    rehearsal.deviates = any(isinstance(other, Deviations) for other in experiment.metrics)
    rehearsal.draws = any(isinstance(other, RealisedPayoff) for other in experiment.metrics)
    if type(played) in own:
        tests += [lambda: rehearsal.deviates and game.deviations(rehearsal)]
        tests += [lambda: rehearsal.draws and game.chance(rehearsal)]
    with silenced():
        for test in tests:
            with suppress(Raised):  # play may never come to such a round, and if it does, the run reports the error
                test()
