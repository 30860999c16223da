"""Q-learning with one state and Boltzmann exploration, as both papers use it."""

import math
from typing import Annotated

from blindplay.channels.payoffs import OwnPayoff
from blindplay.native.primitives import seldom
from blindplay.protocols.fields import Floats, NonNegative, PerAction, Positive, Probability
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import locate


class QLearning(Rule):
    """Play a in proportion to exp(Q(a) / T), then move Q(a) towards the payoff at the rate r.

    In round t, T = temperature * t^-cooling and r = rate * t^-decay. With R the range of the payoffs, the defaults in
    a dispersion game are an initial Q at 0.75 R and a constant temperature of 0.002 R. In other games they are the
    greatest payoff, 12 R and a cooling of 1. A temperature given alone is constant; a cooling alone starts from 1.
    """

    name, source = "q-learning", "Grenager, Powers and Shoham; Kochenderfer"
    sees, knows = OwnPayoff, ("bounds", "kind")
    rate: Probability = 0.1
    decay: NonNegative = 0.0
    temperature: Positive = None  # type: ignore[assignment]
    cooling: NonNegative = None  # type: ignore[assignment]
    initial: float = None  # type: ignore[assignment]
    q: PerAction

    # The rest caches the Boltzmann weights exp((Q - origin) * beta). The action last chosen is held apart, since it is
    # usually chosen again. The others are summed in blocks, so that a draw takes about sqrt(k) steps.
    origin: float
    beta: float  # 1 / T ...
    weighed: int  # ... as of this round
    held: int
    held_weight: float
    held_q: float  # from which `held_weight` was computed
    weights: Annotated[Floats, lambda self: (self.blocks, 1 << self.bits)]
    totals: Annotated[Floats, lambda self: self.blocks]
    others: float  # their total weight, or infinity if the cache is stale
    churn: float  # the sum of its values since they were last added up, which bounds the rounding errors
    rival: float  # while cooling: the greatest Q among the others

    def prepare(self) -> None:
        spread = (self.highest - self.lowest) or 1.0
        if self.temperature is None and self.cooling is None:
            self.temperature, self.cooling = (0.002 * spread, 0.0) if self.disperses else (12 * spread, 1.0)
        self.temperature, self.cooling = self.temperature or 1.0, self.cooling or 0.0
        self.cools, self.decays = self.cooling > 0, self.decay > 0
        if self.initial is None:
            self.initial = self.lowest + 0.75 * spread if self.disperses else self.highest
        self.bits = (self.k - 1).bit_length() if self.k <= 8 else self.k.bit_length() // 2
        self.blocks = (self.k - 1 >> self.bits) + 1

    def start(self, rng: Rng) -> None:
        for action in range(self.k):
            self.q[action] = self.initial
        self.others, self.rival = math.inf, -math.inf

    def learn(self, payoff: float) -> None:
        rate = self.rate * self.round**-self.decay if self.decays else self.rate
        self.q[self.action] += rate * (payoff - self.q[self.action])
        if self.action != self.held:  # late feedback, or a tremble
            exponent = (self.q[self.action] - self.origin) * self.beta
            if self.cools or self.others == math.inf or exponent > 500:
                self.others = math.inf
            else:
                self.put(self.action, math.exp(exponent))

    def act(self, rng: Rng) -> int:
        # exp(x) >= 1 + x bounds the held weight from below, and cooling only helps the best action.
        draw, q = rng.random(), self.q[self.held]
        least = self.held_weight * (1.0 + (q - self.held_q) * self.beta)
        if draw * (least + self.others) < least and q >= self.rival:
            return self.held
        exponent = (q - self.origin) * self.beta
        if self.others == math.inf or exponent > 500 or (exponent < -500 and self.others < 1e-200):
            self.reweigh()
        else:
            self.held_weight = math.exp(exponent)
        self.choose(draw)
        if self.cools and not self.survives(rng):
            self.reweigh()
            self.choose(rng.random())
        return self.held

    def choose(self, draw: float) -> None:
        target = draw * (self.held_weight + self.others) - self.held_weight
        if target >= 0:
            block, target = locate(self.totals, target)
            place = locate(self.weights[block], target)[0]
            self.put(self.held, self.held_weight)
            self.hold(min((block << self.bits) + place, self.k - 1))
        self.held_q = self.q[self.held]
        if self.cools:
            self.rival = -math.inf
            for action in range(self.k):
                self.rival = max(self.rival, -math.inf if action == self.held else self.q[action])

    def survives(self, rng: Rng) -> bool:
        """Rejection sampling, which turns a draw at the cached temperature into one at today's."""
        gap, draw, drift = self.rival - self.held_q, rng.random(), self.cooling * (self.round - self.weighed)
        # Beta has grown by at most drift / (weighed - drift) of itself, and that usually decides.
        if gap <= 0 or draw * (self.weighed - drift) > gap * self.beta * drift:
            return True
        return draw >= 1.0 - math.exp(gap * (self.beta - self.coldness()))

    @seldom  # or LLVM would work out the power ahead of every round
    def coldness(self) -> float:
        return min((self.round**self.cooling if self.cools else 1.0) / self.temperature, 1e300)

    def reweigh(self) -> None:
        self.beta, self.weighed = self.coldness(), self.round
        self.origin = -math.inf
        for q in self.q:
            self.origin = max(self.origin, q)
        for action in range(self.k):
            self.weights[self.cell(action)] = math.exp((self.q[action] - self.origin) * self.beta)
        self.held_weight, self.weights[self.cell(self.held)] = self.weights[self.cell(self.held)], 0.0
        self.add_up()

    def cell(self, action: int) -> tuple[int, int]:
        return action >> self.bits, action & (1 << self.bits) - 1

    def hold(self, action: int) -> None:
        self.held, self.held_weight = action, self.weights[self.cell(action)]
        self.put(action, 0.0)

    def put(self, action: int, weight: float) -> None:
        block, place = self.cell(action)
        change = weight - self.weights[block][place]
        self.weights[block][place] = weight
        self.totals[block] += change
        self.others += change
        self.churn += self.others
        # Weights differ by hundreds of orders of magnitude. This keeps the totals true to about ten digits.
        if self.churn > 2**18 * self.others:
            self.add_up()

    def add_up(self) -> None:
        others = 0.0
        for block in range(len(self.totals)):
            total = 0.0
            for weight in self.weights[block]:
                total += weight
            self.totals[block] = total
            others += total
        self.others = self.churn = others
