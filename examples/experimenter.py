"""A rule for weighted games that hears only its own payoff. weighted.toml plays it."""

from blindplay import OwnPayoff, Probability, Rule


class Experimenter(Rule):
    """Now and then visit a random action for one round, and move there once `wins` visits in a row have paid more.

    One visit is not enough, since another visitor may have lowered the payoff at home.
    """

    sees = OwnPayoff
    chance: Probability = 0.005
    wins: int = 3
    home: int
    target: int
    won: int
    away: bool
    usual: float  # its last payoff at home

    def start(self, rng):
        self.home = rng.integers(self.k)

    def act(self, rng):
        return self.target if self.away else self.home

    def learn(self, payoff, rng):
        if self.away:
            self.away, self.won = False, self.won + 1 if payoff > self.usual else 0
            if self.won == self.wins:
                self.home, self.won = self.target, 0
        else:
            self.usual = payoff
            if not self.won:
                self.target = rng.integers(self.k)
            self.away = rng.random() < (0.5 if self.won else self.chance)
