"""`reproduce --fields`."""

import math

import numpy as np
import pytest

import blindplay
from blindplay.coordinator.estimates import Estimate
from blindplay.papers.agreement import agreement
from blindplay.papers.fields import chosen_fields, field_names, field_study


@pytest.mark.parametrize(("published", "slack", "holds"), [(114.9, 0, True), (115.1, 0, False), (84, 1.5, True)])
def test_figures_agree_within_three_combined_errors(published, slack, holds):
    assert agreement("", Estimate(100, se=3), published, 4, slack).holds is holds


def test_a_figure_is_shown_to_the_digits_of_its_error():
    assert agreement("", [0.84, 0.86], 0.849, 0.00354).measured == "0.850 ± 0.010 against 0.8490 ± 0.0035"


@pytest.mark.parametrize("ours", [np.zeros(0), [1.0], [1.0, math.nan], Estimate(1, 0.9, math.inf, 0.1)])
def test_what_was_not_measured_decides_nothing(ours):
    assert agreement("", ours, 1, 1).holds is None


def test_fields_are_chosen_by_name():
    assert (chosen_fields(False), chosen_fields(True)) == ([], field_names())
    with pytest.raises(blindplay.InputError, match="field"):
        chosen_fields("astrology")


@pytest.mark.parametrize("quick", [False, True])
def test_each_block_is_named_after_its_field(quick):
    for name in field_names():
        assert {block["name"].partition("-")[0] for block in field_study([name], quick)["cells"]} == {name}


@pytest.mark.parametrize("field", field_names())
def test_no_claim_fails_in_a_quick_run(field, tmp_path):
    done = blindplay.reproduce(tmp_path, fields=field, quick=True)
    answers = {(key, one.setting, one.measured): one.holds for key, x in done.claims.items() for one in x.findings}
    assert [found for found, holds in answers.items() if holds is False] == []
    assert True in answers.values()
    assert "Neighbouring fields" in done.page.read_text(encoding="utf-8")
    with pytest.raises(blindplay.InputError, match="another study"):
        blindplay.reproduce(tmp_path, quick=True)
