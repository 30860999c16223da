"""The outcome of a run."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from blindplay.actors.shipping import portable
from blindplay.coordinator.estimates import Estimate, Moments, known
from blindplay.coordinator.measures import BUILT_IN, choose_measure, measures, success
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Columns, Scores

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Result:
    """What `run` returns: a row for each trial, and the figures that summarise them."""

    experiment: Experiment
    scores: Scores
    placement: str  #: where the agents lived
    play_seconds: float  #: wall time, without start-up and compiling

    @property
    def trials(self) -> int:
        """How many trials were played."""
        return len(self.scores)

    @property
    def converged(self) -> int:
        """Trials that met the stopping condition or, if there is none, that ended at the goal."""
        return int(self.scores.rows["converged"].sum())

    @property
    def capped(self) -> int:
        """Trials that were cut off before they met the stopping condition."""
        return int(self.scores.rows["capped"].sum())

    @property
    def rounds_mean(self) -> float | None:
        """The mean length of a trial. It is None if any trial hit the cap, since that length is then unknown."""
        return None if self.capped else float(self.scores.rows["rounds"].mean())

    @property
    def rounds_se(self) -> float | None:
        """The standard error of `rounds_mean`."""
        return None if self.capped else known(Moments(self.scores.rows["rounds"]).se)

    def estimate(self, measure: str = "") -> Estimate | list[Estimate]:
        """The mean of a metric or of a column such as "welfare", with its 95% interval.

        `measure` defaults to the first metric, or else to rounds, or in fixed-length play to welfare.
        A metric with a value for each agent or action gives a list.
        """
        chosen = choose_measure(self.experiment, measure.replace("-", "_"))
        found = chosen.of(self.scores.rows)
        return found[0] if chosen.entries == "one" else found

    @property
    def agent_steps(self) -> int:
        """Agents times rounds, over all trials."""
        return self.experiment.game.n * int(self.scores.rows["rounds"].sum(dtype=object))

    @property
    def digest(self) -> str:
        """A hash that changes if any action in any round of any trial does."""
        return hashlib.sha256(self.scores.rows["digest"].astype("<i8").tobytes()).hexdigest()[:16]

    @cached_property
    def outcomes(self) -> list[tuple[list[str | None], int]]:
        """The labels played in last rounds, with their counts, commonest first. It is empty in an anonymous game."""
        if "outcome" not in self.scores.rows:
            return []
        profiles, counts = np.unique(self.scores.rows["outcome"], axis=0, return_counts=True)
        label = self.experiment.game.label
        return [
            ([label(seat, a) if a >= 0 else None for seat, a in enumerate(profiles[i].tolist())], int(counts[i]))
            for i in np.argsort(-counts, kind="stable")
        ]

    @property
    def rows(self) -> "pd.DataFrame":
        """A row for each trial."""
        return _frame(self.scores.rows)

    @property
    def trace(self) -> "pd.DataFrame":
        """A row for each recorded round of each trial."""
        return _frame(self.scores.trace)

    @property
    def state(self) -> Columns:
        """The recorded fields of the agents' state, as [trial, seat, ...]."""
        return self.scores.state

    @property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """Each rule's parameters, with the defaults that were worked out for this game."""
        return {
            group.plan.name: {
                name: value
                for name, value in group.values.items()
                if name in group.plan.definition.defaults and isinstance(value, int | float | str)
            }
            for group in self.experiment.groups
        }

    def summary(self) -> dict[str, Any]:
        """The main figures, ready for JSON."""
        experiment, rows = self.experiment, self.scores.rows
        figures = {
            "game": experiment.game.name,
            "rule": experiment.rule,
            "parameters": self.parameters,
            "restrictions": experiment.restrictions.active(),
            "stop": str(experiment.stop),
            "rounds": experiment.rounds,
            "seed": experiment.seed,
        }
        names = "trials converged capped rounds_mean rounds_se agent_steps placement digest play_seconds"
        figures |= {name: getattr(self, name) for name in names.split()}
        measured = measures(experiment)
        for name in dict.fromkeys(["goal_share", *measured]):
            if name not in ("rounds", "converged"):
                moments = Moments(rows[name] if name in measured else ())
                figures |= {f"{name}_mean": known(moments.mean), f"{name}_se": known(moments.se)}
        if self.outcomes:
            figures |= {"modal_outcome": self.outcomes[0][0], "modal_share": self.outcomes[0][1] / self.trials}
        return figures

    def __reduce_ex__(self, protocol: Any) -> Any:
        return portable(self, self.experiment) or super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        x = self.experiment
        shown = [one for column, one in measures(x).items() if column not in BUILT_IN and one.entries == "one"]
        shown = shown or [measures(x)["welfare"]] * (x.stop.when == "never")
        return "<" + "; ".join([self._ending(), *(f"{one.words} {one.of(self.scores.rows)[0]}" for one in shown)]) + ">"

    def _ending(self) -> str:
        x = self.experiment
        head, fixed = f"{x.rule} on {x.game.name}", x.stop.when == "never"
        if fixed and not x.game.goal:
            return f"{head}: {self.trials} trials of {x.rounds} rounds"
        head += f": {self.converged} of {self.trials} {success(str(x.stop), x.game.goal)}"
        if fixed:
            return f"{head} after {x.rounds} rounds"
        if self.capped:
            return f"{head}, {self.capped} hit the cap of {x.rounds} rounds"
        found = measures(x)["rounds"].of(self.scores.rows)[0]
        figure, interval = found.texts()
        return f"{head}, in {figure} rounds ({'95% interval ' * (not found.withheld)}{interval})"


def _frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame({name: list(values) if values.ndim > 1 else values for name, values in columns.items()})
