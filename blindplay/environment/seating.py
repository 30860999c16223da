"""Sets up the experiment behind an environment: which seats are open, what they see, and who plays the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.stepping import vetted
from blindplay.games.catalog import GameLike, load_game
from blindplay.protocols.channel import Channel, find_channel
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.rule import Rule
from blindplay.protocols.specs import is_listed, listed, whole
from blindplay.protocols.streams import Rng
from blindplay.rules.catalog import RuleLike, load_rule

if TYPE_CHECKING:
    from blindplay.environment.parallel import Environment

ChannelLike = str | type[Channel]
REFUSED = {
    "stop": "an early end would tell the agents of the outcome, so every episode lasts `rounds` rounds",
    "record_state": "agents from outside have no state that blindplay can read",
}


class Outside(Rule):
    """Holds the seats that are played from outside. It acts only while the users' other code is vetted."""

    def act(self, rng: Rng) -> int:
        return 0


def parallel_env(
    game: GameLike,
    sees: ChannelLike | Sequence[ChannelLike] = "collided",
    rounds: int = 100,
    *,
    rules: Mapping[int, RuleLike] | Sequence[RuleLike | None] | None = None,
    **settings: Any,
) -> "Environment":
    """A PettingZoo `ParallelEnv` in which each episode is one trial of `game`.

    Args:
        game: As for `run`.
        sees: The channel that the agents observe: a name, "a+b", a file such as "mine.py:Mine", a class, or a list.
        rounds: The length of an episode.
        rules: The seats that blindplay's rules play, as {seat: rule}, or as a list that is dealt to the seats in turn
            and has None for each open one. Only the open seats are agents of the environment.
        settings: The restrictions, `seed`, `metric`, `record` and the like, as for `run`.
    """
    if not find_spec("pettingzoo"):
        raise InputError("parallel_env needs PettingZoo: pip install pettingzoo")
    from blindplay.environment.parallel import Environment

    again = partial(parallel_env, game, sees, rounds, rules=rules, **settings)
    settings = {name: value for name, value in settings.items() if value is not None}
    if settings.get("stop") == "never":
        del settings["stop"]
    for name in settings.keys() & REFUSED:
        raise InputError(f"an environment takes no `{name}`: {REFUSED[name]}")
    game, outside = load_game(game), load_rule(type("outside", (Outside,), {"sees": _channels(sees)}))
    plans = _deal(rules, game.n, outside)
    if outside not in plans:
        raise InputError("`rules` leaves no seat open; to play rules alone, use `run` or `step`")
    experiment = make_experiment(game, plans, rounds=whole("rounds", rounds, 1), stop="never", **settings)
    experiment = replace(experiment, rule=" + ".join(dict.fromkeys(plan.name for plan in plans)))
    if experiment.user_classes or not all(plan is outside or plan.definition.builtin for plan in plans):
        experiment = vetted(experiment)
    return Environment(experiment, [x for x in experiment.groups if x.plan.definition is outside.definition], again)


def _channels(sees: Any) -> tuple[type[Channel], ...]:
    found = []
    for one in listed(sees):
        for part in one.split("+") if isinstance(one, str) else [one]:
            if spec := split_file_spec(part):
                part = load_class(spec.file, spec.name, Channel)
            found.append(find_channel("channel", part.strip() if isinstance(part, str) else part))
    names = [channel.name for channel in dict.fromkeys(found)]
    if not names or len({*names, "status"}) <= len(names):
        raise InputError(f"`sees` takes channels with distinct names, other than `status`, and not {names}")
    return tuple(dict.fromkeys(found))


def _deal(rules: Any, n: int, outside: Plan) -> list[Plan]:
    """The plans, to be dealt to the seats in turn."""
    if isinstance(rules, Mapping):
        by_seat = {whole("a seat in `rules`", seat, 0, n - 1): rule for seat, rule in rules.items()}
        rules = [by_seat.get(seat) for seat in range(n)]
    elif rules is not None and not is_listed(rules):
        raise InputError("`rules` says which seats a rule plays, as in {0: 'freeze'} or [None, 'freeze']")
    turns = [None] if rules is None else listed(rules)
    distinct = {id(rule): rule for rule in turns}  # a rule for many seats is loaded once
    plans = {key: outside if rule is None else load_rule(rule) for key, rule in distinct.items()}
    return [plans[id(rule)] for rule in turns]
