"""A host holds one team in many trials at once, and knows only its Role and its messages."""

from functools import partial
from typing import Any

import numpy as np

from blindplay.engine.faults import explain_agent
from blindplay.engine.interpreted import state_of
from blindplay.engine.layouts import messages_layout, team_layout
from blindplay.engine.mail import Contents, Mailbox
from blindplay.engine.packing import PACK_MOVES, UNPACK_FEEDBACK
from blindplay.engine.role import Role
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Many
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Indices
from blindplay.protocols.messages import HEADER, encode_fault


class TeamBatch:
    """A team and its messages in each trial of a batch."""

    teams: Any
    messages: Any
    trials: Indices  # those that the last message was about
    current: int  # the trial at hand, to name it if a rule raises

    def run(self, _: Any, count: int) -> int:
        for place in range(count):
            self.current = trial = self.trials[place]
            self.messages[trial].revised = False
            self.teams[trial].run(self.messages[trial], 0)
        return 0


class Host:
    def assign(self, role: Role) -> None:
        """This compiles the rule."""
        self.role, self.team, self.contents = role, team_layout(role), Contents(messages_layout(role))
        self.shared = role.plan.shared_state(role.values) if role.plan.obstacle else None
        self._open(0)

    def step(self, data: bytes) -> bytes:
        """Take the feedback on one round, and return the actions for the next."""
        round, count, _, _ = HEADER.unpack_from(data)
        if round == 1:
            self._open(count)
        if not self.mailbox.read(UNPACK_FEEDBACK, data):
            return encode_fault("the message to it was garbled")
        try:
            self.run(count)
        except (Exception, SystemExit) as error:
            trial = int(self.layout.view(self.row, "current"))
            agent = int(self.layout.view(self.row, "teams.current")[trial]) - 1
            instance = self.batch.teams[trial].agents[agent] if self.role.plan.obstacle else None
            return encode_fault(explain_agent(instance, error), trial, agent)
        return self.mailbox.write(PACK_MOVES)

    def verify(self, _: None) -> InputError | None:
        """Whether its agents have shared anything. Raised here, an error would arrive wrapped in Ray's trace."""
        try:
            if self.shared:
                self.shared.verify()
        except InputError as error:
            return error
        return None

    def state(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Fields of the agents as [trial, agent, ...]. This is for the experimenter, once the trials are over."""
        names = tuple(name for name in names if name in self.team.parts["agents"].fields)
        if self.role.plan.obstacle:
            return {name: state_of(self.batch.teams, name) for name in names}
        return {name: self.layout.view(self.row, f"teams.agents.{name}").copy() for name in names}

    def _open(self, size: int) -> None:
        """Make room for this many trials."""
        trials = np.zeros(size, np.int32)
        given = {"trials": trials, "teams": Many(self.team, size), "messages": Many(self.contents.layout, size)}
        self.layout = layout = Layout(TeamBatch, given)
        self.row = row = layout.allocate()
        self.mailbox = Mailbox(self.contents, layout.view(row, "messages"), trials)
        if self.role.plan.obstacle:
            self.batch = interpret(layout, row)
            self.run: Any = partial(self.batch.run, None)
        else:
            self.run = Kernel(layout, layout).bind(row, row)
