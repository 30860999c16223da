"""Records every byte that a real agent actor receives, in worlds that differ only in what its channel hides."""

from contextlib import closing
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import ray
from ray import cloudpickle
from support import Scripted

from blindplay import Additive, Colouring, Rule
from blindplay.actors.actors import Actors
from blindplay.coordinator.ray_session import ray_session
from blindplay.coordinator.setup import make_experiment
from blindplay.engine.host import Host
from blindplay.protocols.channel import named_channels

CAPS = [name for name, channel in named_channels().items() if not channel.basis]


def spy_class():
    class Spy(Host):
        """A host takes no arguments when it is created, and is reached through these methods only."""

        received = ()

        def assign(self, role):
            self.received = [cloudpickle.dumps(role)]
            return super().assign(role)

        def step(self, data):
            self.received.append(data)
            return super().step(data)

        def log(self):
            return self.received

    return Spy


class Other(Scripted):
    sees = "own-payoff"  # which no game hides


def listener(channel):
    class Listener(Rule):
        sees = channel

        def act(self, rng):
            return 0

    return Listener


@pytest.fixture(scope="module")
def received():
    with ray_session(), closing(Actors()) as actors:
        actors.agents = [spy := ray.remote(num_cpus=0)(spy_class()).remote()]

        def play(rule, game, others, **limits):
            script = Other(script=np.array([[0, *row] for row in others]))
            rules = [rule] + [script] * len(others[0])
            experiment = make_experiment(game, rules, rounds=len(others) + 1, stop="never", **limits)
            # Streams are keyed by a hash of the game. The hash tells nothing, but it would hide the comparison.
            list(actors.play(replace(experiment, root=7), range(3), experiment.groups))
            return ray.get(spy.log.remote())

        yield play


def additive(own, others):
    return Additive([[own, others], [[0, 5], others]])


# The listener always plays 0. For each channel: a world, one with other hidden facts, and one that differs visibly.
FOUR, FIVE, COMMON = "dispersion:n=4,k=4", "dispersion:n=5,k=4", "dispersion:n=4,k=4,payoff=common"
WORLDS = {
    "mdo-bit": [(FOUR, [[0, 0, 0], [1, 2, 3]]), (FIVE, [[1, 1, 2, 2], [0, 3, 2, 1]]), (FOUR, [[1, 2, 3], [1, 2, 3]])],
    "collided": [(FOUR, [[0, 1, 1], [1, 2, 3]]), (FIVE, [[0, 0, 0, 0], [2, 2, 2, 2]]), (FOUR, [[0, 1, 1], [0, 2, 3]])],
    "own-count": [(FOUR, [[0, 1, 1], [1, 2, 3]]), (FIVE, [[3, 2, 1, 0], [2, 2, 2, 2]]), (FOUR, [[0, 0, 1], [1, 2, 3]])],
    "singles": [(FOUR, [[0, 1, 1], [1, 2, 2]]), (FIVE, [[0, 0, 0, 0], [3, 3, 1, 3]]), (FOUR, [[0, 1, 2], [1, 2, 2]])],
    "all-counts": [(FOUR, [[0, 1, 1], [1, 2, 3]]), (COMMON, [[1, 1, 0], [3, 1, 2]]), (FOUR, [[0, 2, 2], [1, 2, 3]])],
    "full-profile": [(FOUR, [[0, 1, 1], [1, 2, 3]]), (COMMON, [[0, 1, 1], [1, 2, 3]]), (FOUR, [[1, 1, 0], [1, 2, 3]])],
    "own-payoff": [
        (additive([1, 2], [3, 4]), [[0], [1]]),
        (additive([1, 9], [-70, 80]), [[0], [1]]),
        (additive([1, 2], [3, 4]), [[1], [1]]),
    ],
}
# The attendance hides how many play and who chose what, and the history also hides the margin.
FEW, MORE = "minority:n=3", "minority:n=5"
WORLDS["attendance"] = [(FEW, [[1, 1], [0, 1]]), (MORE, [[0, 1, 1, 1], [1, 1, 0, 0]]), (FEW, [[1, 1], [0, 0]])]
WORLDS["history"] = [(FEW, [[1, 1], [0, 1]]), (MORE, [[1, 1, 1, 1], [0, 0, 0, 0]]), (FEW, [[1, 1], [1, 1]])]
# On both graphs the listener's neighbours are 1 and 2. All else differs.
PATH, KITE = (Colouring(nx.Graph([(0, 1), (0, 2), *rest]), k=3) for rest in ([(2, 3)], [(1, 2), (1, 3), (3, 4)]))
# Other arms' means, other players' rows, and who else pulled its arm are all hidden.
WORLDS["arm-draw"] = [
    ("bandits:n=3,means=0.5+0.1+0.9", [[0, 1], [1, 2]]),
    ("bandits:means=0.5+1+0;1+1+1;0+0.3+0", [[2, 2], [0, 0]]),
    ("bandits:n=3,means=1+0.1+0.9", [[0, 1], [1, 2]]),
]
WORLDS["neighbour-counts"] = [(PATH, [[0, 1, 1]] * 2), (KITE, [[1, 0, 0, 2]] * 2), (PATH, [[0, 2, 1]] * 2)]
WORLDS["neighbour-actions"] = [(PATH, [[0, 1, 1]] * 2), (KITE, [[0, 1, 0, 2]] * 2), (PATH, [[1, 0, 1]] * 2)]


@pytest.mark.parametrize("channel", CAPS)
def test_hidden_facts_change_no_byte(received, channel):
    rule = listener(channel)
    plain, hidden, visible = (received(rule, *world) for world in WORLDS[channel])
    assert len(plain) == 4
    assert plain == hidden
    assert plain != visible


@pytest.mark.parametrize("channel", ["collided", "own-count", "own-payoff", "action-payoffs"])
def test_a_vertex_hears_nothing_of_those_who_are_not_its_neighbours(received, channel):
    worlds = (PATH, [[2, 1, 1]] * 2), (KITE, [[1, 2, 0, 0]] * 2), (PATH, [[0, 1, 1]] * 2)
    rule = listener(channel)
    plain, hidden, visible = (received(rule, *world) for world in worlds)
    assert plain == hidden != visible


@pytest.mark.parametrize("limits", [{"loss": 1}, {"delay": 2}, {"count_cap": 1}])
def test_feedback_that_is_lost_not_yet_due_or_capped_is_not_sent(received, limits):
    rule = listener("own-count")
    plain, _, visible = (received(rule, *world, **limits) for world in WORLDS["own-count"])
    assert plain == visible


def test_a_sleeper_is_woken_only_by_its_own_feedback(received):
    calm, hidden, woken = ([[1, 1, 1], row, [1, 1, 1]] for row in ([1, 1, 1], [2, 2, 2], [0, 1, 1]))

    class Sleeper(listener("collided")):
        def learn(self, collided):
            self.asleep = True

    logs = [received(Sleeper, FOUR, others) for others in (calm, hidden, woken)]
    assert logs[0] == logs[1]
    assert [len(log) for log in logs] == [3, 3, 5]
