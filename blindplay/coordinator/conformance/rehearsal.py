"""Takes a copy of a game through made-up rounds, with no rule and no engine."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from blindplay.protocols.definition import explain
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.game import Game
from blindplay.protocols.identity import examine
from blindplay.protocols.inspection import arguments, methods, reached, stores
from blindplay.protocols.kinds import defined_at, is_builtin, place
from blindplay.protocols.play import Play
from blindplay.protocols.streams import Rng, derive

SHOWN_SEATS = 12


class Raised(BlindplayError):
    """The user's code raised in a made-up round."""


@dataclass
class Rehearsal:
    game: Game
    rounds: int
    absence: bool = False  # in some rounds, some agents are absent
    sample: int = 3  # how many seats, and how many of a seat's actions or entries, are tried in a round
    deviates: bool = False  # `watched` saw a question about an action that was not played, ...
    draws: bool = False  # ... or about a realised payoff

    def __iter__(self) -> Iterator[tuple[Game, Play]]:
        """The game after each round's `update`, with that round."""
        for game, play in self.upcoming():
            self.update(game, play)
            yield game, play

    def upcoming(self) -> Iterator[tuple[Game, Play]]:
        """As above, but the caller must call `update`."""
        if self.plays:
            game = call(self.label, None, self.game.fresh)
            yield from ((game, play) for play in self.plays)

    @property
    def label(self) -> str:
        return f"game {self.game.name if is_builtin(type(self.game)) else type(self.game).__name__}"

    @cached_property
    def plays(self) -> list[Play]:
        """Random rounds, among which are the extremes: all agents on one action, and spread evenly."""
        game, rng, plays = self.game, np.random.default_rng(0), []
        for at in range(self.rounds):
            pattern = {1: np.arange(game.n), 3: np.full(game.n, at // 4), 5: np.full(game.n, -1)}.get(at % 8)
            profile = (rng.integers(2**40, size=game.n) if pattern is None else pattern) % game.action_counts
            if self.absence and at % 2 == 0 and game.n > 1:
                profile[rng.permutation(game.n)[: rng.integers(1, game.n)]] = game.k
            plays.append(self.play(profile.tolist(), at + 1))
        return plays

    def play(self, profile: Sequence[int], round: int) -> Play:
        play = Play.of(profile, self.game.k, self.game.allows_absence)
        play.round, play.actions.flags.writeable, play.counts.flags.writeable = round, False, False
        return play

    @cached_property
    def update_draws(self) -> bool:
        return len(arguments(self.game.update)) > 1

    def update(self, game: Game, play: Play) -> None:
        call(self.label, play, game.update, play, *[Rng(derive(1, play.round))] * self.update_draws)

    def seats(self, play: Play) -> list[int]:
        """A few of those present."""
        present = np.flatnonzero(play.actions < play.k)
        return present[self.some(len(present), play)].tolist()

    def some(self, size: int, play: Play) -> list[int]:
        """A few numbers below `size`, which differ from round to round."""
        return np.random.default_rng(play.round).choice(size, min(size, self.sample), replace=False).tolist()

    def actions(self, play: Play, seat: int) -> list[int]:
        """Its own, and a few others."""
        return list(dict.fromkeys([int(play.actions[seat]), *self.some(int(self.game.action_counts[seat]), play)]))

    def watched(self, game: Game, label: str) -> Game:
        """The game, with a note taken of what `label` asks of it."""

        def watch(name: str) -> Callable[..., float]:
            def ask(play: Play, seat: int, action: int, *rng: Rng) -> float:
                if self.absence and play.actions[seat] == play.k:
                    raise Broken(
                        f"{label} asks for the payoff of an absent agent, which has none; "
                        "skip each seat whose `play.actions[seat]` is `play.k`"
                    )
                self.deviates |= bool(action != play.actions[seat])
                self.draws |= name == "realised"
                return getattr(type(game), name)(game, play, seat, action, *rng)

            return ask

        vars(game).update({name: watch(name) for name in ("payoff", "realised")})
        return game

    def refuse_changes(self, label: str, function: Any, argument: int, owner: type | None = None) -> None:
        """Refuse code that assigns a field of the game, which is this argument, even where no rehearsal leads."""
        if is_builtin(function):
            return
        called = reached([function], [owner]) if owner else []
        if {code.__name__ for code in called} & {"start", "update"}:  # those may be a dict's or a range's
            called = []
        for code in [function, *(x for x in called if owner and x in methods(owner).values() and not is_builtin(x))]:
            for name, line in stores(code, code.__code__.co_varnames[argument]):
                raise changes(label, code, name, line)


class Broken(InputError):
    """A promise is not kept."""


def changes(label: str, function: Any, name: str, line: int = 0) -> Broken:
    return Broken(
        f"{label} changes the game's `{name}` in `{function.__name__}`{defined_at(function, line)}, which is called "
        "any number of times in a round; only the game's `start` and `update` may change its fields"
    )


def call(label: str, play: Play | None, function: Callable[..., Any], *values: Any) -> Any:
    try:
        return function(*values)
    except Broken:
        raise
    except (Exception, SystemExit) as error:
        time = when(play) if play else "at the start"
        raise Raised(f"{label} failed {time}: {explain(error)}{place(error)}") from None


def number(label: str, play: Play, function: Any, *values: Any, missing: bool = False) -> float:
    """What the function returns, which must be a number. With `missing`, NaN and the infinities count as such."""
    found = call(label, play, function, *values)
    if not isinstance(found, int | float | np.number | np.bool_) or not (missing or math.isfinite(found)):
        shown = found.item() if isinstance(found, np.generic) else found
        raise Broken(
            f"{label}: `{function.__name__}`{defined_at(function)} must return a number, but gives {shown!r:.40} "
            f"{when(play)}"
        )
    return float(found)


def when(play: Play) -> str:
    shown = ["absent" if action == play.k else str(action) for action in play.actions[:SHOWN_SEATS]]
    return f"when the agents play [{', '.join(shown + ['...'] * (play.n > SHOWN_SEATS))}]"


def state(game: Game) -> dict[str, str]:
    """A hash of each field."""
    fields = {name: x for name, x in vars(game).items() if not (callable(x) or _is_memo(game, name))}
    return {name: examine(x, stored=True).hash for name, x in fields.items()}


def _is_memo(game: Game, name: str) -> bool:
    return isinstance(getattr(type(game), name, None), cached_property) or name == "names"


def changed(before: dict[str, str], game: Game) -> str:
    """A field that differs from what `state` gave, if there is one."""
    after = state(game)
    return next((name for name in before | after if before.get(name) != after.get(name)), "")


def twin(game: Game, rehearsal: Rehearsal) -> Game:
    """A copy whose `update` leaves the game alone."""
    return game if type(game).update is Game.update else call(rehearsal.label, None, copy.deepcopy, game)


def differ(one: float, other: float, scale: float = 1.0) -> bool:
    """Beyond rounding."""
    return not math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9 * scale)
