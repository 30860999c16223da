"""The agents' side: calls the rule of each agent in a team. It sees the Messages and nothing else."""

from dataclasses import dataclass
from typing import Annotated, Any

from blindplay.engine.messages import ACT, HEAR, Messages
from blindplay.native.primitives import overwrite, preset, same, sealed, wipe
from blindplay.native.settings import Settings
from blindplay.protocols.fields import Indices, Ints
from blindplay.protocols.streams import Rng, skip


@dataclass(frozen=True)
class TeamSettings(Settings):
    restrictions: bool

    # What the rule has, or uses.
    learn: bool
    learn_rng: bool
    summary: bool
    seat: bool
    round: bool
    settled: bool
    asleep: bool
    revised: bool
    learn_acts: bool  # `learn` may assign the action, ...
    learn_rests: bool  # ... or may set `settled` or `asleep`

    # Agents that rest leave `who`.
    dropping: bool
    sleepers: bool  # also those that are asleep, and not only the settled
    prompt: bool  # they leave as soon as they rest, so those in it need no test
    proof: bool  # a user's rule: nothing that it promises is taken on trust


WITH: TeamSettings


class Team:
    """Agents that follow one rule, in one trial."""

    agents: Any
    summary: Any
    before: Any  # a sleeping agent as it was before `learn`
    seats: Indices  # only if the rule knows its seat
    shared: bool  # all get the same public feedback, so one summary serves them
    summarised: bool  # in this round
    joined: Annotated[Ints, lambda self: self.timed]  # the round of each agent's first action
    current: int  # 1 + the agent whose rule is running, to name it if it raises

    def run(self, messages: Messages, _: int) -> int:
        """Deliver the feedback, and choose this round's actions."""
        if messages.round == 1:
            self.start(messages)
        elif WITH.learn or WITH.dropping:
            self.deliver(messages)
        for place in range(messages.awake()):
            messages.choices[place] = self.choose(messages, messages.agent(place))
        self.current = 0
        return 0

    def start(self, messages: Messages) -> None:
        for index in range(len(self.agents)):
            agent = self.agents[index]
            preset(agent)
            if WITH.seat:
                agent.seat = self.seats[index]
            self.current = index + 1
            agent.start(Rng(messages.keys[index]))

    def choose(self, messages: Messages, index: int) -> int:
        if WITH.restrictions and not messages.orders[index] & ACT:
            return 0
        agent = self.agents[index]
        if WITH.prompt or not ((WITH.settled and agent.settled) or (WITH.asleep and agent.asleep)):
            self.current = index + 1
            if WITH.round:
                agent.round = messages.round
                if WITH.restrictions:
                    if self.joined[index] == 0:
                        self.joined[index] = messages.round
                    agent.round -= self.joined[index] - 1
            agent.action = agent.act(Rng(skip(messages.keys[index], 2 * messages.round)))
            agent.action += 0  # True becomes 1, as in compiled code; NumPy would index with it as a mask
            self.report(messages, agent)
        return agent.action

    def deliver(self, messages: Messages) -> None:
        """Afterwards `who` holds only those who are still awake."""
        if WITH.summary and WITH.restrictions:
            self.summarised = False
        elif WITH.summary and messages.count > 0:
            self.current = messages.agent(0) + 1
            self.summarise(messages.feedback.read(0, 0))
        awake = dozed = 0
        for place in range(messages.awake()):
            index = messages.agent(place)
            agent = self.agents[index]
            held, order = agent.action, messages.orders[index] if WITH.restrictions else ACT | HEAR
            proven = False
            if WITH.learn and order & HEAR and (WITH.prompt or not (WITH.settled and agent.settled)):
                proven = self.hear(messages, index, agent, order)
            if WITH.dropping:
                # No branch here: who rests is a coin flip, and a missed prediction costs more than the whole step.
                settles = WITH.settled and agent.settled
                rests = settles | ((WITH.sleepers and agent.asleep) & proven)
                if not WITH.prompt:
                    rests &= (agent.action == held) & (order & ACT > 0)
                messages.who[awake] = index
                awake += 1 - rests
                if WITH.sleepers:
                    messages.dozed[dozed] = index
                    dozed += rests & (not settles)
        if WITH.dropping:
            messages.count, messages.dozed_count = awake, dozed

    def hear(self, messages: Messages, index: int, agent: Any, order: int) -> bool:
        """Show the agent the round and the action that the feedback is about, for as long as it learns."""
        self.current, held = index + 1, agent.action
        if WITH.restrictions:
            agent.action = messages.played[messages.slot, index]
            if WITH.learn_acts:
                agent.action_assigned = False
        if WITH.round:
            agent.round = messages.about - self.joined[index] + 1 if WITH.restrictions else messages.round - 1
        proven = self.learn(messages, index, agent)
        self.report(messages, agent)
        if WITH.restrictions:
            acted = WITH.learn_acts and agent.action_assigned
            rested = WITH.learn_rests and ((WITH.settled and agent.settled) or (WITH.asleep and agent.asleep))
            if not (order & ACT and (acted or rested)):
                agent.action = held
        return proven

    def learn(self, messages: Messages, index: int, agent: Any) -> bool:
        """Call `learn`, and say whether the agent may be skipped if it sleeps."""
        arguments = messages.feedback.read(messages.slot if WITH.restrictions else 0, index)
        if WITH.summary:
            if WITH.restrictions and not self.summarised:
                self.summarise(arguments)
                self.summarised = self.shared
            arguments = arguments + (sealed(self.summary),)  # noqa: RUF005
        key = skip(messages.keys[index], 2 * messages.round - 1)
        rng = Rng(key)
        if WITH.learn_rng:
            arguments = arguments + (rng,)  # noqa: RUF005
        slept = WITH.proof and WITH.sleepers and agent.asleep
        if WITH.proof and WITH.sleepers and slept:
            overwrite(self.before, agent)
        agent.learn(*arguments)
        if WITH.proof and WITH.sleepers:
            if WITH.restrictions and WITH.learn_acts:
                self.before.action_assigned = agent.action_assigned
            # Feedback that drew nothing and changed nothing will change nothing the next time either.
            return slept and rng.state == key and same(self.before, agent)
        return True

    def summarise(self, arguments: Any) -> None:
        if WITH.restrictions or WITH.proof:
            wipe(self.summary)  # it must not carry feedback that an agent did not get
        self.summary.read(*arguments)

    def report(self, messages: Messages, agent: Any) -> None:
        if WITH.revised:
            messages.revised |= bool(agent.revised)
            agent.revised = False
