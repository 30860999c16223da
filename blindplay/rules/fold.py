"""Seated agents move the free actions into a shrinking window, where the others soon find them."""

from typing import Annotated

import numpy as np

from blindplay.channels.counts import Collided, MdoBit
from blindplay.protocols.fields import Between, Flags, Ints
from blindplay.protocols.streams import Rng
from blindplay.rules.simple import SeatingRule
from blindplay.rules.sweep import swept


class Folding(SeatingRule):
    """The cycle of search rounds and fold rounds."""

    knows = ("labels", "clock")
    windows: Ints  # for each round of a cycle
    folds: Flags
    seated: bool
    home: int

    def prepare(self) -> None:
        cycle, window = [], self.k
        while window > 1:
            cycle += [(window, False), (window, False), (window, True)]
            window -= window // 2
        self.windows, self.folds = map(np.array, zip(*cycle, (1, False), strict=True))

    def choose(self, rng: Rng) -> int:
        step = (self.round - 1) % len(self.windows)
        window = self.windows[step]
        if not self.seated:
            return 0 if self.folds[step] else rng.integers(window)
        return window - 1 - self.home if self.folds[step] and self.home < window // 2 else self.home

    def claim(self) -> bool:
        """Take the action on which it was alone, unless its owner may only have been away. Say whether it did."""
        step = (self.round - 1) % len(self.windows)
        if self.folds[step]:
            takes = self.seated and self.home < self.action == self.windows[step] - 1 - self.home
        else:
            takes = not self.seated
        if takes:
            self.seated, self.home = True, self.action
        return takes


class Fold(Folding):
    """Fold the free actions into a window that halves, and search only there.

    The window W starts at k. In two search rounds, seated agents sit, and the others pick uniformly below W and take
    that seat if alone. In the fold round that follows, unseated agents play 0, and an agent seated at a < floor(W/2)
    visits W-1-a and moves there if alone. Then W becomes ceil(W/2). At W = 1 there is one search round, and W is k
    again. It stops on hearing of an MDO.
    """

    name = "fold"
    sees = (Collided, MdoBit)

    def act(self, rng: Rng) -> int:
        return self.choose(rng)

    def learn(self, collided: bool, mdo: bool) -> None:
        self.settled = mdo
        if not collided:
            self.claim()


class FoldThenSweep(Folding):
    """Play fold for a fixed time, then sweep, and give up any seat that turns out to be shared.

    It folds for `cycles` cycles, by default ceil(log2 k) + 2, and so needs no MDO bit. After that, seated agents sit
    and the others play private-sweep. An agent's trust in a new seat starts at `credit`. It rises by 1, up to
    `patience`, with each round alone there, and falls by 1 with each collision; at 0 the agent searches again. While it
    folds, it leaves an MDO in the fold rounds; afterwards it keeps it.
    """

    name = "fold-then-sweep"
    sees = Collided
    cycles: Annotated[int, Between(0, 10**9)] = None  # type: ignore[assignment]
    # With credit below patience, one who took a seat by mistake gives up before its owner does.
    credit: Annotated[int, Between(1)] = 3
    patience: Annotated[int, Between(1)] = 16
    trust: int
    key: int
    step: int

    def prepare(self) -> None:
        super().prepare()
        if self.cycles is None:
            self.cycles = (self.k - 1).bit_length() + 2
        self.last_fold = self.cycles * len(self.windows)

    def start(self, rng: Rng) -> None:
        self.key = rng.bits()

    def act(self, rng: Rng) -> int:
        if self.round <= self.last_fold:
            return self.choose(rng)
        return self.home if self.seated else swept(self.key, self.step, self.k)

    def learn(self, collided: bool) -> None:
        folding, at_home = self.round <= self.last_fold, self.seated and self.action == self.home
        if at_home:
            self.trust = self.trust - 1 if collided else min(self.trust + 1, self.patience)
            self.seated = self.trust > 0
        elif folding:
            if not collided and self.claim():
                self.trust = self.credit
        elif not self.seated:
            self.step += 1
            self.seated, self.home, self.trust = not collided, self.action, self.credit
        self.asleep = at_home and not collided and not folding and self.trust == self.patience
