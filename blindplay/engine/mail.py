"""Carries the changes to a team's Messages in all trials in play, as one message each way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindplay.engine.messages import HEAR
from blindplay.native.layout import Layout, Rows

Message = dict[str, Any]
Index = tuple[Any, Any]  # of lanes, and of entries in them


class Mailbox:
    """The same class serves both ends. Only entries for agents in `who` cross, and only feedback that they may hear."""

    def __init__(self, layout: Layout, rows: Rows) -> None:
        self.restricted, self.everyone = layout.settings.restrictions, layout.settings.everyone
        self.revisions = layout.settings.revisions
        self.fields = {name: layout.view(rows, name) for name in layout.fields if name != "feedback"}
        self.alone = self.fields["who"].shape[1] == 1  # then every list holds agent 0 or nobody
        self.columns: list[tuple[NDArray[Any], bool, NDArray[Any]]] = []
        column, path = layout.parts.get("feedback"), "feedback"
        while column:
            self.columns.append((layout.view(rows, f"{path}.values"), column.given["shared"], column.given["starts"]))
            column, path = column.parts.get("next"), f"{path}.next"

    def write_feedback(self, live: NDArray[Any]) -> Message | None:
        """None if every agent rests."""
        lanes = live[self.fields["count"][live] > 0]
        if not len(lanes):
            return None
        round, about, slot = (int(self.fields[name][lanes[0]]) for name in ("round", "about", "slot"))
        message: Message = {"round": round, "lanes": lanes}
        agents = self._agents(self._write_list(message, lanes, "count", "who"))
        if self.restricted:
            message |= {"about": about, "orders": self.fields["orders"][agents]}
        return message | {"feedback": [values[index] for values, index in self._due(round, agents, slot)]}

    def read_feedback(self, message: Message) -> None:
        lanes = message["lanes"]
        self.fields["round"][lanes] = message["round"]
        agents = self._agents(self._read_list(message, lanes, "count", "who"))
        if self.restricted:
            self.fields["about"][lanes], self.fields["orders"][agents] = message["about"], message["orders"]
        for (values, index), flat in zip(self._due(message["round"], agents, 0), message["feedback"], strict=True):
            _assign(values, index, flat)

    def write_moves(self, lanes: NDArray[Any]) -> Message:
        message: Message = {}
        message["choices"] = self.fields["choices"][self._write_list(message, lanes, "count", "who")]
        if self.revisions:
            message["revised"], self.fields["revised"][lanes] = self.fields["revised"][lanes], False
        if self.fields["dozed"].size:
            self._write_list(message, lanes, "dozed_count", "dozed")
        return message

    def read_moves(self, lanes: NDArray[Any], message: Message) -> None:
        _assign(self.fields["choices"], self._read_list(message, lanes, "count", "who"), message["choices"])
        if self.revisions:
            self.fields["revised"][lanes] = message["revised"]
        if self.fields["dozed"].size:
            self._read_list(message, lanes, "dozed_count", "dozed")

    def _write_list(self, message: Message, lanes: NDArray[Any], count: str, name: str) -> Index:
        """Add each lane's list of agents to the message, and return the places that the lists fill."""
        if self.everyone:
            return lanes, slice(None)
        message[count] = self.fields[count][lanes].astype(np.int32)
        places = self._places(lanes, message[count])
        if not self.alone:
            message[name] = self.fields[name][places]
        return places

    def _read_list(self, message: Message, lanes: NDArray[Any], count: str, name: str) -> Index:
        if self.everyone:
            self.fields[count][lanes] = self.fields[name].shape[1]
            return lanes, slice(None)
        places = self._places(lanes, message[count])
        self.fields[count][lanes] = message[count]
        if not self.alone:
            self.fields[name][places] = message[name]
        return places

    def _places(self, lanes: NDArray[Any], counts: NDArray[Any]) -> Index:
        """The first `counts` entries in each lane."""
        if self.alone:
            return lanes[counts > 0], 0
        ends = counts.cumsum()
        return lanes.repeat(counts), np.arange(ends[-1]) - (ends - counts).repeat(counts)

    def _agents(self, places: Index) -> Index:
        if self.alone:
            return places[0], np.zeros(len(places[0]), np.intp) if self.restricted else 0
        return places if self.everyone else (places[0], self.fields["who"][places])

    def _due(self, round: int, agents: Index, slot: int) -> list[tuple[NDArray[Any], Any]]:
        """Each array that the agents get something from, with the index of what they get."""
        if round == 1:
            return [(self.fields["keys"], agents)]
        due = []
        if self.restricted:
            hears = self.fields["orders"][agents] & HEAR > 0
            agents = agents[0][hears], agents[1][hears]
            due.append((self.fields["played"][:, slot], agents))
        for values, shared, starts in self.columns:
            if len(starts):
                due.append((values[:, slot, 0], _ragged(agents, starts)))
                continue
            index = (agents[0][np.diff(agents[0], prepend=-1) != 0], 0) if shared else agents
            due.append((values[:, slot], index))
        return due


def _ragged(agents: Index, starts: NDArray[Any]) -> Index:
    if isinstance(agents[1], slice):
        return agents
    first, widths = (np.broadcast_to(x[agents[1]], len(agents[0])) for x in (starts, np.diff(starts)))
    ends = widths.cumsum()
    return agents[0].repeat(widths), np.arange(widths.sum()) + (first - ends + widths).repeat(widths)


def _assign(values: NDArray[Any], index: Index, flat: NDArray[Any]) -> None:
    """Messages hold flat arrays."""
    values[index] = flat.reshape(len(index[0]), *values.shape[1 if isinstance(index[1], slice) else 2 :])
