"""One team's part of the fused loop."""

from typing import Any

from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.faults import illegal_action, rule_error
from blindplay.engine.interpreted import InterpretedTeam, explain_agent, state_of
from blindplay.engine.layouts import Role, desk_layouts, team_layout
from blindplay.engine.messages import Messages
from blindplay.engine.referee import Referee
from blindplay.engine.team import Team
from blindplay.engine.team_referee import TeamReferee
from blindplay.native.layout import Layout, Rows
from blindplay.native.primitives import wipe
from blindplay.protocols.definition import explain

CHOOSE, COLLECT = 0, 1


class FusedTeam:
    """A team with its post and its desk."""

    desk: TeamReferee
    post: Messages
    team: Team

    def run(self, referee: Referee, phase: int) -> int:
        if phase == CHOOSE:
            if referee.play.round == 1:
                wipe(self)
            self.desk.deliver(self.post, referee)
            self.team.step(self.post)
        else:
            self.desk.collect(self.post, referee)
        return self.post.count


class FusedTeamView:
    """A FusedTeam as seen from outside the loop: where it lies, and what it holds."""

    def __init__(self, experiment: Experiment, group: Group) -> None:
        self.group, self.team = group, team_layout(Role.of(experiment, group))
        self.desk, self.post = desk_layouts(experiment, group)
        self.interpreted = InterpretedTeam(self.team) if group.plan.obstacle else None
        team = self.interpreted.proxy if self.interpreted else self.team
        self.layout = Layout(FusedTeam, {"desk": self.desk, "post": self.post, "team": team})

    def attach(self, row: Rows) -> Rows:
        self.row = row
        if self.interpreted:
            self.interpreted.attach(self.post, self.layout.view(row, "post"))
        return row

    def state(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Those of these fields that its agents have, as [1, agent, ...]."""
        own = [name for name in names if name in self.team.parts["agents"].fields]
        if self.interpreted:
            return {name: state_of([self.interpreted.team], name) for name in own}
        return {name: self.layout.view(self.row, f"team.agents.{name}")[None] for name in own}

    def blame(self, error: BaseException, trial: int, round: int) -> None:
        """Raise an error that names the agent, if it was one of these that stopped the loop."""
        found = illegal_action(
            self.desk, self.layout.view(self.row, "desk"), self.post, self.layout.view(self.row, "post")
        )
        if not self.interpreted:
            if current := int(self.layout.view(self.row, "team.current")):
                found = current - 1, explain(error)
        elif raised := self.interpreted.callback.error:
            team = self.interpreted.team
            if not (isinstance(raised, Exception | SystemExit) and team and team.current):
                raise raised from None
            found = team.current - 1, explain_agent(team.agents[team.current - 1], raised)
        if found:
            raise rule_error(self.group, found[0], trial, round, found[1]) from None
