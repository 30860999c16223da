"""Does `reciprocate` cooperate with its like, and for how long can a cheat exploit it?

python examples/reciprocity.py
"""

import numpy as np

import blindplay
from blindplay.rules.reciprocate import Reciprocate


def donation(n, cost=1.0, benefit=3.0):
    """Action 1 costs its agent `cost`, and shares `benefit` among the others."""
    gifts = np.where(np.eye(n, dtype=bool), -cost, benefit / (n - 1))
    return blindplay.Additive(np.stack([np.zeros((n, n)), gifts], axis=2), f"donation among {n}")


class Cheat(Reciprocate):
    """Takes part in the agreement, and then never gives."""

    honest = Reciprocate.agree

    def agree(self):
        self.honest()
        self.refuses = True


def play(game, rules, rounds, **settings):
    """[round, seat]: the actions of one trial."""
    settings |= {"trials": 1, "placement": "fused", "record": 1, "record_actions": True}
    return blindplay.run(game, rules, rounds=rounds, **settings).scores.trace["actions"]


def deals(n, m, games=50):
    """Over random games: in how many a deal is struck, and the share that it takes of the welfare there is to gain."""
    shares = []
    for seed in range(games):
        game = blindplay.load_game(f"additive:n={n},m={m},seed={seed}")
        standoff = game.payoffs(game.dominant().argmax(1)).sum()
        deal = game.payoffs(play(game, "reciprocate", 17 * n * (m - 1) + 3)[-1]).sum()
        if game.best_welfare() > standoff + 1e-9:
            shares.append((deal - standoff) / (game.best_welfare() - standoff))
    return f"a deal in {np.count_nonzero(shares)} of {len(shares)} games with room; {np.mean(shares):.0%} of the gain"


def main():
    for n, m in ((2, 3), (5, 3), (10, 3), (20, 3)):
        print(f"{n} agents, {m} actions:", deals(n, m))
    for name, other in (("its like", Reciprocate), ("a cheat", Cheat), ("q-learning", "q-learning"), ("race", "race")):
        gave = play(donation(5), [other, *[Reciprocate] * 4], 100_000)[:, 1]
        print(f"beside {name}, it gives in", *(f"{gave[:t].sum():,} of {t:,} rounds;" for t in (1000, 10_000, 100_000)))


if __name__ == "__main__":
    main()
