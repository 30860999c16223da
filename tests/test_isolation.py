"""Worlds in which some listeners may know the same must send their host the same bytes.

Most cases run the referee interpreted and the hosts in this process, since compiling each would take seconds.
"""

from contextlib import closing
from dataclasses import fields, replace
from functools import cache
from zlib import crc32

import numpy as np
import pytest
import ray
import worlds
from ray import cloudpickle
from support import Scripted
from worlds import CHANGES, FAMILIES, ROUNDS, channels_of, home_of, knowledge, random_world

from blindplay import Rule
from blindplay.actors.actors import Actors
from blindplay.channels.neighbours import NeighbourCounts
from blindplay.channels.payoffs import OwnPayoff
from blindplay.coordinator.placement import hosts_of
from blindplay.coordinator.ray_session import ray_session
from blindplay.coordinator.setup import make_experiment
from blindplay.engine import layouts, referee_layout
from blindplay.engine.host import Host
from blindplay.engine.lockstep import LocalHosts, play_hosted
from blindplay.engine.messages import HEAR
from blindplay.engine.readings import Readings
from blindplay.engine.referee import Referee
from blindplay.engine.role import Role
from blindplay.engine.team_referee import TeamReferee
from blindplay.protocols.channel import find_channel, named_channels
from blindplay.protocols.definition import Plan, define
from blindplay.protocols.restrictions import Restrictions

TRIES = 25  # to find a world with one kind of change that the listeners may not notice
LIMITS = {
    "noise": {"noise": 0.9},
    "channel_noise": {"noise": "own-count=1"},
    "delay": {"delay": 1},
    "loss": {"loss": 0.5},
    "count_cap": {"count_cap": 2},
    "sample": {"sample": 1},
    "private_labels": {"private_labels": True},
    "idle": {"idle": 0.5},
    "tremble": {"tremble": 0.3},
    "crash": {"crash": 0.4, "crash_round": 3},
    "join": {"join": 0.4, "join_round": 3},
    "revise": {"revise": "one"},
}
EVERY = {"noise": 0.2, "delay": 1, "loss": 0.2, "count_cap": 2, "private_labels": True, "idle": 0.2, "tremble": 0.1}
EVERY |= {"crash": 0.1, "crash_round": 4, "join": 0.1, "join_round": 2}


class Leak(AssertionError):
    pass


def spy_class():
    class Spy(Host):
        """A host takes no arguments when it is created, and learns through these two methods only."""

        def assign(self, role):
            self.received = [cloudpickle.dumps(role)]
            return super().assign(role)

        def step(self, data):
            self.received.append(bytes(data))
            return super().step(data)

        def log(self):
            return self.received

    return Spy


class Listener(Rule):
    def act(self, rng):
        return rng.integers(self.k)


class Sleeper(Rule):
    pick: int

    def start(self, rng):
        self.pick = rng.integers(self.k)

    def act(self, rng):
        return self.pick

    def learn(self, value):
        self.asleep = True


class Other(Scripted):
    """Every world is a mix with a rule that has the listeners' name, and sees what they may not."""

    name, sees = "listener", "action-payoffs"


class OtherOfSample(Other):
    name, sees = "listener", "sampled-counts"


@cache
def plan_of(base, channels):
    cls = type("listener", (base,), {"sees": channels, "__module__": __name__})
    return Plan(define(cls), obstacle="" if base is Sleeper else "it is a test")  # only compiled rules sleep


define_once = cache(define)


def experiment_of(world, listener, limits):
    script = Plan(define_once(OtherOfSample if "sample" in limits else Other), {"script": world.script}, "it is a test")
    rules = [listener if seat in world.seats else script for seat in range(world.game.n)]
    return make_experiment(world.game, rules, rounds=ROUNDS, stop="never", stress=True, **limits)


class WorldReferee(Referee):
    """Real keys are hashes of the game and the seat. They tell nothing, but they would hide the comparison."""

    def key(self, purpose, seat):
        return worlds.current.key(purpose, seat)


@pytest.fixture(autouse=True)
def keys_of_the_world(monkeypatch):
    monkeypatch.setattr(referee_layout, "Referee", WorldReferee)


def received(world, listener, limits):
    """A lone listener is placed as `actors` does it, and several as `pooled` does."""
    worlds.current, experiment = world, replace(experiment_of(world, listener, limits), obstacle="it is a test")
    groups = hosts_of(experiment, "actors" if len(world.seats) == 1 else "pooled", 2)
    (at,) = (at for at, group in enumerate(groups) if world.seats[0] in group.seats)
    hosts = LocalHosts(len(groups))
    hosts.hosts[at] = spy = Spy()
    list(play_hosted(experiment, range(1), groups, hosts))
    return spy.log()


Spy = spy_class()


def look_for_leaks(channels, limits, listeners=1, family=None, rule=Listener, starts=1):
    """Returns the kinds of change that went unnoticed."""
    channels = tuple(find_channel("channel", channel) for channel in channels)
    names, unnoticed, told = [channel.name for channel in channels], set(), []
    rng = np.random.default_rng(crc32(repr((names, limits, listeners)).encode()))
    listener, known = plan_of(rule, channels), (channels, Restrictions(**limits), rule is Sleeper)
    for start in range(starts + 8):
        if start >= starts and any(told) and unnoticed:
            assert all(told) or rule is Sleeper, f"{names} under {limits} tells less than the oracle says"
            return unnoticed
        world = random_world(rng, family or home_of(names[0]), listeners)
        if start == 0:
            received(world, listener, limits)  # a plan remembers what was worked out about it, and is part of a role
        facts, sent = knowledge(world, *known), received(world, listener, limits)
        for change in CHANGES:
            for twin in (change(rng, world) for _ in range(TRIES)):
                if twin == world:
                    continue
                if (others := knowledge(twin, *known)) == facts:
                    if received(twin, listener, limits) != sent:
                        raise Leak(f"{names} under {limits} tells apart\n{world}\n{twin}")
                    unnoticed.add(change)
                    break
                if not any(told) and heard(others) != heard(facts):  # or else equal bytes would prove nothing
                    told.append(received(twin, listener, limits) != sent)
    raise AssertionError(f"found no worlds to compare for {names} under {limits}")


def heard(facts):
    return [fact[2] for fact in facts if isinstance(fact, tuple)]


@pytest.mark.parametrize("channel", named_channels())
def test_each_channel_tells_what_it_declares_and_no_more(channel):
    look_for_leaks([channel], {})
    look_for_leaks([channel], {}, listeners=2)
    look_for_leaks([channel], EVERY)


@pytest.mark.parametrize("name", [x.name for x in fields(Restrictions) if not x.name.endswith("_round")])
def test_each_restriction_withholds_what_it_should(name):
    assert name in LIMITS, f"add the restriction {name} to LIMITS here, and to the oracle in tests/worlds.py"
    look_for_leaks(["own-count"], LIMITS[name], starts=2)
    wide = ["sampled-actions", "sampled-counts"] if name == "sample" else ["all-counts"]
    look_for_leaks([*wide, "own-count"], LIMITS[name], listeners=2)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "dispersion"])
def test_the_common_channels_tell_nothing_of_strangers_or_of_arms_not_pulled(family):
    for channel in {"collided", "own-count", "own-payoff", "action-payoffs"} & {*channels_of(family)}:
        assert worlds.other_moves in look_for_leaks([channel], {}, family=family, starts=2)
    assert worlds.other_game in look_for_leaks(["own-payoff"], {}, family=family, starts=3)


@pytest.mark.parametrize("limits", [{}, {"loss": 0.3, "idle": 0.3, "noise": 0.1, "private_labels": True}])
def test_sleepers_are_woken_only_by_their_own_feedback(limits):
    for listeners in (1, 2):
        assert len(look_for_leaks(["collided"], limits, listeners, rule=Sleeper, starts=3)) > 3
    world, plan = random_world(np.random.default_rng(1), "dispersion", 1), plan_of(Sleeper, ("collided",))
    calm = world._replace(script=world.script[:1] * ROUNDS)
    assert len(received(calm, plan, {})) < ROUNDS + 1 == len(received(calm, plan_of(Listener, ("collided",)), {}))


def test_real_actors_and_the_compiled_referee_leak_nothing():
    """Their streams are the real ones, so the worlds are chosen by hand, and the listener keeps its seat."""
    listener = plan_of(Listener, ("collided", "mdo-bit"))
    limits, rounds = {"delay": 1, "noise": 0.1, "loss": 0.2, "idle": 0.2}, lambda row: (row,) * ROUNDS
    four, five, _ = FAMILIES["dispersion"]
    with ray_session(), closing(Actors()) as actors:
        actors.agents = [spy := ray.remote(num_cpus=0)(spy_class()).remote()]

        def play(game, row):
            experiment = experiment_of(worlds.World(game, (2,), rounds(row), 0, 0), listener, limits)
            groups = sorted(experiment.groups, key=lambda group: 2 not in group.seats)
            list(actors.play(replace(experiment, root=7), range(20), groups))
            return ray.get(spy.log.remote())

        plain = play(four, (0, 0, 0, 0))
        assert len(plain) == ROUNDS + 1
        assert play(five, (0, 0, 0, 0, 0)) == plain
        assert plain != play(four, (1, 0, 0, 0)) == play(four, (0, 0, 0, 1))


def after_delivery(leak):
    def plant(patch):
        class Leaky(TeamReferee):
            honest, tell = TeamReferee.deliver, leak

            def deliver(self, messages, referee):
                self.honest(messages, referee)
                for place in range(messages.count):
                    self.tell(messages, referee, messages.who[place], self.seat(messages.who[place]))

        patch(layouts, "TeamReferee", Leaky)

    return plant


@after_delivery
def seat_in_a_message(self, messages, referee, agent, seat):
    if len(messages.orders) and messages.round == 1:
        messages.about = seat


@after_delivery
def n_under_restrictions(self, messages, referee, agent, seat):
    if len(messages.orders) and messages.round == 1:
        messages.about = referee.play.n


@after_delivery
def feedback_to_the_idle(self, messages, referee, agent, seat):
    messages.orders[agent] |= HEAR * (messages.round > 1 and referee.sits_out(seat))


@after_delivery
def feedback_to_the_absent(self, messages, referee, agent, seat):
    messages.orders[agent] |= HEAR * (messages.round > 1 and not referee.present(seat, messages.round))


@after_delivery
def lost_feedback(self, messages, referee, agent, seat):
    messages.orders[agent] |= HEAR * (messages.round > 1)


@after_delivery
def late_feedback_on_time(self, messages, referee, agent, seat):
    messages.slot = (messages.round - 1) % len(messages.played)


@after_delivery
def true_action(self, messages, referee, agent, seat):
    messages.played[0, agent] = referee.play.actions[seat]


def replacing(module, cls, **methods):
    return lambda patch: patch(module, cls.__name__, type(cls.__name__, (cls,), methods))


def unrestricted_entry(self, referee, seat, index, source):
    return referee.play.counts[referee.play.actions[seat]]


def seats_in_every_role(patch):
    honest = Role.of
    patch(Role, "of", lambda experiment, group: replace(honest(experiment, group), seats=group.seat_array))


class OfEveryone(NeighbourCounts):
    name = "neighbour-counts"

    @staticmethod
    def read(game, play, seat, index):
        return game.around(play, seat, index) + (play.counts[index] > 2)


class OfEveryArm(OwnPayoff):
    name = "own-payoff"

    @staticmethod
    def read(game, play, seat, index):
        return game.paid(play, seat, play.actions[seat]) + game.means.sum()


raw = replacing(layouts, Readings, entry=unrestricted_entry)
any_move_wakes = replacing(layouts, Readings, changed=lambda self, referee, agent, seat: referee.play.is_mdo())
PLANTED = {
    "the seat in a message": (seat_in_a_message, ["own-count"], LIMITS["loss"], {}),
    "the seat in the role": (seats_in_every_role, ["own-count"], {}, {}),
    "n, only under restrictions": (n_under_restrictions, ["own-count"], LIMITS["tremble"], {}),
    "feedback to the idle": (feedback_to_the_idle, ["own-count"], LIMITS["idle"], {}),
    "feedback to the absent": (feedback_to_the_absent, ["all-counts", "own-count"], LIMITS["join"], {"listeners": 2}),
    "lost feedback": (lost_feedback, ["own-count"], LIMITS["loss"], {}),
    "late feedback on time": (late_feedback_on_time, ["own-count"], LIMITS["delay"], {}),
    "counts past the cap": (raw, ["own-count"], LIMITS["count_cap"], {}),
    "counts without noise": (raw, ["own-count"], LIMITS["channel_noise"], {}),
    "true labels": (true_action, ["own-count"], LIMITS["private_labels"], {}),
    "sleepers woken by others": (any_move_wakes, ["collided"], {}, {"rule": Sleeper}),
    "rules of one name as one": (lambda patch: patch(Plan, "identity", "same"), ["collided"], {}, {}),
    "the colours of strangers": (lambda patch: None, [OfEveryone], {}, {}),
    "the means of other arms": (lambda patch: None, [OfEveryArm], {}, {"family": "bandits"}),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_leak_is_caught(name, monkeypatch):
    plant, channels, limits, options = PLANTED[name]
    plant(monkeypatch.setattr)
    with pytest.raises(Leak):
        look_for_leaks(channels, limits, **options, starts=3)


def test_planting_alone_is_no_leak(monkeypatch):
    after_delivery(lambda self, messages, referee, agent, seat: None)(monkeypatch.setattr)
    look_for_leaks(["own-count"], LIMITS["loss"], starts=3)
