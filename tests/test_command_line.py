"""`run` and `list` as whole commands."""

import json
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest
from network_trace import assert_loopback_only, needs_strace, run_traced
from rich.console import Console
from support import command, fused

import blindplay
from blindplay.cli.live import Live
from blindplay.cli.main import main
from blindplay.coordinator import workers

BLINDPLAY = [sys.executable, "-m", "blindplay"]
FREEZE = "run dispersion:n=8 --rule freeze"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu", "did you mean 'run'"),
        ("run dispersion:n=8", "required: --rule"),
        ("run dispersion:n=8 --rules freeze", "did you mean '--rule'"),
        ("run dispersoin:n=8 --rule freeze", "did you mean 'dispersion'"),
        ("run dispersion:n=8 --rule frieze", "did you mean 'freeze'"),
        ("run dispersion:n=8 --rule q-learning:temprature=1", "did you mean 'temperature'"),
        ("run dispersion:n=0 --rule freeze", "n must be at least 1"),
        ("run dispersion:n=2.5 --rule freeze", "n must be a whole number"),
        ("run dispersion:n=8 --rule q-learning:rate=nan", "rate of q-learning must be a finite number"),
        ("run dispersion:n=8 --rule q-learning:temperature=0", "temperature of q-learning must be"),
        ("run dispersion:n=8 --rule basic-simple --channel own-count", "needs the channel singles"),
        ("run six-actions --rule urn --channel all-counts", "needs the channel own-payoff"),
        ("run dispersion:n=9,k=8 --rule freeze", "needs n <= k"),
        ("run dispersion:n=9,k=8 --rule basic-simple", "needs n <= k"),
        ("run six-actions --rule naive", "a rule for dispersion games"),
        ("run dispersion:n=100000 --rule freeze --placement actors", "use the placement `pooled`"),
        ("run dispersion:n=1000000 --rule q-learning", "GB of memory"),
        ("run dispersion:n=1000000000,k=2 --rule fictitious-play --placement fused", "GB of memory"),
        ("run dispersion:n=8 --rule missing.py:Mine", "cannot read the rule file missing.py"),
        ("run matching-pennies --rule urn --crash 0.5", "no payoffs for an absent agent"),
        ("run matching-pennies --rule urn --stop dominant", "dominant action"),
        (f"{FREEZE} --trials 0", "trials must be at least 1"),
        (f"{FREEZE} --workers 100000", "too many for this machine"),
        (f"{FREEZE} --trials 1e12", "would not fit in memory"),
        (f"{FREEZE} --seed -1", "seed must be at least 0"),
        (f"{FREEZE} --loss 2", "loss must be at most 1"),
        (f"{FREEZE} --noise 2", "is a probability"),
        (f"{FREEZE} --placement fuse", "did you mean 'fused'"),
        (f"{FREEZE} --crash 1", "one must stay"),
        (f"{FREEZE} --crash-round 5", "no effect without crash"),
        (f"{FREEZE} --stop goal:widow=3", "did you mean 'window'"),
    ],
)
def test_bad_input_gets_one_message_before_ray_starts(capsys, monkeypatch, arguments, message):
    monkeypatch.setattr(workers, "ray_session", lambda *_: pytest.fail("Ray was started"))
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


@needs_strace
def test_a_run_on_actors_prints_only_its_result_and_stays_on_loopback(tmp_path):
    done, trace = run_traced([*BLINDPLAY, *FREEZE.split(), "--trials", "200", "--json"], tmp_path)
    assert_loopback_only(trace)
    assert done.returncode == 0
    assert not [line for line in done.stderr.splitlines() if "trials" not in line and "--placement fused" not in line]
    expected = fused("dispersion:n=8", "freeze", 200).summary() | {"placement": "actors", "play_seconds": None}
    assert json.loads(done.stdout) | {"play_seconds": None} == expected
    assert expected["agent_steps"] == 8 * 200 * expected["rounds_mean"]


def test_ctrl_c_leaves_no_process():
    arguments = ["run", "dispersion:n=2", "--rule", "naive", "--stop", "never", "--rounds", "1e9", "--tremble", "0.1"]
    with subprocess.Popen([*BLINDPLAY, *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        assert "--placement fused" in run.stderr.readline()  # a slow run says how to make it fast
        children = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT)
        assert [line for line in run.stderr if "agent-steps" not in line] == ["blindplay: interrupted\n"]
    assert run.returncode == 130 and len(children) > 4
    assert [p for p in psutil.wait_procs(children, timeout=30)[1] if p.status() != psutil.STATUS_ZOMBIE] == []


def peak_megabytes(arguments):
    code = f"from blindplay.cli.main import main; main({arguments.split()}); print(open('/proc/self/status').read())"
    code += "; import sys; print(list(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "'ray'" not in done.stdout and "digest" in done.stdout
    return int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_in_rounds_and_small_for_a_million_agents():
    fused("six-actions", "urn", 1), fused("dispersion:n=2", "basic-simple", 1)  # compiling takes memory too
    short, long = (
        peak_megabytes(f"run six-actions --rule urn --trials 1 --placement fused --rounds {r}") for r in (10, 10**7)
    )
    assert long < short + 10
    assert peak_megabytes("run dispersion:n=1000000 --rule basic-simple --trials 2 --placement fused") < 500


def test_piped_output_is_plain_and_reports_the_cap():
    done = command(*FREEZE.split(), "--placement", "fused", "--rounds", 5)
    assert (done.returncode, done.stderr) == (0, "") and "\x1b" not in done.stdout
    assert "hit the cap" in done.stdout and re.search("mean rounds +unknown", done.stdout)


def test_list_shows_each_rule_with_its_channel(capsys):
    assert main(["list"]) == 0
    assert re.search(r"basic-simple +singles", capsys.readouterr().out)
    assert main(["list", "urn", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["parameters"]["balls"] == 50


@pytest.mark.parametrize("width", [80, 200])
@pytest.mark.parametrize(
    ("game", "rule", "picture"),
    [
        ("dispersion:n=8", "freeze", "●  ●  ●  ●  ●  ●  ●  ●"),
        ("dispersion:n=300", "freeze", "one mark for each of 300 actions"),
        ("six-actions", "urn", "2nd agent"),
    ],
)
def test_the_live_display_shows_the_play(width, game, rule, picture):
    console = Console(force_terminal=True, width=width, color_system=None)
    with console.capture() as screen:
        fused(game, rule, 10, watch=Live(console))
    assert picture in screen.get() and "10/10 trials" in screen.get()


def test_labels_from_a_file_stay_text(tmp_path, capsys):
    path = tmp_path / "[bold].nfg"
    path.write_text('NFG 1 R "" { "A" } { { "[red]x\x1b[2J" } } 1')
    assert main(["run", str(path), "--rule", "urn", "--placement", "fused"]) == 0
    assert "[red]x\\x1b[2J" in capsys.readouterr().out
    assert blindplay.load_game(path).label(0, 0) == "[red]x\x1b[2J"


def test_a_measure_that_is_asked_for_is_shown(capsys, tmp_path):
    assert main(["run", "dispersion:n=4", "--rule", "freeze", "--placement", "fused", "--metric", "regret"]) == 0
    assert "welfare lost a round" in capsys.readouterr().out
    study = tmp_path / "study.toml"
    study.write_text('game = "dispersion:n=4"\nrule = "freeze"\naudit = false\nmetric = "welfare"\nprecision = 0.1')
    assert main(["sweep", str(study), "--out", str(tmp_path / "out")]) == 0
    assert "mean welfare a round" in " ".join(capsys.readouterr().out.split())
