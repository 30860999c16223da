"""The live display of a run."""

import time
from datetime import timedelta
from importlib.util import find_spec
from typing import Any

import numpy as np
import rich.live
from rich.console import Console, Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from blindplay.channels.neighbours import has_graph
from blindplay.cli.pictures import by_counts, crowds, shares, vertices
from blindplay.cli.text import plain
from blindplay.coordinator.silence import silenced
from blindplay.coordinator.stepping import step
from blindplay.coordinator.watcher import Watcher
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import SHOWN_ACTIONS, SHOWN_SEATS, Snapshot, Tick

PLAIN_SECONDS = 10  # between lines of progress, when the output is not a terminal
REPLAY_ROUNDS, REPLAY_SECONDS = 60, 0.35


class Live(Watcher):
    """Shows progress and the play on standard error, or in a notebook with ipywidgets. Elsewhere it prints lines.

    Args:
        console: The rich console to draw on. The default writes to standard error.
    """

    def __init__(self, console: Console | None = None) -> None:
        self.console = console or Console(stderr=True)
        self.screen: rich.live.Live | None = None
        self.waiting: Spinner | None = None
        self.title = Text()
        self.latest: Tick | None = None
        self.snapshot: Snapshot | None = None
        self.played: Any = None
        self.printed = 0.0

    def stage(self, text: str) -> None:
        self.waiting = Spinner("dots", text)
        can_redraw = find_spec("ipywidgets") if self.console.is_jupyter else self.console.is_terminal
        if self.screen is None and can_redraw:
            self.screen = rich.live.Live(console=self.console, get_renderable=self.render, refresh_per_second=10)
            self.screen.start()

    def note(self, text: str) -> None:
        self.console.print(plain(f"note: {text}", "yellow"), soft_wrap=True)

    def begin(self, experiment: Experiment, trials: int, placement: str, hosts: int) -> None:
        self.experiment, self.trials = experiment, trials
        where = f"{hosts} agent actor{'s' * (hosts != 1)} and a referee actor" if hosts else placement
        self.title = Text.assemble(plain(f"{experiment.rule} on {experiment.game.name}", "bold"), (f"  {where}", "dim"))

    def tick(self, tick: Tick) -> None:
        self.waiting, self.latest = None, tick
        if tick.snapshot and self.screen:
            self.show(tick.snapshot)
        if not self.screen and tick.seconds - self.printed > PLAIN_SECONDS:
            self.console.print(self.status(tick), highlight=False, soft_wrap=True)
            self.printed = tick.seconds

    def show(self, snapshot: Snapshot) -> None:
        if not by_counts(self.experiment.game):
            k = self.experiment.game.k
            now = np.array([np.bincount(seat, minlength=k + 1)[:k] / len(seat) for seat in snapshot.actions.T])
            # One trial gives one action a tick, so those are averaged over about a second.
            weight = 1 if self.played is None else min(1, 0.1 * len(snapshot.actions))
            self.played = weight * now + (1 - weight) * (0 if self.played is None else self.played)
        self.snapshot = snapshot

    def end(self) -> None:
        if self.screen:
            self.waiting, self.screen.transient = None, self.latest is None
            self.screen.refresh()  # in a notebook, stopping would leave an earlier picture
            self.screen.stop()
            self.screen = None

    def fraction(self, tick: Tick) -> float:
        return max(tick.done / self.trials, tick.rounds / (self.trials * self.experiment.rounds))

    def status(self, tick: Tick) -> str:
        rate, fraction = self.experiment.game.n * tick.rounds / max(tick.seconds, 1e-9), self.fraction(tick)
        left = (
            f"{timedelta(seconds=round(tick.seconds * (1 / fraction - 1)))} left"
            if fraction > 1e-4
            else "time left unknown"
        )
        parts = [
            f"{tick.done:,}/{self.trials:,} trials",
            f"{_short(tick.rounds)} rounds",
            f"{_short(rate)} agent-steps/s",
        ]
        return "   ".join([*parts, left if fraction < 1 else "done"])

    def render(self) -> RenderableType:
        parts: list[RenderableType] = [self.title] if self.title else []
        width = self.console.width
        if self.waiting:
            return Group(*parts, self.waiting)
        if self.latest:
            parts += [
                ProgressBar(1, self.fraction(self.latest), width=min(width, 100)),
                Text(),
                Text(self.status(self.latest)),
            ]
        if shown := self.snapshot:
            game = self.experiment.game
            parts.append(Text(f"trial {shown.trial}, round {shown.round:,}", "dim"))
            if has_graph(game):
                parts.append(vertices(game, shown.profile, width))
            else:
                parts.append(crowds(game, shown.counts, width) if by_counts(game) else shares(game, self.played, width))
        return Group(*parts)


def replay(**settings: Any) -> None:
    """Animate the opening of a trial. `settings` are those of `step`."""
    live = Live()
    if not live.console.is_terminal:
        return
    with silenced():  # the run that follows has the notes and the prints
        stepper = step(**settings)
    stepper.quiet = True
    live.begin(stepper.experiment, 1, "replay", 0)
    live.stage("")
    live.waiting, k = None, stepper.experiment.game.k
    try:
        while stepper.round < REPLAY_ROUNDS and not stepper.result:
            actions = (stepper.play().actions % (k + 1)).astype(np.int32)
            counts = np.bincount(actions, minlength=k + 1)[: min(k, SHOWN_ACTIONS)].astype(np.int32)
            live.show(Snapshot(stepper.trial, stepper.round, counts, actions[None, :SHOWN_SEATS], actions))
            time.sleep(REPLAY_SECONDS)
    finally:
        live.end()


def _short(count: float) -> str:
    for power, suffix in ((12, "T"), (9, "G"), (6, "M"), (3, "k")):
        if count >= 10**power:
            return f"{count / 10**power:.1f}{suffix}"
    return f"{count:.0f}"
