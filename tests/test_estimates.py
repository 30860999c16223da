"""Intervals hold their level or are withheld, and so do those that end play to a precision."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from support import hall

from blindplay import InputError
from blindplay.analysis.contrasts import corrected
from blindplay.coordinator.estimates import Moments, mean, mean_share, paired_ratio, share
from blindplay.coordinator.precision import Precision
from blindplay.coordinator.setup import make_experiment

LAWS = {
    "geometric": stats.geom(0.05),
    "one in 12": stats.bernoulli(0.08),
    "rare counts": stats.poisson(0.02),
    "rare bursts": stats.nbinom(0.05, 0.1),
}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(2, 300), st.integers(1, 9), st.sampled_from([0, 1e9]))
def test_chunks_give_the_mean_and_error_of_the_whole(count, chunks, offset):
    values, moments = np.random.default_rng(count).normal(offset, 1, (count, 2)), Moments()
    for part in np.array_split(values, chunks):
        moments.add(part)
    assert moments.mean == pytest.approx(values.mean(0)) and moments.se == pytest.approx(stats.sem(values), 1e-6)


@pytest.mark.parametrize("count", [10, 30, 100, 1000])
@pytest.mark.parametrize("law", LAWS)
def test_an_interval_is_seldom_given_and_wrong(law, count):
    truth, values = LAWS[law].mean(), LAWS[law].rvs((count, 1500), random_state=count)
    found = Moments(values).estimates()
    assert np.mean([one.low > truth or one.high < truth for one in found]) < 0.075
    if law == "geometric" and count >= 100:
        assert np.mean([bool(one.withheld) for one in found]) < 0.05
    if law != "geometric" and count == 10:  # Student's alone would fail this test
        assert np.mean(abs(values.mean(0) - truth) > 2.262 * stats.sem(values)) > 0.3


@pytest.mark.parametrize("count", [30, 100])
def test_a_long_tail_seldom_gets_an_interval_that_is_wrong(count):
    truth, values = math.exp(0.5), np.random.default_rng(count).lognormal(size=(count, 10_000))
    assert np.mean([one.low > truth or one.high < truth for one in Moments(values).estimates()]) < 0.06
    assert np.mean(abs(values.mean(0) - truth) > stats.t.ppf(0.975, count - 1) * stats.sem(values)) > 0.075  # Student's


def test_intervals_corrected_for_their_number_hold_together():
    values = np.random.default_rng(0).exponential(size=(100, 20 * 1000))
    missed = [one.low > 1 or one.high < 1 for one in Moments(values).estimates(corrected(20))]
    assert np.reshape(missed, (-1, 20)).any(1).mean() < 0.06
    assert (abs(values.mean(0) - 1) > 3.1 * stats.sem(values)).reshape(-1, 20).any(1).mean() > 0.1  # Student's alone


def test_equal_trials_or_a_missing_value_give_no_interval():
    assert str(mean([2.0] * 500)) == "2 [no interval: all equal]"
    assert str(mean([1.0, math.nan] * 50)) == str(mean([])) == "unknown"


@pytest.mark.parametrize("count", [1, 10, 200])
def test_shares_hold_their_level_for_every_chance(count):
    chances, hits = np.geomspace(1e-4, 0.999, 300)[:, None], range(count + 1)
    for found in (
        [share(x, count) for x in hits],
        [mean_share(Moments([1] * x + [0] * (count - x))) for x in hits] if count < 30 else None,
    ):
        if found:
            low, high = np.array([(one.low, one.high) for one in found]).T
            covered = (stats.binom.pmf(hits, count, chances) * ((low <= chances) & (chances <= high))).sum(1)
            assert covered.min() >= 0.95


def test_the_ends_of_a_ratio_are_where_the_paired_test_tips():
    rng = np.random.default_rng(0)
    bottom = rng.normal(2, 1, 60)
    top = bottom + rng.normal(1, 1, 60)
    ratio = paired_ratio(top, bottom)
    rest = ratio.value * bottom - top
    reach = optimize.brentq(lambda x: hall(rest, x) + stats.t.ppf(0.975, 59), 0, 9) / stats.sem(rest)
    assert stats.skew(rest) > 0 and reach > stats.t.ppf(0.975, 59)
    tips = [stats.ttest_1samp(top - x * bottom, 0).statistic for x in (ratio.low, ratio.high)]
    assert tips == pytest.approx([reach, -stats.t.ppf(0.975, 59)])
    assert paired_ratio(top, bottom - bottom.mean() + 0.01).withheld


def rows(values, capped=()):
    return {"rounds": values, "capped": np.isin(np.arange(len(values)), capped)}


def test_the_stopping_point_depends_only_on_the_first_trials():
    experiment, rule = make_experiment("dispersion:n=4", "naive"), Precision(0.05)
    values = np.random.default_rng(0).geometric(0.1, 9000)
    stop = rule.wanted(experiment, rows(values))
    assert rule.met([mean(values[:stop])]) and not any(rule.met([mean(values[:n])]) for n in rule.counts() if n < stop)
    assert {rule.wanted(experiment, rows(values[:n])) for n in (stop, stop + 1, 5000)} == {stop}
    assert [rule.wanted(experiment, rows(values[:n])) for n in (0, 199, 200, 350)] == [200, 200, 300, 400]
    assert replace(rule, budget=250).wanted(experiment, rows(values)) == 250


def test_a_capped_trial_ends_play_without_meeting_the_precision():
    experiment, rule = make_experiment("dispersion:n=4", "naive"), Precision(0.001)
    values = np.random.default_rng(0).geometric(0.1, 1000)
    assert rule.wanted(experiment, rows(values, capped=[250])) == 300
    assert not Precision(0.5).met([mean(values, rows(values, [250])["capped"])])


@pytest.mark.parametrize("bad", [0, -1, 5, "fine", math.nan])
def test_a_senseless_precision_is_refused(bad):
    with pytest.raises(InputError, match="precision"):
        Precision(bad)
