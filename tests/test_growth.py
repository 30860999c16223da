from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindplay.analysis.exact import exact
from blindplay.analysis.growth import fit_growth
from blindplay.games.dispersion import Dispersion
from blindplay.protocols.errors import InputError

DOUBLING = [2**e for e in range(1, 11)]
TRUTH = {"naive": "exponential", "freeze": "power", "basic-simple": "log", "split": "log"}


@cache
def cdf(rule, n):
    law = exact(Dispersion(n), rule)
    return law.cdf(np.arange(law.quantile(1 - 1e-9)))


def verdicts(rule, sizes, trials, studies):
    """The kinds named for studies drawn from the rule's exact law."""
    rng, kinds = np.random.default_rng(0), Counter()
    for _ in range(studies):
        rounds = np.array([np.searchsorted(cdf(rule, n), rng.random(trials)) for n in sizes])
        kinds[fit_growth(sizes, rounds.mean(axis=1), rounds.std(axis=1, ddof=1) / trials**0.5).kind] += 1
    return kinds


@pytest.mark.parametrize(
    ("rule", "sizes", "trials"),
    [
        ("naive", range(2, 11), 100),
        ("naive", [2, 4, 8], 200),
        ("freeze", DOUBLING, 30),
        ("freeze", [10, 100, 1000], 100),
        ("basic-simple", DOUBLING, 100),
        ("basic-simple", [10, 100, 1000], 1000),
    ],
)
def test_the_right_class_is_named(rule, sizes, trials):
    assert verdicts(rule, sizes, trials, studies=10) == {TRUTH[rule]: 10}


@pytest.mark.parametrize("rule", TRUTH)
@pytest.mark.parametrize("sizes", [[2, 3, 6], [2, 4, 8], [3, 5, 7, 9]])
def test_weak_data_give_no_wrong_class(rule, sizes):
    assert set(verdicts(rule, sizes, trials=20, studies=6)) <= {TRUTH[rule], "cannot tell"}


@pytest.mark.parametrize("noise", [0, 0.02, 0.07])
def test_the_learning_rules(noise):
    q_learning, fictitious = np.array([9.2, 15.7, 27.5, 47.1, 82, 138, 236]), np.array([3.0, 12.5, 58, 748, 3845])
    growth = fit_growth(DOUBLING[1:8], q_learning, noise * q_learning)
    assert (growth.kind, growth.parameter) == ("power", pytest.approx(0.78, abs=0.01))
    jagged = fit_growth([2, 4, 6, 8, 10], fictitious, noise * fictitious)  # the steps are 4.2, 4.6, 12.9 and 5.1 times
    assert (jagged.kind, jagged.closest) == ("cannot tell", "exponential") and "exponential comes closest" in str(
        jagged
    )


@pytest.mark.parametrize("noise", [0, 0.01, 0.03])
@pytest.mark.parametrize("law", [lambda n: np.log(n) ** 2, lambda n: 10 * n / (n + 20), lambda n: n * np.log(n) ** 2])
def test_a_law_of_another_class_is_not_named(law, noise):
    n = np.array(DOUBLING[1:], float)
    growth = fit_growth(n, law(n), noise * law(n))
    assert growth.kind == "cannot tell" and "no model fits within the errors" in growth.reason


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from(["log", "power", "exponential"]), st.floats(0.5, 2), st.floats(1e-3, 1e3))
def test_a_pure_law_is_recovered_in_any_unit(kind, b, unit):
    n = np.array([64.0, 2, 4, 8, 16, 32, 128, 256])
    means = unit * {"log": b * np.log(1.3 * n), "power": n**b, "exponential": np.exp(b * n)}[kind]
    growth = fit_growth(n[1:], means[1:], 0)
    assert (growth.kind, growth.parameter) == (kind, pytest.approx(b * unit if kind == "log" else b, rel=1e-4))
    assert growth.predict(n) == pytest.approx(means, rel=1e-4)


def test_the_error_covers_the_scatter_of_the_parameter():
    rng, n = np.random.default_rng(0), np.array([100, 300, 1000, 3000, 10_000])
    fits = [fit_growth(n, n * rng.normal(1, 0.05, 5), 0.05 * n) for _ in range(60)]
    assert np.std([fit.parameter for fit in fits]) == pytest.approx(np.mean([f.parameter_se for f in fits]), rel=0.3)


def test_the_text_form():
    assert str(fit_growth([10, 100, 1000], [16.4, 164, 1640], [0.3, 3, 30])) == "power: n^1.00 [0.98, 1.02]"


@pytest.mark.parametrize(
    ("n", "means", "reason"),
    [
        ([], [], "at least 3 sizes"),
        ([10, 10, 1000], [16, 16, 1640], "at least 3 sizes"),
        ([100, 110, 120], [164, 180, 197], "less than 3 times"),
        ([100, 1000, 10_000], [3.38, 3.39, 3.39], "do not clearly grow"),
        ([10, 100, 1000], [1000, 100, 10], "do not clearly grow"),
        ([64, 128, 256], [8.68, 10.17, 11.68], "equally well"),
        ([100, 1000, 10_000, 100_000], [5, 50, 52, 53], "no model fits"),
    ],
)
def test_cannot_tell_says_why(n, means, reason):
    growth = fit_growth(n, means, 0.01 * np.array(means))
    assert growth.kind == "cannot tell" and reason in str(growth)
    assert np.isnan(growth.predict([10, 20])).all()


@pytest.mark.parametrize(
    ("n", "means", "se", "cause"),
    [
        ([2, 4, 8], [1, 2], 0, "one length"),
        ([2, 4, 8], [1, 2, np.nan], 0, "finite"),
        ([2, 4, 8], [0, 2, 3], 0, "above 0"),
        ([0, 4, 8], [1, 2, 3], 0, "at least 1"),
        ([2, 4, 8], [1, 2, 3], -1, "negative"),
    ],
)
def test_bad_input_is_refused(n, means, se, cause):
    with pytest.raises(InputError, match=cause):
        fit_growth(n, means, se)
