"""Building games from names and arrays, and how they treat absent agents."""

import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

from blindplay.games.additive import Additive
from blindplay.games.catalog import load_game
from blindplay.games.partial import PartialDispersion
from blindplay.games.weighted import WeightedDispersion
from blindplay.protocols.errors import InputError
from blindplay.protocols.play import Play

NAMES = [
    "niches:n=3,k=2,seed=4",
    "niches:n=3,aligned=true",
    "anti-battle-of-the-sexes",
    "three-founders",
    "matching-pennies",
    "weighted:n=3,k=2",
    "weighted:weights=3+2.5+1e+20,k=2",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_game_survives_its_name_and_a_read_only_pickle(name):
    game = load_game(name)
    assert load_game(game.name).fingerprint == game.fingerprint
    buffers = []
    data = pickle.dumps(game, 5, buffer_callback=buffers.append)
    copy = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert np.array_equal(copy.payoffs([1] * game.n), game.payoffs([1] * game.n))


@pytest.mark.parametrize("name", ["niches:n=3", "weighted:n=3", "additive:n=3"])
def test_the_seed_picks_the_game(name):
    assert len({load_game(name, seed=seed).fingerprint for seed in (0, 1, 1, 2)}) == 3


def test_payoffs():
    assert load_game("weighted:weights=3+1+2,k=2").payoffs([0, 0, 1]).tolist() == [0.75, 0.25, 1]
    assert PartialDispersion([[0.25, 0], [0, 2], [0, 3]]).payoffs([0, 0, 1]).tolist() == [0.75, 0.5, 4]


@pytest.mark.parametrize(
    ("full", "rest"),
    [
        (WeightedDispersion([9, 3, 2, 1], 2), WeightedDispersion([3, 2, 1], 2)),
        (PartialDispersion([0.3, 0], 4), PartialDispersion([0.3, 0], 3)),
        (PartialDispersion([[9, 0], [0.3, 0], [0, 0.3], [0, 0]]), PartialDispersion([[0.3, 0], [0, 0.3], [0, 0]])),
    ],
)
def test_an_absent_agent_leaves_the_game_of_the_rest(full, rest):
    for profile in itertools.product(range(2), repeat=3):
        play, expected = Play.of([2, *profile], 2), rest.play(profile)
        full.update(play)
        assert [full.payoff(play, i + 1, a) for i, a in enumerate(profile)] == rest.payoffs(profile).tolist()
        assert (full.at_goal(play), full.welfare(play)) == (rest.at_goal(expected), rest.welfare(expected))


def test_arrays_are_games_and_stay_the_callers():
    first, second = np.arange(6.0).reshape(3, 2), -np.arange(6.0).reshape(3, 2)
    table = np.stack([first, second], -1)
    games = [load_game(form) for form in (table, (first, second), table.tolist())]
    table[2, 0] = first[2, 0] = 99
    for game in games:
        assert game.action_counts.tolist() == [3, 2]
        assert game.payoffs([2, 0]).tolist() == [4, -4]
        with pytest.raises(InputError, match="at most 1"):
            game.payoffs([0, 2])


def test_a_square_pair_of_arrays_is_one_per_agent():
    first, second = np.array([[1, 4], [0, 3]]), np.array([[1, 0], [4, 3]])
    assert load_game((first, second)).payoffs([0, 1]).tolist() == [4, 0]
    with pytest.raises(InputError, match="could be one table or an array per agent"):
        load_game([first.tolist(), second.tolist()])


def test_padding_is_no_action():
    game = Additive([[[1, 2, 3], [0, 0, 0]], [[-5], [-1]]]).set_names([["a", "b", "c"], ["x"]])
    assert game.dominant().tolist() == [[False, False, True], [True, False, False]]
    assert (game.bounds(), game.best_welfare(), game.label(1, 0)) == ((-4, -1), -3, "x")
    assert game.fingerprint != Additive(game.matrices).fingerprint


def test_labels_tell_actions_apart():
    game = load_game("dispersion:n=4").set_names(["a", "a", "", "a (1)"])
    assert [game.label(3, action) for action in range(4)] == ["a (1) (1)", "a (2)", "3", "a (1) (4)"]


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("additive:n=100000", "limit"),
        ("niches:n=100000", "limit"),
        ("weighted:n=1e9", "limit"),
        ("weighted:n=2,k=1e9", "k must be at most"),
        ("weighted", "needs n or weights"),
        ("weighted:weights=1+0", "above 0"),
        ("weighted:weights=1+x", "finite number"),
        ("weighted:weights=1+2,n=3", "2 weights"),
        ("weighted:weights=1+2,seed=3", "seed"),
        ("niches:n=2,strenght=1", "did you mean 'strength'"),
        ("three-founder", "did you mean 'three-founders'"),
        ("missing.nfg", "cannot read missing.nfg"),
        (np.zeros((2, 2)), "shape"),
        (np.zeros((0, 2, 2)), "shape"),
        (np.full((2, 2, 2), np.nan), "finite"),
        (np.full((2, 2, 2), 1j), "real numbers"),
        (np.broadcast_to(0.0, (10**5, 10**5, 2)), "limit"),
        ([[1, 2], [3]], "rectangular"),
        (None, "a game is a name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_games_are_refused(game, message):
    with pytest.raises(InputError, match=message):
        load_game(game)


def test_options_are_never_ignored():
    with pytest.raises(InputError, match="only a named game"):
        load_game(np.zeros((2, 2, 2)), n=3)


def test_listing_games_imports_nothing_heavy():
    code = "import sys; from blindplay.games.catalog import named_games; named_games(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "blindplay.games.weighted" in modules and not {"scipy", "numba", "ray", "rich"} & set(modules)
