"""Small scripted worlds, and a plain-Python oracle of all that some listeners in one may know.

The oracle shares only the random generator and the channels' noise with the engine. For a channel that READINGS lacks,
it takes the channel's own `read` at its word.
"""

import inspect
from collections import Counter
from functools import cache
from typing import NamedTuple
from zlib import crc32

import networkx as nx
import numpy as np

from blindplay import Game, NormalForm, Play, Rng, load_game, permute
from blindplay.engine.referee import AGENT, GAME, IDLE, LABELS, LOSS, NOISE, REVISION, SAMPLE, TREMBLE, TURNOVER
from blindplay.games.colouring import Colouring
from blindplay.protocols.channel import named_channels, noise_of
from blindplay.protocols.streams import derive, mix, scale, skip


class Table(NormalForm):
    """A game of the user's takes another path through the referee."""


ROUNDS = 4  # so there is feedback on three
GRAPHS = [[(0, 1), (1, 2), (2, 3)], [(0, 1), (1, 2), (2, 3), (3, 0)], [(0, 1), (1, 2), (2, 3), (3, 4), (2, 4)]]
# Within a family agents have as many actions, and nothing else about the game is theirs to know.
FAMILIES = {
    "dispersion": ["dispersion:n=4,k=3", "dispersion:n=5,k=3", "dispersion:n=4,k=3,payoff=common"],
    "colouring": [Colouring(nx.Graph(edges), k=3) for edges in GRAPHS],
    "minority": ["minority:n=5,memory=1", "minority:n=7,memory=1", "minority:n=5,memory=1,history=random"],
    "bandits": [
        "bandits:n=3,means=0.5+0.5+0.5",
        "bandits:n=4,means=0.2+0.5+0.9",
        "bandits:means=0.5+0.5+0.9;0.1+0.5+0.5;0.5+1+0.5",
    ],
    "table": [Table(np.random.default_rng(seed).integers(2, size=(2, 2, 2, 3))) for seed in range(3)],
}
FAMILIES = {name: [load_game(game) for game in games] for name, games in FAMILIES.items()}


def channels_of(family):
    """The names of all channels that can be heard in it."""
    game = FAMILIES[family][0]
    bases = {name: dict(game.bases).get(name) or x.basis for name, x in named_channels().items()}
    return [
        name for name, x in named_channels().items() if not ({name, bases[name]} & {*game.hides} or x.objection(game))
    ]


def home_of(channel):
    """The first family in which it can be heard."""
    homes = [family for family in FAMILIES if channel in channels_of(family)]
    assert homes, f"no game in FAMILIES (tests/worlds.py) gives the channel {channel}: add a few small ones that do"
    return homes[0]


class World(NamedTuple):
    """Listeners draw their actions, and the others follow the script.

    A listener's streams go by its place in `seats`, so that it can be moved to another seat without noticing.
    """

    game: Game
    seats: tuple[int, ...]  # of the listeners, ascending
    script: tuple[tuple[int, ...], ...]  # [round - 1][seat], for more seats than any game has
    own: int  # decides the listeners' own draws, ...
    luck: int  # ... and all of the referee's

    def key(self, purpose, seat):
        if purpose not in (GAME, REVISION, TURNOVER):
            seat = self.seats.index(seat) if seat in self.seats else len(self.seats) + seat
        return _key(self.own if purpose == AGENT else self.luck, purpose, int(seat))

    def rng(self, purpose, seat, counter):
        return Rng(skip(self.key(purpose, seat), counter))


@cache
def _key(*numbers):
    return derive(derive(*numbers[:2]), numbers[2])


def random_world(rng, family, listeners):
    game = FAMILIES[family][0]
    script = tuple(map(tuple, rng.integers(game.k, size=(ROUNDS, 8)).tolist()))
    return World(game, _seats(rng, game, listeners), script, *rng.integers(2**31, size=2).tolist())


def _seats(rng, game, count):
    return tuple(sorted(rng.choice(game.n, count, replace=False).tolist()))


def other_moves(rng, world):
    script = np.array(world.script)
    for _ in range(rng.integers(1, 4)):
        script[rng.integers(ROUNDS - 1), rng.choice(sorted({*range(world.game.n)} - {*world.seats}))] = rng.integers(
            world.game.k
        )
    return world._replace(script=tuple(map(tuple, script.tolist())))


def swapped_moves(rng, world):
    script, round = list(world.script), rng.integers(ROUNDS - 1)
    order = rng.permutation([seat for seat in range(world.game.n) if seat not in world.seats]).tolist()
    moves = dict(zip(sorted(order), order, strict=True))
    script[round] = tuple(script[round][moves.get(seat, seat)] for seat in range(8))
    return world._replace(script=tuple(script))


def other_seats(rng, world):
    """The others keep their scripts, and close ranks."""
    seats = _seats(rng, world.game, len(world.seats))
    old, new = ([*own, *(seat for seat in range(8) if seat not in own)] for own in (world.seats, seats))
    script = tuple(tuple(row[old[new.index(seat)]] for seat in range(8)) for row in world.script)
    return world._replace(seats=seats, script=script)


def other_game(rng, world):
    (games,) = (games for games in FAMILIES.values() if world.game in games)
    others = [game for game in games if game is not world.game and game.n > max(world.seats)]
    return other_moves(rng, world._replace(game=others[rng.integers(len(others))]))


def other_luck(rng, world):
    return world._replace(luck=int(rng.integers(2**31)))


CHANGES = [other_moves, swapped_moves, other_seats, other_game, other_luck]


def _neighbours(game, seat):
    return game.neighbours[game.starts[seat] : game.starts[seat + 1]].tolist()


def _meets(game, actions, seat, action):
    """How many others it would meet there."""
    others = _neighbours(game, seat) if game.kind == "colouring" else {*range(game.n)} - {seat}
    return sum(actions[other] == action for other in others)


def _counts(game, actions):
    return [Counter(actions)[action] for action in range(game.k)]


def _paid(game, actions, seat, action):
    """None leaves it to the game."""
    if game.kind == "bandits":
        return _yield(game, seat, action) * (not _meets(game, actions, seat, action))
    if game.kind == "colouring" or getattr(game, "selfishness", 0) == 1:
        return 1 / (1 + _meets(game, actions, seat, action))


def _yield(game, seat, arm):
    row = seat % len(game.means)
    return float(Rng(skip(game.luck, row * game.k + arm)).random() < game.means[row, arm])


def _smaller_side(game, actions):
    """None leaves a tie, or a history that is drawn, to the game."""
    if game.real and actions.count(0) != actions.count(1):
        return int(actions.count(1) < actions.count(0))


# Entry i of what seat s hears, when everybody's actions are a, with -1 for the absent.
READINGS = {
    "mdo-bit": lambda game, a, s, i: max(_counts(game, a)) - min(_counts(game, a)) < 2,
    "collided": lambda game, a, s, i: _meets(game, a, s, a[s]) > 0,
    "own-count": lambda game, a, s, i: _meets(game, a, s, a[s]) + 1,
    "singles": lambda game, a, s, i: a.count(i) == 1,
    "all-counts": lambda game, a, s, i: a.count(i),
    "sampled-actions": lambda game, a, s, i: i,
    "sampled-counts": lambda game, a, s, i: a.count(i),
    "full-profile": lambda game, a, s, i: a[i],
    "own-payoff": lambda game, a, s, i: _paid(game, a, s, a[s]),
    "action-payoffs": _paid,
    "attendance": lambda game, a, s, i: a.count(1) - a.count(0),
    "history": lambda game, a, s, i: _smaller_side(game, a),
    "neighbour-counts": _meets,
    "neighbour-actions": lambda game, a, s, i: a[_neighbours(game, s)[i]],
    "arm-draw": lambda game, a, s, i: _yield(game, s, a[s]),
}


def knowledge(world, channels, limits, sleeps=False):
    """For each listener: the widths of its readings, and for each round (it has crashed, it acts, what it hears)."""
    n, k, game = world.game.n, world.game.k, world.game.fresh()
    crashing, joining = limits.turnover(n)
    order = [permute(world.key(TURNOVER, 0), place, n, False) for place in range(n)] if limits.shock else []
    first = [limits.join_round if seat in order[:joining] else 1 for seat in range(n)]
    gone = [limits.crash_round if seat in order[len(order) - crashing :] else 99 for seat in range(n)]

    def happens(purpose, seat, round, chance):
        return chance > 0 and world.rng(purpose, seat, round).random() < chance

    game.start(Rng(world.key(GAME, 1)))
    known, readings, meant = [[_width(x, game, seat, limits) for x in channels] for seat in world.seats], {}, [0] * n
    for round in range(1, ROUNDS + 1):
        here, actions, played = [first[seat] <= round < gone[seat] for seat in range(n)], [], []
        turns = world.rng(REVISION, 0, round)
        turn = next(seat for seat in iter(lambda turns=turns: turns.integers(n), None) if here[seat])
        for seat in range(n):
            idle = round > first[seat] and happens(IDLE, seat, round, limits.idle)
            acts = here[seat] and not idle and (limits.revise == "all" or round == first[seat] or turn == seat)
            if seat in world.seats:
                about = round - 1 - limits.delay
                deaf = idle or not here[seat] or about < first[seat] or happens(LOSS, seat, about, limits.loss)
                known.append((round >= gone[seat], acts, None if deaf else readings[about, seat]))
            if acts and seat in world.seats:
                meant[seat] = world.rng(AGENT, seat, 0 if sleeps else 2 * round).integers(k)
            elif acts:
                meant[seat] = world.script[round - first[seat]][seat]
            shake = limits.tremble and world.rng(TREMBLE, seat, round)
            played.append(shake.integers(k) if shake and shake.random() < limits.tremble else meant[seat])
            actions.append(_labels(world, seat, limits)[played[seat]] if here[seat] else -1)
        play = Play.of([action % (k + 1) for action in actions], k, game.allows_absence)
        play.round, play.key = round, world.key(GAME, 0)
        game.update(play, *[Rng(skip(world.key(GAME, 2), round))] * _draws(type(game)))
        for seat in world.seats:
            if here[seat] and round < ROUNDS:
                heard = [_reading(world, x, game, play, actions, seat, limits) for x in channels]
                readings[round, seat] = played[seat], heard
    return known


@cache
def _draws(cls):
    return "rng" in inspect.signature(cls.update).parameters


def _labels(world, seat, limits):
    """The true action behind each of its own numbers."""
    k, key = world.game.k, world.key(LABELS, seat)
    return [permute(key, own, k, False) if limits.private_labels else own for own in range(k)]


def _width(channel, game, seat, limits):
    if channel.entries == "own":
        return int(channel.width(game, seat))
    return {"one": 1, "action": game.k, "agent": game.n, "sample": min(game.k, limits.sample or 2)}[channel.entries]


def _reading(world, channel, game, play, actions, seat, limits):
    labels, width, k = _labels(world, seat, limits), _width(channel, game, seat, limits), game.k
    sources = labels if channel.entries == "action" else list(range(max(width, k)))
    for place in range(width * (channel.entries == "sample")):
        pick = place + scale(derive(derive(world.key(SAMPLE, seat), play.round), place), k - place)
        sources[place], sources[pick] = sources[pick], sources[place]
    values = []
    for place, source in enumerate(sources[:width]):
        value = READINGS.get(channel.name, lambda *_: None)(game, actions, seat, source)
        value = channel.read(game, play, seat, source) if value is None else value
        value = labels.index(value) if channel.names_actions and value >= 0 else value
        if noise := limits.noise_on(channel.name):
            key = skip(world.key(NOISE + crc32(channel.name.encode()), seat), play.round)
            value = noise_of(channel)(value, noise, k, Rng(key if channel.entries == "one" else skip(mix(key), place)))
        values.append(min(value, limits.count_cap) if channel.cappable and limits.count_cap else value)
    return values
