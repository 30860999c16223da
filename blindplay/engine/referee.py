"""The referee of one trial: records moves, judges each round, and keeps the record."""

from dataclasses import dataclass
from typing import Annotated, Any

from blindplay.engine.meter import Meter
from blindplay.engine.record import Record, Trace
from blindplay.engine.watchlist import Watchlist
from blindplay.native.primitives import prefetch, preset, sealed, seldom
from blindplay.native.settings import Settings
from blindplay.protocols.fields import Flags, Indices, Ints
from blindplay.protocols.play import Play
from blindplay.protocols.streams import GAMMA, Rng, add, derive, multiply, permute, scale, skip

# The purposes of random streams. Each channel adds a salt to NOISE.
AGENT, LOSS, IDLE, TREMBLE, LABELS, SAMPLE, TURNOVER, NOISE = range(8)
GAME, REVISION = -1, -2
NEVER = 2**62  # a round


@dataclass(frozen=True)
class RefereeSettings(Settings):
    restrictions: bool
    guarded: bool  # a user's code reads the play, which it must not change or read past
    counts: bool  # some code reads `play.counts`, ...
    crowding: bool  # ... what is worked out from them, ...
    stability: bool  # ... or `play.stable`
    recount: bool  # with many agents on few actions, counting afresh beats following each move
    draws: bool  # the game's `update` takes a stream
    metrics: bool
    window: bool  # the stopping condition looks at a share of recent rounds
    watchlist: bool
    shortcut: bool  # once all agents rest, every round is like the last


WITH: RefereeSettings


class Referee:
    play: Play  # the last round that was judged, until moves come in
    game: Any
    record: Record
    meter: Meter
    watchlist: Watchlist
    root: int
    trial: int
    trial_key: int
    round: int  # the one being played
    salts: Ints  # a random number for each seat
    change: int  # a hash of who changed action in this round, and by how much
    first_change: int  # what it starts from, so that a digest does not depend on where agents wait for round 1
    stirred: bool  # somebody was awake this round
    revised: bool  # somebody changed policy this round
    over: bool
    paused: bool  # it is over, or the caller is wanted

    # Most rounds need nothing done at their end. A mark is one that does.
    mark: int
    cap: int
    burn_in: int
    pause: int  # the round after which to hand back control
    traces: bool
    every: int  # record each multiple of this, or if it is zero, ...
    listed: Ints  # ... these rounds, which end with the cap
    passed: int  # of the listed rounds
    recorded: int  # the next round to record

    # Stopping: at the goal, when policies are stable, or on a share of the last rounds.
    stops_at_goal: bool
    stable_rounds: int
    earliest_stop: int
    needed: int
    per_agent: bool  # it is each agent's action that must be `dominant`
    dominant: Flags
    recent: Annotated[Flags, lambda self: (self.window, self.series)]
    hits: Annotated[Ints, lambda self: self.series]

    # Restrictions.
    loss: float
    idle: float
    tremble: float
    delay: int
    count_cap: int
    one_revises: bool
    relabelled: Flags  # for each seat, whether it has private labels
    labels: Annotated[Indices, lambda self: self.labels_shape]  # in a small game: 1 + what `relabel` has given
    crashing: int
    crash_round: int
    joining: int
    join_round: int
    sizes: Indices  # each seat's number of actions
    arrives: Annotated[Ints, lambda self: self.changing_seats]
    leaves: Annotated[Ints, lambda self: self.changing_seats]
    intended: Annotated[Indices, lambda self: self.restricted_seats]  # in the agent's own labels, ...
    executed: Annotated[Indices, lambda self: self.restricted_seats]  # ... and so is this, after any tremble
    forced: Annotated[Indices, lambda self: self.forced_seats]  # 1 + the action that the experimenter imposes

    def begin(self, trial: int) -> None:
        """The row must be zero."""
        play = self.play
        self.trial, self.trial_key, self.round, self.change = trial, derive(self.root, trial), 1, self.first_change
        play.clear()
        play.expect(play.n - self.joining)
        play.key = self.key(GAME, 0)
        preset(self.game)
        self.game.start(Rng(self.key(GAME, 1)))
        if WITH.metrics:
            self.meter.begin()
        if WITH.restrictions:
            for seat in range(len(self.arrives)):
                self.arrives[seat], self.leaves[seat] = 1, NEVER
            for place in range(self.joining + self.crashing):
                joins = place < self.joining
                seat = self.shuffled(TURNOVER, 0, place if joins else play.n - 1 - place + self.joining, play.n, False)
                self.arrives[seat], self.leaves[seat] = (self.join_round, NEVER) if joins else (1, self.crash_round)

    def resume(self, pause: int) -> None:
        """Get ready to play on until the end of the round `pause`."""
        self.pause, self.paused = pause, self.round > pause
        self.find_mark()

    def find_mark(self) -> None:
        if self.every:
            self.recorded = min(self.cap, (self.round + self.every - 1) // self.every * self.every)
        else:
            self.passed += self.listed[self.passed] < self.round
            self.recorded = self.listed[self.passed]
        self.mark = min(self.recorded, self.pause, self.burn_in if self.round <= self.burn_in else NEVER)

    def shown(self) -> Play:
        """The play, for the game, the channels and the metrics."""
        if WITH.guarded:
            return sealed(self.play)
        return self.play

    def key(self, purpose: int, seat: int) -> int:
        return derive(derive(self.trial_key, purpose), seat)

    @seldom
    def shuffled(self, purpose: int, seat: int, index: int, size: int, inverse: bool) -> int:
        return permute(self.key(purpose, seat), index, size, inverse)

    def relabel(self, seat: int, action: int, inverse: bool) -> int:
        """What an action in the seat's private labels is in the game's, or with `inverse` the other way."""
        kept = len(self.labels) > 0
        found = self.labels[seat, int(inverse), action] - 1 if kept else -1
        if found < 0:
            found = self.shuffled(LABELS, seat, action, self.sizes[seat], inverse)
            if kept:
                self.labels[seat, int(inverse), action] = found + 1
        return found

    def happens(self, purpose: int, seat: int, round: int, chance: float) -> bool:
        return chance > 0 and Rng(skip(self.key(purpose, seat), round)).random() < chance

    def present(self, seat: int, round: int) -> bool:
        return self.arrives[seat] <= round < self.leaves[seat] if len(self.arrives) else round > 0

    def sits_out(self, seat: int) -> bool:
        return self.happens(IDLE, seat, self.round, self.idle)

    def loses(self, seat: int) -> bool:
        """Whether it misses the feedback that falls due now."""
        about = self.round - 1 - self.delay
        return not self.present(seat, about) or self.happens(LOSS, seat, about, self.loss)

    def reviser(self) -> int:
        """The one agent that may change its action in this round, drawn among those present."""
        rng = Rng(skip(self.key(REVISION, 0), self.round))
        seat = rng.integers(self.play.n)
        while not self.present(seat, self.round):
            seat = rng.integers(self.play.n)
        return seat

    def move(self, seat: int, action: int) -> None:
        play = self.play
        old = play.actions[seat]
        play.actions[seat] = action
        if WITH.recount:
            pass
        elif WITH.crowding:
            play.recount(old, action)
        elif WITH.counts:
            play.counts[old] -= 1
            play.counts[action] += 1
        if WITH.watchlist and (self.watchlist.first[old] | self.watchlist.first[action]):
            self.watchlist.rouse(old, self.round)
            self.watchlist.rouse(action, self.round)
        self.change = add(self.change, multiply(action - old, self.salts[seat]))

    def foresee(self, seat: int, action: int) -> None:
        """Fetch the memory that this move will need."""
        old = self.play.actions[seat]
        if WITH.counts and not WITH.recount:
            prefetch(self.play.counts, old)
            prefetch(self.play.counts, action)
        if WITH.watchlist:
            prefetch(self.watchlist.first, old)
            prefetch(self.watchlist.first, action)
        prefetch(self.salts, seat)

    def execute(self, seat: int) -> None:
        """Carry out what the agent intends, as far as the restrictions and the experimenter let it."""
        action, round, size = self.intended[seat], self.round, self.sizes[seat]
        if self.tremble > 0:
            rng = Rng(skip(self.key(TREMBLE, seat), round))
            if rng.random() < self.tremble:
                action = rng.integers(size)
        forced = self.forced[seat] - 1 if len(self.forced) else -1
        own = action = action if forced < 0 else forced
        if self.relabelled[seat]:
            other = self.relabel(seat, action, forced >= 0)
            own, action = (own, other) if forced < 0 else (other, action)
        self.executed[seat] = own
        self.move(seat, action if self.present(seat, round) else self.play.k)

    def judge(self, trace: Trace) -> None:
        """End the round, once every move is in."""
        play, record, round = self.play, self.record, self.round
        if WITH.restrictions and (
            self.tremble > 0 or len(self.forced) > 0 or round == self.crash_round or round == self.join_round
        ):
            for seat in range(play.n):
                self.execute(seat)
            play.expect(play.n - self.joining * (round < self.join_round) - self.crashing * (round >= self.crash_round))
        # Only changes are hashed, and by a sum, so that neither resting agents nor the order of moves affect it.
        weight = skip(GAMMA, round)
        record.digest = add(record.digest, multiply(self.change, weight) ^ scale(self.change, weight))
        self.change, play.round = 0, round
        if WITH.recount:
            play.count_all()
        if WITH.stability:
            play.stable, self.revised = 0 if self.revised or round == 1 else play.stable + 1, False
        if WITH.draws:
            self.game.update(self.shown(), Rng(skip(self.key(GAME, 2), round)))
        else:
            self.game.update(self.shown())
        reached, welfare = bool(self.game.at_goal(self.shown())), float(self.game.welfare(self.shown()))
        if WITH.metrics and round > self.burn_in:
            self.meter.update(self.game, self.shown())
        record.welfare += welfare
        record.goal_rounds += reached
        record.rounds_before_goal += record.goal_rounds == 0
        stop = self.stops_at_goal & reached
        if WITH.window:
            stop = self.window_is_met(reached)
        if WITH.stability:
            stop |= play.stable >= self.stable_rounds
        if WITH.restrictions:
            stop &= round >= self.earliest_stop
            if reached and round >= self.earliest_stop and record.recovered == 0:
                record.recovered = round
        if WITH.shortcut:
            if not (self.stirred or stop or (WITH.restrictions and (self.tremble > 0 or round <= self.earliest_stop))):
                # Everyone rests, and so nothing will ever wake them: go straight to the next mark.
                skipped = self.mark - round
                record.welfare += skipped * welfare
                record.goal_rounds += skipped * reached
                record.rounds_before_goal += skipped * (record.goal_rounds == 0)
                play.round = round = self.mark
            self.stirred = False
        self.round = round + 1
        if stop | (round == self.mark):
            self.pass_mark(trace, stop, reached, welfare)

    def pass_mark(self, trace: Trace, stop: bool, reached: bool, welfare: float) -> None:
        play, record, round = self.play, self.record, self.play.round
        self.over = stop or round == self.cap
        if round == self.burn_in:
            record.welfare, record.burnt_goal_rounds = 0.0, record.goal_rounds
        if WITH.metrics and (self.over or round == self.recorded):
            self.meter.read(self.game, self.shown(), record.values, 0)
        if self.traces and (self.over or round == self.recorded):
            at = trace.count
            trace.trial[at], trace.round[at], trace.digest[at] = self.trial, round, record.digest
            trace.at_goal[at], trace.welfare[at], trace.count = reached, welfare, at + 1
            for seat in range(trace.seats):
                trace.actions[at, seat] = play.actions[seat]
            for index in range(trace.width):
                trace.values[at, index] = record.values[0, index]
        if self.over:
            record.rounds, record.stopped, record.at_goal = round, stop, reached
            record.digest = add(record.digest, derive(0, round))
            for seat in range(len(record.outcome)):
                record.outcome[seat] = play.actions[seat]
        else:
            self.find_mark()
        self.paused = self.over or round == self.pause or trace.count == len(trace.round)

    def window_is_met(self, reached: bool) -> bool:
        play = self.play
        slot, met = play.round % len(self.recent), play.round >= len(self.recent)
        for series in range(len(self.hits)):
            hit = self.dominant[series, play.actions[series]] if self.per_agent else reached
            self.hits[series] += int(hit) - int(self.recent[slot, series])
            self.recent[slot, series] = hit
            met &= self.hits[series] >= self.needed
        return met
