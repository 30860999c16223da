"""The referee's side of one team: writes the feedback that its agents may see, and collects their actions."""

from typing import Annotated

import numpy as np

from blindplay.engine.messages import ACT, LEARN, REST, Messages
from blindplay.engine.referee import AGENT, IDLE, LOSS, Referee
from blindplay.protocols.fields import Flags, Indices

RESTRICTED = SLEEPS = WHOLE = WATCHING = False  # constants that each Layout sets


class TeamReferee:
    seats: Indices  # unless the team is the WHOLE population
    k: int
    refused: bool  # an agent chose an action that does not exist

    sleeping: int
    sleepers: Annotated[Indices, lambda self: self.sleepers_size]
    # WATCHING: if only this team moves and its channels are local, sleepers need no look until their action is touched.
    watched: Annotated[Flags, lambda self: self.watched_size]
    disturbed: bool

    def seat(self, agent: int) -> int:
        return agent if WHOLE else self.seats[agent]

    def deliver(self, post: Messages, referee: Referee) -> None:
        """Write the feedback on the last round, ahead of this one."""
        post.round = referee.play.round
        if post.round == 1:
            post.count = len(post.who)
            for agent in range(post.count):
                post.who[agent] = agent
                post.keys[agent] = referee.key(AGENT, self.seat(agent))
        if RESTRICTED:
            self.deliver_restricted(post, referee)
        elif post.round != 1:
            if SLEEPS and (self.disturbed or not WATCHING):
                self.wake(post, referee)
            post.feedback.write(referee, 0, 0, 0, True)
            for place in range(post.awake()):
                agent = post.agent(place)
                post.feedback.write(referee, 0, agent, self.seat(agent), False)

    def wake(self, post: Messages, referee: Referee) -> None:
        awake, asleep = post.count, 0
        for place in range(self.sleeping):
            agent = self.sleepers[place]
            wakes = post.feedback.changed(referee, agent, self.seat(agent))
            post.who[awake] = self.sleepers[asleep] = agent
            awake += wakes
            asleep += 1 - wakes
        post.count, self.sleeping, self.disturbed = awake, asleep, False

    def deliver_restricted(self, post: Messages, referee: Referee) -> None:
        """Feedback is written to a ring of slots, and falls due `delay` rounds later."""
        now, slots = post.round, len(post.played)
        fresh, about = (now - 1) % slots, now - 1 - referee.delay
        post.about, post.slot = about, about % slots
        if now > 1 and post.count > 0:
            post.feedback.write(referee, fresh, 0, self.seat(0), True)
        kept = 0
        for place in range(post.count):
            agent = post.who[place]
            seat = self.seat(agent)
            order = ACT if referee.present(seat, now) else REST
            if order == ACT and referee.present(seat, now - 1):
                post.played[fresh, agent] = referee.executed[seat]
                post.feedback.write(referee, fresh, agent, seat, False)
                if referee.happens(IDLE, seat, now, referee.idle):
                    order = REST
                elif referee.present(seat, about) and not referee.happens(LOSS, seat, about, referee.loss):
                    order = LEARN
            post.orders[agent] = order
            post.who[kept] = agent
            kept += now < referee.leaves[seat]
        post.count = kept

    def collect(self, post: Messages, referee: Referee) -> None:
        play = referee.play
        referee.stirred |= post.count > 0
        if SLEEPS:
            for place in range(post.dozed_count):
                agent = post.dozed[place]
                action = play.actions[self.seat(agent)]
                self.sleepers[self.sleeping + place] = agent
                if WATCHING:
                    self.watched[action] = True
                post.feedback.remember(agent, action)
            self.sleeping += post.dozed_count
            post.dozed_count = 0
        top = np.uint64(0)  # a negative action is then the greatest of all
        for place in range(post.awake()):  # with no branch, and in a loop of its own so that the next has no exit
            top = max(top, np.uint64(post.choices[place]))
        if top >= np.uint64(self.k):
            self.refused = True
            raise ValueError("illegal action")
        for place in range(post.awake()):
            agent, action = post.agent(place), post.choices[place]
            seat = self.seat(agent)
            if RESTRICTED:
                if post.orders[agent] != REST:
                    referee.intended[seat] = action
                referee.execute(seat)
            else:
                if WATCHING:
                    self.disturbed |= self.watched[play.actions[seat]] | self.watched[action]
                referee.move(seat, action)
