"""Plays the opening rounds of an experiment in several ways that must agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from blindplay.coordinator.silence import silenced
from blindplay.engine.experiment import Experiment, Group, Recording, Stop
from blindplay.engine.fused import play_fused
from blindplay.engine.lockstep import LocalHosts, play_hosted
from blindplay.engine.scores import scores_of
from blindplay.protocols.errors import BlindplayError, InputError, RuleError

ROUNDS, TRIALS, STEPS = 40, 3, 20_000
TRACED_STEPS = 300_000  # about three seconds
TWINS = 8  # the agents of a group that are also played interpreted
ROUNDING = 1e-9
COMPARED, DIGEST = "it is being compared", "rows:its digest"


class Outcome(NamedTuple):
    values: dict[str, Any]  # the scores, and the agents' state, each under what to call it
    error: BlindplayError | None = None


def difference(experiment: Experiment, group: Group | None) -> str:
    """How code that compiles plays otherwise when it is interpreted, if it does.

    The code is that of a group's rule, or without a group that of the game, the channels and the metrics.
    """
    n, k, short = experiment.game.n, experiment.game.k, _shortened(experiment)
    groups = twins = list(experiment.groups)
    if group:
        size = max(1, min(TWINS, STEPS // (ROUNDS * group.k)))
        few, rest = replace(group, seats=group.seats[:size]), replace(group, seats=group.seats[size:])
        groups = [one for one in (few, rest, *groups) if one is not group and len(one.seats)]
        twins = [replace(few, plan=replace(few.plan, obstacle=COMPARED)), *groups[1:]]
        rounds, trials = short.rounds, TRIALS if short.rounds > 2 else 1
    else:
        entries = [{"action": k, "agent": n}.get(x.entries, 1) for x in experiment.channels if not x.public]
        rounds, trials = min(short.rounds, STEPS // 4 // max(n * max(entries, default=1), k)), 1
    watched = [at for at, one in enumerate(groups) if not one.plan.obstacle]
    # State that is overwritten early, or that overflows later, shows in a shorter trial. If Python could not play even
    # one round in good time, the compiler's own checks still hold.
    for length in sorted({min(rounds, 3), rounds} - {0}):
        played = replace(short, rounds=length, burn_in=0, recording=Recording(range(1, length + 1)))
        compiled = _play(played, range(trials), groups, watched)
        python = _play(played if group else replace(played, obstacle=COMPARED), range(trials), twins, watched)
        if compiled.error or python.error:
            return _one_fails(compiled.error, python.error)
        for name, values in compiled.values.items():
            if not _agree(values, python.values[name]):
                return f"{name.partition(':')[2]} comes out differently in compiled code than in Python"
    return ""


def _agree(compiled: Any, python: Any) -> bool:
    if compiled.dtype.kind != "f":
        return np.array_equal(compiled, python)
    return np.allclose(compiled, python.astype(float), rtol=ROUNDING, atol=ROUNDING, equal_nan=True)


def _one_fails(compiled: BlindplayError | None, python: BlindplayError | None) -> str:
    if python and type(compiled) is type(python) and vars(compiled) == vars(python):
        _refuse_trespass(python)
        return ""  # both fail in one round, which the run reports if it gets that far
    if compiled:
        return f"only its compiled form fails ({str(compiled).partition(': ')[2]})"
    return f"its compiled form hides an error ({str(python).partition(': ')[2]})"


def with_line(error: Exception, experiment: Experiment) -> Exception:
    """Compiled code does not know where it failed, so the trial is played again in Python, if that is quick."""
    compiled = [x for x in experiment.groups if not (x.plan.definition.builtin or x.plan.obstacle)]
    if not hasattr(error, "trial") or not (compiled or (experiment.user_classes and not experiment.obstacle)):
        return error
    trial, round, reason = vars(error)["trial"], vars(error)["round"], "its fault is being traced"
    if round * experiment.game.n > TRACED_STEPS:
        return error
    if isinstance(error, RuleError):
        groups = [replace(x, plan=replace(x.plan, obstacle=reason)) if x in compiled else x for x in experiment.groups]
        experiment = replace(experiment, groups=tuple(groups))
    else:
        experiment = replace(experiment, obstacle=reason)
    try:
        with silenced():
            scores_of(play_fused(replace(experiment, rounds=round + 1, recording=Recording()), range(trial, trial + 1)))
    except BlindplayError as again:
        if vars(again).get("round") == round:
            return again
    return error


def repeats(experiment: Experiment) -> bool:
    """Whether trials come out the same together as one by one, in another order and with the agents set apart."""
    short = _shortened(experiment)
    apart = [part for group in short.groups for part in group.split(2)][::-1]
    plays = [_play(short, range(TRIALS), short.groups)]
    plays += [_play(short, range(trial, trial + 1), apart) for trial in reversed(range(TRIALS))][::-1]
    digests = []
    for outcome in plays:
        if outcome.error:
            _refuse_trespass(outcome.error)
            return True  # the run itself reports it
        digests += outcome.values[DIGEST].tolist()
    return digests[:TRIALS] == digests[TRIALS:]


def _refuse_trespass(error: BlindplayError) -> None:
    if isinstance(error, RuleError) and "past the end of an array" in str(error):
        raise InputError(str(error))


def _shortened(experiment: Experiment) -> Experiment:
    rounds = max(2, min(ROUNDS, STEPS // max(experiment.game.n, experiment.game.k)))
    short = replace(experiment, rounds=min(experiment.rounds, rounds), recording=Recording())
    return short if short.stop.windowed or short.stop.when == "stable" else replace(short, stop=Stop("never"))


def _play(experiment: Experiment, trials: range, groups: Sequence[Group], watched: Sequence[int] = ()) -> Outcome:
    """Always on hosts in this process, so that the verdict is the same for every placement.

    It keeps the state of the groups whose numbers are `watched`.
    """
    hosts = LocalHosts(len(groups))
    try:
        with silenced():
            scores = scores_of(play_hosted(experiment, trials, groups, hosts))
    except InputError:
        raise
    except BlindplayError as error:
        return Outcome({}, error)
    values: dict[str, Any] = {}
    for at in watched:
        (state,) = hosts.call("state", [(at, tuple(sorted(groups[at].plan.state_names(groups[at].values))))])
        values |= {f"{at}:the agents' field `{name}`": field for name, field in state.items()}
    for table in ("trace", "rows"):
        values |= {f"{table}:its {name}": column for name, column in getattr(scores, table).items()}
    return Outcome(values)
