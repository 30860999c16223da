"""Joins compiled and interpreted parts of the fused loop, for users' code that cannot be compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from blindplay.engine.messages import Messages
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import Callback, interpret
from blindplay.native.layout import Layout, Rows
from blindplay.native.primitives import call


class Proxy:
    """Takes a detached team's place in compiled code."""

    address: int

    def run(self, messages: Messages, _: int) -> int:
        if call(self.address, 0, 0, messages, 0):
            raise RuntimeError("the interpreted team raised")
        return 0


class DetachedTeam:
    """A team with a row of its own, because it or the referee is interpreted. It shares the referee's messages."""

    def __init__(self, layout: Layout, compiled: bool) -> None:
        self.layout, self.compiled, self.callback = layout, compiled, Callback(self.run)
        self.proxy = Layout(Proxy, {"address": self.callback.address})
        self.team: Any = None  # if it is interpreted

    def attach(self, layout: Layout, row: Rows) -> None:
        self.row, self.messages = self.layout.allocate(), interpret(layout, row)
        self.step: Callable[[int], int] | None = None
        if self.compiled:
            self.step = Kernel(self.layout, layout).bind(self.row, row)

    def run(self, *_: Any) -> None:
        if self.messages.round == 1:
            self.row[:] = 0
            if not self.compiled:
                self.team = interpret(self.layout, self.row)
                self.step = partial(self.team.run, self.messages)
        assert self.step
        self.step(0)


class Teams(list[Any]):
    """Takes the place of the one team in an interpreted loop."""

    def run(self, referee: Any, phase: int) -> int:
        return sum(team.run(referee, phase) for team in self)


def state_of(teams: list[Any], name: str) -> Any:
    """A field of the agents, as [trial, agent, ...]."""
    held = [[getattr(agent, name) for agent in team.agents] for team in teams]
    values = np.array(held)
    # NumPy turns some mixes of large and small whole numbers into floats, and rounds them.
    rounded = values.dtype.kind == "f" and (abs(values[np.isfinite(values)]) >= 2**53).any()
    return np.array(held, object) if rounded else values
