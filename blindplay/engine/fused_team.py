"""One team's part of the fused loop."""

from typing import Any

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.faults import explain_agent, illegal_action, rule_error
from blindplay.engine.interpreted import DetachedTeam, state_of
from blindplay.engine.layouts import team_layout, team_referee_layouts
from blindplay.engine.messages import Messages
from blindplay.engine.referee import Referee
from blindplay.engine.role import Role
from blindplay.engine.team import Team
from blindplay.engine.team_referee import TeamReferee
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout, Rows
from blindplay.native.primitives import wipe

CHOOSE, COLLECT = 0, 1


class FusedTeam:
    """A team with its messages, and with the referee's side of them."""

    team_referee: TeamReferee
    messages: Messages
    team: Team

    def run(self, referee: Referee, phase: int) -> int:
        if phase == CHOOSE:
            if referee.round == 1:
                wipe(self)
            self.team_referee.deliver(self.messages, referee)
            self.team.run(self.messages, 0)
        else:
            self.team_referee.collect(self.messages, referee)
        return self.messages.awake()


class FusedTeamView:
    """A FusedTeam as seen from outside the loop: where it lies, and what it holds."""

    def __init__(self, experiment: Experiment, group: Group) -> None:
        self.group, self.team = group, team_layout(Role.of(experiment, group))
        self.team_referee, self.messages = team_referee_layouts(experiment, group)
        compiled = not group.plan.obstacle
        self.detached = None if compiled and not experiment.obstacle else DetachedTeam(self.team, compiled)
        given = {"team_referee": self.team_referee, "messages": self.messages}
        self.layout = Layout(FusedTeam, given | {"team": self.detached.proxy if self.detached else self.team})

    @property
    def size(self) -> int:
        return self.team_referee.size + self.messages.size + self.team.size

    def attach(self, row: Rows) -> Rows:
        self.row = row
        if self.detached:
            self.detached.attach(self.messages, self.layout.view(row, "messages"))
        self.team_row = self.detached.row if self.detached else self.layout.view(row, "team")
        return row

    def interpret(self) -> Any:
        """For an interpreted referee."""
        instance = interpret(self.layout, self.row)
        instance.team = self.detached
        return instance

    def state(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Those of these fields that its agents have, as [1, agent, ...]."""
        own = [name for name in names if name in self.team.parts["agents"].fields]
        if self.detached and self.detached.team:
            return {name: state_of([self.detached.team], name) for name in own}
        return {name: self.team.view(self.team_row, f"agents.{name}")[None] for name in own}

    def blame(self, error: BaseException, trial: int, round: int) -> None:
        """Raise an error that names the agent, if it was one of these that stopped the loop."""
        rows = (self.layout.view(self.row, name) for name in ("team_referee", "messages"))
        found = illegal_action(self.team_referee, next(rows), self.messages, next(rows))
        current, team = int(self.team.view(self.team_row, "current")), self.detached and self.detached.team
        if self.detached and (raised := self.detached.callback.error):
            if not (isinstance(raised, Exception | SystemExit) and current):
                raise raised from None
            error = raised
        if current:
            found = current - 1, explain_agent(team.agents[current - 1] if team else None, error)
        if found:
            raise rule_error(self.group, found[0], trial, round, found[1]) from None
