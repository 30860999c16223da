"""The course of a search: choose starting rules, let climbers anneal them a generation at a time, and pick a winner."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from blindplay.coordinator.pool import Pool
from blindplay.engine.experiment import Experiment
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.streams import derive
from blindplay.search.automaton import Automaton
from blindplay.search.checkpoint import Checkpoint
from blindplay.search.climb import HEATS, Score, climb, score, simplify
from blindplay.search.objective import SETUP, Objective, unseen_trials

METHOD = 1  # raise it with any change that gives a seed another result, so that no checkpoint is resumed across it
CLIMBING = 0.85  # the share of the budget; the rest is for the start and the final
FEWEST, MOST = 8, 400  # trials in a first heat
WARMTH = 0.015
SCREEN, GENERATION, FINAL, SIMPLIFY, RIVALS = range(5)  # the purposes of random streams
T = TypeVar("T")
Player = TypeVar("Player", Automaton, Experiment)


class Evolution:
    def __init__(self, pool: Pool, objective: Objective, state: Checkpoint, budget: int, climbers: int) -> None:
        self.pool, self.objective, self.state, self.budget, self.climbers = pool, objective, state, budget, climbers
        self.generations = max(2, round(math.sqrt(budget / (1.5e6 * climbers))))
        self.stretch = int(CLIMBING * budget / (self.generations * climbers))  # of one climber, in one generation

    def key(self, purpose: int, index: int = 0) -> int:
        return derive(derive(self.objective.experiment.root, -1 - purpose), index)

    def map(self, job: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> list[T]:
        return self.pool.map(job, [(self.objective, *each) for each in arguments])

    def rank(self, rules: Sequence[Player], trials: range, usual: float) -> list[tuple[Player, Score]]:
        scores = self.map(score, [(rule, trials, usual) for rule in rules])
        self.state.work += sum(one.work for one in scores)
        return sorted(zip(rules, scores, strict=True), key=lambda pair: pair[1].loss)

    def begin(self, seeds: Sequence[Automaton]) -> None:
        """The rounds allowed grow until a starting rule finishes all its trials."""
        state, objective, usual = self.state, self.objective, 3.0
        while True:
            self.afford(objective.experiment.game.n * objective.cap(usual))
            ranked = self.rank(seeds, unseen_trials(self.key(SCREEN), FEWEST), usual)
            if not ranked[0][1].capped or objective.cap(10 * usual) == objective.experiment.rounds:
                break
            usual *= 4
        if objective.timed and ranked[0][1].capped == 1:
            raise BlindplayError(
                f"no simple rule met the stop within {objective.experiment.rounds:,} rounds, so the search has nothing "
                "to improve on; raise `rounds`, lower `hold`, or `start` from the result for a smaller game"
            )
        finalists = [rule for rule, _ in ranked[: max(4, len(ranked) // 2)]]
        ranked = self.rank(finalists, unseen_trials(self.key(SCREEN, 1), 16 * FEWEST), ranked[0][1].usual)
        state.seeds = [rule for rule, one in ranked if one.usual <= 3 * ranked[0][1].usual or not objective.timed]
        state.usual, trial = ranked[0][1].usual, (ranked[0][1].work - SETUP) / (16 * FEWEST)
        state.heat = max(FEWEST, min(MOST, int(self.stretch / (500 * trial))))
        state.climbers = [state.seeds[at // 2 % len(state.seeds) * (at % 2)] for at in range(self.climbers)]

    def afford(self, trial: int) -> None:
        """Refuses a budget that could not pay for a race of trials with this many steps in each generation."""
        if (needed := FEWEST * HEATS[-1] * trial * self.climbers * self.generations) > self.budget:
            raise InputError(
                f"a trial takes {trial:,} agent steps or more, so a budget of {self.budget:.3g} is too small to tell "
                f"rules apart; give at least {2 * needed * needed / self.budget:.1g}, or use fewer agents or rounds"
            )

    def advance(self) -> None:
        """One generation. Then the best climbers take the places of the worst, and early on one starts anew."""
        state, done = self.state, len(self.state.history)
        key, warmth = self.key(GENERATION, done), WARMTH * (1 - (done + 1) / self.generations)
        final = unseen_trials(key, state.heat * HEATS[-1])
        jobs = [
            (start, state.usual, derive(key, at), self.stretch, state.heat, warmth, final)
            for at, start in enumerate(state.climbers)
        ]
        ranked = sorted(self.map(climb, jobs), key=lambda one: one.score.loss)
        state.work += sum(one.score.work for one in ranked)
        state.candidates += sum(one.candidates for one in ranked)
        state.leaders.append(ranked[0].automaton)
        state.history.append(ranked[0].score.loss)
        state.usual, culled = ranked[0].score.usual, len(ranked) // 2
        state.climbers = [one.automaton for one in ranked[: len(ranked) - culled] + ranked[:culled]]
        if 4 * done < self.generations and culled > 1:
            state.climbers[-1] = state.seeds[done % len(state.seeds)]

    def finish(self) -> None:
        """The best of many noisy scores is mostly the luckiest, so the finalists play on, and halve each time."""
        state, trials = self.state, self.state.heat * HEATS[-1]
        finalists = list(dict.fromkeys([*state.climbers, *state.leaders[-8:], state.seeds[0]]))
        while len(finalists) > 1:
            ranked = self.rank(finalists, unseen_trials(self.key(FINAL, trials), trials), state.usual)
            finalists, trials = [rule for rule, _ in ranked[: (len(ranked) + 1) // 2]], 2 * trials
        job = finalists[0], state.usual, self.key(SIMPLIFY), self.budget // 30, 2 * state.heat
        state.best = self.map(simplify, [job])

    def best_rival(self, rivals: Sequence[Experiment]) -> Experiment:
        for stage, heat in enumerate((HEATS[0], HEATS[-2])):
            trials = unseen_trials(self.key(RIVALS, stage), heat * max(32, self.state.heat))
            scores = self.map(score, [(rival, trials, 3 * self.state.usual) for rival in rivals])
            rivals = [rivals[at] for at in sorted(range(len(rivals)), key=lambda at: scores[at].loss)[:3]]
        return rivals[0]
