"""The referee of one trial: records moves, judges each round, and keeps the score."""

from typing import Annotated

from blindplay.protocols.fields import Flags, Floats, Indices, Ints
from blindplay.protocols.game import Game
from blindplay.protocols.play import Play
from blindplay.protocols.streams import GAMMA, Rng, add, derive, multiply, permute, scale, skip

# The purposes of random streams. Each channel adds a salt to NOISE.
AGENT, LOSS, IDLE, TREMBLE, LABELS, SAMPLE, TURNOVER, NOISE = range(8)

COUNTS = RESTRICTED = RESTS = WINDOW = False  # constants that each Layout sets


class Record:
    rounds: int
    stopped: bool  # by the stopping condition, and not by the cap
    at_goal: bool  # in the last round
    goal_rounds: int
    rounds_before_goal: int
    recovered: int  # the first round at the goal since agents last came or went
    welfare: float  # summed over rounds
    digest: int

    # One entry for each marked round that was reached, and then one for the last round.
    traced: int
    trace_goal: Annotated[Flags, lambda self: self.marks]
    trace_welfare: Annotated[Floats, lambda self: self.marks]
    trace_digest: Annotated[Ints, lambda self: self.marks]
    trace_actions: Annotated[Indices, lambda self: (self.marks, self.traced_seats)]
    outcome: Annotated[Indices, lambda self: self.outcome_seats]


class Referee:
    play: Play
    game: Game
    score: Record
    root: int
    trial_key: int
    salts: Ints  # a random number for each seat
    change: int  # a hash of who changed action in this round, and by how much
    over: bool
    stirred: bool  # somebody was awake this round

    marks: Ints  # the rounds to record, ending with the cap
    traced_seats: int
    stops_at_goal: bool
    earliest_stop: int

    # A stopping condition over a window: on the goal, or with `dominant` on each agent's action.
    needed: int
    per_agent: bool
    dominant: Flags
    recent: Annotated[Flags, lambda self: (self.window, self.series)]
    hits: Annotated[Ints, lambda self: self.series]

    # Restrictions.
    noise: float
    loss: float
    idle: float
    tremble: float
    delay: int
    count_cap: int
    relabelled: Flags  # for each seat, whether it has private labels
    crashing: int
    crash_round: int
    joining: int
    join_round: int
    sizes: Indices  # each seat's number of actions
    arrives: Annotated[Ints, lambda self: self.restricted_seats]
    leaves: Annotated[Ints, lambda self: self.restricted_seats]
    intended: Annotated[Indices, lambda self: self.restricted_seats]  # in the agent's own labels, ...
    executed: Annotated[Indices, lambda self: self.restricted_seats]  # ... and so is this, after any tremble

    def begin(self, trial: int) -> None:
        """The row must be zero."""
        play = self.play
        self.trial_key = derive(self.root, trial)
        play.round = 1
        play.clear()
        play.expect(play.n - self.joining)
        if RESTRICTED:
            for seat in range(play.n):
                self.arrives[seat], self.leaves[seat] = 1, 2**62
            order = self.key(TURNOVER, 0)
            for place in range(self.joining):
                self.arrives[permute(order, place, play.n, False)] = self.join_round
            for place in range(self.crashing):
                self.leaves[permute(order, play.n - 1 - place, play.n, False)] = self.crash_round

    def key(self, purpose: int, seat: int) -> int:
        return derive(derive(self.trial_key, purpose), seat)

    def labels(self, seat: int) -> int:
        return self.key(LABELS, seat)

    def happens(self, purpose: int, seat: int, round: int, chance: float) -> bool:
        return chance > 0 and Rng(skip(self.key(purpose, seat), round)).random() < chance

    def present(self, seat: int, round: int) -> bool:
        return self.arrives[seat] <= round < self.leaves[seat]

    def move(self, seat: int, action: int) -> None:
        play = self.play
        old = play.actions[seat]
        play.actions[seat] = action
        if COUNTS:
            play.recount(old, action)
        self.change = add(self.change, multiply(action - old, self.salts[seat]))

    def execute(self, seat: int) -> None:
        """Carry out what the agent intends, as far as the restrictions let it."""
        action, round = self.intended[seat], self.play.round
        if self.tremble > 0:
            rng = Rng(skip(self.key(TREMBLE, seat), round))
            if rng.random() < self.tremble:
                action = rng.integers(self.sizes[seat])
        self.executed[seat] = action
        if self.relabelled[seat]:
            action = permute(self.labels(seat), action, self.sizes[seat], False)
        self.move(seat, action if self.present(seat, round) else self.play.k)

    def judge(self) -> None:
        """End the round, once every move is in."""
        play, score = self.play, self.score
        round = play.round
        if RESTRICTED and (self.tremble > 0 or round == self.crash_round or round == self.join_round):
            for seat in range(play.n):
                self.execute(seat)
            play.expect(play.n - self.joining * (round < self.join_round) - self.crashing * (round >= self.crash_round))
        # Only changes are hashed, and by a sum, so that neither resting agents nor the order of moves affect it.
        weight = skip(GAMMA, round)
        score.digest = add(score.digest, multiply(self.change, weight) ^ scale(self.change, weight))
        self.change = 0
        self.game.update(play)
        reached, welfare = self.game.at_goal(play), self.game.welfare(play)
        score.welfare += welfare
        score.goal_rounds += reached
        score.rounds_before_goal += score.goal_rounds == 0
        stop = self.stops_at_goal & reached
        if WINDOW:
            stop = self.window_is_met(reached)
        if RESTRICTED:
            stop &= round >= self.earliest_stop
            if reached and round >= self.earliest_stop and score.recovered == 0:
                score.recovered = round
        if RESTS:
            if not (
                self.stirred or stop or WINDOW or (RESTRICTED and (self.tremble > 0 or round < self.earliest_stop))
            ):
                # Everyone rests, and so nothing will ever wake them: go straight to the next marked round.
                skipped = self.marks[score.traced] - round
                score.welfare += skipped * welfare
                score.goal_rounds += skipped * reached
                score.rounds_before_goal += skipped * (score.goal_rounds == 0)
                round += skipped
            self.stirred = False
        if stop | (round == self.marks[score.traced]):
            entry = score.traced
            score.trace_goal[entry], score.trace_welfare[entry] = reached, welfare
            score.trace_digest[entry] = score.digest
            for seat in range(self.traced_seats):
                score.trace_actions[entry, seat] = play.actions[seat]
            score.traced += 1
            if stop or score.traced == len(self.marks):
                self.over, score.rounds, score.stopped, score.at_goal = True, round, stop, reached
                score.digest = add(score.digest, derive(0, round))
                for seat in range(len(score.outcome)):
                    score.outcome[seat] = play.actions[seat]
        play.round = round + 1

    def window_is_met(self, reached: bool) -> bool:
        play = self.play
        slot, met = play.round % len(self.recent), play.round >= len(self.recent)
        for series in range(len(self.hits)):
            hit = self.dominant[series, play.actions[series]] if self.per_agent else reached
            self.hits[series] += int(hit) - int(self.recent[slot, series])
            self.recent[slot, series] = hit
            met &= self.hits[series] >= self.needed
        return met
