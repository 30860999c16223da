"""The agents' side: calls the rule of each agent in a team. It sees the Messages and nothing else."""

from typing import Annotated, Any

from blindplay.engine.messages import LEARN, REST, Messages
from blindplay.native.primitives import sealed, wipe
from blindplay.protocols.fields import Indices, Ints
from blindplay.protocols.streams import Rng, skip

# Constants that each Layout sets: what the rule uses, and how it is run.
STARTS = LEARNS = DRAWS = SUMMARISES = SEATED = TIMED = SETTLES = DOZES = False
RESTRICTED = DROPS = SLEEPS = False
PROMPT = False  # an agent leaves `who` as soon as it rests, so those in it need no test


def PRESET(agent: Any, team: Any) -> None:
    """Replaced by a function that gives state its declared first values."""


class Team:
    """Agents that follow one rule, in one trial."""

    agents: Any
    summary: Any
    initial: Any  # holds the first values of state that has a default
    seats: Indices  # only if the rule knows its seat
    shared: bool  # all get the same public feedback, so one summary serves them
    joined: Annotated[Ints, lambda self: self.size * (self.RESTRICTED and self.TIMED)]  # the round of the first action
    current: int  # 1 + the agent whose rule is running, to name it if it raises

    def step(self, post: Messages) -> None:
        """Deliver the feedback, and choose this round's actions."""
        if post.round == 1:
            self.start(post)
        elif LEARNS or DROPS:
            self.learn(post)
        counter = 2 * post.round
        for place in range(post.awake()):
            index = post.agent(place)
            if RESTRICTED and post.orders[index] == REST:
                post.choices[place] = 0
                continue
            agent = self.agents[index]
            if PROMPT or not ((SETTLES and agent.settled) or (DOZES and agent.asleep)):
                self.current = index + 1
                if TIMED:
                    agent.round = post.round
                    if RESTRICTED:
                        if self.joined[index] == 0:
                            self.joined[index] = post.round
                        agent.round -= self.joined[index] - 1
                agent.action = agent.act(Rng(skip(post.keys[index], counter)))
            post.choices[place] = agent.action
        self.current = 0

    def start(self, post: Messages) -> None:
        for index in range(len(self.agents)):
            agent = self.agents[index]
            PRESET(agent, self)
            if SEATED:
                agent.seat = self.seats[index]
            if STARTS:
                self.current = index + 1
                agent.start(Rng(post.keys[index]))

    def learn(self, post: Messages) -> None:
        """Afterwards `who` holds only those who are still awake."""
        slot = post.slot if RESTRICTED else 0
        awake, dozed, counter = 0, 0, 2 * post.round - 1
        summarised = False
        if SUMMARISES and not RESTRICTED and post.count > 0:
            self.current = post.agent(0) + 1
            self.summary.read(*post.feedback.read(0, 0))
        for place in range(post.awake()):
            index = post.agent(place)
            agent = self.agents[index]
            held = agent.action
            hears = not (RESTRICTED and post.orders[index] != LEARN)
            if LEARNS and hears and (PROMPT or not (SETTLES and agent.settled)):
                self.current = index + 1
                if RESTRICTED:
                    agent.action = post.played[slot, index]
                if TIMED:
                    agent.round = post.about - self.joined[index] + 1 if RESTRICTED else post.round - 1
                arguments = post.feedback.read(slot, index)
                if SUMMARISES:
                    if RESTRICTED and not summarised:
                        wipe(self.summary)  # it must not carry feedback that this agent did not get
                        self.summary.read(*arguments)
                        summarised = self.shared
                    arguments = arguments + (sealed(self.summary),)  # noqa: RUF005
                if DRAWS:
                    arguments = arguments + (Rng(skip(post.keys[index], counter)),)  # noqa: RUF005
                agent.learn(*arguments)
            if DROPS:
                # No branch here: who rests is a coin flip, and a missed prediction costs more than the whole step.
                rests = (SETTLES and agent.settled) | (SLEEPS and agent.asleep)
                if not PROMPT:
                    rests &= agent.action == held
                if RESTRICTED:
                    rests &= post.orders[index] != REST
                post.who[awake] = index
                awake += 1 - rests
                if SLEEPS:
                    post.dozed[dozed] = index
                    dozed += rests
        if DROPS:
            post.count, post.dozed_count = awake, dozed
