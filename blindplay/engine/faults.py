"""Names the class, the line, the trial and the round in which a user's code went wrong."""

import traceback
from typing import Any

import numpy as np

from blindplay.engine.experiment import Experiment, Group
from blindplay.native.layout import Layout, Rows
from blindplay.protocols.channel import Misfit
from blindplay.protocols.definition import explain
from blindplay.protocols.errors import BlindplayError, RuleError
from blindplay.protocols.kinds import is_builtin, place


def at_play(error: BlindplayError, trial: int, round: int) -> BlindplayError:
    """The error, marked with where to find it again."""
    vars(error).update(trial=trial, round=round)
    return error


def rule_error(group: Group, agent: int, trial: int, round: int, cause: str) -> BlindplayError:
    where = f"agent {group.seats[agent]} in round {round} of trial {trial}"
    return at_play(RuleError(f"rule {group.plan.name} failed for {where}: {cause}"), trial, round)


def referee_error(experiment: Experiment, error: BaseException, trial: int, round: int) -> BaseException:
    """For an error in the game, a channel or a metric. Compiled code leaves no trace of which it was."""
    owners = experiment.user_classes
    if not owners:
        return error
    if isinstance(error, Misfit):
        return at_play(BlindplayError(f"{error} in round {round} of trial {trial}"), trial, round)
    running = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [{_code(x) for base in cls.__mro__ if not is_builtin(base) for x in vars(base).values()} for cls in owners]
    found = [name for code in running for name, codes in zip(owners.values(), own, strict=True) if code in codes]
    who = found[-1] if found else " or ".join(owners.values())
    when = f"in round {round}" if round else "at the start"
    message = f"{who} failed {when} of trial {trial}: {explain(error)}{place(error)}"
    return at_play(BlindplayError(message), trial, round)


def _code(member: Any) -> Any:
    return getattr(getattr(member, "__func__", getattr(member, "fget", member)), "__code__", None)


def explain_agent(agent: Any, error: BaseException) -> str:
    """`agent` is None if it is compiled. Otherwise an action of the wrong type raises when the engine passes it on."""
    if agent and (not isinstance(agent.action, int | np.integer) or abs(int(agent.action)) >= 2**63):
        return f"it chose {agent.action!r}, but an action is a whole number from 0 to {agent.k - 1}"
    return explain(error) + place(error)


def illegal_action(team_referee: Layout, row: Rows, messages: Layout, messages_row: Rows) -> tuple[int, str] | None:
    """The agent that was refused, if any, and why."""
    if not team_referee.view(row, "refused"):
        return None
    choices, last = messages.view(messages_row, "choices"), team_referee.given["k"] - 1
    at = ((choices < 0) | (choices > last)).argmax()
    return int(
        messages.view(messages_row, "who")[at]
    ), f"it chose action {choices[at]}, but its actions are 0 to {last}"
