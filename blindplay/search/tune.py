"""Finds a rule's best parameters for a game and its restrictions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import direct
from scipy.stats.qmc import Halton

from blindplay.coordinator.batches import Batches
from blindplay.coordinator.estimates import Estimate, Moments, known, mean
from blindplay.coordinator.measures import Measure, choose_measure, directed, split_metric
from blindplay.coordinator.result import Result
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Columns
from blindplay.games.catalog import GameLike, load_game
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.loading import split_file_spec
from blindplay.protocols.specs import format_spec, parse_value, real, whole
from blindplay.rules.catalog import RuleLike, load_rule

LOG_SPAN = 20  # a range whose ends differ by this factor is searched on a log scale
CANDIDATES, FINALISTS = 30, 8  # the former for each parameter
FRESH = 10  # the reported figure comes from so many times `trials`
FEW, PATIENCE = 5, 20  # trials that screen a candidate; and how many times the best mean rounds a trial may take
Values = tuple[Any, ...]


@dataclass(frozen=True)
class Span:
    """The values that one parameter may take."""

    name: str
    low: float
    high: float
    integral: bool

    @classmethod
    def checked(cls, plan: Plan, name: str, ends: Any) -> Self:
        name = str(name).strip().replace("-", "_")
        pair = [parse_value(end.strip()) for end in ends.split("..")] if isinstance(ends, str) else ends
        if np.ndim(pair) != 1 or len(pair) != 2:
            raise InputError(f"the range of {name} needs two ends, as in {name}=0.01..1, not {ends!r}")
        low, high = (plan.definition.parameters(dict(plan.options) | {name: end})[name] for end in pair)
        if not real(f"the low end of {name}", low) < real(f"the high end of {name}", high):
            raise InputError(f"the range of {name} must go from low to high, not from {low} to {high}")
        return cls(name, low, high, isinstance(low, int))

    def at(self, place: float) -> float:
        """The value at a place from 0 to 1, with no more digits than could matter."""
        low, high = self.low - self.integral / 2, self.high + self.integral / 2  # the ends get their full share
        if self.low > 0 and self.high >= LOG_SPAN * self.low:
            value = size = math.exp((1 - place) * math.log(low) + place * math.log(high))
        else:
            value, size = low + place * (high - low), high - low
        value = round(value) if self.integral else round(value, 2 - math.floor(math.log10(size) - 0.3))
        return self.low if place == 0 else self.high if place == 1 else min(self.high, max(self.low, value))


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found."""

    rule: Any  #: a spec that `run` takes, or for a class an instance of it
    parameters: dict[str, Any]  #: the values found
    measure: Measure
    estimate: Estimate  #: on a seed that the search never saw
    result: Result  #: of those fresh trials
    at_ends: list[str]  #: parameters whose value is an end of their range
    candidates: int
    search_trials: int

    def summary(self) -> dict[str, Any]:
        """The main figures, ready for JSON: those of the fresh run, and what the search found."""
        found = self.estimate
        return self.result.summary() | {
            "rule": self.rule if isinstance(self.rule, str) else self.result.experiment.rule,
            "tuned": self.parameters,
            "metric": self.measure.column,
            "higher_is_better": self.measure.higher_is_better,
            "mean": None if found.at_least else known(found.value),
            "low": known(found.low),
            "high": known(found.high),
            "at_ends": self.at_ends,
            "candidates": self.candidates,
            "search_trials": self.search_trials,
        }

    def __repr__(self) -> str:
        return f"<{self.result.experiment.rule}: {self.measure.words} {self.estimate} in fresh trials>"


def tune(
    game: GameLike,
    rule: RuleLike,
    vary: Mapping[str, Any] | str | Sequence[str],
    *,
    metric: Any = None,
    maximize: bool | None = None,
    trials: int = 100,
    candidates: int | None = None,
    seed: int = 0,
    placement: str = "fused",
    workers: int | None = None,
    address: str | None = None,
    watch: Watcher | None = None,
    **settings: Any,
) -> Tuning:
    """Search for the parameters with which `rule` does best, and measure it with them on a fresh seed.

    Args:
        game: As for `run`.
        rule: One rule. The parameters that it is given and that are not varied keep their values.
        vary: Each parameter's range, as {"rate": (0.01, 1)} or "rate=0.01..1".
        metric: A metric, or one of "rounds", "converged", "goal_share", "welfare", "regret" and "recovery".
            The default is "rounds", or "welfare" if nothing stops a trial. One for each agent is averaged over them.
        maximize: Whether higher is better. It is needed only if the metric does not say.
        trials: For each candidate. The finalists play up to 8 times as many, and the fresh run 10 times.
        candidates: About how many sets of values to try (30 for each parameter).
        seed: All candidates play the trials of this seed, and the fresh run those of the next.
        placement: As for `run`.
        workers: How many cores to use (all).
        address: The Ray cluster to join.
        watch: A `Watcher` that is told what is being played.
        settings: As for `run`: `rounds`, `stop`, `burn_in` and the restrictions.
    """
    game, plan, (column, measured) = load_game(game), load_rule(rule), split_metric(metric)
    spans, seed, trials = _spans(plan, vary), whole("seed", seed, 0, 2**63 - 1), whole("trials", trials, 1)
    most = CANDIDATES * len(spans) if candidates is None else whole("candidates", candidates, 1, 10**5)

    def named(values: Values) -> dict[str, Any]:
        return {span.name: value for span, value in zip(spans, values, strict=True)}

    def build(values: Values, seed: int = seed) -> Experiment:
        return make_experiment(game, load_rule(plan, named(values)), seed=seed, **settings | measured)

    first = build(_values(spans, [0.5] * len(spans)))
    measure = directed(choose_measure(first, column), maximize)
    with Batches(placement, workers, address, watch) as batches:
        race = Race(batches, build, measure, first.rounds)
        best = _search(race, spans, trials, most, first)
        spent, fresh = batches.trials, batches.vet(build(best, (seed + 1) % 2**63))
        (scores,) = batches.play([fresh], range(FRESH * trials), "measuring the best on fresh trials")
    (found,) = measure.of(scores.rows) if measure.entries == "one" else [mean(_figures(measure, scores.rows))]
    ends = [span.name for span, value in zip(spans, best, strict=True) if value in (span.low, span.high)]
    result, spec = Result(fresh, scores, placement, batches.seconds[fresh]), _spec(rule, load_rule(plan, named(best)))
    return Tuning(spec, named(best), measure.overall, found, result, ends, len(race.experiments), spent)


class Race:
    """Plays candidates on the same trials, and keeps each trial's loss: the measure, turned so that lower is better."""

    def __init__(self, batches: Batches, build: Any, measure: Measure, cap: int) -> None:
        self.batches, self.build, self.measure = batches, build, measure
        self.cap = self.patience = cap
        self.experiments: dict[Values, Experiment] = {}
        self.losses: dict[Values, Floats] = {}

    def play(self, candidates: Sequence[Values], trials: range) -> list[Floats]:
        for values in candidates:
            if values not in self.experiments:
                self.experiments[values] = self.batches.vet(self.build(values))
        # A hopeless candidate would play every trial to the cap, so trials end sooner and count as if they had.
        hurried = [replace(self.experiments[values], rounds=self.patience) for values in candidates]
        return [self._losses(scores.rows) for scores in self.batches.play(hurried, trials, "trying parameters")]

    def _losses(self, rows: Columns) -> Floats:
        figures = _figures(self.measure, rows)
        if self.measure.column in ("rounds", "recovery"):
            figures = np.where(
                rows["capped"] if self.measure.column == "rounds" else np.isnan(figures), self.cap, figures
            )
        return -figures if self.measure.higher_is_better else figures

    def extend(self, candidates: Sequence[Values], count: int) -> None:
        """Bring these candidates, which have played equally many trials, up to `count`."""
        if (played := len(self.losses.get(candidates[0], ()))) < count:
            for values, more in zip(candidates, self.play(candidates, range(played, count)), strict=True):
                self.losses[values] = np.concatenate([self.losses.get(values, ()), more])

    def score(self, values: Values) -> float:
        loss = float(self.losses[values].mean())
        return loss if math.isfinite(loss) else math.inf

    def ranking(self, count: int) -> list[Values]:
        """The candidates that have played `count` trials, best first."""
        return sorted((values for values, losses in self.losses.items() if len(losses) >= count), key=self.score)

    def enter(self, values: Values, count: int) -> float:
        """The candidate's score after `count` trials, or after fewer if those leave it far behind the leader."""
        if values not in self.losses:
            leader = next(iter(self.ranking(count)), None)
            for played in (min(FEW, count), min(4 * FEW, count), count):
                self.extend([values], played)
                if leader is not None and self._behind(values, leader):
                    break
            if self.hurries:
                self.patience = min(self.patience, math.ceil(PATIENCE * self.score(self.ranking(count)[0])))
        return self.score(values)

    def _behind(self, values: Values, leader: Values) -> bool:
        own = self.losses[values]
        gap = Moments(own - self.losses[leader][: len(own)])
        far = self.hurries and self.score(values) > 5 * self.score(leader)
        return far or (len(own) > FEW and bool(gap.mean > 4 * gap.se))

    @property
    def hurries(self) -> bool:
        return self.measure.column == "rounds" and not self.measure.higher_is_better

    def screen(self, candidates: Sequence[Values], patience: int) -> Values:
        """The best of these in a few trials. The rounds allowed grow until one of them finishes all its trials."""
        while True:
            self.patience = min(self.cap, patience)
            losses = np.array(self.play(candidates, range(FEW)))
            if self.patience == self.cap or (losses.max(1) < self.cap).any():
                break
            patience *= 4
        if self.cap > 1 and losses.min() == self.cap:
            raise BlindplayError(
                f"no trial of {len(candidates)} candidates finished in under {self.cap:,} rounds; "
                "raise `rounds`, change the ranges, or choose another metric"
            )
        self.patience = min(self.cap, math.ceil(PATIENCE * losses.mean(1).min()))
        return candidates[int(losses.mean(1).argmin())]


def _search(race: Race, spans: Sequence[Span], trials: int, most: int, first: Experiment) -> Values:
    size = len(spans)
    if race.hurries:
        spread = dict.fromkeys(_values(spans, place) for place in Halton(size, scramble=False).random(8 * size))
        race.enter(race.screen(list(spread), max(64, 2 * first.restrictions.shock, 2 * first.stop.window)), trials)

    def objective(place: Floats) -> float:
        score = race.enter(_values(spans, place), trials)
        return math.log(score) if race.hurries else min(score, 1e100)

    # DIRECT needs no gradient and no start, and is not stopped by the plateaus where a rule always fails.
    direct(objective, [(0, 1)] * size, maxfun=most, locally_biased=False)
    for at, span in enumerate(spans):  # it never tries the very ends
        best = race.ranking(trials)[0]
        for end in (span.low, span.high):
            race.enter((*best[:at], end, *best[at + 1 :]), trials)
    # The best of many noisy scores is mostly the luckiest, so the leaders play on, and half drop out each time.
    finalists = race.ranking(trials)[:FINALISTS]
    if race.score(finalists[0]) == math.inf:
        raise BlindplayError(f"every candidate had a trial with no value for {race.measure.column}")
    while len(finalists) > 1:
        trials *= 2
        race.extend(finalists, trials)
        finalists = sorted(finalists, key=race.score)[: (len(finalists) + 1) // 2]
    return finalists[0]


def _values(spans: Sequence[Span], place: Iterable[float]) -> Values:
    return tuple(span.at(float(at)) for span, at in zip(spans, place, strict=True))


def _figures(measure: Measure, rows: Columns) -> Floats:
    figures = np.asarray(rows[measure.column], np.float64)
    return figures if measure.entries == "one" else figures.mean(1)


def _spans(plan: Plan, vary: Mapping[str, Any] | str | Sequence[str]) -> list[Span]:
    if isinstance(vary, Mapping):
        ranges = list(vary.items())
    else:
        texts = vary if isinstance(vary, list | tuple) else [vary]
        ranges = [(name, ends) for name, _, ends in (str(text).partition("=") for text in texts)]
    spans = [Span.checked(plan, name, ends) for name, ends in ranges]
    if not spans or len({span.name for span in spans}) < len(spans):
        raise InputError("vary needs one range for each parameter to tune, as in rate=0.01..1")
    return spans


def _spec(rule: RuleLike, plan: Plan) -> Any:
    if file := split_file_spec(rule):
        return format_spec(file.file + f":{file.name}" * bool(file.name), plan.options)
    return plan.name if isinstance(rule, str) else plan.definition.cls(**plan.options)
