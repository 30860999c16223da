"""The openings of a few cells, played once more with every round recorded."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from blindplay.coordinator.backlog import Work
from blindplay.engine.experiment import Experiment, Recording
from blindplay.studies.cells import Cell
from blindplay.studies.journal import Journal

OPENINGS, OPENING_ROUNDS, OPENING_STEPS = 16, 200, 2 * 10**6
LEGIBLE = 32  # agents in a picture


def opening(experiment: Experiment, rounds: int, actions: bool) -> Experiment:
    """The same histories, cut off after `rounds`."""
    rounds = min(experiment.rounds, max(2, rounds))
    return replace(experiment, rounds=rounds, recording=Recording(tuple(range(1, rounds + 1)), actions))


def replay(cell: Cell, purpose: str, short: Experiment, placement: str, trials: int, journal: Journal) -> Work:
    key = f"{cell.key}/{purpose}/{short.rounds}"
    total = cell.trials * cell.experiment.rounds // short.rounds  # as much play as the cell, so the same kernel
    return Work(key, short, placement, trials, journal.missing(key, trials), total)


def pick(cells: Iterable[Cell], kind: Callable[[Cell], Hashable], rank: Callable[[Cell], int]) -> list[Cell]:
    """The cell of least rank of each kind."""
    best: dict[Hashable, Cell] = {}
    for cell in cells:
        best[kind(cell)] = min(best.get(kind(cell), cell), cell, key=rank)
    return list(best.values())


def pictured(cells: Sequence[Cell]) -> dict[Cell, Experiment]:
    """For each population and kind of game, the largest cell that a picture can show."""

    def kind(cell: Cell) -> Any:
        return cell.name, cell.experiment.game.kind, *(group.plan.definition.cls for group in cell.experiment.groups)

    def rank(cell: Cell) -> int:
        n = cell.experiment.game.n
        return -n if n <= LEGIBLE else n

    return {
        cell: opening(cell.experiment, min(OPENING_ROUNDS, OPENING_STEPS // cell.experiment.game.n), actions=True)
        for cell in pick(cells, kind, rank)[:OPENINGS]
    }
