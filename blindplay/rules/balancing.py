"""Moving from fuller actions to emptier ones, for any n and k."""

from blindplay.channels.counts import AllCounts, OwnCount, SampledActions, SampledCounts
from blindplay.protocols.fields import Indices, IntPerAction, PerAction
from blindplay.protocols.streams import Rng
from blindplay.rules.samplers import bisect
from blindplay.rules.simple import DispersionRule


class Flow(DispersionRule):
    """Leave an action in proportion to its excess, for one drawn in proportion to its deficit.

    With lo = floor(n/k) and hi = ceil(n/k), an action with count c has excess e = max(c - hi, 0) and deficit
    d = max(lo - c, 0), which add up to E and D. If E > D, the difference is spread evenly as more deficit over the
    actions with c <= lo; if D > E, as more excess over those with c >= hi. An agent leaves with probability e / c.
    """

    name = "flow"
    sees, symmetric = AllCounts, True

    class Summary:
        low: int
        high: int
        more_excess: float
        targets: IntPerAction
        passed: PerAction  # running total of the targets' deficits
        size: int

        def read(self, counts: Indices) -> None:
            n, k = 0, len(counts)
            for action in range(k):
                n += counts[action]
            low, high = n // k, (n + k - 1) // k
            surplus = lows = highs = 0
            for action in range(k):
                count = counts[action]
                surplus += max(count - high, 0) - max(low - count, 0)
                lows += count <= low
                highs += count >= high
            self.low, self.high, self.more_excess = low, high, max(-surplus, 0) / highs
            more_deficit, size, total = max(surplus, 0) / lows, 0, 0.0
            for action in range(k):
                deficit = low - counts[action] + more_deficit
                if counts[action] <= low and deficit > 0:
                    total += deficit
                    self.targets[size], self.passed[size] = action, total
                    size += 1
            self.size = size

    def start(self, rng: Rng) -> None:
        self.action = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.action

    def learn(self, counts: Indices, summary: Summary, rng: Rng) -> None:
        count = counts[self.action]
        self.asleep = count <= max(summary.low, 1)
        leaves = not self.asleep and rng.random() * count < count - summary.high + summary.more_excess
        # Under late feedback, staying means going back to the action that the counts are about.
        self.action = summary.targets[bisect(summary.passed, summary.size, rng)] if leaves else self.action


class SampleAndMove(DispersionRule):
    """Move to the emptiest of a few sampled actions, with a chance that grows with the gap.

    With its own count c and the least sampled count m < c - 1, it moves there with probability (c - m) / (2c). The
    experiment's `sample` sets how many actions it sees.
    """

    name = "sample-and-move"
    sees = (OwnCount, SampledActions, SampledCounts)

    def start(self, rng: Rng) -> None:
        self.action = rng.integers(self.k)

    def act(self, rng: Rng) -> int:
        return self.action

    def learn(self, count: int, actions: Indices, counts: Indices, rng: Rng) -> None:
        least = 0  # the sample comes in random order, so the first of equals is a fair choice
        for place in range(1, len(counts)):
            if counts[place] < counts[least]:
                least = place
        gap = count - counts[least]
        self.action = actions[least] if gap > 1 and rng.random() * 2 * count < gap else self.action
