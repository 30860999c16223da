"""Names the agent, trial and round in which a rule went wrong."""

from blindplay.engine.experiment import Group
from blindplay.native.layout import Layout, Rows
from blindplay.protocols.errors import RuleError


def rule_error(group: Group, agent: int, trial: int, round: int, cause: str) -> RuleError:
    where = f"agent {group.seats[agent]} in round {round} of trial {trial}"
    return RuleError(f"rule {group.plan.name} failed for {where}: {cause}")


def illegal_action(desk: Layout, desk_row: Rows, post: Layout, post_row: Rows) -> tuple[int, str] | None:
    """The agent that the desk refused, if any, and why."""
    if not desk.view(desk_row, "refused"):
        return None
    choices, last = post.view(post_row, "choices"), desk.given["k"] - 1
    place = ((choices < 0) | (choices > last)).argmax()
    action = choices[place]
    return int(post.view(post_row, "who")[place]), f"it chose action {action}, but its actions are 0 to {last}"
