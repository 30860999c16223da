"""One seed, one history, on real Ray actors."""

import numpy as np
import pytest

import blindplay
from blindplay.rules.catalog import named_rules

RESTRICTIONS = [
    {"noise": 0.02},
    {"delay": 2},
    {"loss": 0.2},
    {"count_cap": 2},
    {"private_labels": True},
    {"idle": 0.3},
    {"tremble": 0.02},
    {"crash": 0.2, "crash_round": 5},
    {"join": 0.2, "join_round": 9},
]
ALL = {name: value for limits in RESTRICTIONS for name, value in limits.items()}


def assert_same_everywhere(game, rule, **settings):
    options = {"trials": 30, "rounds": 40, "record": "log", "record_actions": True} | settings
    fused, *others = (blindplay.run(game, rule, placement=x, **options) for x in ("fused", "pooled", "actors"))
    assert len(set(fused.scores.rows["digest"])) > 1
    for other in others:
        assert other.digest == fused.digest
        np.testing.assert_equal(vars(other.scores), vars(fused.scores))


@pytest.mark.parametrize("rule", named_rules())
def test_every_built_in_rule_passes_the_checker(rule):
    """This includes equal digests in the three placements, and with sleeping off."""
    checkup = blindplay.check(rule)
    assert checkup, checkup
    assert [finding.test for finding in checkup.findings][-1] == "placements"


@pytest.mark.parametrize("limits", [{}, *RESTRICTIONS, ALL], ids=lambda limits: "+".join(limits) or "none")
def test_a_mixed_population_under_each_restriction(limits):
    assert_same_everywhere("dispersion:n=5", ["freeze", "basic-simple", "q-learning"], **limits)


def test_vertices_of_a_graph_that_crash_join_and_hear_badly():
    assert_same_everywhere("colouring:n=5,edges=7,k=3", "dsa", **ALL)


def test_sampled_counts():
    assert_same_everywhere("dispersion:n=5,k=3", "sample-and-move", sample=2, **ALL)


def test_a_normal_form_game_with_unequal_action_counts():
    assert_same_everywhere(np.random.default_rng(0).random((3, 2, 4, 3)), "urn", record_state=["urn", "total"])


def test_channels_are_dealt_to_the_seats():
    rules, options = ["freeze", "basic-simple"], {"trials": 5, "placement": "fused"}
    assert blindplay.run("dispersion:n=5", rules, channel=["collided", "singles"], **options).converged == 5
    with pytest.raises(blindplay.InputError, match="basic-simple needs the channel singles, which collided"):
        blindplay.run("dispersion:n=5", rules, channel=["singles", "collided"], **options)


def test_the_default_is_an_actor_each_up_to_sixteen_agents(capsys):
    assert blindplay.run("dispersion:n=4", "freeze").placement == "actors"
    assert blindplay.run("dispersion:n=17", "freeze").placement == "pooled"
    assert "17 agents are too many for an actor each" in capsys.readouterr().err


def test_more_actors_than_cores_finish():
    assert blindplay.run("dispersion:n=20", "freeze", trials=5, placement="actors", workers=2).converged == 5
