"""What a search shows while it runs, and what it returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from blindplay.coordinator.estimates import Estimate, known
from blindplay.coordinator.measures import Measure
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.protocols.rule import Rule
from blindplay.search.automaton import Automaton

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Progress(NamedTuple):
    generations: int  # in all
    history: list[float]  # the measure of each generation's leader; it was chosen on those trials, so it flatters
    leader: Automaton
    symbols: list[str]
    candidates: int
    words: str  # for the measure


class SearchWatcher(Watcher):
    def advance(self, progress: Progress) -> None:
        """A search has finished a generation."""


class Trialled(NamedTuple):
    """A rule's measure on the fresh trials."""

    name: str
    estimate: Estimate
    capped: int

    def summary(self) -> dict[str, Any]:
        found = self.estimate
        figures = {"mean": None if found.at_least else known(found.value), "se": known(found.se)}
        return (
            {"rule": self.name} | figures | {"low": known(found.low), "high": known(found.high), "capped": self.capped}
        )


@dataclass(frozen=True, repr=False)
class Finding:
    """The best rule that a search came across. A better one may well exist."""

    rule: type[Rule]  #: for `run`, `check` and the rest
    source: str  #: of its rule file
    automaton: Automaton
    symbols: list[str]  #: what each column of its table stands for
    experiment: Experiment  #: that of the fresh trials
    measure: Measure
    hold: int
    trials: int
    found: Trialled
    rival: Trialled | None  #: the best built-in rule on the channel, with its default parameters
    difference: Estimate  #: the rule found less the rival, on the same trials
    bound: float | None
    candidates: int
    work: int  #: in agent steps
    out: Path | None

    def diagram(self) -> "Figure":
        """The state diagram, as a matplotlib figure."""
        from blindplay.search.diagram import draw

        return draw(self.automaton, self.symbols)

    def summary(self) -> dict[str, Any]:
        """The main figures, ready for JSON."""
        experiment, gap = self.experiment, self.difference
        return self.found.summary() | {
            "game": experiment.game.name,
            "channel": "+".join(one.name for one in experiment.groups[0].plan.definition.sees),
            "restrictions": experiment.restrictions.active(),
            "metric": self.measure.column,
            "higher_is_better": self.measure.higher_is_better,
            "hold": self.hold,
            "stop": str(experiment.stop),
            "states": self.automaton.states,
            "trials": self.trials,
            "seed": experiment.seed,
            "best_built_in": self.rival.summary() if self.rival else None,
            "difference": {"mean": known(gap.value), "low": known(gap.low), "high": known(gap.high)},
            "lower_bound": self.bound,
            "candidates": self.candidates,
            "work": self.work,
        }

    def __repr__(self) -> str:
        return f"<the best rule found, of {self.automaton.states} states: {self.measure.words} {self.found.estimate}>"
