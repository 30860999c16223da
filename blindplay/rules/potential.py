"""Rules that spend most of their time at pure equilibria, as congestion games always have."""

from blindplay.channels.payoffs import ActionPayoffs, OwnPayoff
from blindplay.protocols.fields import Floats, NonNegative, PerAction, Probability
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng
from blindplay.rules.aspiration import another
from blindplay.rules.payoff_scale import scaled
from blindplay.rules.samplers import boltzmann

DISCONTENT, CONTENT, HOPEFUL, WATCHFUL = range(4)


class LogLinear(Rule):
    """Play each action in proportion to exp(beta u), where u is what it would have paid in the last round.

    With `--revise one`, in a game with a potential P, the long-run share of an outcome is in proportion to
    exp(beta P). If all revise at once that law fails, and they can swing together between two outcomes. With
    probability `inertia` it repeats its action, which makes that rarer.
    """

    name = "log-linear"
    sees = ActionPayoffs
    beta: NonNegative = 1.0
    inertia: Probability = 0.0
    logs: PerAction
    heard: bool

    def act(self, rng: Rng) -> int:
        return self.action if self.heard and rng.random() < self.inertia else boltzmann(self.logs, 1.0, rng)

    def learn(self, payoffs: Floats) -> None:
        self.heard, top = True, max(payoffs)
        for action in range(self.k):
            self.logs[action] = self.beta * (payoffs[action] - top)


class TrialAndError(Rule):
    """Keep a benchmark action and its payoff, experiment now and then, and search anew after two setbacks in a row.

    Content, it tries another action with probability `epsilon`, and adopts it if it pays more. If the benchmark action
    itself pays more it turns hopeful, and if less, watchful; both replay it. A second gain becomes the benchmark, a
    second loss makes it discontent, the old payoff makes it content, and a reversal swaps the two moods. Discontent,
    as at first, it plays uniformly, and settles with probability 0.1 + 0.8 x on a payoff scaled to x in [0, 1].
    Payoffs within `tolerance` of each other count as equal.
    """

    name, source = "trial-and-error", "after Young, Learning by Trial and Error"
    sees, knows = OwnPayoff, "bounds"
    epsilon: Probability = 0.01
    tolerance: NonNegative = 0.0
    mood: int
    benchmark: int
    expected: float

    def act(self, rng: Rng) -> int:
        if self.mood == DISCONTENT:
            return rng.integers(self.k)
        experiments = self.mood == CONTENT and rng.random() < self.epsilon
        return another(self.benchmark, self.k, rng) if experiments else self.benchmark

    def learn(self, payoff: float, rng: Rng) -> None:
        slack = self.tolerance + 1e-14 * abs(payoff)  # two routes' sums may differ by rounding alone
        higher, lower = payoff > self.expected + slack, payoff < self.expected - slack
        if self.mood == DISCONTENT:
            self.revised = True
            if rng.random() < 0.1 + 0.8 * scaled(payoff, self.lowest, self.highest):
                self.settle(payoff)
        elif self.action != self.benchmark:
            if higher and self.mood == CONTENT:
                self.settle(payoff)
        elif higher and self.mood == HOPEFUL:
            self.settle(payoff)
        elif lower and self.mood == WATCHFUL:
            self.mood = DISCONTENT
        else:
            self.mood = HOPEFUL if higher else WATCHFUL if lower else CONTENT

    def settle(self, payoff: float) -> None:
        self.revised |= self.action != self.benchmark
        self.mood, self.benchmark, self.expected = CONTENT, self.action, payoff
