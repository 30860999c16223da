"""The interface of a game."""

import copy
import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Flags, Floats, Ints, blank_state, declared_arrays, refuse_lost_values
from blindplay.protocols.inspection import arguments, methods
from blindplay.protocols.kinds import forget_inherited, is_builtin
from blindplay.protocols.names import Labels, Names
from blindplay.protocols.play import Play
from blindplay.protocols.specs import format_spec, whole
from blindplay.protocols.streams import Rng, derive

MAX_SIZE = 2**30  # seats, actions and counts are stored in 32 bits
EQUILIBRIUM = "a pure equilibrium"
FORMS = {
    "start": ["rng"],
    "update": ["play"],
    "payoff": ["play", "seat", "action"],
    "realised": ["play", "seat", "action", "rng"],
    "sharing": ["play", "seat"],
    "welfare": ["play"],
    "at_goal": ["play"],
}
# A user might take these names for data.
OWN_FIELDS: dict[str, Any] = {"name": str, "kind": str, "goal": str | None, "names": Names}


class Game:
    """A game of n agents with at most k actions each. Subclass it, set `n` and `k`, and write `payoff`.

    The methods down to `at_goal` run during play, and are compiled. They read what `__init__` has set. As in a rule,
    an annotated field with no value is state, which starts each trial at zero; only `start` and `update` change it.
    """

    n: int  #: the number of agents
    k: int  #: the most actions that an agent has

    # Traits. A subclass may set any of them, and also `name`, `goal`, `anonymous`, `default_stop` and `allows_absence`.
    disperses: ClassVar[bool] = False  #: the aim is to spread over the actions; a rule that knows "kind" is told so
    hides: tuple[str, ...] = ()  #: channels that no agent of this game may see
    bases: tuple[tuple[str, str], ...] = ()  # a channel, and a weaker basis than its usual one that gives it here
    scratch: ClassVar[bool] = False  # built-in only: its state follows from the round's actions alone

    names = Names()
    rounding = np.zeros(1)  # the error that cancelling terms can leave in a payoff, for everyone or per agent

    def __init_subclass__(cls) -> None:
        claims = ["welfare", "bounds", "best_welfare", "dominant", "payoff_channel", "bases", "scratch"]
        if cls.goal == EQUILIBRIUM:  # type: ignore[comparison-overlap]
            claims += ["at_goal", "goal"]
        helpers = {name for base in cls.__mro__[1:] if is_builtin(base) for name in methods(base)} - vars(Game).keys()
        forget_inherited(cls, Game, ["payoff", *helpers], claims)
        forget_inherited(cls, Game, ["start", "update"], ["scratch"])
        forget_inherited(cls, Game, ["payoff", "realised", "bounds"], ["bounds_with_absence"])
        forget_inherited(cls, Game, ["welfare"], ["best_welfare"])
        forget_inherited(cls, Game, ["at_goal"], ["goal"])
        forget_inherited(cls, Game, ["realised"], ["bounds", "payoff_channel"])

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name, getattr(type(self), name, None)), int | float | np.ndarray):
            vars(self).pop("fingerprint", None)  # it is another game now, whose trials are not the stored ones
        super().__setattr__(name, value)

    def start(self, rng: Rng) -> None:
        """Set the state for a new trial. Any random draw comes from `rng`."""

    def update(self, play: Play) -> None:
        """Called once a round, when all have moved in `play` and before the methods below. It may take `rng` too."""

    def payoff(self, play: Play, seat: int, action: int) -> float:
        """What `seat` gets for `action` while the others do as in `play`. If that is random, its expected value."""
        raise NotImplementedError

    def realised(self, play: Play, seat: int, action: int, rng: Rng) -> float:
        """A draw from `rng` of what `seat` gets for `action` in `play`.

        This is what agents hear. Welfare, regret and equilibria use the expected value.
        """
        return self.payoff(play, seat, action)

    def sharing(self, play: Play, seat: int) -> int:
        """How many agents `seat` meets on its action in `play`, itself included."""
        return play.counts[play.actions[seat]]

    def welfare(self, play: Play) -> float:
        """The sum of the payoffs of those present in `play`."""
        total = 0.0
        for seat in range(play.n):
            if play.actions[seat] < play.k:
                total += self.payoff(play, seat, play.actions[seat])
        return total

    def at_goal(self, play: Play) -> bool:
        """Whether the outcome in `play` is one that the agents are meant to reach."""
        return False

    def paid(self, play: Play, seat: int, action: int) -> float:
        """The realised payoff of `seat` for `action` in `play`, for channels and metrics.

        Asking twice in a round gives the same draw.
        """
        return self.realised(play, seat, action, Rng(derive(derive(derive(play.key, play.round), seat), action)))

    def bounds(self) -> tuple[float, float] | None:
        """The least and the greatest payoff that an agent can hear, for the rules that must know them."""
        return None

    def bounds_with_absence(self) -> tuple[float, float] | None:
        """The same, for a run in which agents crash or join late."""
        return self.bounds()

    def facts(self) -> dict[str, Any]:
        """Numbers that a rule may know of this game, by the names under which it declares them in `knows`."""
        return {}

    def best_welfare(self, present: int | None = None) -> float:
        """The greatest welfare of everyone, or of any `present` agents. NaN where that is not one known number."""
        return math.nan

    def dominant(self) -> Flags:
        """[seat, action]: whether the action is a best reply to whatever the others do."""
        raise InputError(f"{self.name} has no dominant actions")

    def payoff_channel(self) -> str:
        """The weakest channel from which an agent that knows its payoff function can work out its payoff."""
        fixed = type(self).realised is Game.realised and type(self).update is Game.update
        return "full-profile" if fixed or self.scratch else "own-payoff"

    def content(self) -> tuple[Any, ...]:
        """The numbers and arrays that define the payoffs. Names and labels are no part of it."""
        values = [np.asarray(x) for _, x in sorted(self._own(int | float | np.ndarray).items())]
        return self.n, self.k, *(value for value in values if value.dtype.kind in "biuf")

    def _own(self, kind: Any) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if isinstance(x, kind) and not hasattr(Game, name)}

    @property
    def action_counts(self) -> Ints:
        """Each agent's number of actions."""
        return np.broadcast_to(np.int64(self.k), self.n)

    @cached_property
    def kind(self) -> str:
        return type(self).__name__

    @cached_property
    def name(self) -> str:
        return format_spec(self.kind, self._own(int | float))

    @cached_property
    def goal(self) -> str:
        """What `at_goal` tests, in words that follow "ended at". It is empty if the game has no goal."""
        return "" if type(self).at_goal is Game.at_goal else "the goal"

    @cached_property
    def anonymous(self) -> bool:
        """Whether an outcome is best shown by its counts. If not, each trial's last actions are stored and shown."""
        return self.disperses

    @cached_property
    def default_stop(self) -> str:
        return "goal" if self.disperses and self.goal else "never"

    @cached_property
    def allows_absence(self) -> bool:
        """Whether its code copes with agents that crashed or have yet to join, as one with its own `content` must."""
        return type(self).content is not Game.content

    def label(self, seat: int, action: int) -> str:
        return self.names.label(seat, action)

    def agent(self, seat: int) -> str:
        return self.names.agent(seat)

    def set_names(self, labels: Labels | None = None, agents: Sequence[str] | None = None, title: str = "") -> Self:
        """Name the actions, the agents and the game, and return the game.

        Args:
            labels: The actions' names: one list for everyone, or a list per agent.
            agents: The agents' names.
            title: The game's title.
        """
        self.names = Names.checked(self.action_counts, labels, agents, title)
        return self

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, which keys the random streams."""
        digest = hashlib.sha256(self.kind.encode())
        for part in self.content():
            array = np.asarray(part, "<f8") + 0.0  # the sum turns -0.0 into 0.0
            digest.update(repr(array.shape).encode() + array.tobytes())
        return digest.hexdigest()

    def validate(self) -> None:
        """Refuse a user's game that lacks something, or whose methods take other arguments."""
        cls = type(self)
        if is_builtin(cls):
            return
        for size in "nk":
            if not hasattr(self, size):
                raise InputError(f"game {cls.__name__} must set self.n (its agents) and self.k (their actions)")
            vars(self)[size] = whole(f"{size} of game {cls.__name__}", getattr(self, size), 1, MAX_SIZE)
        if cls.scratch and not any(vars(base).get("scratch") for base in cls.__mro__ if is_builtin(base)):
            raise InputError(f"game {cls.__name__} sets `scratch`, which only blindplay's own games may; rename it")
        if cls.payoff is Game.payoff:
            raise InputError(f"game {cls.__name__} has no `payoff(self, play, seat, action)` method")
        for name in methods(Game):
            if not callable(getattr(self, name)):
                raise InputError(f"game {cls.__name__} has a value called `{name}`, which hides Game's method")
        for name, kind in OWN_FIELDS.items():
            if not isinstance(vars(self).get(name, getattr(cls, name)), kind | cached_property | property):
                raise InputError(f"game {cls.__name__} sets `{name}`, which means something else to Game; rename it")
        remedy = "an annotated array starts each trial at zero; fill it in `start`, or take out the annotation"
        refuse_lost_values(f"game {cls.__name__}", self, declared_arrays(cls), remedy)
        for name, form in FORMS.items():
            if len(arguments(getattr(self, name))) not in (len(form), len(form) + (name == "update")):
                hint = "; for a random payoff, return its mean there and draw it in `realised`" * (name == "payoff")
                raise InputError(f"game {cls.__name__}: write `{name}(self, {', '.join(form)})`{hint}")

    def fresh(self, rng: Rng | None = None) -> Self:
        """A copy as it is at the start of a trial, for use outside the engine. Its `start` draws from `rng`."""
        game = copy.copy(self) if is_builtin(type(self)) else copy.deepcopy(self)
        vars(game).update(blank_state(game))
        game.start(rng or Rng(0))
        return game

    def play(self, profile: Sequence[int]) -> Play:
        """The round in which everyone plays `profile`, ready for `payoff`, `welfare` and `at_goal`."""
        if len(profile) != self.n:
            raise InputError(f"a profile of {self.name} has {self.n} actions, not {len(profile)}")
        counts = self.action_counts
        actions = [whole(f"the action of agent {i}", a, 0, int(counts[i]) - 1) for i, a in enumerate(profile)]
        play = Play.of(actions, self.k, self.allows_absence)
        self.update(play, *[Rng(0)] * (len(arguments(self.update)) - 1))
        return play

    def payoffs(self, profile: Sequence[int]) -> Floats:
        """Every agent's payoff in a first round in which they play `profile`. Actions count from 0."""
        game = self if type(self).update is Game.update and type(self).start is Game.start else self.fresh()
        play = game.play(profile)
        return np.array([game.payoff(play, seat, action) for seat, action in enumerate(profile)], float)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
