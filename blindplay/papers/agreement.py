"""Sets a figure of ours against a published one, where both have a standard error."""

import math

from numpy.typing import ArrayLike

from blindplay.coordinator.digits import number
from blindplay.coordinator.estimates import Estimate, Moments
from blindplay.papers.claims import Finding

ERRORS = 3
CRITERION = "Ours is within three combined standard errors."
READING = "A figure after ± is a standard error. Two figures agree if they are within three combined standard errors."


def agreement(setting: str, ours: Estimate | ArrayLike, published: float, se: float = 0, slack: float = 0) -> Finding:
    """`ours` is an estimate, or a value for each trial. `se` is the published figure's standard error.

    `slack` allows for what is no sampling error, such as the rounding of the published figure.
    """
    found = ours if isinstance(ours, Estimate) else Moments(ours).estimate()
    if not (math.isfinite(found.value) and math.isfinite(found.se)) or found.at_least or found.at_most:
        return Finding(setting, f"not measured, against {_with_error(published, se)}", None)
    agrees = abs(found.value - published) <= ERRORS * math.hypot(found.se, se) + slack
    low, high = (end if math.isfinite(end) else None for end in (found.low, found.high))
    measured = f"{_with_error(found.value, found.se)} against {_with_error(published, se)}"
    return Finding(setting, measured, bool(agrees), found.value, low, high)


def _with_error(value: float, se: float) -> str:
    """To the second digit of the error."""
    if se <= 1e-12 * abs(value):
        return f"{value:,.6g}" if abs(value) < 1e6 else number(value)
    places = max(0, 1 - math.floor(math.log10(se)))
    return f"{value:,.{places}f} ± {se:,.{places}f}"
