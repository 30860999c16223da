"""Sets the lower bound on rounds beside the exact means of the fastest simple rule, and beside `history-rank`.

python examples/bound.py
"""

import blindplay

print("n", "bound", "extended-simple, exact", "history-rank", sep="\t")
for n in (2, 3, 4, 8, 100, 10_000):
    game = f"dispersion:n={n}"
    exact = f"{blindplay.exact(game, 'extended-simple').rounds_mean:.3f}" if n <= 8 else ""
    ranked = blindplay.run(game, "history-rank", trials=min(20_000, 10**7 // n), placement="fused")
    print(n, f"{blindplay.lower_bound(game):.3f}", exact, f"{ranked.scores.rows['rounds'].mean():.3f}", sep="\t")
