"""Reading and writing game files, and the `game` command."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from blindplay.cli import game as command
from blindplay.games.additive import Additive
from blindplay.games.catalog import load_game
from blindplay.games.formats.files import MAX_BYTES
from blindplay.games.formats.nfg import format_nfg, parse_nfg
from blindplay.games.formats.saving import save_game
from blindplay.games.formats.toml_form import format_toml, parse_toml
from blindplay.games.normal_form import NormalForm
from blindplay.games.tables import payoff_table
from blindplay.games.theory.report import describe
from blindplay.protocols.errors import InputError

HEAD = 'NFG 1 R "t" { "a" "b" } { 2 2 }\n'
COUNTS = 'NFG 1 D "Café \\"Zoë\\"" { "Renée" "B" } { 3 2 }\n'
LABELS = 'NFG 1 R "Café \\"Zoë\\"" { "Renée" "B" }\n{ { "1" "" "3" } { "1" "2" } }\n"a {comment},\nin two lines"\n'
PAYOFFS = "1/3 -2 0 0\n1e2 .5 1/3 -2.0 0 0 +4 -1/4\n"
OUTCOMES = '{ { "x" 2/6, -2 }\n{ "" 100 5E-1 } { "}" 4,-0.25 } }\n1 0 2 1 0 3\n'
TOML = (
    'game = "additive"\ntitle = "Café"\nagents = ["Zoë", "B"]\ncontributions = [\n[[1, "1/3"], [0, 2]],\n[[5], [6]]]\n'
)


def run(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    assert command.execute(parser.parse_args(list(map(str, arguments)))) == 0


@pytest.mark.parametrize("header", [COUNTS, LABELS], ids=["counts", "labels"])
@pytest.mark.parametrize("body", [PAYOFFS, OUTCOMES], ids=["payoffs", "outcomes"])
def test_either_header_goes_with_either_body(header, body):
    game = parse_nfg(header + body, "test")
    assert game.table.tolist() == [[[1 / 3, -2], [1 / 3, -2]], [[0, 0], [0, 0]], [[100, 0.5], [4, -0.25]]]
    assert (game.names.title, game.agent(0), game.label(0, 1)) == ('Café "Zoë"', "Renée", "2")


@pytest.mark.parametrize(("name", "text"), [("a.nfg", LABELS + OUTCOMES), ("a.toml", TOML)], ids=["nfg", "toml"])
def test_crlf_a_byte_order_mark_and_accents_change_nothing(tmp_path, name, text):
    clean, windows = tmp_path / name, tmp_path / f"jeu d'été: {name}".upper()
    clean.write_bytes(text.encode())
    windows.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert describe(str(windows)) == describe(clean)
    assert load_game(windows).fingerprint == load_game(clean).fingerprint
    windows.write_bytes(text.encode("cp1252"))
    with pytest.raises(InputError, match="not UTF-8"):
        load_game(windows)


def test_fractions_that_round_still_make_an_additive_game():
    assert describe(parse_nfg(HEAD + "1/3 1/10 10/21 3/10 19/30 4/5 163/210 1", "test"))["additive"]
    assert not describe(parse_nfg(HEAD + "1/3 1/10 10/21 3/10 19/30 4/5 0.776190476 1", "test"))["additive"]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("nfg", HEAD + "1 2 3 4\n5 6 7\n\n", r"line 3: expected 8 payoffs .* found 7"),
        ("nfg", HEAD + "1 2 3 4\n5 6 7 8\n9\n", r"line 4: expected 8 payoffs .* found 9"),
        ("nfg", HEAD + "1 2\nnan 4", "line 3: expected a number .* 'nan'"),
        ("nfg", HEAD + "1/0", "line 2: expected a number"),
        ("nfg", HEAD + "1e999", "line 2: '1e999' is not within"),
        ("nfg", HEAD + '{ { "" 1 }\n}', "line 2: expected 2 payoffs in this outcome, found 1"),
        ("nfg", HEAD + '{ { "" 1 2 } }\n1 1 2 1', "line 3: expected an outcome number from 0 to 1"),
        ("nfg", HEAD + '{ { "" 1 2 } }\n1 1 1', "line 3: expected 4 outcome numbers"),
        ("nfg", HEAD + '{ { "" 1 2', "line 2: expected '}', found the end of the file"),
        ("nfg", 'NFG 1 R "t" { "a" "b" } { 2 }', "actions of 2 agents"),
        ("nfg", 'NFG 1 R "t" { "a" "b" } { 2 0 }', "action count"),
        ("nfg", 'NFG 1 R "t" { "a" "b" }\n{ 99999 99999 }', "line 2: .* the limit is"),
        ("nfg", 'NFG 1 R "t', "never closed"),
        ("nfg", 'EFG 2 R "t"', "starts with NFG"),
        ("nfg", "", "line 1: .* end of the file"),
        ("toml", "game = ", "not valid TOML"),
        ("toml", "n = 2", "game = .* is missing"),
        ("toml", 'game = "dispersion"', "needs a value for n"),
        ("toml", 'game = "dispersion"\nformat = 2', "line 2: format is 2"),
        ("toml", 'game = "dispersion"\nn = 2\npayof = "common"', "line 3: .* did you mean 'payoff'"),
        ("toml", 'game = "dispersion"\nn = 0', "line 2: n must be at least 1"),
        ("toml", 'game = "dispersion"\nn = 2\nlabels = ["a"]', "line 3: labels must hold 2 names"),
        ("toml", 'game = "partial"\nbonus = [[1, 2], [3]]', "line 2: .* expected 2 numbers, found 1"),
        ("toml", 'game = "weighted"\nweights = [1, true]', "line 2: weights: expected a number"),
        ("toml", 'game = "additive"\ncontributions = [[[1]], [[1]]]', "line 2: .* need 2 rows"),
        ("toml", 'game = "additive"\ncontributions = 3', "line 2: contributions must be indexed"),
    ],
)
def test_errors_name_file_line_and_cause(tmp_path, suffix, text, message):
    (path := tmp_path / f"bad.{suffix}").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.{suffix}.*{message}"):
        load_game(path)


def test_size_limits(tmp_path):
    with (path := tmp_path / "big.nfg").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="32 MiB"):
        load_game(path)
    with pytest.raises(InputError, match="32 MiB"):
        save_game("additive:n=12,m=12", tmp_path / "new.nfg")
    assert not (tmp_path / "new.nfg").exists()


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.text('"\\{ é\n\x7f\x1b😀', min_size=1), st.data())
def test_files_round_trip_exactly(shape, text, data):
    numbers = st.floats(-1e300, 1e300) | st.fractions(-9, 9, max_denominator=9).map(float)
    table = NormalForm(data.draw(arrays(float, (*shape, len(shape)), elements=numbers)))
    additive = Additive([data.draw(arrays(float, (len(shape), k), elements=numbers)) for k in shape])
    for game, write, read in [(table, format_nfg, parse_nfg), (additive, format_toml, parse_toml)]:
        game.set_names([[text] * k for k in shape], [text] * len(shape), text)
        copy = read(write(game), "test")
        assert (copy.fingerprint, copy.names) == (game.fingerprint, game.names)


@pytest.mark.parametrize(
    "name",
    [
        "dispersion:n=3,k=2",
        "dispersion:n=3,payoff=occupied,selfishness=0.5",
        "dispersion:n=3,payoff=common",
        "niches:n=3",
        "anti-battle-of-the-sexes",
        "weighted:n=3,k=2",
        "six-actions",
    ],
)
def test_named_games_can_be_saved(tmp_path, name):
    game = load_game(name)
    save_game(game, tmp_path / "a.toml")
    save_game(game, tmp_path / "a.nfg")
    assert load_game(tmp_path / "a.toml").fingerprint == game.fingerprint
    assert np.array_equal(load_game(tmp_path / "a.nfg").table, payoff_table(game))


def test_saving_never_overwrites_unasked(tmp_path):
    (path := tmp_path / "mine.nfg").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        run("six-actions", "--save", path)
    assert path.read_text() == "mine"
    save_game("six-actions", path, overwrite=True)
    assert load_game(path).k == 6
    for name, message in [("a.toml", r"save it as \.nfg"), ("a.txt", "must end in"), ("no/a.nfg", "cannot write")]:
        with pytest.raises(InputError, match=message):
            save_game("matching-pennies", tmp_path / name)


def test_overwriting_keeps_a_private_file_private(tmp_path):
    (path := tmp_path / "mine.nfg").touch(0o600)
    save_game("six-actions", path, overwrite=True)
    assert (load_game(path).k, path.stat().st_mode & 0o777) == (6, 0o600)


def test_a_save_that_fails_halfway_keeps_the_old_file(tmp_path):
    (path := tmp_path / "mine.nfg").write_text("mine")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))"
    code = f"from blindplay import save_game; {limit}; save_game('six-actions', 'mine.nfg', overwrite=True)"
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "cannot write mine.nfg: File too large" in done.stderr
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "mine")


@pytest.mark.parametrize("name", ["matching-pennies", "dispersion:n=2000", "weighted:n=40,k=3", "additive:n=9"])
def test_the_command_prints_json_or_80_columns(capsys, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    run(name, "--json")
    assert json.loads(capsys.readouterr().out) == describe(name)
    run(name)
    screen = capsys.readouterr().out
    assert "pure equilibria" in screen and max(map(len, screen.splitlines())) <= 80


def test_text_from_a_file_stays_text(tmp_path, capsys):
    (path := tmp_path / "a.nfg").write_text('NFG 1 R "[/x]\x1b[2J :cat:" { "{0}" } { { "[red]\x07" "b" } } 1 0')
    run(path)
    screen = capsys.readouterr().out
    assert r"[/x]\x1b[2J :cat:" in screen and r"{0}: [red]\x07" in screen and "\x1b[2J" not in screen


@pytest.mark.skipif("GAMBIT_GAMES" not in os.environ, reason="GAMBIT_GAMES names no folder of games and expected.json")
def test_a_folder_of_gambit_games():
    folder = Path(os.environ["GAMBIT_GAMES"])
    expected = json.loads((folder / "expected.json").read_text())
    assert set(expected) == {path.name for path in folder.glob("*.nfg")}
    for name, facts in expected.items():
        report = describe(folder / name)
        assert {key: report[key] for key in facts} == facts, name
