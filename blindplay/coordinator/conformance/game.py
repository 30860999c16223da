"""The promises of a game. Each test returns what it found, or raises an error that says what is wrong."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from blindplay.coordinator.conformance.rehearsal import (
    Broken,
    Rehearsal,
    call,
    changed,
    changes,
    differ,
    number,
    state,
    twin,
    when,
)
from blindplay.coordinator.estimates import Moments
from blindplay.engine.traits import traits_of
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import defined_at
from blindplay.protocols.play import Play
from blindplay.protocols.streams import Rng, derive

ALARM = 5.5  # standard errors
DRAWS, CONFIRMING = 20, 200  # for each agent and action in the sample, and how many times more after an alarm
OUTCOMES = 30  # for each round of the rehearsal: a game with no more outcomes than that is gone through


def _own(rehearsal: Rehearsal, play: Play) -> Iterator[tuple[int, int]]:
    return ((seat, int(play.actions[seat])) for seat in rehearsal.seats(play))


def numbers(rehearsal: Rehearsal) -> str:
    label = rehearsal.label
    for game, play in rehearsal:
        for seat, action in _own(rehearsal, play):
            number(label, play, game.payoff, play, seat, action)
            number(label, play, game.realised, play, seat, action, Rng(play.round))
        if type(game).welfare is not Game.welfare:  # which only adds up payoffs
            number(label, play, game.welfare, play)
        call(label, play, game.at_goal, play)
    return f"its payoffs and its welfare are finite numbers in {rehearsal.rounds} rounds"


def purity(rehearsal: Rehearsal) -> str:
    label, cls = rehearsal.label, type(rehearsal.game)
    for name in ("payoff", "realised", "sharing", "welfare", "at_goal"):
        rehearsal.refuse_changes(label, getattr(cls, name), 0, cls)
    for game, play in rehearsal:
        before, asked = state(game), list(_own(rehearsal, play))
        questions: dict[str, list[Any]] = {
            "payoff": asked,
            "realised": [(*pair, Rng(play.round)) for pair in asked],
            "sharing": [pair[:1] for pair in asked],
            "welfare": [()] * (cls.welfare is not Game.welfare),
            "at_goal": [()],
        }
        for name, cases in questions.items():
            for case in cases:
                call(label, play, getattr(game, name), play, *case)
            if getattr(cls, name) is not getattr(Game, name) and (field := changed(before, game)):
                raise changes(label, getattr(cls, name), field)
    return "asking for a payoff, the welfare or the goal changes nothing"


def deviations(rehearsal: Rehearsal) -> str:
    label, cls = rehearsal.label, type(rehearsal.game)
    if rehearsal.update_draws:
        return "not tested, since `update` draws, and so a round cannot be played again with another action"
    for game, play in rehearsal.upcoming():
        earlier = twin(game, rehearsal)
        rehearsal.update(game, play)
        for seat in rehearsal.seats(play):
            for action in rehearsal.actions(play, seat)[1:]:
                other, moved = twin(earlier, rehearsal), play.actions.tolist()
                moved[seat] = action
                rehearsal.update(other, replay := rehearsal.play(moved, play.round))
                paid = number(label, replay, other.payoff, replay, seat, action)
                said = number(label, play, game.payoff, play, seat, action, missing=True)
                if differ(said, paid):
                    hint = "`play` still holds its real action, so count it as having moved"
                    if cls.update is not Game.update:
                        hint += ", also in what `update` took from this round"
                    raise Broken(
                        f"{label}: {when(play)}, `payoff`{defined_at(cls.payoff)} says that agent {seat} would get "
                        f"{said:.6g} for action {action}, but if it plays that, it gets {paid:.6g}; {hint}"
                    )
    return "the payoff for another action is what playing it gives"


def bounds(rehearsal: Rehearsal) -> str:
    label, whole, cls = rehearsal.label, rehearsal.game, type(rehearsal.game)
    if (given := call(label, None, whole.bounds_with_absence if rehearsal.absence else whole.bounds)) is None:
        return "it declares none"
    ends = np.asarray(given)
    if not (ends.shape == (2,) and ends.dtype.kind in "biuf" and ends[0] <= ends[1]):
        raise Broken(f"{label}: `bounds`{defined_at(cls.bounds)} must return the least and the greatest payoff")
    low, high = ends.astype(float).tolist()
    for game, play in rehearsal:
        for seat, action in _own(rehearsal, play):
            for function, more in ((game.payoff, ()), (game.realised, (Rng(derive(seat, play.round)),))):
                value = number(label, play, function, play, seat, action, *more)
                if differ(value, min(max(value, low), high)):
                    raise Broken(
                        f"{label}: `bounds`{defined_at(cls.bounds)} says that payoffs lie from {low:g} to {high:g}, "
                        f"but agent {seat} gets {value:.6g} {when(play)}"
                    )
    return f"every payoff lies from {low:g} to {high:g}"


def best_welfare(rehearsal: Rehearsal) -> str:
    label, whole, cls = rehearsal.label, rehearsal.game, type(rehearsal.game)
    if cls.best_welfare is Game.best_welfare:
        return "it declares none"
    where, greatest = f"{label}: `best_welfare`{defined_at(cls.best_welfare)}", -math.inf
    sizes = whole.action_counts.tolist() if whole.n <= 64 else []
    small = bool(sizes) and math.prod(sizes) <= OUTCOMES * rehearsal.rounds and traits_of(whole, (), ()).steady
    every = Rehearsal(whole, rehearsal.rounds)
    every.plays = [every.play(profile, 1) for profile in itertools.product(*map(range, sizes))] if small else []
    for game, play in itertools.chain(rehearsal, every):
        present = [play.present()] * (not play.everyone)
        best = number(label, play, whole.best_welfare, *present, missing=True)
        welfare = number(label, play, game.welfare, play)
        greatest = max(greatest, welfare) if play.everyone else greatest
        if welfare > best and differ(welfare, best, whole.n):
            raise Broken(f"{where} is {best:.6g}, but the welfare is {welfare:.6g} {when(play)}")
    if not small or math.isnan(best):
        return "no welfare is above it"
    if differ(greatest, best, whole.n):
        raise Broken(f"{where} is {best:.6g}, but no outcome has a welfare above {greatest:.6g}")
    return "it is the greatest welfare of all outcomes"


def chance(rehearsal: Rehearsal) -> str:
    label, cls = rehearsal.label, type(rehearsal.game)
    if cls.realised is Game.realised:
        return "its payoffs are not drawn"
    for play in rehearsal.plays[:4]:
        for seat, action in _own(rehearsal, play):
            draws = DRAWS * rehearsal.rounds
            # A rare prize may be missing from a small sample. An `update` that draws has to run for each draw.
            more = max(draws, CONFIRMING * draws // (1 + play.n // 4 * rehearsal.update_draws))
            for count in (draws, more):
                gap, payoff = _gap(rehearsal, play, seat, action, count)
                if abs(gap.mean) <= ALARM * gap.se or not differ(payoff + gap.mean, payoff):
                    break
            else:
                raise Broken(
                    f"{label}: {when(play)}, `realised`{defined_at(cls.realised)} gives agent {seat} "
                    f"{payoff + gap.mean:.4g} on average, but `payoff`, which must be its mean, gives {payoff:.4g}"
                )
    return "the mean of `realised` is `payoff`"


def _gap(rehearsal: Rehearsal, play: Play, seat: int, action: int, draws: int) -> tuple[Moments, float]:
    """Of draws less their expected values, with the mean of the latter."""
    start = call(rehearsal.label, None, rehearsal.game.fresh)
    rehearsal.update(start, play)

    def sample() -> list[tuple[float, float]]:
        game, pairs = start, []
        for draw in range(draws):
            if rehearsal.update_draws:  # the luck may be in its state
                game.update(play, Rng(derive(2, draw)))  # type: ignore[call-arg]
            pairs += [(game.realised(play, seat, action, Rng(derive(3, draw))), game.payoff(play, seat, action))]
        return pairs

    drawn, expected = np.array(call(rehearsal.label, play, sample), float).T
    return Moments(drawn - expected), float(expected.mean())
