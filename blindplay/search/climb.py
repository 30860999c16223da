"""The jobs that a search hands to its workers. Each depends on its arguments alone, so any worker gives one result."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from blindplay.engine.experiment import Experiment
from blindplay.protocols.fields import Floats
from blindplay.protocols.streams import Rng
from blindplay.search.automaton import Automaton
from blindplay.search.mutation import mutate, simplifications
from blindplay.search.objective import SETUP, Objective, unseen_trials

HEATS = (1, 5, 21, 85)  # a race is judged after these multiples of its first heat's trials
DROP, ADOPT = 1.0, 2.0  # standard errors; most changes are bad, so dropping one wrongly costs little
HASTE, PATIENCE = 2.5, 10  # the caps of the first heat and of all else, in usual lengths of a trial
NEGLIGIBLE = 0.003  # standard deviations of a trial's loss that a simpler rule may cost


class Score(NamedTuple):
    loss: float
    usual: float  # the mean loss if capped trials count only as far as they went
    capped: float  # the share of trials
    work: int


class Climbed(NamedTuple):
    automaton: Automaton
    score: Score  # its work is that of the whole climb
    candidates: int


def score(objective: Objective, rule: Automaton | Experiment, trials: range, usual: float) -> Score:
    objective = replace(objective, work=0)
    rows = objective.play(rule, trials, objective.cap(PATIENCE * usual))
    loss, lenient = (float(objective.losses(rows, lenient).mean()) for lenient in (False, True))
    return Score(loss, lenient, float(rows["capped"].mean()), objective.work)


class Race:
    """Plays rules on the same trials, a heat at a time, and remembers their losses."""

    def __init__(self, objective: Objective, key: int, heat: int, usual: float) -> None:
        self.objective, self.usual = objective, usual
        trials = unseen_trials(key, heat * HEATS[-1])
        self.heats = [trials[heat * start : heat * end] for start, end in zip((0, *HEATS), HEATS, strict=False)]
        self.played: dict[tuple[Automaton, int], Floats] = {}

    def losses(self, automaton: Automaton, heat: int) -> Floats:
        if (automaton, heat) not in self.played:
            cap = self.objective.cap(self.usual * (PATIENCE if heat else HASTE))  # hopeless rules play to the cap
            rows = self.objective.play(automaton, self.heats[heat], cap)
            self.played[automaton, heat] = self.objective.losses(rows, lenient=not heat)
        return self.played[automaton, heat]

    def spread(self, automaton: Automaton) -> float:
        return float(self.losses(automaton, 0).std())

    def wins(self, challenger: Automaton, holder: Automaton, margin: float, doubt: float = 0.0) -> bool:
        """Whether the challenger's mean loss is at most `margin` above the holder's, by `doubt` standard errors."""
        gaps = np.zeros(0)
        for heat in range(len(self.heats)):
            gaps = np.concatenate([gaps, self.losses(challenger, heat) - self.losses(holder, heat)])
            mean = gaps.sum() / len(gaps)
            error = math.sqrt(np.square(gaps - mean).sum()) / len(gaps)
            if mean - margin > DROP * error:
                return False
            if heat and not doubt and mean - margin <= -ADOPT * error:
                return True
        return bool(mean + doubt * error <= margin)


def climb(
    objective: Objective, start: Automaton, usual: float, key: int, work: int, heat: int, warmth: float, final: range
) -> Climbed:
    """Simulated annealing for `work` agent steps, in which each change races against the rule that it would replace.

    `warmth` is the temperature, in standard deviations of a trial's loss. The trials `final` score the last rule.
    """
    objective, rng = replace(objective, work=0), Rng(key)
    race, current, tried = Race(objective, rng.bits(), heat, usual), start, {start}
    while objective.work < work:
        candidate = mutate(current, objective.space, rng)
        objective.work += SETUP // 10
        if candidate != current:
            tried.add(candidate)
            if race.wins(candidate, current, -warmth * race.spread(current) * math.log(1 - rng.random())):
                current = candidate
    found = score(objective, current, final, usual)
    return Climbed(current, found._replace(work=found.work + objective.work), len(tried) - 1)


def simplify(objective: Objective, automaton: Automaton, usual: float, key: int, work: int, heat: int) -> Automaton:
    """Drop the states and coins that clearly make no difference, since annealing leaves many of them behind."""
    objective, automaton = replace(objective, work=0), automaton.minimal()
    race, current, seen = Race(objective, key, heat, usual), automaton, {automaton}
    while objective.work < work:
        simpler = next((one for one in simplifications(current) if one not in seen), None)
        if simpler is None:
            break
        seen.add(simpler)
        if race.wins(simpler, automaton, NEGLIGIBLE * race.spread(automaton), doubt=1.0):
            current = simpler.minimal()
    return current
