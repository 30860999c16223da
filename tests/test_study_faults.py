"""Studies on three nodes, and what they survive. Every process that is killed here was started here."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import pytest
import ray
from study_support import LONG, RULE, SMALL, Counting, assert_unbroken

import blindplay
from blindplay import BlindplayError, StudyError
from blindplay.actors.wire import Wire
from blindplay.coordinator import hiring, jobs
from blindplay.coordinator.ray_session import ray_session
from blindplay.coordinator.setup import make_experiment


@pytest.fixture(scope="module")
def cluster():
    blindplay.shutdown()
    with blindplay.loopback_cluster([1, 1, 1]) as cluster, ray_session(cluster.address):
        yield cluster


@pytest.fixture
def hired(monkeypatch):
    made = []

    class Remembered(hiring.Actors):
        def __init__(self, *needs):
            super().__init__(*needs)
            made.append(self)

    monkeypatch.setattr(hiring, "Actors", Remembered)
    return made


def ask(actor, question):
    return ray.get(actor.__ray_call__.remote(lambda _: question()))


def test_three_nodes_share_the_work_and_get_the_users_rule_without_a_shared_disk(cluster, tmp_path):
    (tmp_path / "chance.py").write_text("def stays(rng):\n    return rng.random() < 0.5\n")
    (tmp_path / "mine.py").write_text(RULE + "\nfrom chance import stays\n")
    rule = str(tmp_path / "mine.py")
    expected = blindplay.run("dispersion:n=3", rule, trials=50, seed=1, placement="fused")

    class Thief(Counting):
        def begin_study(self, cells):
            for file in tmp_path.glob("*.py"):
                file.unlink()

    mine = blindplay.sweep(SMALL | {"n": 3, "rule": rule}, tmp_path / "a", address=cluster.address, watch=Thief())
    assert mine.trials.digest.tolist() == expected.rows.digest.tolist()
    assert_unbroken(blindplay.sweep({"cells": [SMALL, LONG]}, tmp_path / "b", address=cluster.address))
    far, near = (
        blindplay.run("dispersion:n=20", "freeze", placement="fused", address=at) for at in (cluster.address, None)
    )
    assert far.digest == near.digest


def test_a_run_survives_the_loss_of_an_agent_and_then_of_the_referee(cluster, hired, tmp_path):
    (tmp_path / "mine.py").write_text(RULE)
    rule = str(tmp_path / "mine.py")
    # This rule never rests, so the rounds go on for long enough to be seen in progress.
    settings = {"game": "dispersion:n=2", "rule": rule, "stop": "never", "rounds": 20_000, "trials": 2}
    nodes, killed = set(), []

    class Killer(Counting):
        def tick(self, tick):
            if len(killed) < len(hired) <= 2 and tick.rounds:
                last = hired[-1]
                for actor in [*last.agents, last.referee]:
                    nodes.add(ask(actor, lambda: ray.get_runtime_context().get_node_id()))
                killed.append(ask(last.referee if killed else last.agents[1], os.getpid))
                os.kill(killed[-1], signal.SIGKILL)

    watch = Killer()
    result = blindplay.run(**settings, placement="actors", address=cluster.address, watch=watch)
    assert result.rows.equals(blindplay.run(**settings, placement="fused").rows)
    assert len(hired) == 3 and sum("was lost" in note for note in watch.notes) == 2
    assert len(nodes) > 1


def test_an_agent_that_is_lost_without_closing_its_connection_is_noticed(cluster):
    """As when its machine loses power, the referee hears nothing, and waits."""
    experiment = make_experiment("dispersion:n=1", "q-learning", stop="never", rounds=10**9)
    with closing(hiring.Actors()) as actors:
        ticks = actors.play(experiment, range(1), experiment.groups)
        next(ticks)
        ask(actors.referee, lambda: setattr(Wire, "send_bytes", lambda *_: threading.Event().wait()))
        os.kill(ask(actors.agents[0], os.getpid), signal.SIGKILL)
        with pytest.raises(ray.exceptions.RayActorError):
            next(ticks)


@pytest.mark.parametrize("placement", ["fused", "actors"])
def test_nodes_with_another_blindplay_play_nothing(cluster, tmp_path, monkeypatch, placement):
    monkeypatch.setattr("blindplay.actors.shipping.SOURCE", "0ther")
    study = SMALL | {"rule": "freeze", "n": 1, "placement": placement}
    with pytest.raises(
        StudyError, match=r"the node .* runs blindplay .*this machine runs blindplay .*0ther"
    ) as failure:
        blindplay.sweep(study, tmp_path, address=cluster.address, workers=1, watch=Counting())
    assert len(failure.value.study.trials) == 0


def test_a_cell_that_kills_its_workers_is_given_up_alone(cluster, tmp_path, monkeypatch):
    def play(job, play_whole=jobs._play_whole):
        if any(order.experiment.game.n == 20 and order.trials for order in job):
            os.kill(os.getpid(), signal.SIGKILL)
        return play_whole(job)

    monkeypatch.setattr(jobs, "_play_whole", play)
    monkeypatch.setattr("blindplay.coordinator.dispatch.TRIES", 2)
    study = SMALL | {"rule": "freeze", "n": [3, 20, 21], "trials": 1}
    with pytest.raises(StudyError, match=r"n=20.*lost 2 times in a row: it crashed, or [^.]*$") as failure:
        blindplay.sweep(study, tmp_path, address=cluster.address, workers=1, watch=Counting())
    assert failure.value.study.summary.status.tolist() == ["finished", "failed", "finished"]


DRIVER = """if True:
    import os, signal, sys
    import blindplay
    from blindplay.coordinator import backlog
    from blindplay.studies import conduct, journal, store

    out, address, moment = sys.argv[1:]
    backlog.JOB_BYTES, conduct.COMMIT_SECONDS = 80 * 100, 0  # a hundred trials to a chunk

    def after(owner, name, calls, number):
        def strike(*arguments, real=getattr(owner, name), seen=[]):
            real(*arguments)
            seen.append(1)
            if len(seen) == calls:
                os.kill(os.getpid(), number)
        setattr(owner, name, strike)

    after(*{
        "ctrl-c": (journal.Journal, "add", 4, signal.SIGINT),
        "uncommitted": (journal.Journal, "add", 6, signal.SIGKILL),
        "tables": (store.pq.ParquetWriter, "write_table", 1, signal.SIGKILL),
    }[moment])
    blindplay.sweep(%r, out, address=address, workers=1)
"""


def test_a_driver_that_is_killed_again_and_again_loses_and_doubles_nothing(cluster, tmp_path):
    stored = [0]
    for moment, number in ("ctrl-c", signal.SIGINT), ("uncommitted", signal.SIGKILL), ("tables", signal.SIGKILL):
        command = [sys.executable, "-c", DRIVER % LONG, tmp_path, cluster.address, moment]
        driver = subprocess.run(command, env=os.environ | cluster.env, capture_output=True, text=True, timeout=300)
        assert driver.returncode == -number, driver.stderr
        stored.append(len(blindplay.load(tmp_path).trials))
    assert 0 < stored[1] < stored[2] < stored[3] == LONG["trials"]
    watch = Counting()
    assert_unbroken(blindplay.sweep(LONG, tmp_path, address=cluster.address, watch=watch))
    assert watch.played == 0


@contextmanager
def file_limit(folder):
    old = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**18, old[1]))
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, old)


@contextmanager
def small_disk(folder):
    command = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", folder]
    if os.geteuid() or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    try:
        yield lambda: subprocess.run(["mount", "-o", "remount,size=64m", folder], check=True)
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("shortage", [file_limit, small_disk])
def test_a_full_disk_keeps_what_was_stored(cluster, tmp_path, shortage):
    study = SMALL | {"n": 20, "rule": "freeze"}
    before = blindplay.sweep(study, tmp_path / "roomy", address=cluster.address).trials
    (out := tmp_path / "tight").mkdir()
    with shortage(out) as make_room:
        blindplay.sweep(study, out, address=cluster.address)
        with pytest.raises(BlindplayError, match=r"cannot write to .* the same command resumes"):
            blindplay.sweep(study | {"trials": 30_000}, out, address=cluster.address)
        make_room()
        assert blindplay.load(out).trials[:50].equals(before)
        assert_unbroken(blindplay.sweep(study | {"trials": 30_000}, out, address=cluster.address))


def test_a_study_survives_the_loss_of_nodes(cluster, tmp_path, monkeypatch):
    """Last, since the cluster does not get its nodes back."""
    alive, held = [1, 2], tmp_path / "held"
    (head,) = (node["NodeID"] for node in ray.nodes() if "node:__internal_head__" in node["Resources"])

    def play(job, play_whole=jobs._play_whole):
        """The head waits until another node holds trials, and that node never finishes them."""
        if job[0].trials and ray.get_runtime_context().get_node_id() != head:
            held.touch()
            time.sleep(300)
        while job[0].trials and not held.exists():
            time.sleep(0.01)
        return play_whole(job)

    class Killer(Counting):
        def update(self, update):
            super().update(update)
            while self.played and alive:
                cluster.kill_node(alive.pop())

    monkeypatch.setattr(jobs, "_play_whole", play)
    watch = Killer()
    study = blindplay.sweep(LONG | {"trials": 40_000}, tmp_path / "out", address=cluster.address, watch=watch)
    assert any("was lost" in note for note in watch.notes)
    assert watch.played == 40_000
    assert_unbroken(study)
