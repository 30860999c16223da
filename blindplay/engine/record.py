"""What the referee writes down: a record of each trial, and a trace of its recorded rounds."""

from typing import Annotated

from blindplay.protocols.fields import Flags, Floats, Indices, Ints


class Record:
    rounds: int
    stopped: bool  # by the stopping condition, and not by the cap
    at_goal: bool  # in the last round
    goal_rounds: int
    burnt_goal_rounds: int  # those within the burn-in
    rounds_before_goal: int
    recovered: int  # the first round at the goal since agents last came or went
    welfare: float  # summed over the rounds past the burn-in
    digest: int
    outcome: Annotated[Indices, lambda self: self.seats]
    values: Annotated[Floats, lambda self: (1, self.width)]  # of the metrics


class Trace:
    """The recorded rounds of any trials, in the order of play. It is emptied when full, so it can be small."""

    count: int
    seats: int  # whose actions are kept
    width: int  # of the metrics' values
    trial: Annotated[Ints, lambda self: self.size]
    round: Annotated[Ints, lambda self: self.size]
    at_goal: Annotated[Flags, lambda self: self.size]
    welfare: Annotated[Floats, lambda self: self.size]
    digest: Annotated[Ints, lambda self: self.size]
    actions: Annotated[Indices, lambda self: (self.size, self.seats)]
    values: Annotated[Floats, lambda self: (self.size, self.width)]
