"""The table that ends a run."""

from collections.abc import Sequence

import numpy as np
from rich import box
from rich.table import Column, Table

from blindplay.analysis import tables
from blindplay.channels.neighbours import has_graph
from blindplay.cli.text import plain
from blindplay.coordinator.digits import number, ordinal
from blindplay.coordinator.estimates import Moments, share
from blindplay.coordinator.measures import BUILT_IN, Measure, measures, success
from blindplay.coordinator.result import Result
from blindplay.engine.experiment import Experiment
from blindplay.protocols.specs import format_spec

SHOWN_OUTCOMES, SHOWN_SEATS, SHOWN_ENTRIES = 3, 6, 8
LONG_NAME = 30


class Figures(Table):
    """Rows of a name, a figure and its interval."""

    def __init__(self) -> None:
        super().__init__("", Column("", overflow="fold"), "95% interval", box=None, pad_edge=False)

    def add(self, name: str, *cells: str) -> None:
        self.add_row(plain(name, "bold"), *map(plain, cells))

    def add_restrictions(self, experiment: Experiment) -> None:
        if limits := experiment.restrictions.active():
            self.add("restrictions", ", ".join(f"{name}={value}" for name, value in limits.items()))
        if experiment.burn_in:
            self.add("burn-in", f"{experiment.burn_in:,} rounds")

    def add_share(self, name: str, hits: int, count: int) -> None:
        self.add(name, f"{hits:,} of {count:,}", share(hits, count).texts()[1])

    def add_measure(self, measure: Measure, result: Result) -> None:
        values = result.scores.rows[measure.column]
        if lacking := int(np.isnan(values).reshape(len(values), -1).all(1).sum()):
            cause = "never did" if measure.column == "recovery" else "have no value"
            self.add(measure.words, f"unknown: {lacking:,} trials {cause}")
        elif measure.entries == "one":
            self.add(measure.words, *measure.of(result.scores.rows)[0].texts())
        else:
            for at, found in enumerate(Moments(values[:, :SHOWN_ENTRIES]).estimates()):
                self.add(f"{measure.words}, {ordinal(at)} {measure.entries}", *found.texts())
            if values.shape[1] > SHOWN_ENTRIES:
                self.add("", f"--json has all {values.shape[1]:,}")


def result_table(result: Result, asked: Sequence[str] = ()) -> Table:
    """`asked` are the built-in measures that were named as metrics."""
    experiment, rows, trials, table = result.experiment, result.scores.rows, result.trials, Figures()
    fixed, measured = experiment.stop.when == "never", measures(experiment)
    game = experiment.game.name
    table.add("game", game.replace(",", ", ") if len(game) > LONG_NAME else game)  # so that it wraps between options
    for group, (name, values) in enumerate(result.parameters.items()):
        shown = {key: f"{value:g}" if isinstance(value, float) else value for key, value in values.items()}
        table.add("" if group else "rule", format_spec(name.partition(":")[0], shown).replace(",", ", "))
    table.add_restrictions(experiment)
    if fixed:
        table.add("trials", f"{trials:,} of {experiment.rounds:,} rounds")
    if "converged" in measured:
        table.add_share(success(str(experiment.stop), experiment.game.goal), result.converged, trials)
    if result.capped:
        table.add("hit the cap", f"{result.capped:,} at {experiment.rounds:,} rounds")
        if trials > 1:
            table.add("to see the first, add", f"--trial {rows['trial'][rows['capped']][0]} --show")
        table.add("mean rounds", f"unknown, at least {number(rows['rounds'].mean())}")
    elif not fixed:
        table.add_measure(measured["rounds"], result)
    if not fixed and 2 * result.capped < trials:
        table.add("median rounds", f"{np.quantile(rows['rounds'], 0.5, method='inverted_cdf'):,}")
    columns = ["recovery"]
    if result.capped or experiment.stop.when != "goal" or not experiment.game.anonymous:
        columns += ["goal_share", "welfare", *["regret"] * (not np.isnan(rows["regret"]).any())]
    columns += [name for name in asked if name not in ("rounds", "converged")]
    columns += [name for name in measured if name not in BUILT_IN]
    for column in filter(measured.__contains__, dict.fromkeys(columns)):
        table.add_measure(measured[column], result)
    # A graph's colours are interchangeable, so hardly two trials end alike.
    for labels, count in [] if has_graph(experiment.game) else result.outcomes[:SHOWN_OUTCOMES]:
        if count == 1 and trials > SHOWN_OUTCOMES:  # it is no commoner than those that are not shown
            break
        named = [label or "-" for label in labels[:SHOWN_SEATS]] + ["…"] * (len(labels) > SHOWN_SEATS)
        table.add_share(f"ended on ({', '.join(named)})", count, trials)
    table.add("placement", f"{result.placement}, {result.play_seconds:.3g} s of play")
    replayed = f", trial {rows['trial'][0]}" * bool(rows["trial"][0])
    table.add("digest", f"{result.digest} (seed {experiment.seed}{replayed})")
    return table


def shown_table(found: tables.Table, rows: int, more: str = "--json has all") -> Table:
    """The first rows of a table, for the terminal. `more` says where the other rows are."""
    table = Table(*(Column(plain(name), overflow="fold") for name in found.header), box=box.SIMPLE_HEAD)
    for row in found.rows[:rows]:
        table.add_row(*map(plain, row))
    table.caption = f"{more} {len(found.rows):,} rows" * (len(found.rows) > rows)
    return table
