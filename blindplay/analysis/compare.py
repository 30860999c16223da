"""Plays rules, or one rule under several restrictions, on the same draws, and says how far they differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import combinations
from typing import Any

from blindplay.analysis.contrasts import Contrast, corrected, paired
from blindplay.analysis.tables import Table, latex, markdown
from blindplay.coordinator.batches import Batches
from blindplay.coordinator.estimates import Estimate
from blindplay.coordinator.measures import Measure, choose_measure, split_metric
from blindplay.coordinator.precision import BUDGET, Precision
from blindplay.coordinator.result import Result
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores
from blindplay.games.catalog import GameLike, load_game
from blindplay.protocols.errors import InputError
from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.specs import one_of, parse_options, whole
from blindplay.rules.catalog import RuleLike

TRIALS, MOST_ARMS = 1000, 32
Change = Mapping[str, Any] | str


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. `difference`, `low`, `high` and `ratio` are those of the first two arms."""

    measure: Measure
    results: dict[str, Result]  #: of each arm, by its name
    contrasts: list[Contrast]  #: of every pair of arms, with intervals corrected for their number
    precision: Precision | None = None

    @property
    def trials(self) -> int:
        return self.contrasts[0].trials

    @property
    def difference(self) -> Any:
        return self._pairs()[0]["difference"]

    @property
    def low(self) -> Any:
        return self._pairs()[0]["low"]

    @property
    def high(self) -> Any:
        return self._pairs()[0]["high"]

    @property
    def ratio(self) -> Any:
        return self._pairs()[0]["ratio"]

    @property
    def precise(self) -> bool | None:
        """Whether the precision that was asked for was reached."""
        return self.precision.met([one.difference for one in self.contrasts]) if self.precision else None

    def _pairs(self) -> list[dict[str, Any]]:
        """A summary for each pair of arms, whose figures are lists if the metric has several entries."""
        pairs: dict[tuple[str, str], list[dict[str, Any]]] = {}
        for one in self.contrasts:
            pairs.setdefault((one.first, one.second), []).append(one.summary())
        single = self.measure.entries == "one"
        return [
            {
                key: held if single or key in ("first", "second", "trials") else [entry[key] for entry in entries]
                for key, held in entries[0].items()
            }
            for entries in pairs.values()
        ]

    def summary(self) -> dict[str, Any]:
        """The main figures, ready for JSON."""
        pairs, experiment = self._pairs(), next(iter(self.results.values())).experiment
        found = {"game": experiment.game.name, "metric": self.measure.column, "seed": experiment.seed, **pairs[0]}
        if self.precision:
            found |= {"precision": self.precision.relative, "precise": self.precise}
        return found | {"contrasts": pairs, "arms": [{"name": x} | one.summary() for x, one in self.results.items()]}

    def tables(self) -> list[Table]:
        """Each arm's mean, and the contrasts. Each has `latex()` and `markdown()`."""
        capped = any(result.capped for result in self.results.values())
        means = [
            [_named(name, entry), one, *[f"{result.capped:,}"] * capped]
            for name, result in self.results.items()
            for entry, one in zip(_entries(self.measure, result), self.measure.of(result.scores.rows), strict=True)
        ]
        pairs = [[_named(x.first, x.entry), _named(x.second, x.entry), x.difference, x.ratio] for x in self.contrasts]
        return [
            Table(["rule", self.measure.words, *["hit the cap"] * capped], [[*map(str, row)] for row in means]),
            Table(["A", "B", "A - B", "A / B"], [[*map(str, row)] for row in pairs]),
        ]

    @property
    def title(self) -> str:
        """What all arms share."""
        x = next(iter(self.results.values())).experiment
        shared = x.restrictions.active() | ({"burn_in": x.burn_in} if x.burn_in else {})
        shared |= {"stop": x.stop} if str(x.stop) not in ("never", "goal") else {}
        length = f" of {x.rounds:,} rounds" * (x.stop.when == "never")
        settings = "".join(f", {name}={value}" for name, value in shared.items())
        return f"{x.game.name}{settings}: {self.trials:,} trials{length} for each rule (seed {x.seed})"

    @property
    def notes(self) -> list[str]:
        """What a reader of the tables must know."""
        count = len(self.contrasts)
        notes = [
            "Brackets hold 95% intervals." + f" Those of A and B hold together for all {count:,} rows." * (count > 1)
        ]
        if self.measure.column == "rounds" and any(result.capped for result in self.results.values()):
            notes.append("Capped trials leave mean rounds unknown; raise --rounds, or compare --metric converged.")
        if self.precision and not self.precise:
            outlook = _outlook(self.precision, self.contrasts)
            short = sum(not self.precision.met([one.difference]) for one in self.contrasts)
            where = f" in {short:,} of the {count:,} rows" * (count > 1)
            asked = f"{100 * self.precision.relative:g}% of A - B"
            notes.append(f"The precision of {asked} was not reached{where}{outlook}.")
        return notes

    def latex(self) -> str:
        """The title, the tables and the notes, as LaTeX that needs no package."""
        return latex([self.title, *self.tables(), *self.notes])

    def markdown(self) -> str:
        """The same, as Markdown."""
        return markdown([self.title, *self.tables(), *self.notes])

    def __repr__(self) -> str:
        one, more = self.contrasts[0], len(self.contrasts) - 1
        head = f"{self.measure.words}, {_named(one.first, one.entry)} minus {one.second}: {one.difference}"
        short = ", short of the precision" * (self.precise is False)
        return f"<{head} in {self.trials:,} trials" + f", and {more:,} more contrasts" * bool(more) + short + ">"


def compare(
    game: GameLike,
    rule: RuleLike | Sequence[RuleLike | Sequence[RuleLike]],
    *,
    versus: Change | Sequence[Change] = (),
    metric: Any = None,
    trials: int | None = None,
    precision: float | None = None,
    placement: str = "fused",
    workers: int | None = None,
    address: str | None = None,
    watch: Watcher | None = None,
    **settings: Any,
) -> Comparison:
    """Play each arm on the same draws, and give paired 95% intervals for the differences and ratios of their means.

    Args:
        game: As for `run`.
        rule: A list of rules, each of which is an arm. A list within it is a mix. With `versus`, one rule will do.
        versus: Restrictions such as {"loss": 0.1}, under which every rule is played again. A list gives several.
        metric: A metric, or one of "rounds", "converged", "goal_share", "welfare", "regret" and "recovery".
            The default is "rounds", or "welfare" if nothing stops a trial.
        trials: How many trials each arm plays (1,000), or with `precision` the most that it may (10^6).
        precision: Play until every difference's interval is within this share of that difference.
        placement: As for `run`.
        workers: How many cores to use (all).
        address: The Ray cluster to join.
        watch: A `Watcher` that is told what is being played.
        settings: What all arms share, as for `run`: `rounds`, `stop`, `seed`, `burn_in` and the restrictions.
    """
    column, measured = split_metric(metric)
    arms = _arms(game, _listed(rule), [{}, *map(_change, _listed(versus))], settings | measured)
    names, experiments = list(arms), list(arms.values())
    measure, *_ = [choose_measure(experiment, column) for experiment in experiments]
    wanted = None if precision is None else Precision(precision, BUDGET if trials is None else trials)
    counts = wanted.counts() if wanted else [whole("trials", TRIALS if trials is None else trials, 1)]
    with Batches(placement, workers, address, watch) as batches:
        batches.watch.stage("compiling")
        experiments, played = [batches.vet(experiment) for experiment in experiments], 0
        parts: list[list[Scores]] = []
        outlook = ""
        for count in counts:
            parts.append(batches.play(experiments, range(played, count), f"playing {count:,} trials each{outlook}"))
            results = {
                name: Result(x, Scores.join(own), placement, batches.seconds[x])
                for name, x, own in zip(names, experiments, zip(*parts, strict=True), strict=True)
            }
            found, played = contrast_all(measure, results), count
            if wanted and wanted.settled([one.difference for one in found], count):
                break
            outlook = _outlook(wanted, found) if wanted else ""
    return Comparison(measure, results, found, wanted)


def _outlook(precision: Precision, contrasts: Sequence[Contrast]) -> str:
    needed = precision.needed([one.difference for one in contrasts], contrasts[0].trials)
    return f"; it takes about {needed:,.0f} trials" if math.isfinite(needed) else ""


def contrast_all(measure: Measure, results: Mapping[str, Result]) -> list[Contrast]:
    """Of every pair of results, for every entry of the measure."""
    pairs, entries = list(combinations(results.items(), 2)), _entries(measure, next(iter(results.values())))
    level, found = corrected(len(pairs) * len(entries)), []
    for (first, a), (second, b) in pairs:
        figures = paired(measure, a.scores.rows, b.scores.rows, level)
        if _same(a.experiment, b.experiment):  # it is certain, where equal trials alone would prove nothing
            figures = [(Estimate(0.0, 0.0, 0.0, 0.0), Estimate(1.0, 1.0, 1.0, 0.0))] * len(entries)
        found += [Contrast(first, second, *both, a.trials, entry) for entry, both in zip(entries, figures, strict=True)]
    return found


def _same(a: Experiment, b: Experiment) -> bool:
    def described(x: Experiment) -> Any:
        return x.rule, x.restrictions, [(group.plan.definition.cls, group.plan.identity) for group in x.groups]

    return all(group.plan.definition.builtin for group in a.groups) and bool(described(a) == described(b))


def _arms(game: GameLike, rules: list[Any], changes: list[Any], settings: dict[str, Any]) -> dict[str, Experiment]:
    if (count := len(rules) * len(changes)) < 2:
        raise InputError("give two or more rules, or one rule and other restrictions as `versus`, such as loss=0.1")
    if count > MOST_ARMS:
        raise InputError(f"{count:,} arms are more than the {MOST_ARMS} that can be compared; `sweep` plays any number")
    game, arms = load_game(game), dict[str, Experiment]()
    for change in changes:
        for rule in rules:
            experiment = make_experiment(game, rule, **settings | change)
            name = ", ".join([experiment.rule, *(f"{key}={value}" for key, value in change.items())])
            arms[f"{name} #{len(arms) + 1}" if name in arms else name] = experiment
    return arms


def _change(change: Change) -> dict[str, Any]:
    given = parse_options(change) if isinstance(change, str) else change
    if not (isinstance(given, Mapping) and given):
        raise InputError(f"versus must name restrictions, as in loss=0.1, not {change!r}")
    valid = [option.name for option in fields(Restrictions)]
    return {one_of("restriction in versus", key, valid): value for key, value in given.items()}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _entries(measure: Measure, result: Result) -> list[str]:
    if measure.entries == "one":
        return [""]
    return [f"{measure.entries} {at + 1}" for at in range(result.scores.rows[measure.column].shape[1])]


def _named(arm: str, entry: str) -> str:
    return f"{arm}, {entry}" if entry else arm
