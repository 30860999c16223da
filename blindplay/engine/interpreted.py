"""Teams whose rule numba cannot compile: `Team` and `Messages` then run as ordinary Python."""

from typing import Any

import numpy as np

from blindplay.engine.messages import Messages
from blindplay.native.interpreter import Callback, interpret
from blindplay.native.layout import Layout, Rows
from blindplay.native.primitives import call
from blindplay.protocols.definition import explain


class Proxy:
    """Takes a team's place in the fused loop."""

    address: int

    def step(self, post: Messages) -> None:
        if call(self.address, 0, 0, post, 0):
            raise RuntimeError("the interpreted team raised")


class InterpretedTeam:
    """What a Proxy calls. It shares its post with the compiled desk."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.callback = layout, Callback(self.step)
        self.team: Any = None
        self.proxy = Layout(Proxy, {"address": self.callback.address})

    def attach(self, post: Layout, row: Rows) -> None:
        self.post = interpret(post, row)

    def step(self) -> None:
        if self.post.round == 1:
            self.team = interpret(self.layout, self.layout.allocate())
        self.team.step(self.post)


def state_of(teams: list[Any], name: str) -> Any:
    """A field of the agents, as [trial, agent, ...]."""
    return np.array([[getattr(agent, name) for agent in team.agents] for team in teams])


def explain_agent(agent: Any, error: BaseException) -> str:
    """An action of the wrong type raises in the engine, when it is posted."""
    if not isinstance(agent.action, int | np.integer) or abs(int(agent.action)) >= 2**63:
        return f"it chose {agent.action!r}, but an action is a whole number from 0 to {agent.k - 1}"
    return explain(error)
