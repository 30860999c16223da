"""Searches for the best rule with a few states of memory."""

import json
import os
import textwrap
from contextlib import suppress
from dataclasses import replace
from typing import Any

from blindplay.analysis.bounds import bound_for
from blindplay.coordinator.batches import Batches
from blindplay.coordinator.estimates import Estimate, mean
from blindplay.coordinator.measures import choose_measure, directed, split_metric
from blindplay.coordinator.pool import Pool
from blindplay.coordinator.setup import RESTRICTIONS, make_experiment
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Columns
from blindplay.games.catalog import GameLike, load_game
from blindplay.protocols.channel import implied
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.specs import listed, whole
from blindplay.rules.catalog import named_rules
from blindplay.search.checkpoint import Checkpoint
from blindplay.search.evolution import METHOD, Evolution
from blindplay.search.files import Files, starting_rule
from blindplay.search.finding import Finding, Progress, SearchWatcher, Trialled
from blindplay.search.mutation import seeds
from blindplay.search.objective import Objective
from blindplay.search.source import load, rule_source, table_rule
from blindplay.search.space import Space, readings
from blindplay.studies.keys import cell_key

MOST_STATES, HOLD, CAP = 64, 20, 10_000


def search(
    game: GameLike,
    channel: Any,
    states: int,
    out: str | os.PathLike[str] | None = None,
    *,
    metric: Any = None,
    maximize: bool | None = None,
    hold: int | None = None,
    budget: int = 6 * 10**9,
    climbers: int = 16,
    start: Any = None,
    trials: int = 20_000,
    workers: int | None = None,
    address: str | None = None,
    watch: Watcher | None = None,
    **settings: Any,
) -> Finding:
    """Search for a good rule with at most `states` states of memory, and measure it on trials that it never saw.

    Args:
        game: As for `run`.
        channel: What the agents hear: "collided", "collided+mdo-bit", "file.py:Name", a class, or a list of these.
        states: Beside its state, an agent keeps only its action and a private random order of the actions.
        out: The rule file to write. Its diagram and a checkpoint go beside it, and the same call then resumes.
        metric: As for `tune`. The default is "rounds", or "welfare" in a game whose trials do not stop.
        maximize: Whether higher is better. It is needed only if the metric does not say.
        hold: Rounds are counted to the first of this many in a row at the goal (20, or more with many states).
        budget: The agent steps to spend. With the seed it decides the result, whatever the workers.
        climbers: How many rules are improved side by side, and so how many cores can be used.
        start: An earlier search to build on: its result or its `out`, or a list of these. It may be for another
            size, for fewer states, or for `collided` where this channel tells of collisions too.
        trials: How many fresh trials give the reported figures. They are those that `run` plays with this seed.
        workers: How many cores to use (all).
        address: The Ray cluster to join.
        watch: A `Watcher`, such as `SearchLive()`.
        settings: As for `run`: `seed`, `rounds`, `stop`, `burn_in` and the restrictions.
    """
    game, (column, measured) = load_game(game), split_metric(metric)
    limits = Restrictions(**{name: value for name, value in settings.items() if name in RESTRICTIONS})
    space = Space(readings(channel, game, limits.count_cap), whole("states", states, 1, MOST_STATES), limits)
    budget, climbers = whole("budget", budget, 1), whole("climbers", climbers, 1, 10**4)
    trials, files = whole("trials", trials, 1), None if out is None else Files(out)
    if files and (own := [x.channel.name for x in space.readings if not (x.file or is_builtin(x.channel))]):
        raise InputError(f"a rule file must be able to load its channel, so give it as file.py:{own[0]}")
    hold, stopping = _stopping(game, space, column or "other" * bool(measured), hold, settings)
    settings = settings | measured | stopping
    # Automata then make no move that needs shared labels, so relabelling would only cost time.
    unlabelled = {name: value for name, value in settings.items() if name != "private_labels"}
    training = make_experiment(game, table_rule(space), **unlabelled)
    measure = directed(choose_measure(training, column), maximize)
    starts = [starting_rule(one, space) for one in listed(start) if one is not None]
    identity = {
        "game, channel, seed or settings": cell_key(training),
        "private labels": limits.private_labels,
        "metric": [measure.column, measure.higher_is_better, hold],
        "states": space.states,
        "budget": budget,
        "climbers": climbers,
        "start": starts,
        "version of blindplay": METHOD,
    }
    state = Checkpoint(json.loads(json.dumps(identity)), space.words)
    state = files.open(state) if files else state

    with Batches("fused", workers, address, watch) as batches:
        batches.watch.stage("compiling")
        objective = Objective(batches.vet(training), space, measure, hold)
        evolution = Evolution(Pool(batches.workers, training), objective, state, budget, climbers)
        _evolve(evolution, [*starts, *seeds(space)], files, batches.watch, len(batches.workers.nodes))
        (best,), summary = state.best, _summary(objective, limits)
        source = rule_source(best, space, summary, files.rule.parent if files else None)
        if files:
            files.write(source, best, space.words)
        rule = load(rule_source(best, space, summary), space)
        batches.watch.stage("trying the built-in rules")
        fresh, rivals = batches.vet(make_experiment(game, rule, **settings)), _rivals(game, space, settings)
        played = [fresh, batches.vet(evolution.best_rival(rivals))] if rivals else [fresh]
        rows = [scores.rows for scores in batches.play(played, range(trials), "playing fresh trials")]
    found = _trialled(objective, str(files.rule) if files else fresh.rule, rows[0])
    rival = _trialled(objective, played[1].rule, rows[1]) if rivals else None
    known = rival and not (found.estimate.at_least or rival.estimate.at_least)
    return Finding(
        rule,
        source,
        best,
        space.words,
        fresh,
        measure,
        hold,
        trials,
        found,
        rival,
        mean(objective.values(rows[0]) - objective.values(rows[1])) if known else Estimate(),
        bound_for(fresh) if objective.timed else None,
        state.candidates,
        state.work,
        files.rule if files else None,
    )


def _stopping(game: Game, space: Space, column: str, hold: Any, given: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    """How long the goal must last, and the settings that say so. Other measures than time need trials of one length."""
    timed = column == "rounds" or (not column and (game.default_stop != "never" or hold is not None))
    if given.get("stop") is not None or not timed:
        if hold is not None:
            raise InputError("hold is for the metric rounds, and sets the stop; it cannot go with another of either")
        stop = "never" if given.get("stop") is None else str(given["stop"])
    else:
        # An agent that hears the same for longer than this has been through all that it will do.
        enough = max(HOLD, (space.states + 1) * (space.restrictions.delay + 1))
        hold = enough if hold is None else whole("hold", hold, 1)
        stop = f"goal:window={hold}"
    cap = None if stop.strip() == "never" else max(CAP, 100 * game.n) + space.restrictions.shock + (hold or 0)
    return hold or 1, {"stop": stop, "rounds": cap if given.get("rounds") is None else given["rounds"]}


def _evolve(evolution: Evolution, starts: list[Any], files: Files | None, watch: Watcher, nodes: int) -> None:
    state, objective = evolution.state, evolution.objective
    if state.climbers and not state.best:
        done = f"generation {len(state.history)} of {evolution.generations}" if state.history else "the simple rules"
        watch.note(f"resuming after {done}")
    while not state.best:
        if not state.climbers:
            watch.stage("trying simple rules")
            evolution.begin(starts)
        elif len(state.history) < evolution.generations:
            watch.stage("searching" + f" on {nodes} nodes" * (nodes > 1))
            evolution.advance()
        else:
            watch.stage("racing the finalists")
            evolution.finish()
        if files:
            state.save(files.checkpoint)
        if isinstance(watch, SearchWatcher) and state.history and not state.best:
            history = [-loss if objective.measure.higher_is_better else loss for loss in state.history]
            shown = history, state.leaders[-1], state.symbols, state.candidates, objective.measure.words
            watch.advance(Progress(evolution.generations, *shown))


def _summary(objective: Objective, limits: Restrictions) -> str:
    """The docstring of the rule file."""
    experiment, measure = objective.experiment, objective.measure
    under = ", ".join(f"{name}={value}" for name, value in limits.active().items())
    details = (
        f"It was chosen for its {measure.words} in {experiment.game.name}{f' with {under}' * bool(under)}, with the "
        f"stop {experiment.stop} and the seed {experiment.seed}. A better rule may exist."
    )
    return "The best rule that a search found.\n\n" + textwrap.fill(details, 110)


def _rivals(game: Game, space: Space, settings: dict[str, Any]) -> list[Experiment]:
    """The built-in rules that can play on these channels, under these restrictions."""
    given = {one for reading in space.readings for one in implied(reading.channel)}
    cap, found = "+".join(sorted(one.name for one in given if is_builtin(one) and not one.basis)), []
    for name in named_rules() if cap else ():
        with suppress(InputError):
            found.append(make_experiment(game, name, channel=cap, **settings))
    # A payoff would give away the counts that the cap hides.
    leaks = [x for x in found if any(one.dtype == "float64" for one in x.groups[0].plan.definition.sees)]
    return [x for x in found if not (space.restrictions.count_cap and x in leaks)]


def _trialled(objective: Objective, name: str, rows: Columns) -> Trialled:
    values = {objective.measure.column: objective.values(rows), "capped": rows["capped"]}
    (estimate,) = replace(objective.measure, entries="one").of(values)
    return Trialled(name, estimate, int(rows["capped"].sum()))
