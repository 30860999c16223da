"""The referee's side of one team: writes the feedback that its agents may see, and collects their actions."""

from dataclasses import dataclass
from typing import Annotated

from blindplay.engine.messages import ACT, HEAR, Messages
from blindplay.engine.referee import AGENT, Referee
from blindplay.native.primitives import is_below, list_equal
from blindplay.native.settings import Settings
from blindplay.protocols.fields import Flags, Indices

AHEAD = 24  # moves


@dataclass(frozen=True)
class TeamRefereeSettings(Settings):
    restrictions: bool
    whole: bool  # the team is the whole population
    vast: bool  # the counts do not fit in the processor's nearest caches
    recount: bool  # as the referee's
    dropping: bool  # its agents can rest
    sleepers: bool
    watchlist: bool  # a sleeper needs no look until its action is joined or left
    eager: bool  # feedback is so cheap that a scan works it out for everyone, to spare a branch
    revisions: bool  # the rule says when it changes its policy, ...
    switches: bool  # ... or else any change of action counts as that


WITH: TeamRefereeSettings


class TeamReferee:
    seats: Indices  # ascending; empty if the team is the whole population
    k: int
    refused: bool  # an agent chose an action that does not exist

    count: int
    roused: Annotated[Indices, lambda self: self.sleepers]  # the sleepers that need a look
    sleeps: Annotated[Flags, lambda self: self.scanned]  # without a watchlist: by agent, ...
    stirs: Annotated[Flags, lambda self: self.scanned]  # ... and whether its feedback has changed

    def seat(self, agent: int) -> int:
        return agent if WITH.whole else self.seats[agent]

    def agent(self, seat: int) -> int:
        """-1 for a seat of another team."""
        if WITH.whole:
            return seat
        low, high = 0, len(self.seats) - 1
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if self.seats[middle] < seat else (low, middle)
        return low if self.seats[low] == seat else -1

    def deliver(self, messages: Messages, referee: Referee) -> None:
        """Write the feedback on the last round, ahead of this one."""
        messages.round = referee.round
        if messages.round == 1:
            messages.count = len(messages.who)
            for agent in range(messages.count):
                messages.who[agent] = agent
                messages.keys[agent] = referee.key(AGENT, self.seat(agent))
        elif WITH.sleepers:
            self.wake(messages, referee)
        if WITH.restrictions:
            self.deliver_restricted(messages, referee)
        elif messages.round != 1:
            messages.feedback.write(referee, 0, 0, 0, True)
            for place in range(messages.awake()):
                agent = messages.agent(place)
                messages.feedback.write(referee, 0, agent, self.seat(agent), False)

    def wake(self, messages: Messages, referee: Referee) -> None:
        """Add to `who` each sleeper that is about to hear something new."""
        if not WITH.watchlist:
            self.scan(messages, referee)
        elif referee.watchlist.round == referee.round - 1:
            for place in range(referee.watchlist.count):
                agent = self.agent(referee.watchlist.roused[place])
                if agent >= 0:
                    self.roused[self.count] = agent
                    self.count += 1
        awake, asleep = messages.count, 0
        for place in range(self.count):
            agent = self.roused[place]
            seat = self.seat(agent)
            if WITH.watchlist:
                if WITH.restrictions and not referee.present(seat, referee.round):
                    continue
                if not messages.feedback.changed(referee, agent, seat):
                    referee.watchlist.add(seat, referee.play.actions[seat])
                    continue
            wakes = not (WITH.restrictions and (referee.sits_out(seat) or referee.loses(seat)))
            if not WITH.watchlist:
                self.sleeps[agent] = not wakes
            messages.who[awake] = self.roused[asleep] = agent
            awake += wakes
            asleep += 1 - wakes
        if WITH.watchlist and not WITH.whole:
            self.sort(messages, messages.count, awake)
        if WITH.restrictions:  # feedback that gets through at last may wake them though nobody moves
            referee.stirred |= asleep > 0
        messages.count, self.count = awake, asleep

    def scan(self, messages: Messages, referee: Referee) -> None:
        """Look at every agent in order, which vector instructions can do."""
        sleeping = False
        for agent in range(len(self.sleeps)):
            seat = self.seat(agent)
            sleeps = self.sleeps[agent] and (not WITH.restrictions or referee.present(seat, referee.round))
            self.stirs[agent] = sleeps & ((WITH.eager or sleeps) and messages.feedback.changed(referee, agent, seat))
            sleeping |= sleeps
        if WITH.restrictions:  # noise may wake them though nobody moves
            referee.stirred |= sleeping
        self.count = list_equal(self.stirs, True, self.roused)

    def sort(self, messages: Messages, start: int, stop: int) -> None:
        """Shell's sort. The order in which agents were roused would tell of the other teams' moves."""
        gap = stop - start
        while gap > 1:
            gap = gap // 3 + 1
            for at in range(start + gap, stop):
                agent = messages.who[at]
                while at >= start + gap and messages.who[at - gap] > agent:
                    messages.who[at] = messages.who[at - gap]
                    at -= gap
                messages.who[at] = agent

    def deliver_restricted(self, messages: Messages, referee: Referee) -> None:
        """Feedback is written to a ring of slots, and falls due `delay` rounds later."""
        now, slots, fresh = messages.round, len(messages.played), 0
        messages.about = now - 1 - referee.delay
        if slots > 1:
            fresh, messages.slot = (now - 1) % slots, messages.about % slots
        if now > 1 and messages.count > 0:
            messages.feedback.write(referee, fresh, 0, self.seat(0), True)
        kept, reviser = 0, referee.reviser() if referee.one_revises else -1
        for place in range(messages.count):
            agent = messages.who[place]
            seat = self.seat(agent)
            present = referee.present(seat, now)
            order = ACT * present
            if present and referee.present(seat, now - 1):
                messages.played[fresh, agent] = referee.executed[seat]
                messages.feedback.write(referee, fresh, agent, seat, False)
                order = ACT * (reviser < 0 or reviser == seat) + HEAR * (not referee.loses(seat))
                order *= not referee.sits_out(seat)
            messages.orders[agent] = order
            messages.who[kept] = agent
            kept += present or now < referee.arrives[seat]
        messages.count = kept

    def collect(self, messages: Messages, referee: Referee) -> None:
        if WITH.dropping:
            referee.stirred |= messages.count > 0
        if WITH.revisions:
            referee.revised |= messages.revised
            messages.revised = False
        if WITH.sleepers:
            self.put_to_sleep(messages, referee)
        outside = 0  # negative if any action is
        for place in range(messages.awake()):
            if WITH.vast and place + AHEAD < messages.awake():
                referee.foresee(self.seat(messages.agent(place + AHEAD)), messages.choices[place + AHEAD])
            agent, action = messages.agent(place), messages.choices[place]
            seat = self.seat(agent)
            if WITH.recount:  # a move indexes nothing by its action, and a loop with no exit can be vectorised
                outside |= action | (self.k - 1 - action)
            else:
                self.require(is_below(action, self.k))
            if not WITH.restrictions:
                if WITH.switches:
                    referee.revised |= action != referee.play.actions[seat]
                referee.move(seat, action)
            elif messages.orders[agent] & ACT:
                if WITH.switches:
                    referee.revised |= action != referee.intended[seat]
                referee.intended[seat] = action
                referee.execute(seat)
        self.require(outside >= 0)

    def require(self, legal: bool) -> None:
        if not legal:
            self.refused = True
            raise ValueError("illegal action")

    def put_to_sleep(self, messages: Messages, referee: Referee) -> None:
        for place in range(messages.dozed_count):
            agent = messages.dozed[place]
            seat = self.seat(agent)
            action = referee.play.actions[seat]
            messages.feedback.remember(agent, referee.executed[seat] if WITH.restrictions else action)
            if not WITH.watchlist:
                self.sleeps[agent] = True
            elif WITH.whole:
                referee.watchlist.add(seat, action)
            else:  # another team may have moved already, so it needs one more look
                self.roused[self.count] = agent
                self.count += 1
        messages.dozed_count = 0
