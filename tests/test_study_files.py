"""Study files, the identity of cells, and the scheduling of chunks. Nothing here starts Ray."""

import inspect
import json
import math
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from study_support import RULE, SMALL
from support import command

import blindplay
from blindplay import InputError
from blindplay.coordinator import backlog
from blindplay.coordinator.setup import RESTRICTIONS, make_experiment
from blindplay.engine.scores import Tick
from blindplay.studies.arrays import floats, from_list, from_numpy
from blindplay.studies.cells import describe_cells, jsonable, make_cell
from blindplay.studies.grid import KEYS, expand, read_study
from blindplay.studies.tally import Tally

DOCS = Path(__file__).parents[1] / "docs"


def entries(study):
    return describe_cells([make_cell(point) for point in expand(*read_study(study))])


def columns(study, *names):
    return [tuple(entry["columns"].get(name) for name in names) for entry in entries(study)]


def test_lists_are_axes_and_blocks_override_the_top():
    study = {"game": "dispersion", "n": [4, 8], "rule": "freeze", "parameters": {"urn": {"balls": [1, 50]}}}
    study["cells"] = [
        {"name": "wide", "ratio": 0.5},
        {"n": 6, "mix": [["freeze", "basic-simple"], ["naive", "freeze"]]},
        {"game": "six-actions", "rule": "urn"},
    ]
    assert columns(study, "name", "rule", "n", "k", "balls") == [
        ("wide", "freeze", 4, 8, None),
        ("wide", "freeze", 8, 16, None),
        (None, "freeze + basic-simple", 6, 6, None),
        (None, "naive + freeze", 6, 6, None),
        (None, "urn:balls=1", 2, 6, 1),
        (None, "urn:balls=50", 2, 6, 50),
    ]


@pytest.mark.parametrize("form", [tuple, np.array, pd.Series])
def test_any_sequence_serves_as_a_list(form):
    def study(form):
        axes = {"game": ["dispersion", "niches"], "n": [4, 8], "rule": ["urn", "q-learning"], "loss": [0.0, 0.1]}
        axes |= {"record": [1, 5]}
        return {key: form(x) for key, x in axes.items()} | {"parameters": {"urn": {"balls": form([1, 50])}}}

    assert entries(study(form)) == entries(study(list)) and len(entries(study(list))) == 24
    assert json.dumps(jsonable(study(form))) == json.dumps(study(list))


def test_sizes_may_come_from_geomspace():
    study = {"game": "dispersion", "n": np.geomspace(2, 64, 6), "ratio": 2, "rule": "urn"}
    assert columns(study, "n", "k") == [(2**power, 2 ** (power - 1)) for power in range(1, 7)]


def test_an_option_of_several_numbers_takes_a_list_as_one_value():
    study = {"game": "weighted", "k": 2, "rule": "q-learning"}
    for weights in [3, 2, 1], (3, 2, 1), np.array([3, 2, 1]):
        assert columns(study | {"weights": weights}, "n") == [(3,)]
    assert columns(study | {"weights": [[3, 2, 1], [1, 1]]}, "n") == [(3,), (2,)]


def test_noise_on_one_channel_a_cap_of_two_and_revision_are_axes():
    study = {"game": "dispersion:n=4", "rule": "freeze", "channel": "collided+mdo-bit", "revise": ["all", "one"]}
    found = entries(study | {"noise": [0.1, "collided=0.2", {"collided": 0.3}]})
    blurs = [{"noise": 0.1}, {"channel_noise": "collided=0.2"}, {"channel_noise": "collided=0.3"}]
    assert [entry["restrictions"] for entry in found] == [x | y for x in blurs for y in ({}, {"revise": "one"})]
    assert len({entry["key"] for entry in found}) == 6


def test_run_names_and_explains_every_option():
    named = inspect.signature(blindplay.run).parameters
    assert {*make_experiment.__kwdefaults__, *RESTRICTIONS} - {"channel_noise"} <= named.keys()
    assert [name for name in named if f" {name}: " not in blindplay.run.__doc__] == []
    with pytest.raises(InputError, match="did you mean 'trials'"):
        blindplay.run("dispersion:n=2", "freeze", trails=3)


def test_arrays_are_games_and_two_of_one_name_are_told_apart():
    games = [np.arange(8.0).reshape(2, 2, 2), np.ones((2, 2, 2))]
    assert len(set(columns({"game": games, "rule": "urn"}, "game"))) == 2
    assert games[0].flags.writeable and games[0].sum() == 28


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trails": 5}, "did you mean 'trials'"),
        ({"cells": [{"los": 0.1}]}, "did you mean 'loss'"),
        ({"parameters": {"freez": {"x": 1}}}, "did you mean 'freeze'"),
        ({"rule": "urn", "parameters": {"urn": {"ball": 1}}}, "did you mean 'balls'"),
        ({"n": [3, 0]}, "cell dispersion:n=0: n must be at least"),
        ({"k": 4}, "cell freeze on dispersion:n=20,k=4"),
        ({"channel": ["singles", "mdo-bit"]}, "cell freeze on .*channel=mdo-bit.*needs the channel"),
        ({"loss": [0.1, float("nan")]}, "loss=nan.*finite"),
        ({"n": 10**5, "placement": "actors"}, "cell freeze on .*pooled"),
        ({"trials": [1, 2]}, "trials must be a whole number"),
        ({"n": []}, "n is an empty list"),
        ({"k": 4, "ratio": 2}, "one of n and k"),
        ({"game": "six-actions"}, "n has no effect"),
        ({"game": "dispersion:n=4"}, "set both"),
        ({"rate": 0.1}, "a parameter of a rule, so write it as parameters.RULE.rate"),
        ({"rule": "urn", "cells": [{"balls": 3}]}, "write it as parameters.urn.balls"),
        ({"n": range(2, 10**12)}, "at most 1,000,000"),
        ({"n": range(1, 1001), "cells": [{"seed": range(500)}] * 2}, "make 2,000,000 cells"),
        ({"precision": 5}, "precision must be at most"),
        ({"game": "absent.nfg"}, "cannot read absent.nfg"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        blindplay.sweep(SMALL | change, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_files_are_relative_to_the_study_however_they_were_saved(tmp_path):
    found = []
    for folder, encoding, newline in ("clean", "utf-8", "\n"), ("étude", "utf-8-sig", "\r\n"):
        (tmp_path / folder).mkdir()
        blindplay.save_game("six-actions", tmp_path / folder / "jeu.nfg")
        text = 'name = "café"\ngame = "jeu.nfg"\nrule = "règle.py:Mine"\n'
        (tmp_path / folder / "study.toml").write_text(text, encoding, newline=newline)
        (tmp_path / folder / "règle.py").write_text(RULE, encoding, newline=newline)
        found.append(entries(tmp_path / folder / "study.toml"))
    assert found[0] == found[1]
    assert found[0][0]["columns"]["name"] == "café"
    assert str(tmp_path) not in str(found)


def test_the_docs_name_every_key_and_their_studies_are_valid(tmp_path):
    text = (DOCS / "studies.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in text] == []
    studies = re.findall(r"```toml[^\n]*\n(.*?)```", text, re.DOTALL)
    for study in studies:
        (tmp_path / "study.toml").write_text(study)
        assert entries(tmp_path / "study.toml")
    assert studies


def schedule(costs, trials, workers):
    """Simulates workers that take jobs as they come free. Returns when each ends, and the number of jobs."""
    experiment = make_experiment("dispersion:n=2", "freeze")
    works = {backlog.Work("", experiment, "fused", trials, [range(trials)], cost=cost): cost for cost in costs}
    queue = backlog.Backlog(list(works), hosted=False)
    queue.settle(*queue.take(workers))
    ends, jobs, played = [0.0] * workers, 0, {work: [] for work in works}
    while job := queue.take(workers):
        jobs += 1
        ends[ends.index(min(ends))] += sum(works[chunk.work] * len(chunk.trials) for chunk in job)
        for chunk in job:
            played[chunk.work] += chunk.trials
            chunk.kept = len(chunk.trials)
            chunk.latest = Tick(chunk.kept, 0, works[chunk.work] * chunk.kept, None, None)
            queue.settle(chunk)
    assert all(sorted(numbers) == list(range(trials)) for numbers in played.values())
    return ends, jobs


def test_one_huge_cell_is_shared_evenly_and_tiny_cells_travel_together():
    ends, _ = schedule([0.01], 10_000, 8)
    assert min(ends) > 0.98 * max(ends)
    assert schedule([1e-6] * 10_000, 3, 2)[1] < 100


def test_capped_trials_are_never_averaged_in():
    rounds = np.array([1, 2, 3, 4, 5, 6, 9, 9, 9, 9])
    rows = dict.fromkeys(("trial", "rounds", "goal_share", "welfare", "regret", "recovery"), rounds)
    free, capped = Tally(), Tally()
    for part in slice(3), slice(3, None):
        chunk = {name: values[part] for name, values in rows.items()}
        free.add(chunk | {"capped": rounds[part] < 0, "converged": rounds[part] > 0})
        capped.add(chunk | {"capped": rounds[part] == 9, "converged": rounds[part] < 9})
    assert free.figures()["rounds_mean"] == capped.figures()["rounds_at_least"] == 5.7
    assert free.figures()["rounds_se"] == pytest.approx(rounds.std(ddof=1) / 10**0.5)
    assert (free.figures()["rounds_q75"], capped.figures()["rounds_median"]) == (9, 5)
    assert not capped.figures().keys() & {"rounds_mean", "rounds_se", "rounds_low", "rounds_q75"}


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([True, None, False] * 3, pa.bool_()),
        ([2**63 - 1, None, -1], pa.int64()),
        ([0.5, None, 2, -math.inf], pa.float64()),
        (["é", None, "", "ab"], pa.string()),
        ([[1.0, None], None, [], [2.0]], pa.list_(pa.float64())),
        ([], pa.string()),
    ],
)
def test_arrays_are_those_that_arrow_would_make(values, kind):
    made = from_list(values, kind)
    made.validate(full=True)
    assert made.equals(pa.array(values, kind))


def test_numbers_go_to_arrow_and_back_with_their_gaps():
    values = np.array([[1.5, math.nan], [0, 2], [math.nan, 3]])[:, 0]  # not contiguous
    assert from_numpy(values).to_pylist() == [1.5, 0, None] and not from_numpy(values, gaps=False).null_count
    np.testing.assert_equal(floats(pa.chunked_array([from_numpy(values)[1:]])), [[0], [math.nan]])
    assert floats(pa.chunked_array([from_numpy(np.array([True, False]))])).tolist() == [[1], [0]]


def test_a_study_shows_its_results_without_waiting_for_pandas(tmp_path):
    (tmp_path / "study.toml").write_text('game = "dispersion:n=3"\nrule = "freeze"\naudit = false')
    done = command(
        "sweep", "study.toml", "--out", "out", cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "100 trials are stored" in done.stdout and "pyarrow" in done.stderr and "pandas" not in done.stderr.split()


def test_cells_that_differ_only_in_their_stop_or_rounds_have_titles_of_their_own(tmp_path):
    blocks = [{"rounds": [5, 9]}, {"stop": "never", "rounds": 5}, {"seed": 1, "rounds": 7}]
    study = blindplay.sweep({"game": "dispersion:n=3", "rule": "freeze", "audit": False, "cells": blocks}, tmp_path)
    ends = [cell["title"].partition("k=3, ")[2] for cell in study.cells.values()]
    assert ends == ["stop=goal, rounds=5", "stop=goal, rounds=9", "stop=never", "seed=1"]
