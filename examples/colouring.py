"""Plays colouring.toml, and draws its figure.

python examples/colouring.py [STUDY_FOLDER [FIGURE]]
"""

import sys
from pathlib import Path

import blindplay

HERE = Path(__file__).parent


def main(out="out/colouring", path=HERE.parent / "docs" / "img" / "colouring.png"):
    study = blindplay.sweep(HERE / "colouring.toml", out, watch=blindplay.StudyLive())
    figure = blindplay.plot_against(study, "k")
    figure.axes[0].set(xlabel="colours, k", ylabel="mean rounds to a proper colouring")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
