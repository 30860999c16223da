"""Studies on one machine: the store, resuming, and the audit."""

import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import ray
from rich.console import Console
from study_support import DATA, LONG, RULE, SMALL, Counting, assert_unbroken

import blindplay
from blindplay import InputError, StudyError
from blindplay.actors import actors
from blindplay.cli import study_view
from blindplay.cli.main import main
from blindplay.coordinator import hiring, workers
from blindplay.engine.host import Host
from blindplay.engine.packing import PACK_MOVES
from blindplay.protocols import messages
from blindplay.studies.journal import Journal
from blindplay.studies.manifest import vouches
from blindplay.studies.store import open_store

TINY = SMALL | {"n": 2, "rule": "freeze", "audit": True}


@pytest.fixture(scope="module", autouse=True)
def stop_ray():
    yield
    blindplay.shutdown()


def sweep(study, out, workers=2):
    """The stored study, and how many trials were played for it."""
    watch = Counting()
    return blindplay.sweep(study, out, workers=workers, watch=watch), watch.played


def test_rows_are_equal_on_one_and_two_workers(tmp_path):
    one, two = (sweep({"cells": [SMALL, LONG]}, tmp_path / str(workers), workers)[0] for workers in (1, 2))
    assert_unbroken(one)
    assert one.trials.equals(two.trials) and one.summary.equals(two.summary)
    assert one.trials[one.trials.n == 20].digest.is_unique
    assert pd.read_parquet(one.folder / "trials.parquet").equals(one.trials)
    assert pl.read_parquet(one.folder / "trials.parquet").equals(blindplay.load(one.folder, frames="polars").trials)
    means = one.trials.groupby("cell", sort=False).rounds.mean()
    assert pd.read_csv(one.folder / "summary.csv").rounds_mean.tolist() == pytest.approx(means.tolist())
    for id, opening in one.openings.groupby("cell"):
        assert len(opening) == min(200, one.trials[one.trials.cell == id].rounds.iloc[0])
    assert set(one.openings.rule) == {"freeze", "basic-simple"}


def test_a_study_that_grows_or_shrinks_plays_only_what_is_new(tmp_path, monkeypatch):
    first, played = sweep(SMALL, tmp_path)
    rows = first.trials
    assert played == 200
    grown, played = sweep(SMALL | {"n": [2, 3, 20], "trials": 60}, tmp_path)
    assert played == 360 - 200
    assert grown.trials.query("n > 2 and trial < 50").reset_index(drop=True).equals(rows)
    assert_unbroken(grown)
    monkeypatch.setattr(workers, "ray_session", None)  # nothing is left to play
    for _ in range(2):
        assert sweep(SMALL, tmp_path)[0].trials.equals(rows)
    assert len(blindplay.load(tmp_path, earlier=True).trials) == 360


def test_a_changed_rule_never_mixes_with_old_rows_and_they_return_with_it(tmp_path):
    study, found = SMALL | {"n": 3, "rule": str(tmp_path / "mine.py"), "trials": 20}, []
    for source in RULE, RULE.replace("0.5", "0.9"), RULE:
        (tmp_path / "mine.py").write_text(source)
        stored, played = sweep(study, tmp_path / "out")
        found.append((stored.trials.digest.tolist(), played))
    assert [(len(digests), played) for digests, played in found] == [(20, 20), (20, 20), (20, 0)]
    assert found[0][0] == found[2][0] != found[1][0]


@pytest.mark.parametrize("error", ["ValueError", "SystemExit"])
def test_a_cell_whose_rule_raises_or_exits_fails_alone(tmp_path, capsys, error):
    (tmp_path / "mine.py").write_text(RULE.replace("ValueError", error))
    text = 'name = "=[red]x"\ngame = "dispersion:n=3"\nrule = "mine.py"\naudit = false\nparameters.Mine.fatal = [0, 2]'
    (tmp_path / "study.toml").write_text(text)
    assert main(["sweep", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out"), "--workers", "2"]) == 1
    out, err = capsys.readouterr()
    assert "Mine:fatal=2 failed for agent 0 in round 2" in err and "out of ideas" in err and "=[red]x" in out
    study = blindplay.load(tmp_path / "out")
    assert study.summary.status.tolist() == ["finished", "failed"]
    assert study.trials.fatal.tolist() == [0] * 100
    with (study.folder / "summary.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["name"] == "'=[red]x"


def test_placements_store_the_same_rows_and_recordings(tmp_path):
    study = TINY | {"audit": False, "stop": "never", "rounds": 3, "record": 2, "record_actions": True}
    study |= {"record_state": "action", "seed": [1, 2]}
    fused, hosted = (sweep(study | {"placement": where}, tmp_path / where)[0] for where in ("fused", "actors"))
    for table in "trials", "trace", "state", "openings":
        assert fused.table(table).equals(hosted.table(table))
    assert fused.trace["round"].tolist() == [2, 3] * 100
    assert [one[0] for one in fused.state["values"]] == [a for last in fused.trace.actions[1::2] for a in last]


class Crooked(Host):
    """A broken placement, which shifts the actions of round 3."""

    def step(self, data):
        round, *_ = messages.HEADER.unpack_from(super().step(data))
        choices = self.layout.view(self.row, "messages.choices")
        choices[:] = (choices + (round == 3)) % 3
        return self.mailbox.write(PACK_MOVES)


def test_the_audit_catches_a_broken_placement_and_passes_a_sound_one(tmp_path, monkeypatch):
    study = TINY | {"stop": "never", "rounds": 500, "n": 3}
    with monkeypatch.context() as patch:
        ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
        patch.setattr(actors, "AgentActor", ray.remote(num_cpus=0)(Crooked))
        patch.setattr(hiring, "hire", actors.Actors)  # neither an earlier test's actors, nor these for a later one
        patch.setattr(hiring, "release", actors.Actors.close)
        with pytest.raises(StudyError, match=r"rule freeze plays trial \d differently .* from round 3$"):
            sweep(study, tmp_path)
        for _ in range(2):  # the same rows do not pass under another placement's name
            with pytest.raises(StudyError, match="the stored trials were played fused"):
                sweep(study | {"placement": "pooled"}, tmp_path)
    with pytest.warns(UserWarning, match="failed its audit"):
        blindplay.load(tmp_path)
    mended, played = sweep(study, tmp_path)
    (audit,) = mended.audit
    assert played == 0 and audit["passed"]
    assert (audit["placement"], audit["trials"], audit["rounds"]) == ("pooled", 8, 800)


def test_two_copies_of_a_rule_share_their_trials_and_their_audit(tmp_path):
    files = [tmp_path / name for name in ("one.py", "copy.py")]
    for file in files:
        file.write_text(RULE)
    study, played = sweep(TINY | {"rule": files}, tmp_path / "out")
    assert (study.status, played, len(study.audit)) == ("finished", 50, 1)


def test_trials_that_failed_the_audit_do_not_pass_it_once_the_fused_code_is_mended(tmp_path, monkeypatch):
    def add(self, key, scores, add=Journal.add):
        for table in filter(None, [scores.rows, scores.trace] * ("pooled" not in key)):
            table["digest"] = table["digest"] + 1
        add(self, key, scores)

    study = TINY | {"stop": "never", "rounds": 500}  # no trial ends within the audit
    with monkeypatch.context() as patch, pytest.raises(StudyError, match="from round 1"):
        patch.setattr(Journal, "add", add)
        sweep(study, tmp_path)
    with pytest.raises(StudyError, match="from round 1"):
        sweep(study, tmp_path)


def test_the_audit_also_checks_the_stored_rows(tmp_path, monkeypatch):
    def add(self, key, scores, add=Journal.add):
        scores.rows["digest"] = scores.rows["digest"] + ("/" not in key) * (scores.rows["trial"] == 5)
        add(self, key, scores)

    monkeypatch.setattr(Journal, "add", add)
    with pytest.raises(StudyError, match=r"trial 5 .* of the stored trial"):
        sweep(TINY, tmp_path / "study")
    with pytest.raises(StudyError, match=r"trial 5 .* of the stored trial"):
        blindplay.run("dispersion:n=2", "freeze", placement="fused", workers=2, out=tmp_path / "run")


def test_the_results_are_stored_before_the_audit_ends_and_a_users_agents_get_an_actor_each(tmp_path, monkeypatch):
    class Early(Counting):
        def stored(self, folder):
            self.seen = blindplay.load(folder).status, len(pd.read_parquet(folder / "trials.parquet"))

    (tmp_path / "mine.py").write_text(RULE)
    watch = Early()
    study = blindplay.sweep(TINY | {"n": 3, "rule": tmp_path / "mine.py"}, tmp_path / "out", workers=2, watch=watch)
    assert watch.seen == ("auditing", 50)
    assert (study.status, study.audit[0]["placement"], study.audit[0]["passed"]) == ("finished", "actors", True)


def test_a_precision_stops_where_it_would_whatever_is_stored_and_however_it_is_played(tmp_path):
    study = SMALL | {"rule": "freeze", "precision": 0.04, "trials": 10_000}
    first, played = sweep(study, tmp_path / "a")
    counts = first.summary.trials.tolist()
    assert played == sum(counts) and 200 < counts[1] < counts[0] < 10_000
    assert ((first.summary.rounds_high / first.summary.rounds_mean) <= 1.04).all()
    assert [cell["precision"]["met"] for cell in first.cells.values()] == [True, True]
    assert sweep(study, tmp_path / "a")[1] == 0
    sweep(SMALL | {"rule": "freeze", "cells": [{"n": 3, "trials": 250}, {"n": 20, "trials": 9000}]}, tmp_path / "b")
    resumed, played = sweep(study, tmp_path / "b", workers=1)
    assert resumed.trials.equals(first.trials) and played == counts[0] - 250
    for out in None, tmp_path / "c":
        result = blindplay.run(
            "dispersion:n=3", "freeze", precision=0.04, seed=1, placement="fused", out=out, audit=False
        )
        assert result.rows.digest.tolist() == first.trials.digest[: counts[0]].tolist()
    watch = Counting()
    short = blindplay.sweep(study | {"n": 3, "trials": 250}, tmp_path / "d", watch=watch)
    blindplay.run("dispersion:n=3", "freeze", precision=0.04, trials=250, placement="fused", watch=watch)
    assert [(cell["trials"], cell["precision"]["met"]) for cell in short.cells.values()] == [(250, False)]
    assert ["not met in 250 trials" in note for note in watch.notes] == [True, True]


OWN = """
from blindplay import Game, Metric


class Minority(Game):
    anonymous = True

    def __init__(self, n: int = 3, prize: float = 1.0):
        self.n, self.k, self.prize = n, 2, prize

    def bounds(self):
        return 0, self.prize

    def payoff(self, play, seat, action):
        return self.prize * (2 * (play.counts[action] + (play.actions[seat] != action)) < self.n)


class OnFirst(Metric):
    '''Agents on the first action, in the last round.'''

    scale: float = 1.0

    def value(self, game, play):
        return self.scale * play.counts[0]
"""


def test_a_users_game_and_metric_have_axes_and_columns_and_survive_the_loss_of_the_journal(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "study.toml").write_text("""
        trials = 40
        audit = false
        rule = "urn"
        record = 2
        [[cells]]
        game = "own.py"
        n = [3, 5]
        prize = 2
        metric = ["own.py:OnFirst", "payoff"]
        parameters.OnFirst.scale = [1, 10]
        rounds = 4
        burn_in = 1
        [[cells]]
        game = "dispersion:n=3"
        rule = "freeze"
    """)
    study, _ = sweep(tmp_path / "study.toml", tmp_path / "out")
    rows, summary = study.trials, study.summary
    assert summary.n.tolist() == [3, 3, 5, 5, 3] and summary.on_first_scale.tolist()[:4] == [1, 10, 1, 10]
    assert (rows.on_first[40:80].to_numpy() == 10 * rows.on_first[:40].to_numpy()).all() and rows.on_first.any()
    assert rows.on_first[160:].isna().all() and rows.payoff[160:].isna().all() and "outcome" not in rows
    payoffs = np.stack(rows.payoff[80:120])
    assert payoffs.sum(1) == pytest.approx(rows.welfare[80:120])
    assert summary.payoff_mean[2] == pytest.approx(payoffs.mean(0))
    assert summary.payoff_se[2] == pytest.approx(payoffs.std(0, ddof=1) / 40**0.5)
    read = pd.read_csv(study.folder / "summary.csv")
    assert json.loads(read.payoff_mean[2]) == summary.payoff_mean[2].tolist()
    assert read.on_first_mean[1] == pytest.approx(rows.on_first[40:80].mean())
    assert study.trace.query("round == 4").on_first[:160].tolist() == rows.on_first[:160].tolist()
    metric = list(study.cells.values())[1]["metrics"][0]
    assert (metric["column"], metric["entries"], metric["parameters"]) == ("on_first", "one", {"scale": 10})
    assert metric["description"] == "Agents on the first action, in the last round."
    trace = study.trace
    (study.folder / "journal.sqlite").unlink()
    again, played = sweep(tmp_path / "study.toml", tmp_path / "out")
    assert played == 0
    for found, expected in (again.trials, rows), (again.summary, summary), (again.trace, trace):
        pd.testing.assert_frame_equal(found, expected)


def test_a_precision_judges_the_measure_that_is_named_first(tmp_path):
    study, _ = sweep(
        SMALL | {"n": 3, "rule": "freeze", "metric": "welfare", "precision": 0.04, "trials": 9999}, tmp_path
    )
    ((cell,), (row,)) = study.cells.values(), study.summary.itertuples()
    assert (cell["precision"]["of"], cell["precision"]["met"]) == ("welfare", True)
    assert 1.96 * row.welfare_se / row.welfare_mean <= 0.04 < 1.96 * row.rounds_se / row.rounds_mean


def test_a_gap_in_the_summary_leaves_its_column_numbers(tmp_path):
    study, _ = sweep(SMALL | {"name": 'say "é"; 1', "n": 20, "rule": "freeze", "rounds": [2, 10_000]}, tmp_path)
    read = pl.read_csv(tmp_path / "summary.csv")
    assert read["rounds_mean"].to_list() == [None, study.summary.rounds_mean[1]]
    assert read["name"].to_list() == ['say "é"; 1'] * 2


def test_the_live_view_counts_every_stage_of_a_precision(tmp_path, monkeypatch):
    monkeypatch.setattr(study_view, "LIVE_CELLS", 1)
    live = blindplay.StudyLive(Console(file=io.StringIO(), force_terminal=True))
    study = blindplay.sweep(SMALL | {"rule": "freeze", "precision": 0.05, "trials": 9999}, tmp_path, watch=live)
    assert [live.tallies[work].trials for work in live.titles] == study.summary.trials.tolist()


def test_the_live_view_shows_cells_estimates_workers_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(study_view, "DRAW_SECONDS", 0)
    console = Console(file=io.StringIO(), force_terminal=True, width=120)
    study = blindplay.sweep(SMALL, tmp_path, workers=2, watch=blindplay.StudyLive(console))
    mean = study.summary.rounds_mean[1]
    for text in "4/4 cells", "200/200 trials", "/2 workers", "freeze, n=20", "all: dispersion", f"{mean:.4g} [":
        assert text in console.file.getvalue()


def test_the_command_plays_while_its_own_ray_starts(tmp_path):
    (tmp_path / "study.toml").write_text('game = "dispersion:n=300"\nrule = "freeze"\ntrials = 2000')
    command = [sys.executable, "-m", "blindplay", "sweep", "study.toml", "--out", "out", "--workers", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.count("2,000 trials are stored") == 1, done.stderr
    assert done.stdout.splitlines()[-1].startswith("audit: ")
    assert_unbroken(blindplay.load(tmp_path / "out"))


def test_a_second_writer_and_a_folder_of_other_files_are_refused(tmp_path):
    with open_store(tmp_path / "busy"), pytest.raises(InputError, match="another process is writing"):
        sweep(SMALL, tmp_path / "busy")
    for name in "trials.parquet", "manifest.json":
        folder = tmp_path / name
        folder.mkdir()
        (folder / name).write_text("{}")
        with pytest.raises(InputError, match=r"other files|another program's"):
            sweep(SMALL, folder)
        assert [(path.name, path.read_text()) for path in folder.iterdir()] == [(name, "{}")]


def test_run_stores_what_a_study_does_without_ray(tmp_path):
    script = """if True:
        import sys, blindplay
        settings = dict(trials=50, seed=1, placement="fused")
        plain = blindplay.run("dispersion:n=20", "freeze", **settings)
        assert not {"ray", "pandas", "pyarrow"} & set(sys.modules)
        for _ in range(2):
            stored = blindplay.run("dispersion:n=20", "freeze", out=sys.argv[1], audit=False, **settings)
            assert stored.digest == plain.digest
        assert "ray" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    rows = blindplay.load(tmp_path).trials
    study, played = sweep(SMALL | {"n": 20, "rule": "freeze"}, tmp_path)
    assert played == 0 and study.trials.equals(rows)


@pytest.mark.parametrize("folder", sorted(DATA.glob("study-format-*")) or [None])
def test_a_study_stored_by_an_earlier_version_opens_whole(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    stored = blindplay.load(copy)
    assert all(vouches(stored.manifest, copy / name) for name in stored.manifest["files"])
    tables = {name: stored.table(name) for name in ("trials", "summary", "trace", "state", "openings")}
    assert (len(stored.cells), len(stored.trials), len(stored.state)) == (7, 35, 20)
    assert ("payoff" in stored.trials and "payoff_mean" in stored.summary) == (stored.manifest["format_version"] > 1)
    assert all(map(len, tables.values())) and all(audit["passed"] for audit in stored.audit)
    # As after a crash, which leaves only the journal.
    for name in stored.manifest["files"]:
        (copy / name).unlink()
    tables["summary"] = tables["summary"].drop_columns(["rounds_low", "rounds_high"])  # 5 trials no longer give one
    for name, table in tables.items():
        assert blindplay.load(copy).table(name).select(table.column_names).to_pylist() == table.to_pylist()
    (copy / "manifest.json").write_text(json.dumps(stored.manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="format 99"):
        blindplay.load(copy)
