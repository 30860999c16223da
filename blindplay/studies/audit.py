"""Checks fused cells against replays on real actors, where only permitted bytes can reach an agent."""

from collections.abc import Hashable, Sequence, Set
from typing import Any

from blindplay.coordinator import placement as placing
from blindplay.coordinator.backlog import family
from blindplay.engine.scores import Scores
from blindplay.studies.cells import Cell
from blindplay.studies.journal import Journal
from blindplay.studies.replays import opening, pick, replay

TRIALS, ROUNDS = 8, 100
MOST_ROUNDS, MOST_STEPS = 1000, 10**7
INTERPRETED_STEPS = 10**5
AFTER_SHOCK = 20  # rounds


def audited(cells: Sequence[Cell], fused: Set[str]) -> list[Cell]:
    """The smallest cell of each population, kind of game and set of restrictions, among the keys that are `fused`."""

    def kind(cell: Cell) -> Hashable:
        return family(cell.experiment), tuple(cell.experiment.restrictions.active())

    def size(cell: Cell) -> int:
        n = cell.experiment.game.n
        return n if n > 1 else 2**62  # a lone agent has nobody to learn about

    chosen = pick((cell for cell in cells if cell.audit and cell.key in fused), kind, size)
    return list({cell.key: cell for cell in chosen}.values())  # two copies of a class share their trials


def fused_keys(cells: Sequence[Cell], journal: Journal) -> set[str]:
    """Of the cells that play fused, or whose stored trials did. Changing the placement does not vouch for those."""
    keys = {cell.key for cell in cells if cell.placement == "fused"}
    stored = journal.cells() if any(cell.key not in keys for cell in cells) else []
    return keys | {entry["key"] for entry in stored if entry["placement"] == "fused" or entry.get("began_fused")}


class Audit:
    """The opening of a cell's first trials, played both ways with a digest after every round."""

    def __init__(self, cell: Cell, journal: Journal) -> None:
        self.cell, self.journal, x = cell, journal, cell.experiment
        steps, limits = (INTERPRETED_STEPS if x.interpreted else MOST_STEPS) // x.game.n, x.restrictions
        wanted = min(MOST_ROUNDS, max(ROUNDS, limits.shock + AFTER_SHOCK, limits.delay + AFTER_SHOCK))
        self.trials = max(1, min(TRIALS, cell.trials, steps // wanted))
        self.short = opening(x, min(wanted, steps // self.trials), actions=False)
        # Each actor is a process to start. Only a user's rule could share something between the agents of one.
        own = not all(group.plan.definition.builtin for group in x.groups)
        placements = "fused", "actors" if own and x.game.n <= placing.ACTORS_PER_NODE else "pooled"
        self.works = [replay(cell, f"audit/{where}", self.short, where, self.trials, journal) for where in placements]
        self.works[1].cpus = 0 if own else 1

    def verdict(self) -> dict[str, Any]:
        """Call it once the cell and the replays have been played."""
        found = {"cell": self.cell.title, "key": self.cell.key, "rule": self.short.rule}
        found |= {"placement": self.works[1].placement}
        if error := next((work.error for work in self.works if work.error), None):
            return found | {"passed": False, "problem": f"rule {self.short.rule} could not be replayed: {error}"}
        fused, hosted, stored = (
            Scores.join(list(self.journal.read(key, self.trials)))
            for key in (*(work.key for work in self.works), self.cell.key)
        )
        whole = (hosted.rows["rounds"] < self.short.rounds) | (self.short.rounds == self.cell.experiment.rounds)
        compared = {"trials": self.trials, "rounds": len(hosted.trace["round"]), "whole_trials": int(whole.sum())}
        for trial in range(self.trials):
            if where := _difference(fused, hosted, stored, trial, bool(whole[trial])):
                # The actors get another try. The fused replay stays, since it speaks for the stored trials.
                self.journal.forget(self.works[1].key)
                problem = f"rule {self.short.rule} plays trial {trial} differently fused and on actors, {where}"
                if self.cell.placement != "fused":
                    problem += "; the stored trials were played fused, so play these into a new folder"
                return found | compared | {"passed": False, "problem": problem}
        return found | compared | {"passed": True}


def _difference(fused: Scores, hosted: Scores, stored: Scores, trial: int, whole: bool) -> str | None:
    ours, theirs = (
        list(zip(*(x.trace[name][x.trace["trial"] == trial] for name in ("digest", "at_goal")), strict=True))
        for x in (fused, hosted)
    )
    if ours != theirs:
        same = next((at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), None)
        return f"from round {(min(len(ours), len(theirs)) if same is None else same) + 1}"
    length = stored.rows["rounds"][trial]
    if length < len(theirs) or (whole and stored.rows["digest"][trial] != hosted.rows["digest"][trial]):
        return f"by round {min(length, len(theirs))} of the stored trial"
    return None
