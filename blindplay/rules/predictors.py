"""The agents of the El Farol bar."""

from typing import Annotated, Any

from blindplay.channels.counts import AllCounts
from blindplay.protocols.fields import Between, Floats, Indices
from blindplay.protocols.rule import Rule
from blindplay.protocols.streams import Rng


class Predictors(Rule):
    """Forecast the crowd at the bar with the best of several random predictors, and go unless it exceeds the capacity.

    A predictor is a weighted sum of the last `weeks` crowds and a constant, with weights uniform on [-1, 1]. The
    constant is the capacity / 0.6, which is 100 in Arthur's bar. The best of the `predictors` has the least absolute
    error over the last `weeks` rounds that it heard of. Before those, the bar counts as empty.
    """

    name, source = "predictors", "Arthur's El Farol problem, with the linear predictors of Mesa's example"
    sees, knows = AllCounts, ("capacity", "labels")
    predictors: Annotated[int, Between(1, 1000)] = 10
    weeks: Annotated[int, Between(1, 1000)] = 10

    capacity: int
    weights: Annotated[Floats, lambda self: (self.predictors, self.weeks + 1)]  # of the constant, then of `crowds`
    crowds: Annotated[Floats, lambda self: self.weeks]  # the latest first
    forecasts: Annotated[Floats, lambda self: self.predictors]
    errors: Annotated[Floats, lambda self: (self.predictors, self.weeks)]
    oldest: int  # of the errors
    best: int

    @classmethod
    def objection(cls, game: Any) -> str | None:
        return None if game.kind == "el-farol" else "it is a rule for el-farol"

    def start(self, rng: Rng) -> None:
        for one in range(self.predictors):
            for term in range(self.weeks + 1):
                self.weights[one, term] = rng.uniform(-1.0, 1.0)
            self.forecasts[one] = self.forecast(one)

    def forecast(self, one: int) -> float:
        total = self.weights[one, 0] * self.capacity / 0.6
        for week in range(self.weeks):
            total += self.weights[one, week + 1] * self.crowds[week]
        return total

    def act(self, rng: Rng) -> int:
        return int(self.forecasts[self.best] <= self.capacity)

    def learn(self, counts: Indices) -> None:
        for week in range(self.weeks - 1, 0, -1):
            self.crowds[week] = self.crowds[week - 1]
        self.crowds[0] = crowd = counts[1]
        least = 0.0
        for one in range(self.predictors):
            self.errors[one, self.oldest] = abs(self.forecasts[one] - crowd)
            self.forecasts[one] = self.forecast(one)
            error = 0.0
            for week in range(self.weeks):
                error += self.errors[one, week]
            if one == 0 or error < least:
                self.best, least = one, error
        self.oldest = (self.oldest + 1) % self.weeks
