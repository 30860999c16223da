"""What the command does when its output cannot take what it prints, or when it is told to exit."""

import contextlib
import io
import os
import subprocess
import sys

import pytest

from blindplay.cli import game
from blindplay.cli.main import main

needs_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")


@needs_full
@pytest.mark.parametrize("arguments", ["--help", "--version", "list", "list --json", "game six-actions --json"])
def test_a_full_disk_gets_one_line(capsys, arguments):
    with open("/dev/full", "w") as full, contextlib.redirect_stdout(full):
        assert main(arguments.split()) == 1
    assert capsys.readouterr().err == "blindplay: cannot write the output: No space left on device\n"


@needs_full
def test_python_adds_nothing_on_its_way_out():
    with open("/dev/full", "w") as full:
        done = subprocess.run([sys.executable, "-m", "blindplay", "--help"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)


@pytest.mark.parametrize(("encoding", "shown"), [("ascii", b"Zo? ?"), ("cp1252", b"Zo\xeb ?")])
def test_a_character_that_the_stream_lacks_is_replaced(tmp_path, encoding, shown):
    (path := tmp_path / "a.toml").write_text('game = "dispersion"\nn = 2\ntitle = "Zoë 中"', encoding="utf-8")
    with contextlib.redirect_stdout(stream := io.TextIOWrapper(io.BytesIO(), encoding)):
        assert main(["game", str(path)]) == 0
    assert stream.buffer.getvalue().startswith(shown)


def test_an_exit_from_within_is_never_a_success(capsys, monkeypatch):
    monkeypatch.setattr(game, "execute", lambda args: sys.exit(0))
    assert main(["game", "six-actions"]) == 1
    assert "your code (test_output_streams.py, line" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run dispersion --n 8 --rule freeze", "setting of the game, and goes after its name, as in dispersion:n=8"),
        ("game niches:n=3 --k=2", "as in niches:n=3,k=2"),
        ("run six-actions --rule q-learning --rate 0.2", "as in q-learning:rate=0.2"),
        ("run dispersion:n=8 --rule freeze --trials 10.000", "trials is ambiguous"),
    ],
)
def test_a_misplaced_setting_is_shown_its_place(capsys, arguments, message):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
