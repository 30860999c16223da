"""Plays the opening rounds of an experiment in several ways that must agree."""

import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from blindplay.engine.experiment import Experiment, Group, Recording, Stop
from blindplay.engine.fused import play_fused
from blindplay.engine.lockstep import LocalHosts, play_hosted
from blindplay.engine.scores import Scores, scores_of
from blindplay.protocols.errors import BlindplayError, InputError, RuleError

ROUNDS, TRIALS, STEPS = 40, 3, 20_000
TRACED_STEPS = 300_000  # about three seconds
TWINS = 8  # the agents of a group that are also played interpreted
ROUNDING = {"rtol": 1e-9, "atol": 1e-9, "equal_nan": True}

Outcome = Scores | RuleError


def difference(experiment: Experiment, group: Group) -> str:
    """How a group that compiles plays otherwise when it is interpreted, if it does."""
    short, twins = _shortened(experiment), max(1, min(TWINS, STEPS // (ROUNDS * group.k)))
    names = tuple(sorted(group.plan.state_names(group.values)))
    short = replace(short, recording=Recording(state=names))
    few, rest = replace(group, seats=group.seats[:twins]), replace(group, seats=group.seats[twins:])
    others = [one for one in (rest, *experiment.groups) if one is not group and len(one.seats)]
    twin = replace(few, plan=replace(few.plan, obstacle="it is being compared"))
    trials = range(TRIALS if short.rounds > 2 else 1)
    # State that is overwritten early, or that overflows later, shows in a shorter trial.
    for length in dict.fromkeys([min(short.rounds, max(3, short.stop.window)), short.rounds]):
        compiled, python = (_play(replace(short, rounds=length), trials, [one, *others]) for one in (few, twin))
        if isinstance(python, RuleError) and str(compiled).partition(": ")[0] == str(python).partition(": ")[0]:
            _refuse_trespass(python)
            return ""  # both fail for one agent in one round, which the run reports if it gets that far
        if isinstance(compiled, RuleError):
            return f"only its compiled form fails ({str(compiled).partition(': ')[2]})"
        if isinstance(python, RuleError):
            return f"its compiled form hides an error ({str(python).partition(': ')[2]})"
        for name in names:
            if not np.allclose(compiled.state[name], python.state[name], **ROUNDING):  # type: ignore[arg-type]
                return f"self.{name} comes out differently in compiled code than in Python"
        if not np.array_equal(compiled.rows["digest"], python.rows["digest"]):
            return "it plays differently in compiled code than in Python"
    return ""


def referee_difference(experiment: Experiment) -> str:
    """How a game, channels and metrics that compile play otherwise when they are interpreted, if they do."""
    n, k = experiment.game.n, experiment.game.k
    readings = n * max([1, *({"action": k, "agent": n}.get(x.entries, 1) for x in experiment.channels if not x.public)])
    if (rounds := min(ROUNDS, STEPS // 4 // max(readings, k), experiment.rounds)) < 1:
        return ""  # too large for Python to play; the compiler's own checks still hold
    short = replace(_shortened(experiment), rounds=rounds, burn_in=0, recording=Recording(range(1, rounds + 1)))
    python = _play(replace(short, obstacle="it is being compared"), range(1), short.groups)
    try:
        compiled = _play(short, range(1), short.groups)
    except BlindplayError as error:
        return f"only its compiled form fails ({str(error).partition(': ')[2]})"
    if isinstance(python, RuleError) or isinstance(compiled, RuleError):
        return ""  # the run itself reports it
    for name, values in python.trace.items():
        if not np.allclose(compiled.trace[name], values, **ROUNDING):  # type: ignore[arg-type]
            return f"its {'play' if name == 'digest' else name} comes out differently in compiled code than in Python"
    return ""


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
        if isinstance(outcome, RuleError):
            _refuse_trespass(outcome)
            return True  # the run itself reports it
        digests += outcome.rows["digest"].tolist()
    return digests[:TRIALS] == digests[TRIALS:]


def _refuse_trespass(error: RuleError) -> None:
    if "past the end of an array" in str(error):
        raise InputError(str(error))


def _shortened(experiment: Experiment) -> Experiment:
    rounds = max(2, min(ROUNDS, STEPS // max(experiment.game.n, experiment.game.k)))
    short = replace(experiment, rounds=min(experiment.rounds, rounds), recording=Recording())
    return short if short.stop.windowed or short.stop.when == "stable" else replace(short, stop=Stop("never"))


def _play(experiment: Experiment, trials: range, groups: Sequence[Group]) -> Outcome:
    """Always on hosts in this process, so that the verdict is the same for every placement."""
    try:
        with silenced():
            return scores_of(play_hosted(experiment, trials, groups, LocalHosts(len(groups))))
    except RuleError as error:
        return error


class _Muffled:
    """A stream that drops what one thread writes. Another may be drawing progress, or answering Ctrl-C."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self.thread else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def silenced() -> Iterator[None]:
    """A user's prints, warnings and breakpoints belong to the trials that were asked for."""
    quiet = {"stdout": _Muffled(sys.stdout), "stderr": _Muffled(sys.stderr), "breakpointhook": lambda *_, **__: None}
    usual = {name: getattr(sys, name) for name in quiet}
    vars(sys).update(quiet)
    try:
        with warnings.catch_warnings(action="ignore"):
            # NumPy's integers wrap round. Compiled code, which raises there, is the better one to play.
            warnings.filterwarnings("error", "overflow encountered in scalar")
            yield
    finally:
        vars(sys).update({name: usual[name] for name in quiet if getattr(sys, name) is quiet[name]})
