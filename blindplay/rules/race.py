"""Dropping actions by sequential tests, for additive games."""

import math
from typing import Annotated

from blindplay.channels.payoffs import OwnPayoff
from blindplay.protocols.fields import Between, Floats, IntPerAction
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.payoff_scale import scaled

PerPair = Annotated[Floats, lambda self: (self.k, self.k)]


class Race(Rule):
    """Play uniformly among the surviving actions, and drop one when a bet that another is better has paid enough.

    The payoff is scaled to x in [0, 1], and d = x - b for a baseline b that starts at 1/2. For the action played, c,
    and each other survivor j, the pair (c, j) is updated with z = d and (j, c) with z = -d: the stake is
    s = clip(G / V, 0, 0.9 / max(b, 1 - b)), and then W += ln(1 + s z), G += z and V += z^2, from 0, 0 and 1/4. Then
    b += 0.1 d. Action q is dropped once a survivor p has W[p, q] >= ln((k - 1) / delta). In an additive game, an agent
    drops its dominant action with probability at most `delta`, however the others adapt. Its state is O(k^2).
    """

    name = "race"
    sees, knows = OwnPayoff, "bounds"
    delta: Annotated[float, Between(1e-300, 1)] = 0.01
    baseline: float
    size: int
    survivors: IntPerAction
    wealth: PerPair  # W
    gains: PerPair  # G
    squares: PerPair  # V - 1/4

    def prepare(self) -> None:
        self.threshold = math.log(max(1, self.k - 1) / self.delta)

    def start(self, rng: Rng) -> None:
        self.baseline, self.size = 0.5, self.k
        for action in range(self.k):
            self.survivors[action] = action

    def act(self, rng: Rng) -> int:
        self.settled = self.size == 1
        return self.survivors[rng.integers(self.size)]

    def learn(self, payoff: float) -> None:
        played, survives = self.action, False
        for place in range(self.size):
            survives |= self.survivors[place] == played
        if not survives:  # the feedback is late, or the hand trembled
            return
        gain = scaled(payoff, self.lowest, self.highest) - self.baseline
        kept, beaten = 0, False
        for place in range(self.size):
            other = self.survivors[place]
            if other != played:
                beaten |= self.bet(other, played, -gain)
                if not self.bet(played, other, gain):
                    self.survivors[kept] = other
                    kept += 1
        if not (beaten and kept):
            self.survivors[kept] = played
            kept += 1
        self.size = kept
        self.baseline += 0.1 * gain

    def bet(self, better: int, worse: int, gain: float) -> bool:
        """Update one pair, and say whether it has decided."""
        stake = self.gains[better, worse] / (0.25 + self.squares[better, worse])
        if stake > 0:
            stake = min(stake, 0.9 / max(self.baseline, 1 - self.baseline))
            self.wealth[better, worse] += math.log(1 + stake * gain)
        self.gains[better, worse] += gain
        self.squares[better, worse] += gain * gain
        return self.wealth[better, worse] >= self.threshold
