"""The answer to a question about a game."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from blindplay.games.arrays import check_size
from blindplay.protocols.errors import BlindplayError
from blindplay.protocols.fields import Flags, Ints
from blindplay.protocols.game import Game

Outcome = tuple[int, ...]
Profile = Sequence[int] | Ints
Index = int | np.integer


@dataclass(frozen=True)
class Verdict:
    """An answer about a game. `holds` is True, False with a witness, or None if the game is too large to tell.

    The witness is `agents` and `outcomes`, counted from 0. `reason` calls the outcomes A, B, C and D.
    """

    holds: bool | None
    reason: str = ""
    agents: tuple[int, ...] = ()
    outcomes: tuple[Outcome, ...] = ()

    def __bool__(self) -> bool:
        if self.holds is None:  # an open question must not pass for a no
            raise BlindplayError(f"undecided: {self.reason}")
        return self.holds


YES = Verdict(True)
UNDECIDED = Verdict(None, "the game has too many outcomes to go through")

DISAGREE = "{} prefers A to B, and {} does not"
PERMUTED = "{} is not indifferent between A and B, in which agents have traded actions"
RELABELLED = "{} is not indifferent between A and B, which differ only in the actions' names"
BEST = "A is a most preferred outcome but no MDO"
STEP = "a move by {} makes A more dispersed than B, but A is not preferred"
IMPROVED = "B is better than A for {} and worse for nobody"


def no(game: Game, reason: str, agents: Iterable[Index], *outcomes: Profile) -> Verdict:
    """A no. Each `{}` in `reason` stands for the next of `agents`."""
    seats = tuple(map(int, agents))
    names = [name if not (name := game.agent(seat)).isdigit() else f"agent {name}" for seat in seats]
    return Verdict(False, reason.format(*names), seats, tuple(tuple(np.asarray(o).tolist()) for o in outcomes))


def all_on(game: Game, action: Index) -> Ints:
    check_size(f"an outcome of {game.name}", game.n)
    return np.full(game.n, action, np.int64)


def in_turn(game: Game) -> Ints:
    """The MDO in which the agents take the actions in turn."""
    return (all_on(game, 0) + np.arange(game.n)) % game.k


def moved(outcome: Profile, seat: Index, action: Index) -> Ints:
    result = np.array(outcome, np.int64)
    result[seat] = action
    return result


def first(flags: Flags) -> Ints:
    """The index of the first flag that is set."""
    return np.array(np.unravel_index(flags.argmax(), flags.shape))


def not_constant(game: Game, mover: int, receiver: int, action: int, *companies: Profile) -> Verdict:
    whose = "its own payoff" if mover == receiver else "the payoff of {}"
    reason = "the same switch by {} changes " + whose + " by one amount from A to B and by another from C to D"
    return no(game, reason, (mover, receiver), *(moved(c, mover, a) for c in companies for a in (0, action)))


def disagreement(places: Ints) -> tuple[int, int, int, int] | None:
    """From [agent, item]: two agents and two items, such that only the first agent prefers the first item."""
    order = places[0].argsort(kind="stable")
    steps = np.sign(np.diff(places[:, order]))
    if not (differs := steps != steps[0]).any():
        return None
    other, step = first(differs)
    low, high = order[step : step + 2]
    if steps[0, step]:
        return 0, other, high, low
    return (other, 0, high, low) if steps[other, step] > 0 else (other, 0, low, high)
