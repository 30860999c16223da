"""Runs one experiment, which it may store as a study of one cell."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from blindplay.coordinator.backlog import Work, result_bytes
from blindplay.coordinator.placement import this_machine
from blindplay.coordinator.precision import Precision
from blindplay.coordinator.result import Result
from blindplay.coordinator.run import Player, check_room, in_memory, play
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.stepping import replay, vetted
from blindplay.coordinator.watcher import Watcher
from blindplay.coordinator.workers import Workers
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores
from blindplay.games.catalog import GameLike
from blindplay.metrics.catalog import MetricLike
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.specs import flag
from blindplay.rules.catalog import RuleLike
from blindplay.studies.stages import budget, in_stages, shortfall, stage_of

ACROSS_TRIALS = ("trials", "precision", "placement", "workers", "address", "out", "audit")
OWN = ("game", "rule", "trial", *ACROSS_TRIALS, "watch", "misspelt")


def run(
    game: GameLike,
    rule: RuleLike | Sequence[RuleLike],
    *,
    trials: int | None = None,
    trial: int | None = None,
    precision: float | None = None,
    rounds: int | None = None,
    stop: str | None = None,
    seed: int | None = None,
    channel: str | Sequence[str] | None = None,
    noise: float | str | Mapping[str, float] | Sequence[float | str] | None = None,
    delay: int | None = None,
    loss: float | None = None,
    count_cap: int | None = None,
    sample: int | None = None,
    private_labels: bool | None = None,
    idle: float | None = None,
    tremble: float | None = None,
    crash: float | None = None,
    crash_round: int | None = None,
    join: float | None = None,
    join_round: int | None = None,
    revise: str | None = None,
    stress: bool | None = None,
    metric: MetricLike | Sequence[MetricLike] | None = None,
    burn_in: int | None = None,
    record: str | int | Sequence[int] | None = None,
    record_actions: bool | None = None,
    record_state: str | Sequence[str] | None = None,
    placement: str | None = None,
    workers: int | None = None,
    address: str | None = None,
    out: str | os.PathLike[str] | None = None,
    audit: bool = True,
    watch: Watcher | None = None,
    **misspelt: Any,
) -> Result:
    """Play `trials` trials of `game`, with `rule` or with several rules dealt to the seats in turn.

    An option that is None has its default, and every restriction is off by default.

    Args:
        game: A name such as "dispersion:n=8", a file, payoff arrays, or a `Game`.
        rule: A name such as `urn:balls=1`, a file such as `mine.py:Mine`, a `Rule` class, or a list of these.
        trials: How many independent trials to play (100), or with `precision` the most (10^6).
        trial: Replay only the trial of this number, from 0. It is played in this process, where prints and
            breakpoints work, whatever `trials`, `precision` and the placement say.
        precision: Play until the 95% interval is within this share of the mean. It judges the first metric, or else
            the rounds, or in play of a fixed length the welfare.
        rounds: The cap on a trial (10^6), or its length if nothing stops it (1,000).
        stop: "goal", "never", "stable:window=1000" or "dominant:share=0.9,window=1000". Each game has a default.
        seed: Decides every random draw (0).
        channel: Refuses rules that need more than this channel, or than "a+b". A list is dealt to the seats in turn.
        noise: The chance that a bit is flipped or a count is off by one, and the deviation added to payoffs.
            "full-profile=0.1", or a dict like it, blurs that channel alone.
        delay: The rounds by which feedback is late.
        loss: The chance that an agent's feedback on a round is lost.
        count_cap: Counts above this are reported as this.
        sample: How many random actions the sampled channels show (2).
        private_labels: Each agent numbers the actions in its own random order.
        idle: The chance that an agent sits a round out.
        tremble: The chance that an action is replaced by a random one.
        crash: The share of the agents that crash.
        crash_round: The first round that they miss (100).
        join: The share of the agents that join late.
        join_round: The first round that they play (100).
        revise: With "one", only one random agent may change its action in a round.
        stress: Play a rule even where it lacks knowledge that it declares.
        metric: What else to measure: a name such as "fairness", a file, a `Metric` class, or a list of these.
        burn_in: The first rounds, which no mean or metric counts.
        record: Keep a trace every so many rounds, at the listed rounds, or at "log" spacing.
        record_actions: Keep everyone's action in the trace.
        record_state: The fields of the agents' state to keep at the end of each trial.
        placement: "actors" (the default up to 16 agents a node), "pooled" (past that) or "fused" (the fastest).
            It never changes a result.
        workers: How many cores to use (all).
        address: The Ray cluster to join.
        out: A folder that stores the trials as a study of one cell. The same call then resumes.
        audit: With `out`, check fused trials against a replay on actors, as a study does.
        watch: A `Watcher` that follows the progress, such as `Live()`.
        misspelt: Any other keyword is refused, with the nearest valid one.
    """
    settings = {name: value for name, value in locals().items() if name not in OWN and value is not None}
    for name in misspelt:
        raise unknown("setting", name, run.__kwdefaults__ or ())
    experiment = make_experiment(game, rule, **settings)
    if trial is not None:
        check_replay(out)
        return replay(vetted(experiment, watch), trial)
    most, wanted = budget(experiment, trials, precision, metric)
    watch = watch or Watcher()
    player: Player = partial(in_stages, wanted) if wanted else in_memory
    if out is not None:
        player = partial(_stored, out, settings, wanted, flag("audit", audit))
    least = next(wanted.counts()) if wanted else most
    result = play(experiment, least, placement, workers=workers, address=address, watch=watch, player=player)
    if wanted and not stage_of(wanted, experiment, [result.scores]).met:
        watch.note(shortfall(wanted.column, result.trials, most))
    return result


def check_replay(out: object) -> None:
    if out is not None:
        raise InputError("a replay of one trial stores nothing, so it cannot be given `out`")


def _stored(
    out: str | os.PathLike[str],
    settings: dict[str, Any],
    precision: Precision | None,
    audit: bool,
    experiment: Experiment,
    trials: int,
    placement: str,
    workers: Workers,
    watch: Watcher,
) -> tuple[Work, list[Scores]]:
    # These import pyarrow, which a run that stores nothing should not wait for.
    from blindplay.studies.cells import Cell
    from blindplay.studies.conduct import conduct
    from blindplay.studies.keys import reuse_notes
    from blindplay.studies.load import Study
    from blindplay.studies.store import open_store
    from blindplay.studies.sweep import raise_problems

    trials = precision.budget if precision else trials
    cell = Cell(experiment, trials, placement, audit, channel=settings.get("channel"), precision=precision)
    study = {"game": experiment.game.name, "rule": experiment.rule, "trials": trials, "placement": placement} | settings
    study |= ({"precision": precision.relative} if precision else {}) | ({} if audit else {"audit": False})
    for note in reuse_notes(experiment):
        watch.note(note)
    with open_store(out, watch.note) as store:
        work = conduct(study, [cell], store, workers, watch)[cell.key]
        if not work.error:
            raise_problems(Study(store.folder))
        check_room(work.trials, work.size or result_bytes(experiment), this_machine()[0].memory)
        return work, list(store.journal.read(cell.key, work.trials))
