"""The PettingZoo environment. It only carries messages: the referee decides all that they hold."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import index
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from blindplay.channels.payoffs import ActionPayoffs, OwnPayoff
from blindplay.coordinator.result import Result
from blindplay.coordinator.stepping import LAST_TRIAL, guarded
from blindplay.engine.experiment import Experiment, Group
from blindplay.engine.inbox import Status
from blindplay.engine.open_trial import OpenTrial
from blindplay.engine.role import Role
from blindplay.environment.spaces import caster, space_of
from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import whole
from blindplay.protocols.streams import root_key

STATUSES = [np.int64(status) for status in Status]


class Seat(NamedTuple):
    team: int
    agent: int  # its number in the team
    k: int
    widths: tuple[int, ...]  # by channel


class Environment(ParallelEnv):  # type: ignore[misc]
    """`parallel_env` makes one. The agent in seat 3 is called "agent_3".

    An observation has an entry for each channel, and a `Status` under "status". `result` is for the experimenter:
    the last episode that ended, as `run` would report it.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "blindplay_v1", "render_modes": []}  # type: ignore[misc]
    render_mode = None

    def __init__(self, experiment: Experiment, outside: Sequence[Group], again: Callable[[], "Environment"]) -> None:
        self._again = again
        self._experiment, self._outside, self._channels = experiment, outside, outside[0].plan.definition.sees
        seats = {}
        for team, group in enumerate(outside):
            widths = [np.broadcast_to(x, len(group.seats)).tolist() for x in Role.of(experiment, group).widths]
            for agent, (seat, *own) in enumerate(zip(group.seats, *widths, strict=True)):
                seats[int(seat)] = Seat(team, agent, group.k, tuple(own))
        self._seats = {f"agent_{seat}": seats[seat] for seat in sorted(seats)}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.action_spaces = {name: spaces.Discrete(seat.k) for name, seat in self._seats.items()}
        self.observation_spaces = {name: self._space(seat) for name, seat in self._seats.items()}
        first = self.observation_spaces[self.possible_agents[0]]
        self._casts = [(channel.name, caster(first[channel.name])) for channel in self._channels]
        self._paying = next((x for x in (OwnPayoff, ActionPayoffs) if x in self._channels), None)
        self._informs = bool(experiment.restrictions.active())
        self._trial, self._next = OpenTrial(experiment, outside), 0
        self.result: Result | None = None

    def _space(self, seat: Seat) -> spaces.Dict:
        own = zip(self._channels, seat.widths, strict=True)
        found = {channel.name: space_of(self._experiment, channel, width) for channel, width in own}
        return spaces.Dict([*found.items(), ("status", spaces.Discrete(len(Status)))])

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Any, Any]:
        """Begin the next trial, or with `seed` trial 0 of that seed. `options={"trial": 37}` picks another."""
        trial = whole("trial", (options or {}).get("trial", self._next if seed is None else 0), 0, LAST_TRIAL)
        if seed is not None and (seed := whole("seed", seed, 0, 2**63 - 1)) != self._experiment.seed:
            root = root_key(seed, self._experiment.game.fingerprint)
            self._experiment = replace(self._experiment, seed=seed, root=root)
            self._trial = OpenTrial(self._experiment, self._outside)
        self.agents, self._next, self._began = [], trial + 1, time.perf_counter()
        self._trial.begin(trial)
        self.agents = list(self.possible_agents)
        observations, _, infos = self._read()
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        """Play one round. An agent whose info says that it does not act needs no entry in `actions`."""
        if not (agents := self.agents):
            raise InputError("no episode is under way; call `reset()` first")
        self._write(actions)
        self.agents = []  # so it stays, if a rule or the game raises
        if over := guarded(self._experiment, self._trial.play):
            self.result = Result(self._experiment, self._trial.scores(), "fused", time.perf_counter() - self._began)
        else:
            self.agents = agents
        observations, rewards, infos = self._read()
        return observations, rewards, dict.fromkeys(agents, False), dict.fromkeys(agents, over), infos

    def _write(self, actions: Mapping[str, Any]) -> None:
        if not actions.keys() <= self._seats.keys():
            stranger = next(name for name in actions if name not in self._seats)
            raise InputError(f"{stranger!r} is no agent here; they are called {self.possible_agents[0]} and so on")
        inboxes = self._trial.inboxes
        chosen = [[0] * len(inbox.seats) for inbox in inboxes]
        for name, (team, agent, k, _) in self._seats.items():
            if inboxes[team].acts(agent):
                try:
                    action = chosen[team][agent] = index(actions[name])
                except (KeyError, TypeError):
                    action = -1
                if not 0 <= action < k:
                    given = repr(actions[name]) if name in actions else "none"
                    raise InputError(f"{name} needs an action, a whole number from 0 to {k - 1}, but has {given}")
        for inbox, choices in zip(inboxes, chosen, strict=True):
            inbox.choose(choices)

    def _read(self) -> tuple[dict[str, Any], dict[str, float], dict[str, Any]]:
        observations, rewards, infos = {}, {}, {}
        inboxes, paying = self._trial.inboxes, self._paying
        for name, (team, agent, _, widths) in self._seats.items():
            inbox = inboxes[team]
            status, _, action, values = inbox.heard(agent)
            reward = 0.0
            if not values:
                for channel, width in zip(self._channels, widths, strict=True):
                    values[channel.name] = 0 if channel.entries == "one" else np.zeros(width)
            elif paying:
                reward = values[paying.name] if paying is OwnPayoff else float(values[paying.name][action])
            observation = {key: cast(values[key]) for key, cast in self._casts}
            observation["status"] = STATUSES[status]
            observations[name], rewards[name] = observation, reward
            infos[name] = {"acts": inbox.acts(agent), "action": action} if self._informs else {}
        return observations, rewards, infos

    def __reduce__(self) -> tuple[Any, ...]:
        """As in PettingZoo, a copy is made anew, with no episode under way. Vectorising wrappers need one."""
        return self._again, ()

    def render(self) -> None:
        """There is nothing to draw."""
