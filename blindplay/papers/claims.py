"""What a claim is, and how the findings in its settings make its verdict."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blindplay.coordinator.estimates import Estimate, share

HOLDS, SETTING, FAILS, UNDECIDED = VERDICTS = ("holds", "holds only under a stated setting", "fails", "undecided")


@dataclass(frozen=True)
class Finding:
    """Whether the criterion is met in one setting: None if the data cannot decide. Exact findings have no interval."""

    setting: str
    measured: str
    holds: bool | None
    value: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def answer(self) -> str:
        return {True: "yes", False: "no", None: "undecided"}[self.holds]


def finding(setting: str, estimate: Estimate, holds: bool | None, text: str = "{}") -> Finding:
    """`text` has a `{}` for the estimate."""
    numbers = (x if math.isfinite(x) else None for x in (estimate.value, estimate.low, estimate.high))
    return Finding(setting, text.replace("{}", str(estimate)), holds, *numbers)


def share_of(hits: ArrayLike) -> Estimate:
    """The share of trials that are hits."""
    flags = np.asarray(hits, bool)
    return share(int(flags.sum()), len(flags))


def always(hits: Estimate) -> bool | None:
    """One miss refutes "always", and it takes enough trials to put the share above 99%."""
    return False if hits.value < 1 else hits.within(0.99)


def both(first: bool | None, second: bool | None) -> bool | None:
    return False if False in (first, second) else first and second


@dataclass(frozen=True)
class Claim:
    key: str
    source: str  # where in the paper
    statement: str
    paper_value: str
    criterion: str
    paper: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def verdict(self) -> str:
        answers = {one.holds for one in self.findings}
        if {True, False} <= answers:
            return SETTING
        if None in answers or not answers:
            return UNDECIDED
        return HOLDS if True in answers else FAILS

    @property
    def ruling(self) -> str:
        """The verdict, with the settings that it states."""
        if self.verdict != SETTING:
            return self.verdict
        met, unknown = ("; ".join(one.setting for one in self.findings if one.holds is x) for x in (True, None))
        return f"holds only for: {met}" + f" (undecided for: {unknown})" * bool(unknown)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict}


Check = Callable[..., Iterable[Finding]]


class Checks:
    """Claims of one paper, each with the function that yields its findings."""

    def __init__(self, paper: str) -> None:
        self.paper = paper
        self.checks: dict[str, tuple[Claim, Check]] = {}

    def claim(self, key: str, source: str, statement: str, *, value: str, criterion: str) -> Callable[[Check], Check]:
        def register(check: Check) -> Check:
            self.checks[key] = Claim(key, source, statement, value, criterion, self.paper), check
            return check

        return register

    def judge(self, key: str, *data: Any) -> Claim:
        claim, check = self.checks[key]
        return replace(claim, findings=tuple(check(*data)))

    def judge_all(self, *data: Any) -> list[Claim]:
        return [self.judge(key, *data) for key in self.checks]
