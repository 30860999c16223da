"""Plays braess.toml, and draws its figure.

python examples/braess.py [STUDY_FOLDER [FIGURE]]
"""

import sys
from pathlib import Path

import blindplay

HERE = Path(__file__).parent


def main(out="out/braess", path=HERE.parent / "docs" / "img" / "braess.png"):
    study = blindplay.sweep(HERE / "braess.toml", out, watch=blindplay.StudyLive())
    figure = blindplay.plot_learning(study, "price-of-anarchy")
    ax = figure.axes[0]
    ax.set(xlim=(10, None), ylim=(0.99, 1.18), ylabel="mean cost so far, over the least possible")
    for cost, name in ((92, "equilibrium, 92"), (83, "optimum, or equilibrium without the bridge, 83")):
        ax.axhline(cost / 83, color="grey", linestyle=":", linewidth=1)
        ax.annotate(name, (10, cost / 83), (4, 3), textcoords="offset points", color="grey", size=8)
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
