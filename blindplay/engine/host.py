"""The agent actor: holds one team in many trials at once, and knows only its Role and its messages."""

from functools import partial
from typing import Annotated, Any

from blindplay.engine.faults import explain_agent
from blindplay.engine.interpreted import state_of
from blindplay.engine.layouts import messages_layout, team_layout
from blindplay.engine.mail import Mailbox
from blindplay.engine.role import Role
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Many
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Indices
from blindplay.protocols.messages import decode, encode


class Lanes:
    """A team and its messages for each trial."""

    teams: Any
    messages: Any
    called: Annotated[Indices, lambda self: self.size]
    lane: int

    def run(self, _: Any, count: int) -> int:
        for place in range(count):
            self.lane = lane = self.called[place]
            self.teams[lane].run(self.messages[lane], 0)
        return 0


class Host:
    def assign(self, role: Role) -> None:
        """This compiles the rule."""
        self.role, self.team, self.messages = role, team_layout(role), messages_layout(role)
        self.shared = role.plan.shared_state(role.values) if role.plan.obstacle else None
        self._open(0)

    def verify(self, _: None) -> InputError | None:
        """Whether its agents have shared anything. Raised here, an error would arrive wrapped in Ray's trace."""
        try:
            if self.shared:
                self.shared.verify()
        except InputError as error:
            return error
        return None

    def step(self, data: bytes) -> bytes:
        """Take the feedback on one round, and return the actions for the next."""
        message = decode(data)
        lanes = message["lanes"]
        if message["round"] == 1:
            self._open(len(lanes))
        self.mailbox.read_feedback(message)
        self.called[: len(lanes)] = lanes
        try:
            self.run(len(lanes))
        except (Exception, SystemExit) as error:
            lane = int(self.layout.view(self.row, "lane"))
            agent = int(self.layout.view(self.row, "teams.current")[lane]) - 1
            cause = explain_agent(self.lanes.teams[lane].agents[agent] if self.role.plan.obstacle else None, error)
            return encode({"error": cause, "lane": lane, "agent": agent})
        return encode(self.mailbox.write_moves(lanes))

    def state(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Fields of the agents as [trial, agent, ...]. This is for the experimenter, once the trials are over."""
        names = tuple(name for name in names if name in self.team.parts["agents"].fields)
        if self.role.plan.obstacle:
            return {name: state_of(self.lanes.teams, name) for name in names}
        return {name: self.layout.view(self.row, f"teams.agents.{name}").copy() for name in names}

    def _open(self, size: int) -> None:
        self.layout = layout = Layout(
            Lanes, {"size": size, "teams": Many(self.team, size), "messages": Many(self.messages, size)}
        )
        self.row = row = layout.allocate()
        self.mailbox, self.called = Mailbox(self.messages, layout.view(row, "messages")), layout.view(row, "called")
        if self.role.plan.obstacle:
            self.lanes = interpret(layout, row)
            self.run: Any = partial(self.lanes.run, None)
        else:
            self.run = Kernel(layout, layout).bind(row, row)
