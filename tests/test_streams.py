import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import actions_of, fused

from blindplay import Game, Play
from blindplay.protocols.streams import Rng, derive, permute, skip


def test_the_generator_is_splitmix64():
    def reference(state):
        while True:
            state = (state + 0x9E3779B97F4A7C15) % 2**64
            z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
            yield z ^ z >> 31

    rng = Rng(1234567)
    assert [rng.bits() % 2**64 for _ in range(50)] == list(itertools.islice(reference(1234567), 50))


def test_compiled_code_draws_what_python_draws():
    result = fused("dispersion:n=3,k=1000", "naive", 2, stop="never", rounds=1, record=1, record_actions=True)
    keys = [[derive(derive(derive(result.experiment.root, trial), 0), seat) for seat in range(3)] for trial in range(2)]
    assert actions_of(result)[:, 0].tolist() == [[Rng(skip(key, 2)).integers(1000) for key in row] for row in keys]


@pytest.mark.parametrize("axis", ["trial", "round", "seat", "seed", "game"])
def test_neighbouring_streams_are_independent(axis):
    def play(seed=0, game="dispersion:n=40,k=16"):
        return actions_of(fused(game, "naive", 60, stop="never", rounds=60, seed=seed, record=1, record_actions=True))

    one = play()
    if axis in ("seed", "game"):
        other = play(seed=1) if axis == "seed" else play(game="dispersion:n=40,k=16,payoff=common")
    else:
        along = np.moveaxis(one, ["trial", "round", "seat"].index(axis), 0)
        one, other = along[::2], along[1::2]
    assert stats.chisquare(np.bincount((16 * one + other).ravel())).pvalue > 1e-3


def test_draws_within_a_call_and_in_the_next_are_independent():
    draws = np.array([[rng.random() for _ in range(3)] for rng in (Rng(skip(5, call)) for call in range(20_000))])
    matrix = np.corrcoef(np.hstack([draws[:-1], draws[1:]]).T)
    assert np.abs(matrix - np.eye(6)).max() < 4 / np.sqrt(len(draws))


def test_normal_draws_are_normal():
    rng = Rng(3)
    assert stats.kstest([rng.normal() for _ in range(5000)], "norm").pvalue > 1e-3


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(-(2**63), 2**63 - 1), st.integers(1, 300))
def test_permute_is_a_permutation_with_an_inverse(key, size):
    images = [permute(key, index, size, False) for index in range(size)]
    assert sorted(images) == list(range(size))
    assert [permute(key, image, size, True) for image in images] == list(range(size))


@pytest.mark.parametrize("size", [3, 17, 33])
def test_permute_sends_a_pair_anywhere_equally_often(size):
    pairs = Counter(tuple(permute(derive(1, key), i, size, False) for i in (0, 1)) for key in range(8000))
    assert stats.chisquare([pairs[pair] for pair in itertools.permutations(range(size), 2)]).pvalue > 1e-3


def test_no_two_realised_payoffs_share_a_stream():
    class Lottery(Game):
        n, k = 5, 4

        def realised(self, play, seat, action, rng):
            return rng.bits()

    play, draws = Play.of([0] * 5, 4), set()
    for play.round, seat, action in np.ndindex(30, 5, 4):
        draws.add(Lottery().paid(play, seat, action))
    assert len(draws) == 30 * 5 * 4
