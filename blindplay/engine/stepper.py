"""One trial in the fused loop, paused between rounds so that the experimenter can look and interfere."""

import copy
import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from blindplay.engine.experiment import Experiment
from blindplay.engine.fused import Fused, next_budget
from blindplay.engine.inbox import Heard, Inbox
from blindplay.engine.scores import Scores
from blindplay.protocols.fields import Ints


class Did(NamedTuple):
    """`action` is as the game numbers it, and None for an absent agent.

    `cause` is "chosen", "forced", "trembled", "repeated" (it was idle, or not its turn to revise) or "absent".
    """

    action: int | None
    cause: str


def stepped(experiment: Experiment) -> Experiment:
    """The same histories, from a referee that writes to every agent in every round."""
    return replace(experiment, stepped=True, sleeping=False)


class PausedTrial:
    """Nothing here checks its arguments."""

    def __init__(self, experiment: Experiment, trial: int) -> None:
        self.fused = fused = Fused(stepped(experiment), 1)
        self.views = {
            name: fused.referee.view(fused.referee_row, name)
            for name in ("forced", "intended", "executed", "play.actions", "record.goal_rounds", "record.at_goal")
        }
        self.inboxes = [
            Inbox(x.group, x.messages, x.layout.view(x.row, "messages"), fused.referee, fused.referee_row)
            for x in fused.teams
        ]
        self.forced_until: dict[int, int] = {}  # by seat
        self.were_forced: set[int] = set()  # in the last round
        self.scores: Scores | None = None  # from when the trial first ended
        self.at_goal, self.budget = False, 1.0
        fused.begin(range(trial, trial + 1))
        self._run(0)

    def force(self, seat: int, action: int, rounds: int) -> None:
        self.views["forced"][seat], self.forced_until[seat] = action + 1, self.fused.round + rounds

    def play(self, until: int, past_stop: bool) -> None:
        """To the end of the round `until`, which is within the cap."""
        fused, goal_rounds = self.fused, self.views["record.goal_rounds"]
        while fused.round < until and (past_stop or not self.scores):
            if fused.done:
                fused.reopen()
            # The last round is played by itself, which shows whether it was at the goal.
            before, self.were_forced = int(goal_rounds), set(self.forced_until)
            self._run(min([max(until - 1, fused.round + 1), *self.forced_until.values()]))
            self.at_goal = bool(self.views["record.at_goal"] if fused.done else goal_rounds > before)
            for seat in [seat for seat, last in self.forced_until.items() if last == fused.round]:
                self.views["forced"][seat] = 0
                del self.forced_until[seat]
            if fused.done and not self.scores:
                self.scores = fused.scores()

    def _run(self, pause: int) -> None:
        fused = self.fused
        fused.pause[()] = pause
        while True:
            began = time.perf_counter()
            self.budget = next_budget(self.budget, fused.play(int(self.budget)), time.perf_counter() - began)
            if self.scores:
                fused.trace.take()  # nobody will read it
            if fused.done or fused.round == pause:
                return

    @property
    def actions(self) -> Ints:
        actions = self.views["play.actions"].astype(np.int64)
        return np.where(actions < self.fused.experiment.game.k, actions, -1)

    def _find(self, seat: int) -> tuple[int, int]:
        """The number of its team, and its own number there."""
        places = (int(np.searchsorted(team.group.seat_array, seat)) for team in self.fused.teams)
        return next((at, x) for at, x in enumerate(places) if seat in self.fused.teams[at].group.seats[x : x + 1])

    def heard(self, seat: int) -> Heard:
        team, agent = self._find(seat)
        return self.inboxes[team].heard(agent)

    def held(self, seat: int) -> dict[str, Any]:
        at, agent = self._find(seat)
        team = self.fused.teams[at]
        names = team.group.plan.state_names(team.group.values)
        if team.detached and team.detached.team:  # an interpreted agent may hold anything
            fields = vars(team.detached.team.agents[agent])
            engines = {*team.group.values, "seat", "round", "action_assigned", "_wipe"} - names
            held = {name: copy.deepcopy(value) for name, value in fields.items() if name not in engines}
        else:
            found = {name: values[0, agent] for name, values in team.state(tuple(names)).items()}
            held = {name: value.copy() if value.ndim else value.item() for name, value in found.items()}
        return {name: held[name] for name in sorted(held.keys() - {"revised"})}  # the engine has taken that flag

    def did(self, seat: int) -> Did:
        (team, agent), action = self._find(seat), int(self.views["play.actions"][seat])
        if action == self.fused.experiment.game.k:
            return Did(None, "absent")
        if seat in self.were_forced:
            return Did(action, "forced")
        if self.views["executed"][seat] != self.views["intended"][seat]:
            return Did(action, "trembled")
        return Did(action, "chosen" if self.inboxes[team].acts(agent) else "repeated")
