"""Names how the mean rounds grow with n, or says that the data cannot tell."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from blindplay.coordinator.estimates import LEVEL, Estimate
from blindplay.games.arrays import finite_array
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats

Kind = Literal["log", "power", "exponential", "cannot tell"]

# A growth law holds only for large n. So besides its standard error, a mean may miss the law by a relative
# FINITE_SIZE / n, and by FLOOR at any size.
FINITE_SIZE = 0.4
FLOOR = 0.01
MIN_SPAN = 3  # largest n over smallest
MARGIN = 9  # by which the best model's chi-square must beat the next: three standard deviations
MISFIT = 0.001  # a model is rejected if the errors alone would miss it this badly less often than this


@dataclass(frozen=True)
class Growth:
    """`log` is a + b ln n, `power` is a n^b, and `exponential` is a e^(b n), with b the `parameter`.

    If the kind is "cannot tell", `reason` says why, and the numbers and predictions are NaN.
    `closest` is the class that fits clearly better than the others, even if not within the errors.
    """

    kind: Kind
    parameter: float = np.nan
    parameter_se: float = np.nan
    constant: float = np.nan
    reason: str = ""
    chi_square: float = field(default=np.nan, repr=False)
    closest: Kind = field(default="cannot tell", repr=False)

    @property
    def estimate(self) -> Estimate:
        """The parameter, with its 95% interval."""
        half = NormalDist().inv_cdf((1 + LEVEL) / 2) * self.parameter_se
        return Estimate(self.parameter, self.parameter - half, self.parameter + half, self.parameter_se)

    def predict(self, n: ArrayLike) -> Floats:
        """The mean rounds that the law gives at the sizes `n`."""
        n = np.asarray(n, np.float64)
        if self.kind == "log":
            return self.constant + self.parameter * np.log(n)
        with np.errstate(over="ignore"):
            return self.constant * np.exp(self.parameter * (np.log(n) if self.kind == "power" else n))

    def __str__(self) -> str:
        if self.kind == "cannot tell":
            return f"cannot tell: {self.reason}"
        decimals = max(2, -int(np.floor(np.log10(self.parameter_se) + 0.3)))  # enough to show the error
        b, low, high = (f"{x:.{decimals}f}" for x in (self.parameter, self.estimate.low, self.estimate.high))
        forms = {"log": f"{b} ln n", "power": f"n^{b}", "exponential": f"e^({b} n)"}
        return f"{self.kind}: {forms[self.kind]} [{low}, {high}]"


def fit_growth(n: ArrayLike, mean: ArrayLike, se: ArrayLike) -> Growth:
    """Whether mean rounds grow with size as a logarithm, as a power or exponentially.

    Args:
        n: At least three sizes.
        mean: The mean rounds at each size.
        se: The standard error of each mean, or 0 for an exact one.
    """
    from scipy.special import chdtrc

    sizes, means, errors = _checked(n, mean, se)
    if len(set(sizes)) < 3:
        return Growth("cannot tell", reason="it takes at least 3 sizes")
    if sizes.max() < MIN_SPAN * sizes.min():
        return Growth("cannot tell", reason=f"the largest n is less than {MIN_SPAN} times the smallest")

    sigma = np.sqrt((errors / means) ** 2 + (FINITE_SIZE / sizes) ** 2 + FLOOR**2)
    kinds: tuple[Kind, ...] = ("log", "power", "exponential")
    best, second, _ = sorted((_fit(kind, sizes, means, sigma) for kind in kinds), key=lambda fit: fit.chi_square)
    if not best.parameter > 3 * best.parameter_se:
        return Growth("cannot tell", reason="the means do not clearly grow")
    # By what factor the variances were too small. Three imagined points that fit as expected steady the estimate.
    excess = max(1, (best.chi_square + 3) / (len(sizes) - 2 + 3))
    clear = (second.chi_square - best.chi_square) / excess >= MARGIN
    if chdtrc(len(sizes) - 2, best.chi_square) < MISFIT:
        reason = "no model fits within the errors" + f", though {best.kind} comes closest" * clear
        return Growth("cannot tell", reason=reason, closest=best.kind if clear else "cannot tell")
    if not clear:
        return Growth("cannot tell", reason=f"{best.kind} and {second.kind} fit about equally well")
    return replace(best, closest=best.kind)


def _fit(kind: Kind, n: Floats, mean: Floats, sigma: Floats) -> Growth:
    """Weighted least squares on the log means, so that all three models are judged on the same residuals."""
    from scipy.optimize import least_squares

    x, y = (n if kind == "exponential" else np.log(n)), np.log(mean)
    t = (x - x.min()) / np.ptp(x)
    # The unknowns are the curve's logarithms at both ends, which keeps the log model positive in between.
    mix = np.column_stack([1 - t, t])
    with np.errstate(divide="ignore"):
        log_mix = np.log(mix)

    def residuals(ends: Floats) -> Floats:
        return ((np.logaddexp.reduce(log_mix + ends, axis=1) if kind == "log" else mix @ ends) - y) / sigma

    found = least_squares(residuals, y[[x.argmin(), x.argmax()]])
    chi_square = 2 * float(found.cost)
    with np.errstate(over="ignore", invalid="ignore"):  # a log model of astronomic means; it loses anyway
        ends = np.exp(found.x) if kind == "log" else found.x
        slope = (ends[1] - ends[0]) / np.ptp(x)
        gradient = np.array([-1, 1]) * (ends if kind == "log" else 1) / np.ptp(x)
        error = np.linalg.norm(gradient @ np.linalg.pinv(found.jac)) * max(1, chi_square / (len(n) - 2)) ** 0.5
        intercept = ends[0] - slope * x.min()
        constant = intercept if kind == "log" else np.exp(intercept)
    return Growth(kind, float(slope), float(error), float(constant), chi_square=chi_square)


def _checked(n: ArrayLike, mean: ArrayLike, se: ArrayLike) -> tuple[Floats, Floats, Floats]:
    sizes, means, errors = finite_array("n", n), finite_array("the means", mean), finite_array("the errors", se)
    if sizes.ndim != 1 or means.shape != sizes.shape or errors.shape not in (sizes.shape, ()):
        shapes = f"{sizes.shape}, {means.shape} and {errors.shape}"
        raise InputError(f"n, mean and se must be lists of one length, but their shapes are {shapes}")
    if (sizes < 1).any() or (means <= 0).any() or (errors < 0).any():
        raise InputError("every n must be at least 1, every mean above 0, and no standard error negative")
    return sizes, means, errors
