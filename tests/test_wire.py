"""The messages between the referee and its hosts, and the connection that carries them."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from multiprocessing import AuthenticationError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindplay import Channel, Rule
from blindplay.actors import wire
from blindplay.coordinator.setup import make_experiment
from blindplay.engine.layouts import messages_layout, team_referee_layouts
from blindplay.engine.lockstep import LocalHosts, play_hosted
from blindplay.engine.mail import Contents, Mailbox
from blindplay.engine.messages import HEAR
from blindplay.engine.packing import PACK_FEEDBACK, UNPACK_FEEDBACK
from blindplay.engine.role import Role
from blindplay.engine.scores import scores_of
from blindplay.protocols.errors import BlindplayError
from blindplay.protocols.messages import HEADER, decode_fault, encode_fault


@pytest.fixture
def listening():
    listener = wire.Listener(wire.LOOPBACK)
    with ThreadPoolExecutor(1) as pool:
        yield listener.invitation, pool.submit(listener.accept)


def test_only_the_key_joins_and_then_nothing_listens(monkeypatch, listening):
    invitation, accepted = listening
    monkeypatch.setattr(wire, "PROOF_SECONDS", 1)
    with pytest.raises(AuthenticationError):
        wire.connect(invitation._replace(key=bytes(32)))
    with socket.create_connection(invitation[:2]) as garbage, socket.create_connection(invitation[:2]):  # one is silent
        garbage.sendall(b"GET / HTTP/1.1\r\n\r\n")
        with closing(wire.connect(invitation)) as near, closing(accepted.result()) as far:
            near.send_bytes(b"feedback")
            assert far.recv_bytes() == b"feedback"
    with pytest.raises(ConnectionRefusedError):
        wire.connect(invitation)


def test_each_connection_has_its_own_key():
    listeners = [wire.Listener(wire.LOOPBACK) for _ in range(2)]
    assert listeners[0].invitation.key != listeners[1].invitation.key
    for listener in listeners:
        listener.socket.close()


def test_messages_of_any_size_cross_and_a_closed_end_is_noticed(listening):
    invitation, accepted = listening
    messages = [np.random.default_rng(size).bytes(size) for size in (0, 1, wire.SMALL, 2**24)]
    with closing(wire.connect(invitation)) as near, ThreadPoolExecutor(1) as pool:

        def echo():
            with closing(accepted.result()) as far:
                for _ in messages:
                    far.send_bytes(far.recv_bytes())

        pool.submit(echo)
        for message in messages:
            near.send_bytes(message)
            assert near.recv_bytes() == message
        with pytest.raises(ConnectionError):
            near.recv_bytes()


def test_a_fault_keeps_its_text():
    assert decode_fault(encode_fault("ValueError: é \udc80", 3, 5)) == ("ValueError: é \\udc80", 3, 5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from(["freeze", "basic-simple", "q-learning"]))
def test_only_what_is_due_crosses(seed, rule):
    """The referee's messages are full of noise. The host's must hold the permitted entries, and zeros elsewhere."""
    rng, trials = np.random.default_rng(seed), 4
    experiment = make_experiment("dispersion:n=5", rule, delay=2, loss=0.5)
    (group,) = experiment.groups
    far, near = messages_layout(Role.of(experiment, group)), team_referee_layouts(experiment, group)[1]
    source, target = rng.integers(1, 256, (trials, near.size), np.uint8), np.zeros((trials, far.size), np.uint8)
    ours = {name: near.view(source, name) for name in ("round", "count", "who", "slot", "orders", "played")}
    ours["round"][:], ours["slot"][:], ours["count"][:] = 7, 2, [3, 0, 5, 1]
    ours["who"][:] = [rng.permutation(5) for _ in range(trials)]
    ours["orders"][:] = rng.integers(4, size=(trials, 5))
    live, called = np.array([0, 1, 2], np.int32), np.zeros(trials, np.int32)
    sender = Mailbox(Contents(near), source, np.zeros(trials, np.int32), live)
    sender._data[:] = rng.bytes(len(sender._data))  # as if from earlier messages
    message = sender.write(PACK_FEEDBACK, 3)
    assert Mailbox(Contents(far), target, called).read(UNPACK_FEEDBACK, message)  # which uses up every byte
    assert called.tolist() == [0, 2, 0, 0]

    expected = np.zeros_like(target)
    for trial in 0, 2:
        who = ours["who"][trial, : ours["count"][trial]]
        hearing = who[ours["orders"][trial, who] & HEAR > 0]
        copies = [0] * len(hearing) if near.parts["feedback"].given["shared"] else hearing
        for name, index in {"round": (), "count": (), "about": (), "who": slice(len(who)), "orders": who}.items():
            far.view(expected[trial], name)[index] = near.view(source[trial], name)[index]
        for name, index in {"played": hearing, "feedback.values": copies}.items():
            far.view(expected[trial], name)[0, index] = near.view(source[trial], name)[2, index]
    assert np.array_equal(target, expected)


class Uneven(Channel):
    dtype = "int"

    @staticmethod
    def width(game, seat):
        return seat % 3

    @staticmethod
    def read(game, play, seat, index):
        return 0


class Listener(Rule):
    sees = Uneven

    def act(self, rng):
        return 0


@pytest.mark.parametrize(("limits", "heard"), [({}, [1, 2, 3, 4]), ({"loss": 0.5}, [0, 2, 3, 4])])
def test_readings_of_unequal_widths_cross_whole(limits, heard):
    experiment = make_experiment("dispersion:n=5", Listener, **limits)
    (group,) = experiment.groups
    far, near = messages_layout(Role.of(experiment, group)), team_referee_layouts(experiment, group)[1]
    source, target, first = near.allocate(), far.allocate(), np.zeros(1, np.int32)
    for name, value in {"round": 2, "count": 5, "who": [4, 3, 2, 1, 0], "feedback.values": [1, 2, 3, 4]}.items():
        near.view(source, name)[...] = value
    if limits:
        near.view(source, "orders")[:] = [HEAR, 0, HEAR, HEAR, HEAR]
    message = Mailbox(Contents(near), source[None], first, first).write(PACK_FEEDBACK, 1)
    assert Mailbox(Contents(far), target[None], first).read(UNPACK_FEEDBACK, message)
    assert far.view(target, "feedback.values").ravel().tolist() == heard


def with_number(message, dtype, offset, value):
    number = np.array(value, dtype).tobytes()
    return message[:offset] + number + message[offset + len(number) :]


GARBLINGS = {
    "round": lambda reply: with_number(reply, np.int64, 0, 99),
    "section": lambda reply: with_number(reply, np.int64, 16, 2**40),
    "spare": lambda reply: reply + bytes(1),
    "short": lambda reply: reply[:-4],
    "huge": lambda reply: reply + bytes(10**5),
    "count": lambda reply: with_number(reply, np.int64, HEADER.size, 10**9),
    "agent": lambda reply: with_number(reply, np.int32, len(reply) - 4, -1),
}


@pytest.mark.parametrize("garbling", GARBLINGS)
def test_a_garbled_reply_is_refused(garbling):
    experiment, hosts = make_experiment("dispersion:n=4", "freeze"), LocalHosts(1)
    step = hosts.hosts[0].step
    hosts.hosts[0].step = lambda data: GARBLINGS[garbling](step(data))
    with pytest.raises(BlindplayError, match="garbled"):
        scores_of(play_hosted(experiment, range(2), experiment.groups, hosts))
