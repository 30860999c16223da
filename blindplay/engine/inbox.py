"""What the agents of one team were last told, read from outside the loop."""

from enum import IntEnum
from typing import Any, NamedTuple

from blindplay.engine.experiment import Group
from blindplay.engine.messages import ACT, HEAR
from blindplay.engine.referee import Referee
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Rows


class Status(IntEnum):
    """What became of an agent's feedback ahead of a round."""

    NOTHING = 0  #: none is due yet
    HEARD = 1  #: it is about the last round
    LATE = 2  #: it is about an earlier round
    LOST = 3  #: it never arrives
    IDLE = 4  #: the agent sits this round out
    ABSENT = 5  #: it has crashed, or has yet to join


class Heard(NamedTuple):
    """`values` has a reading for each channel, and `action` is the agent's own in the round `about`.

    Both are in the agent's own labels. They are empty and None unless the feedback arrived.
    """

    status: Status
    about: int | None
    action: int | None
    values: dict[str, Any]


class Inbox:
    """The referee's side of a team's messages. The experiment must be a stepped one, so that they hold orders."""

    def __init__(self, group: Group, layout: Layout, row: Rows, referee: Layout, referee_row: Rows) -> None:
        self.seats, self.names = group.seats, [channel.name for channel in group.plan.definition.sees]
        self.messages = interpret(layout, row)
        self.trial_key = referee.view(referee_row, "trial_key")
        # Enough of a referee to say why an agent heard nothing.
        self.referee = Referee()
        vars(self.referee).update({name: referee.view(referee_row, name) for name in ("arrives", "leaves")})
        vars(self.referee).update({name: referee.given[name] for name in ("idle", "delay")})
        self.arrived = Status.LATE if self.referee.delay else Status.HEARD

    def acts(self, agent: int) -> bool:
        """Whether it may choose in the round at hand."""
        return bool(self.messages.orders[agent] & ACT)

    def choose(self, actions: list[int]) -> None:
        """Answer for the team, with an action for each agent."""
        who, choices = self.messages.who, self.messages.choices
        for place in range(self.messages.count):
            choices[place] = actions[who[place]]

    def status(self, agent: int) -> Status:
        messages, referee = self.messages, self.referee
        if messages.orders[agent] & HEAR:
            return self.arrived
        seat, referee.round, referee.trial_key = int(self.seats[agent]), messages.round, int(self.trial_key)
        if not referee.present(seat, messages.round):
            return Status.ABSENT
        if referee.present(seat, messages.round - 1) and referee.sits_out(seat):
            return Status.IDLE
        return Status.LOST if referee.present(seat, messages.about) else Status.NOTHING

    def heard(self, agent: int) -> Heard:
        messages, status = self.messages, self.status(agent)
        if status is not self.arrived:
            return Heard(status, messages.about if status is Status.LOST else None, None, {})
        values = dict(zip(self.names, messages.feedback.read(messages.slot, agent), strict=True))
        return Heard(status, messages.about, messages.played[messages.slot, agent], values)
