"""Damage to a stored study is noticed, and the same command heals it. Nothing here starts Ray.

`python tests/test_study_damage.py 200` tries that many random corruptions.
"""

import json
import random
import shutil
import sqlite3
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from study_support import DATA, FIXTURE, SMALL, Counting

import blindplay
from blindplay.engine.scores import Scores
from blindplay.studies import journal as journals
from blindplay.studies.chunks import Packed
from blindplay.studies.damage import DamageError
from blindplay.studies.journal import Journal
from blindplay.studies.salvage import rows_in

STUDY = SMALL | {"rule": "freeze", "trials": 120, "record": "log"}
STUDY |= {"cells": [{"n": [20, 21]}, {"n": 3, "record_state": "action", "trials": 5}]}
TABLES = ("trials", "summary", "trace", "state", "openings")
FILES = ["manifest.json", "summary.csv", *(f"{name}.parquet" for name in TABLES), *["journal.sqlite"] * 7]


def tables(folder, **options):
    study = blindplay.load(folder, **options)
    return {name: study.table(name) for name in TABLES}


def store(folder):
    for trials in 40, 80, 120:  # so that each cell has several chunks
        blindplay.sweep(STUDY | {"trials": trials}, folder, workers=1)
    return folder, tables(folder)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return store(tmp_path_factory.mktemp("original"))


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "copy")


def resume(folder, study=STUDY):
    watch = Counting()
    blindplay.sweep(study, folder, workers=1, watch=watch)
    return watch


def drop_tables(folder):
    for path in folder.glob("*.parquet"):
        path.unlink()


def corrupt(path, rng):
    data = bytearray(path.read_bytes())
    how = rng.choice(["flip", "flip", "flip", "flip early", "cut", "zero", "scramble", "delete"])
    at = rng.choice([at for at, byte in enumerate(data[: 600 if how == "flip early" else None]) if byte or at < 100])
    size = min(rng.choice([8, 512, 4096]), len(data) - at)
    if how == "delete":
        return path.unlink()
    if how == "cut":
        del data[at:]
    elif how.startswith("flip"):
        data[at] ^= 1 << rng.randrange(8)
    else:
        data[at : at + size] = bytes(size) if how == "zero" else rng.randbytes(size)
    path.write_bytes(data)


def survives(original, folder, seed):
    """Returns what `load` made of one random corruption."""
    (source, truth), rng = original, random.Random(seed)
    shutil.copytree(source, folder)
    name = rng.choice(FILES)
    corrupt(folder / name, rng)
    if name == "journal.sqlite" and rng.random() < 0.7:  # else nothing would read it
        drop_tables(folder)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            assert tables(folder) == truth
            assert all(f"{name} is damaged" in str(one.message) for one in warned)
            outcome = "true rows, damage named" if warned else "true rows"
        except DamageError as error:
            assert f"{name} is damaged" in str(error)
            outcome = "refused, damage named"
    resume(folder)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert tables(folder) == truth
        assert (folder / "summary.csv").read_bytes() == (source / "summary.csv").read_bytes()
        drop_tables(folder)
        assert tables(folder) == truth
    shutil.rmtree(folder)
    return outcome


def test_random_corruptions_never_load_as_other_rows_and_all_heal(original, tmp_path):
    assert len({survives(original, tmp_path / "copy", seed) for seed in range(30)}) == 3


def test_the_corruption_test_fails_without_checksums(original, tmp_path, monkeypatch):
    monkeypatch.setattr("blindplay.studies.load.vouches", lambda manifest, path: True)
    monkeypatch.setattr("blindplay.studies.store.vouches", lambda manifest, path: path.exists())
    monkeypatch.setattr(sys.modules[__name__], "FILES", ["summary.csv"])
    with pytest.raises(AssertionError):
        for seed in range(5):
            survives(original, tmp_path / "copy", seed)


def chunks(folder):
    with closing(sqlite3.connect(folder / "journal.sqlite")) as db:
        return db.execute("SELECT * FROM chunks ORDER BY key, start").fetchall()


@pytest.mark.parametrize("change", ["data = substr(data, 2)", "start = start + 1", "stop = stop - 1", "key = 'other'"])
def test_only_a_bad_chunk_is_played_again(original, copy, change):
    key, start, stop, *_ = next(row for row in chunks(copy) if row[1] and row[2] > row[1] + 1)
    with closing(sqlite3.connect(copy / "journal.sqlite")) as db, db:
        db.execute(f"UPDATE chunks SET {change} WHERE key=? AND start=?", (key, start))
    drop_tables(copy)
    with pytest.raises(DamageError, match=r"journal\.sqlite is damaged"):
        tables(copy)
    assert resume(copy).played == stop - start < 120
    assert tables(copy) == original[1]


@pytest.mark.parametrize(
    ("name", "keep"),
    [("journal.sqlite", None), ("journal.sqlite", 5000), ("manifest.json", None), ("manifest.json", 9)],
)
def test_nothing_is_played_again_while_the_journal_or_the_tables_are_sound(original, copy, name, keep):
    (copy / name).unlink() if keep is None else (copy / name).write_bytes((copy / name).read_bytes()[:keep])
    watch = resume(copy)
    assert watch.played == 0 and f"{name} is damaged" in watch.notes[0]
    drop_tables(copy)
    assert tables(copy) == original[1]


def test_a_journal_without_its_header_or_its_end_keeps_its_sound_trials(original, copy):
    drop_tables(copy)
    data = (copy / "journal.sqlite").read_bytes()
    (copy / "journal.sqlite").write_bytes(bytes(4096) + data[4096:])
    assert resume(copy).played == 0
    drop_tables(copy)
    (copy / "journal.sqlite").write_bytes(data[: len(data) * 3 // 4])
    assert 0 < resume(copy).played < 245
    assert tables(copy) == original[1]


def test_salvage_reads_rows_of_every_size_as_sqlite_does(tmp_path):
    rng = random.Random(0)
    with closing(Journal(tmp_path / "journal.sqlite", create=True)) as journal:
        for size in [*range(3900, 4100), *(rng.randrange(1, 30_000) for _ in range(100))]:
            journal.add_packed(
                Packed(f"é{rng.random()}", rng.randrange(3), 1 << rng.randrange(63), size, rng.randbytes(size))
            )
        journal.commit()
    assert set(rows_in(tmp_path / "journal.sqlite")) == set(chunks(tmp_path))


def test_a_chunk_too_large_for_sqlite_is_stored_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "PIECE_BYTES", 2000)
    rows = {"trial": np.arange(1), "outcome": np.random.default_rng(0).integers(2**31, size=(1, 5000))}
    with closing(Journal(tmp_path / "journal.sqlite", create=True)) as journal:
        journal.db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2500)
        journal.add("key", Scores(rows))
        (found,) = journal.read("key", 1)
        assert np.array_equal(found.rows["outcome"], rows["outcome"]) and not journal.missing("key", 1)
        journal.db.execute("DELETE FROM chunks WHERE piece=3")
        with pytest.raises(DamageError):
            list(journal.read("key", 1))


def old_trials(folder):
    """Of the cells that format 1 stored, however the study has changed since."""
    ids = [cell["id"] for cell in json.loads((DATA / "study-format-1/manifest.json").read_text())["cells"]]
    rows = blindplay.load(folder, earlier=True).table("trials").select(["cell", "trial", "rounds", "welfare", "digest"])
    return sorted(tuple(row.values()) for row in rows.to_pylist() if row["cell"] in ids)


def test_the_command_of_a_format_1_study_finishes_and_deletes_no_trial(tmp_path):
    copy = shutil.copytree(DATA / "study-format-1", tmp_path / "copy")
    before, old = old_trials(copy), chunks(copy)
    watch = resume(copy, FIXTURE | {"audit": False})
    study = blindplay.load(copy)
    assert (study.status, study.manifest["format_version"], len(study.trials)) == ("finished", 2, 35)
    assert watch.played <= 5  # only a cell under restrictions may have another history now
    assert old_trials(copy) == before and len(before) == 35
    assert set(old) <= {(*row[:4], row[-1]) for row in chunks(copy)}
    assert not list(copy.glob("damaged-*"))


def test_a_format_1_chunk_that_the_tables_contradict_is_played_again(tmp_path):
    copy = shutil.copytree(DATA / "study-format-1", tmp_path / "copy")
    before, key = old_trials(copy), next(iter(blindplay.load(copy).cells.values()))["key"]
    stored = Packed(*next(row for row in chunks(copy) if row[0] == key))
    wrong = Packed.of(key, Scores(stored.scores().rows | {"rounds": stored.scores().rows["rounds"] + 1}))
    with closing(sqlite3.connect(copy / "journal.sqlite")) as db, db:
        db.execute("UPDATE chunks SET data=? WHERE key=? AND start=0", (wrong.data, key))
    assert old_trials(copy) != before
    watch = resume(copy, FIXTURE | {"audit": False, "cells": FIXTURE["cells"][:1]})
    assert watch.played == stored.stop and "disagree" in watch.notes[0]
    assert old_trials(copy) == before


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        stored = store(Path(scratch) / "original")
        print(dict(Counter(survives(stored, Path(scratch) / "copy", seed) for seed in range(int(sys.argv[1])))))
