"""Every game, channel and metric in the package keeps its promises, and a broken one of each kind is caught."""

import inspect
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support import command
from test_history import CASES

import blindplay
from blindplay import BlindplayError, Channel, Game, InputError, Metric, PerAction, load_game
from blindplay.coordinator.check.rule import FAMILIES
from blindplay.coordinator.check.subjects import examination
from blindplay.coordinator.conformance.every_run import refuse_broken
from blindplay.coordinator.conformance.rehearsal import Rehearsal
from blindplay.coordinator.setup import make_experiment
from blindplay.coordinator.vetting import vet
from blindplay.engine.fused import play_fused
from blindplay.engine.scores import scores_of
from blindplay.games.catalog import named_games
from blindplay.metrics.catalog import named_metrics
from blindplay.protocols.channel import named_channels

SMALL = [{"n": 5, "k": 3}, {"n": 4}, {}, {"n": 5, "k": 3, "edges": 6}]


@cache
def example(name):
    """A small game of that name."""
    takes = inspect.signature(named_games()[name]).parameters
    for options in SMALL:
        with suppress(InputError):
            return load_game(name, **{key: value for key, value in options.items() if key in takes})
    for spec in (spec for family in FAMILIES for spec in family if spec.startswith(f"{name}:")):
        return load_game(spec)
    pytest.fail(f"no small {name} could be built: add options that it accepts to SMALL, in {Path(__file__).name}")


def conforms(subject):
    """Raises if a promise is broken."""
    games = [example(name) for name in ["dispersion", *named_games()]]
    return [test() for test in examination(subject, {}, [[game] for game in games]).promises().values()]


@pytest.mark.parametrize("name", named_games())
def test_a_game_conforms(name):
    assert len(conforms(example(name))) == 6
    for game, play in Rehearsal(example(name), 16, example(name).allows_absence):
        assert game.welfare(play) == pytest.approx(Game.welfare(game, play)), "its welfare is not the sum of payoffs"


@pytest.mark.parametrize("name", named_channels())
def test_a_channel_conforms(name):
    assert len(conforms(named_channels()[name])) == 4


@pytest.mark.parametrize("name", named_metrics())
def test_a_metric_conforms(name):
    assert len(conforms(named_metrics()[name])) == 2


@pytest.mark.parametrize("name", named_games())
def test_a_game_plays_compiled_as_it_does_in_python(name):
    """With a rule whose pinned history needs the same kernel, if there is one."""
    game = example(name)
    pinned = [rule for x, rule, limits in CASES.values() if type(load_game(x)) is type(game) and not limits]
    experiment = make_experiment(game, "urn" if "urn" in pinned else [*pinned, "urn"][0], rounds=30, stop="never")
    groups = tuple(replace(group, plan=replace(group.plan, obstacle="asked")) for group in experiment.groups)
    compiled, python = (
        scores_of(play_fused(x, range(3))).rows
        for x in (experiment, replace(experiment, obstacle="asked", groups=groups))
    )
    assert np.array_equal(compiled["digest"], python["digest"])
    for column in ("welfare", "goal_share"):
        assert compiled[column] == pytest.approx(python[column], nan_ok=True)


class Sharing(Game):
    """Sound, unlike its subclasses."""

    n, k = 4, 2
    allows_absence = True

    def payoff(self, play, seat, action):
        return 1 / (play.counts[action] + (play.actions[seat] != action))

    def bounds(self):
        return 0, 1


class Silent(Sharing):
    def payoff(self, play, seat, action):
        if action:
            return 1.0


class Spending(Sharing):
    stock: PerAction

    def payoff(self, play, seat, action):
        return self.spend(action) if play.round > 1000 else 0.0

    def spend(self, action):
        self.stock[action] -= 1
        return 1.0


class Logging(Sharing):
    asked: list

    def payoff(self, play, seat, action):
        self.asked.append(seat)
        return 0.0


class Unmoved(Sharing):
    def payoff(self, play, seat, action):
        return 1 / max(1, play.counts[action])


class Priced(Sharing):
    price: float

    def update(self, play):
        self.price = 1 / (1 + play.counts[1])

    def payoff(self, play, seat, action):
        return self.price * action


class Narrow(Sharing):
    def bounds(self):
        return 0, 0.4


class Modest(Sharing):
    def best_welfare(self, present=None):
        return 1.0


class Boastful(Sharing):
    def best_welfare(self, present=None):
        return 3.0


class Loaded(Sharing):
    def realised(self, play, seat, action, rng):
        return float(rng.random() < self.payoff(play, seat, action) ** 2)


class Lottery(Sharing):
    """Sound, though a small sample misses the prize that makes up half of its mean."""

    def realised(self, play, seat, action, rng):
        return self.payoff(play, seat, action) * (rng.random() + 500 * (rng.random() < 0.001))

    def bounds(self):
        return 0, 501


class Count(Channel):
    dtype = "bool"

    @staticmethod
    def read(game, play, seat, index):
        return play.counts[play.actions[seat]]


class Share(Channel):
    dtype = "int"

    @staticmethod
    def read(game, play, seat, index):
        return play.counts[0] / play.n


class Letters(Count):
    dtype = "int"

    @classmethod
    def alphabet(cls, game):
        return 2


class Meddling(Channel):
    @staticmethod
    def read(game, play, seat, index):
        game.n = 3
        return 0.0


class Smudged(Count):
    dtype = "int"

    @staticmethod
    def blur(value, noise, k, rng):
        return value + noise * rng.normal()


class Negative(Channel):
    read = staticmethod(Count.read)

    @staticmethod
    def width(game, seat):
        return -1


class Resetting(Metric):
    total: int

    def update(self, game, play):
        self.total += 1

    def value(self, game, play):
        found, self.total = self.total, 0
        return found


class Careless(Metric):
    total: float

    def update(self, game, play):
        for seat in range(self.n):
            self.total += game.payoff(play, seat, play.actions[seat])

    def value(self, game, play):
        return self.total


class Wordy(Metric):
    def value(self, game, play):
        return "high"


def run_with(cls, **settings):
    """An ordinary run in which a broken promise of this class would matter."""
    if issubclass(cls, Game):
        return make_experiment(cls, "urn", **settings)
    if issubclass(cls, Metric):
        return make_experiment("dispersion:n=4", "freeze", metric=cls, **settings)
    return make_experiment("dispersion:n=4", examination(cls, {}).plan, **settings)


LINE = r"\(test_conformance.py, line \d+\)"


@pytest.mark.parametrize(
    ("cls", "settings", "message"),
    [
        (Silent, {}, rf"game Silent: `payoff` {LINE} must return a number, but gives None"),
        (Spending, {}, rf"game Spending changes the game's `stock` in `spend` {LINE}"),
        (Logging, {}, rf"game Logging changes the game's `asked` in `payoff` {LINE}"),
        (Unmoved, {"metric": "external-regret"}, rf"game Unmoved: .* `payoff` {LINE} says that agent \d would get"),
        (Priced, {"metric": "coarse-gap"}, "game Priced: .* also in what `update` took from this round"),
        (Narrow, {}, rf"game Narrow: `bounds` {LINE} says that payoffs lie from 0 to 0.4, but agent"),
        (Modest, {}, rf"game Modest: `best_welfare` {LINE} is 1, but the welfare is 2"),
        (Boastful, {}, "game Boastful: .* is 3, but no outcome has a welfare above 2"),
        (Loaded, {}, rf"game Loaded: .* `realised` {LINE} gives agent \d .* on average"),
        (Count, {}, rf"channel Count is declared to give True or False, but `read` {LINE} gives [234] "),
        (Share, {}, rf"channel Share is declared to give a whole number .* {LINE} gives 0\."),
        (Letters, {}, "channel Letters: its `alphabet` allows 0 to 1"),
        (Meddling, {}, rf"channel Meddling changes the game's `n` in `read` {LINE}"),
        (Negative, {}, rf"channel Negative: `width` {LINE} gives seat \d -1 entries"),
        (Smudged, None, rf"channel Smudged is declared to give a whole number .* `blur` {LINE}"),
        (Resetting, {}, rf"metric Resetting gives another value if `value` {LINE} was also called"),
        (Careless, {"crash": 0.3}, "metric Careless asks for the payoff of an absent agent"),
        (Wordy, {}, rf"metric Wordy: `value` {LINE} must return a number, but gives 'high'"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_broken_one_fails_and_no_run_plays_it(cls, settings, message):
    with pytest.raises(BlindplayError, match=message):
        conforms(cls)
    if settings is not None:  # otherwise play itself tests each value
        with pytest.raises(InputError, match=message):
            vet(run_with(cls, **settings))


def test_a_run_is_refused_only_for_a_promise_that_it_rests_on():
    for cls in (Sharing, Unmoved, Priced, Lottery, Careless):
        assert refuse_broken(run_with(cls)) is None
    with pytest.raises(InputError, match="would get"):
        refuse_broken(make_experiment(Unmoved, "fictitious-play"))
    assert conforms(Sharing) and conforms(Lottery)


def test_a_study_tests_each_of_its_games_and_not_only_the_smallest(tmp_path):
    class Crowd(Game):
        def __init__(self, n):
            self.n, self.k = n, 2

        def payoff(self, play, seat, action):
            return {0: 1.0}[0] * play.counts[action]

        def bounds(self):
            return 0, 3

    with pytest.raises(InputError, match=r"n=4.* payoffs lie from 0 to 3, but agent \d gets 4"):
        blindplay.sweep({"game": Crowd, "n": [3, 4], "rule": "urn"}, tmp_path)


def test_rules_are_told_the_bounds_that_hold_once_agents_are_absent():
    told = [make_experiment("prisoners-dilemma", "urn", **x).groups[0].values["lowest"] for x in ({}, {"crash": 0.5})]
    assert told == [0, -1]


def test_a_generator_in_a_field_would_repeat_itself_and_is_refused():
    class Seeded(Sharing):
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def update(self, play):
            self.luck = self.rng.random()

    with pytest.raises(InputError, match=rf"game Seeded draws from self.rng in `update` {LINE}"):
        blindplay.run(Seeded, "urn", placement="fused")


ADDED = {
    "games": """
from blindplay.games.registry import named
from blindplay.protocols.game import Game

@named("flat")
class Flat(Game):
    '''Pays 2.'''
    n: int
    def __init__(self, n: int = 3):
        self.n, self.k = n, 2
    def payoff(self, play, seat, action):
        return 2.0
""",
    "channels": """
from blindplay.protocols.channel import Channel

class Tick(Channel):
    '''The round.'''
    name = "tick"
    @staticmethod
    def read(game, play, seat, index):
        return play.round
""",
    "metrics": """
from blindplay.protocols.metric import Metric

class Last(Metric):
    '''The last action of the first agent.'''
    name = "last-action"
    def value(self, game, play):
        return play.actions[0]
""",
    "rules": """
from blindplay.protocols.rule import Rule

class Later(Rule):
    '''Moves after round 4.'''
    name, sees = "later", "tick"
    def act(self, rng):
        return self.action
    def learn(self, tick):
        self.action = int(tick >= 4)
""",
}


def test_adding_a_game_a_channel_or_a_metric_to_the_package_takes_one_file(tmp_path):
    package = shutil.copytree(Path(blindplay.__file__).parent, tmp_path / "blindplay")
    for folder, source in ADDED.items():
        (package / folder / "added.py").write_text(source)
    listed = command("list", cwd=tmp_path).stdout
    assert all(name in listed for name in ("flat", "tick", "last-action"))
    options = ["--metric", "last-action", "--rounds", 5, "--trials", 1, "--placement", "fused", "--json"]
    done = command("run", "flat:n=4", "--rule", "later", *options, cwd=tmp_path)
    assert '"last_action_mean": 1.0' in done.stdout and '"welfare_mean": 8.0' in done.stdout, done
