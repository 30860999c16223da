"""Q-learning on the last round's actions, as in the studies of algorithmic collusion."""

import math
from typing import Annotated, Any

from blindplay.channels.payoffs import OwnPayoff
from blindplay.channels.profile import FullProfile
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Between, Floats, Indices, Ints, NonNegative, PerAction, Probability
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import best

BITS = 22
MAX_VALUES = 2**BITS  # in one agent's table
RECALL = 256  # rounds; feedback that is later than this is credited to the present state
PerState = Annotated[Floats, lambda self: self.states]


def too_large(k: int, remembered: int) -> str | None:
    if (remembered + 1) * math.log2(k) <= BITS:
        return None
    advice = "; blind-q-learning remembers only its own action" * (remembered > 1)
    return f"it would need {k}^{remembered + 1} values, and the limit is {MAX_VALUES:,}{advice}"


class TableLearner(Rule):
    """A state is a number in base k, whose first digit is the agent's own last action."""

    source = "Calvano, Calzolari, Denicolò and Pastorello"
    rate: Probability = 0.15
    discount: Annotated[float, Between(0, 0.999999)] = 0.95
    exploration: NonNegative = 4e-6
    survey: Annotated[int, Between(0)] = None  # type: ignore[assignment]

    state: int
    choices: Annotated[Ints, lambda self: RECALL]  # a ring of the rounds that it chose in, each with its state
    chance: float  # of a random action
    q: Annotated[Floats, lambda self: (self.states, self.k)]
    greedy: Annotated[Ints, lambda self: self.states]
    top: PerState  # the greedy action's value
    rival: PerState  # no other action's is greater, so a row is searched only when this passes `top`

    surveyed: int
    visits: PerState  # during the survey; `top` then holds the state's mean payoff
    worth: PerAction

    def remember(self, actions: int) -> None:
        """Make the state of so many agents' actions."""
        if why := too_large(self.k, actions):
            raise InputError(f"rule {self.name} cannot play here: {why}")
        self.states, self.fading = self.k**actions, math.exp(-self.exploration)
        self.kept, self.foresight = 1 - self.rate, self.rate * self.discount
        if self.survey is None:
            self.survey = 20 * self.k * max(self.states // self.k, 15)

    def start(self, rng: Rng) -> None:
        self.state, self.chance = rng.integers(self.states), 1.0
        if not self.survey:
            self.fill(rng)

    def act(self, rng: Rng) -> int:
        self.choices[self.round & RECALL - 1] = self.round << BITS | self.state
        return rng.integers(self.k) if rng.random() < self.chance else self.greedy[self.state]

    def advance(self, payoff: float, after: int, rng: Rng) -> None:
        """The action has paid this, and has led to the state `after`."""
        choice = self.choices[self.round & RECALL - 1]  # late feedback belongs to the state in which it chose
        state = choice & MAX_VALUES - 1 if choice >> BITS == self.round else self.state
        action, self.state = self.action, after
        if self.surveyed < self.survey:
            self.take_note(payoff, rng)
            return
        self.chance *= self.fading
        value = self.kept * self.q[state, action] + self.foresight * self.top[after] + self.rate * payoff
        self.q[state, action] = value
        if action == self.greedy[state]:
            self.top[state] = value
            if value < self.rival[state]:
                self.search(state)
        elif value > self.top[state]:
            self.greedy[state], self.top[state], self.rival[state], self.revised = action, value, self.top[state], True
        else:
            self.rival[state] = max(self.rival[state], value)

    def search(self, state: int) -> None:
        greedy, first, second = self.greedy[state], -math.inf, -math.inf
        leader = greedy
        for action in range(self.k):
            value = self.q[state, action]
            leader = action if value > first else leader
            first, second = max(first, value), max(second, min(first, value))
        if first > self.top[state]:
            self.greedy[state], self.top[state], self.revised = leader, first, True
        self.rival[state] = second

    def take_note(self, payoff: float, rng: Rng) -> None:
        self.visits[self.state] += 1
        self.top[self.state] += (payoff - self.top[self.state]) / self.visits[self.state]
        self.surveyed, self.revised = self.surveyed + 1, True  # it has no policy yet that could be stable
        if self.surveyed == self.survey:
            self.fill(rng)

    def fill(self, rng: Rng) -> None:
        """Every state that an action led to counts alike, so the mean is exact once each has been seen."""
        width = self.states // self.k
        for action in range(self.k):
            total, seen = 0.0, 0
            for state in range(action * width, (action + 1) * width):
                total, seen = total + self.top[state], seen + (self.visits[state] > 0)
            self.worth[action] = total / max(seen, 1) / (1 - self.discount)
        for state in range(self.states):
            for action in range(self.k):
                self.q[state, action] = self.worth[action]
            self.greedy[state] = best(self.worth, rng)
            self.top[state] = self.rival[state] = self.worth[self.greedy[state]]


class StateQLearning(TableLearner):
    """Q-learning whose state is everyone's last action, as it last heard them. An absent agent counts as playing k - 1.

    In its t-th round of learning it plays at random with the chance exp(-exploration t), and otherwise the action of
    greatest Q. Each Q starts at the action's mean payoff against random play, divided by 1 - discount. It is not told
    those means, but finds them by first playing at random for `survey` rounds: by default 20 for each state, and at
    least 300 for each action. With `survey=0`, Q starts at 0.
    """

    name = "state-q-learning"
    sees, knows = (OwnPayoff, FullProfile), ("n", "seat")

    def prepare(self) -> None:
        self.remember(self.n)

    @classmethod
    def objection(cls, game: Any) -> str | None:
        if game.action_counts.min() < game.k:
            return "its agents differ in their numbers of actions"
        return too_large(game.k, game.n)

    def learn(self, payoff: float, profile: Indices, rng: Rng) -> None:
        after = self.action  # which it knows, however noisy the profile
        for other in range(self.n - 1):
            action = profile[other + (other >= self.seat)]
            after = after * self.k + (action if 0 <= action < self.k else self.k - 1)
        self.advance(payoff, after, rng)


class BlindQLearning(TableLearner):
    """As state-q-learning, but it sees only its payoff, and its state is its own last action."""

    name = "blind-q-learning"
    sees = OwnPayoff

    def prepare(self) -> None:
        self.remember(1)

    def learn(self, payoff: float, rng: Rng) -> None:
        self.advance(payoff, self.action, rng)
