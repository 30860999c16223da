"""Striking a deal through actions alone, and keeping it while the others do."""

from typing import Annotated, Any

from blindplay.channels.payoffs import OwnPayoff
from blindplay.channels.profile import FullProfile
from blindplay.protocols.fields import Floats, Indices
from blindplay.protocols.streams import Rng
from blindplay.rules.race import Race

BITS = 16
MIDDLE = 2 ** (BITS - 1)  # the number that declares a gift of 0
LARGEST = 10**7  # of n^3 k, the numbers that all agents keep together
PerGift = Annotated[Floats, lambda self: (self.n, self.k)]
Profile = Annotated[Indices, lambda self: self.n]


class Reciprocate(Race):
    """Learn what each agent's actions give it, agree on a deal that hurts nobody, and answer each breach in kind.

    This is for additive games. In the survey, all play 0, and then each agent in turn tries its other actions, so each
    learns every gift to itself. Then all play their dominant actions once, which sets the standoff. Then each spells
    out those gifts in 16 bits each, with the actions 0 and 1. From these, all work out the same deal: the profile of
    greatest welfare, where an agent that would get less than in the standoff is given more weight until none does.
    After 17 n (k - 1) + 2 rounds it plays its part, unless the deal pays it less than the standoff. After the m-th
    round in which somebody breaks the deal, it plays its dominant action for 2^m rounds. If anyone departs from the
    survey, or feedback is late or lost, it plays `race` from then on.
    """

    name = "reciprocate"
    sees, knows = (OwnPayoff, FullProfile), ("n", "seat", "labels", "clock", "bounds")  # type: ignore[assignment]
    heard: int  # rounds so far
    racing: bool
    opening: float  # its payoff when all play 0
    gifts: PerGift  # [giver, action]: what it gets, beyond what the giver's action 0 gives
    declared: Annotated[Indices, lambda self: (self.n, self.n, self.k)]  # [receiver, giver, action]
    totals: PerGift
    dominant: int
    standoff: Profile
    deal: Profile
    refuses: bool
    grudge: int  # the length of the next punishment
    resumes: int  # the round in which it next plays the deal

    race = Race.learn

    @classmethod
    def objection(cls, game: Any) -> str | None:
        if game.disperses or not 2 <= game.action_counts.min() == game.k:
            return "it needs an additive game in which all agents have the same number of actions, at least two"
        return (
            f"each agent keeps the whole game, so n^3 k is at most {LARGEST:,}"
            if game.n**3 * game.k > LARGEST
            else None
        )

    def prepare(self) -> None:
        super().prepare()
        self.others = max(1, self.k - 1)
        self.surveyed = 1 + self.n * self.others  # the last round of the survey
        self.agreed = self.surveyed + 1 + BITS * self.n * self.others
        self.unit = (self.highest - self.lowest or 1.0) / (MIDDLE - 1)

    def act(self, rng: Rng) -> int:
        self.racing |= self.round != self.heard + 1 or self.k < 2
        if self.racing:
            return self.survivors[rng.integers(self.size)]
        if self.round <= self.surveyed:
            return self.scheduled(self.seat)
        if self.surveyed + 1 < self.round <= self.agreed:
            place, bit = divmod(self.round - self.surveyed - 2, BITS)
            gift = self.gifts[place // self.others, 1 + place % self.others]
            return (MIDDLE + round(gift / self.unit)) >> bit & 1
        keeps = self.round > self.agreed and self.round >= self.resumes and not self.refuses
        return self.deal[self.seat] if keeps else self.dominant

    def learn(self, payoff: float, profile: Indices) -> None:  # type: ignore[override]
        self.heard += 1
        self.racing |= len(profile) != self.n or min(profile) < 0
        if self.racing:
            self.race(payoff)
        elif self.round <= self.surveyed:
            self.survey(payoff, profile)
        elif self.round == self.surveyed + 1:
            for seat in range(self.n):
                self.standoff[seat] = profile[seat]
        elif self.round <= self.agreed:
            place, bit = divmod(self.round - self.surveyed - 2, BITS)
            for seat in range(self.n):
                digit = (min(profile[seat], 1) << bit) - MIDDLE * (bit == 0)
                self.declared[seat, place // self.others, 1 + place % self.others] += digit
            if self.round == self.agreed:
                self.agree()
        elif self.round >= self.resumes:
            kept = True
            for seat in range(self.n):
                kept &= profile[seat] == self.deal[seat]
            if not kept:
                self.resumes = self.round + 1 + self.grudge
                self.grudge *= 2

    def scheduled(self, seat: int) -> int:
        """What the survey has this seat play in this round."""
        turn = self.round - 2
        return 1 + turn % self.others if turn >= 0 and turn // self.others == seat else 0

    def survey(self, payoff: float, profile: Indices) -> None:
        if self.round == 1:
            self.opening = payoff
        for seat in range(self.n):
            self.racing |= profile[seat] != self.scheduled(seat)
            if profile[seat] > 0:
                self.gifts[seat, profile[seat]] = payoff - self.opening
        for action in range(self.k):
            if self.gifts[self.seat, action] > self.gifts[self.seat, self.dominant]:
                self.dominant = action

    def agree(self) -> None:
        for seat in range(self.n):
            self.weigh(seat, 1.0)
        for _ in range(20 * self.n):
            loser = self.propose()
            if loser < 0:
                break
            self.weigh(loser, 0.25)
        surplus = 0.0
        for seat in range(self.n):
            if loser >= 0:
                self.deal[seat] = self.standoff[seat]
            surplus += self.gifts[seat, self.deal[seat]] - self.gifts[seat, self.standoff[seat]]
        self.refuses, self.grudge = surplus < -1e-6 * self.unit, 2

    def weigh(self, receiver: int, weight: float) -> None:
        for giver in range(self.n):
            for action in range(self.k):
                self.totals[giver, action] += weight * self.declared[receiver, giver, action]

    def propose(self) -> int:
        """Make the deal the profile of greatest weighted welfare. Return who loses most by it, or -1 if nobody does."""
        for giver in range(self.n):
            self.deal[giver] = self.standoff[giver]
            for action in range(self.k):
                if self.totals[giver, action] > self.totals[giver, self.deal[giver]]:
                    self.deal[giver] = action
        loser, least = -1, 0
        for seat in range(self.n):
            surplus = 0
            for giver in range(self.n):
                surplus += self.declared[seat, giver, self.deal[giver]]
                surplus -= self.declared[seat, giver, self.standoff[giver]]
            if surplus < least:
                loser, least = seat, surplus
        return loser
