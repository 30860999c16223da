"""Random streams: SplitMix64 (Steele, Lea and Flood), keyed by trial, agent and round.

A stream starts afresh from (key, counter) for each call of a rule, so a call that is skipped shifts no other.
"""

import hashlib
import math
import operator


# Four operations on signed 64-bit words. Compiled code replaces each by one machine instruction.
def add(a: int, b: int) -> int:
    return (int(a) + int(b) + 2**63 & 2**64 - 1) - 2**63


def multiply(a: int, b: int) -> int:
    return (int(a) * int(b) + 2**63 & 2**64 - 1) - 2**63


def shift(a: int, bits: int) -> int:
    """A logical shift to the right, by up to 63 bits."""
    return (int(a) & 2**64 - 1) >> int(bits)


def scale(a: int, size: int) -> int:
    """The word as a fraction of 2^64, times `size`, rounded down."""
    return add((a & 2**64 - 1) * (operator.index(size) & 2**64 - 1) >> 64, 0)  # it may be NumPy's


GAMMA = add(0x9E3779B97F4A7C15, 0)
STRIDE = add(0xD1B54A32D192ED03, 0)
FIRST = add(0xBF58476D1CE4E5B9, 0)
SECOND = add(0x94D049BB133111EB, 0)


def mix(z: int) -> int:
    z = multiply(z ^ shift(z, 30), FIRST)
    z = multiply(z ^ shift(z, 27), SECOND)
    return z ^ shift(z, 31)


def skip(key: int, counter: int) -> int:
    """The state that the stream of `key` starts from at `counter`."""
    return add(key, multiply(counter, STRIDE))


def derive(key: int, index: int) -> int:
    """The key of an unrelated stream."""
    return mix(skip(key, index))


def root_key(seed: int, game_fingerprint: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {game_fingerprint}".encode()).digest()[:8], "little", signed=True)


class Rng:
    """The only source of randomness that a rule may use. It is valid during the call that receives it."""

    state: int

    def __init__(self, state: int) -> None:
        self.state = state

    def bits(self) -> int:
        """64 random bits, as a signed integer."""
        self.state = add(self.state, GAMMA)
        return mix(self.state)

    def random(self) -> float:
        """Uniform on [0, 1)."""
        return shift(self.bits(), 11) * 2.0**-53

    def integers(self, size: int) -> int:
        """Uniform on 0, ..., `size` - 1."""
        if size < 1:
            raise ValueError("rng.integers needs a size of at least 1")
        return scale(self.bits(), size)

    def uniform(self, low: float, high: float) -> float:
        """Uniform from `low` to `high`."""
        return low + (high - low) * self.random()

    def normal(self) -> float:
        """Standard normal, by the Box-Muller transform."""
        return math.sqrt(-2.0 * math.log(1.0 - self.random())) * math.cos(2.0 * math.pi * self.random())


def permute(key: int, index: int, size: int, inverse: bool) -> int:
    """Where a random permutation sends an index, in constant time and memory.

    Args:
        key: Chooses the permutation. Draw it once, with `rng.bits()`.
        index: From 0 to `size` - 1.
        size: How many items are permuted.
        inverse: Undo the permutation instead.
    """
    key, index, size = int(key), int(index), int(size)  # NumPy's would overflow in an interpreted rule
    if size <= 16:
        # A Feistel network this small is biased, so follow the index through a Fisher-Yates shuffle.
        for step in range(1, size):
            a = size - step if inverse else step
            b = scale(derive(key, a), a + 1)
            index = b if index == a else a if index == b else index
        return index
    bits = 2
    while size > 1 << 2 * bits + 1:
        bits += 1
    low_mask = (1 << bits) - 1
    high_mask = low_mask if size <= 1 << 2 * bits else 2 * low_mask + 1
    while True:  # the network permutes a power of two; walk its cycle until it is back in range
        high, low = index >> bits, index & low_mask
        for step in range(4):
            if inverse:
                low = (low - shift(derive(key, 8 * high + 7 - 2 * step), 32)) & low_mask
                high = (high - shift(derive(key, 8 * low + 6 - 2 * step), 32)) & high_mask
            else:
                high = (high + shift(derive(key, 8 * low + 2 * step), 32)) & high_mask
                low = (low + shift(derive(key, 8 * high + 2 * step + 1), 32)) & low_mask
        index = high << bits | low
        if index < size:
            return index
