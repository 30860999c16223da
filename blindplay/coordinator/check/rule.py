"""Tests that a rule keeps the promises that results rest on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from blindplay.coordinator.check.examination import ROUNDS, TRIALS, Examination, Tests
from blindplay.coordinator.estimates import Moments
from blindplay.coordinator.vetting import interpreted_notes, refuse_unrepeatable, vet
from blindplay.engine.experiment import Experiment
from blindplay.engine.scores import Scores
from blindplay.games.catalog import GameLike, load_game
from blindplay.protocols.channel import may_name_actions
from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import InputError, RuleError
from blindplay.protocols.game import Game
from blindplay.rules.catalog import RuleLike, load_rule

# A rule is tried on the first family that it does not object to. The sizes differ in both directions.
FAMILIES = (
    ("dispersion:n=4", "dispersion:n=7", "dispersion:n=3,k=5", "dispersion:n=7,k=3", "dispersion:n=1"),
    ("prisoners-dilemma", "six-actions", "additive:n=3,m=4"),
    ("bandits:n=3,k=5", "bandits:n=5,k=3", "bandits:means=0.9+0.2;0.6+0.7", "bandits:n=1,k=1"),
    ("minority:n=7,memory=2", "minority:n=3,memory=6,history=random", "minority:n=1,memory=1"),
    ("el-farol:n=7", "el-farol:n=4,capacity=4", "el-farol:n=1"),
    ("colouring:n=5,edges=6,k=3", "colouring:n=7,edges=9,k=5", "colouring:n=3,edges=1,k=1"),
)
MEASURES = {"welfare": "mean welfare", "at_goal": "share of trials at the goal"}
LABEL_TRIALS, INTERPRETED_LABEL_TRIALS = 10_000, 400
LABEL_ALARM = 5.5  # standard errors; an honest rule passes all comparisons but about once in 200,000 checks
# Latecomers whose count of rounds is off by 420 agree with the others on every period up to 7, and by 421 on none.
LATENESS, CLOCK_TRIALS, INTERPRETED_CLOCK_TRIALS = 420, 500, 20
AGEING = 0.02  # how much of a result one round more of age may explain


def fitting_games(rule: RuleLike, families: Sequence[Sequence[GameLike]] = FAMILIES) -> list[Game]:
    """The games that `rule` can play, from the first of the `families` that has any."""
    plan = load_rule(rule)
    for family in families:
        if games := [game for game in map(load_game, family) if not _objection(plan, game)]:
            return games
    first = load_game(families[0][0])
    why = _objection(plan, first)
    raise InputError(f"rule {plan.name} cannot play {first.name} ({why}); name a game that it can play")


def _objection(plan: Plan, game: Game) -> str | None:
    reasons = [plan.definition.cls.objection(game), *(channel.objection(game) for channel in plan.definition.sees)]
    reasons += [f"it hides {x.name}" for x in plan.definition.sees if {x.name, x.basis} & set(game.hides)]
    reasons += ["it has no `bounds`"] * ("bounds" in plan.definition.knows and game.bounds() is None)
    return next(filter(None, reasons), None)


class RuleExamination(Examination):
    def __init__(self, plan: Plan, games: list[Game]) -> None:
        super().__init__(f"rule {plan.name}", plan, games)

    def tests(self) -> Tests:
        return {
            "isolation": self.isolation,
            "legal actions": self.legal_actions,
            "determinism": self.determinism,
            "sleeping": self.sleeping,
            "restrictions": self.restrictions,
            "knowledge": self.knowledge,
            "clock": self.clock,
            "placements": self.placements,
        }

    def isolation(self) -> str:
        experiment = vet(self.experiment(self.games[0]))
        self.plan, self.obstacle = experiment.groups[0].plan, experiment.obstacle
        if self.plan.definition.builtin:  # which `vet` trusts
            refuse_unrepeatable(experiment)
        return "; ".join(["it shares no state and no generator", *(interpreted_notes(experiment) or ["it compiles"])])

    def legal_actions(self) -> str:
        for game in self.games:
            self.play(self.experiment(game))
        games = f"each of {len(self.games)} games" if len(self.games) > 1 else self.games[0].name
        return f"no error in {TRIALS} trials of {ROUNDS} rounds on {games}"

    def sleeping(self) -> str:
        if "asleep" not in self.plan.definition.mentioned:
            return "it never sleeps"
        for experiment in map(self.experiment, self.games):
            skipped, called = (self.play(replace(experiment, sleeping=on)).rows["digest"] for on in (True, False))
            if not np.array_equal(skipped, called):
                raise RuleError(
                    f"on {experiment.game.name}, it plays differently if `learn` is skipped while it is asleep; set "
                    "`self.asleep` only if more of the same feedback on its own action would change nothing"
                )
        return "skipping it while asleep changes nothing"

    def knowledge(self) -> str:
        declared = f"it reads no more than it declares ({', '.join(self.plan.definition.knows) or 'nothing'})"
        if "labels" in self.plan.definition.knows:
            return declared
        if any(map(may_name_actions, self.plan.definition.sees)):
            return f"{declared}; its use of labels is not tested, since its channel does not set `names_actions`"
        trials = INTERPRETED_LABEL_TRIALS if self.plan.obstacle else LABEL_TRIALS
        for game in self.games:
            shared = self.play(self.experiment(game, record="log"), range(trials))
            private = self.play(self.wakeful(self.experiment(game, record="log", private_labels=True)), range(trials))
            for name, what in MEASURES.items():
                one, other = (Moments(scores.trace[name].reshape(trials, -1)) for scores in (shared, private))
                error = np.hypot(one.se, other.se) + 1e-9 * np.abs(shared.trace[name].astype(float)).max()
                gaps = np.abs(one.mean - other.mean) - LABEL_ALARM * error
                if gaps.max() > 0:
                    at = int(gaps.argmax())
                    raise RuleError(
                        f"it relies on all agents numbering the actions alike: on {game.name} the {what} in round "
                        f"{shared.trace['round'][at]} is {one.mean[at]:.3g}, but {other.mean[at]:.3g} under "
                        'private labels; declare `knows = "labels"`, or treat actions alike and break ties at random'
                    )
        return f"{declared}, and does as well under private labels"

    def clock(self) -> str:
        if "clock" in self.plan.definition.knows:
            return "it declares that all agents count the rounds alike"
        games = [game for game in self.games[:2] if game.allows_absence and game.n > 1]
        if not games:
            return "not tested, since no agent can join this game late"
        trials = INTERPRETED_CLOCK_TRIALS if self.plan.obstacle else CLOCK_TRIALS
        for game in games:
            plays = [self.joined_late(game, late, trials) for late in (LATENESS, LATENESS + 1)]
            for name, what in MEASURES.items():
                means = [scores.trace[name].reshape(trials, -1).mean(1) for scores in plays]
                one, other = map(Moments, means)
                if abs(one.mean - other.mean) > LABEL_ALARM * np.hypot(one.se, other.se) + AGEING * np.abs(means).max():
                    raise RuleError(
                        f"it relies on all agents counting the rounds alike: on {game.name} the {what} is "
                        f"{one.mean:.3g} if half of them join {LATENESS} rounds late, but {other.mean:.3g} if one "
                        'round later still; declare `knows = "clock"`'
                    )
        return "it does as well whether or not latecomers count the rounds in step with the others"

    def joined_late(self, game: Game, late: int, trials: int) -> Scores:
        """With a trace of the rounds after half of the agents have joined."""
        after = list(range(late + 1, late + ROUNDS + 1))
        experiment = self.experiment(game, join=0.5, join_round=after[0], rounds=after[-1], record=after)
        return self.play(self.wakeful(experiment), range(trials))

    def wakeful(self, experiment: Experiment) -> Experiment:
        """With sleepers that hear every round, as under late feedback, whose compiled code then serves again."""
        return replace(experiment, sleeping="asleep" not in self.plan.definition.mentioned)
