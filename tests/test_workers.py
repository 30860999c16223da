"""Where work goes, what Ray is asked for, and how trials are cut into chunks."""

import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace

import pytest
from ray import exceptions
from study_support import RULE, SMALL, Counting, assert_unbroken
from support import fused

import blindplay
from blindplay.coordinator import backlog, dispatch, workers
from blindplay.coordinator.backlog import Backlog, Work, family, result_bytes, size_of
from blindplay.coordinator.jobs import as_task
from blindplay.coordinator.losses import cause_of_loss, unwrapped
from blindplay.coordinator.placement import ACTOR_BYTES, fused_bytes
from blindplay.coordinator.ray_session import Node, ray_session
from blindplay.coordinator.setup import make_experiment
from blindplay.engine.fused import play_fused
from blindplay.protocols.metric import Metric

GB = 2**30


@pytest.fixture
def without_ray(monkeypatch):
    monkeypatch.setattr(workers, "ray_session", lambda *_, **__: pytest.fail("Ray was started"))


@pytest.fixture
def tasks(monkeypatch):
    """Any work counts as long. Returns the trials that were sent to Ray."""
    sent = []

    def play_on_ray(job, needs, real=dispatch.play_on_ray):
        sent.extend(trial for order in job for trial in order.trials)
        return real(job, needs)

    def expect(self, seconds, real=workers.Workers.expect):
        real(self, seconds + workers.REPAY_SECONDS)
        if self.starting:
            self.starting.result()

    monkeypatch.setattr(dispatch, "play_on_ray", play_on_ray)
    monkeypatch.setattr(dispatch, "SAMPLE_SECONDS", 0)
    monkeypatch.setattr(workers.Workers, "expect", expect)
    monkeypatch.setattr(backlog, "JOB_BYTES", 1000)
    return sent


def test_a_small_study_and_a_short_interpreted_run_do_not_start_ray(without_ray, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(RULE)
    assert_unbroken(blindplay.sweep(SMALL, tmp_path / "out", workers=2))
    assert blindplay.run("dispersion:n=3", str(tmp_path / "mine.py"), placement="fused", workers=2).converged == 100
    assert "because self.notes is declared as neither a number nor an array" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("extra", "moves", "noted"),
    [
        ("", True, False),
        ("    def prepare(self):\n        self.lock = Lock()\n", True, True),
        ("    def start(self, rng):\n        self.notes = {'alone': bool(print(end=''))}\n", False, False),
    ],
    ids=["plain", "cannot be pickled", "prints"],
)
def test_a_long_interpreted_run_moves_to_every_core_if_it_can(tasks, tmp_path, extra, moves, noted):
    lock = "class Lock:\n    def __reduce__(self):\n        raise TypeError('no')\n    __deepcopy__ = lambda *x: x[0]\n"
    (tmp_path / "mine.py").write_text(lock + RULE + extra)
    rule, watch = str(tmp_path / "mine.py"), Counting()
    expected = fused("dispersion:n=3", rule)
    assert not tasks
    result = blindplay.run("dispersion:n=3", rule, placement="fused", workers=2, watch=watch)
    assert result.rows.equals(expected.rows)
    assert (bool(tasks), any("stays in this process" in note for note in watch.notes)) == (moves, noted)


def ready(monkeypatch, memories, game, placement):
    """Workers on a cluster that only reports these nodes."""
    monkeypatch.setattr(workers, "ray_session", lambda *_: nullcontext())
    monkeypatch.setattr(workers, "private_instance", lambda: None)
    monkeypatch.setattr(workers, "capacity", lambda: [Node(str(at), 1, size) for at, size in enumerate(memories)])
    experiment, ready = make_experiment(game, "freeze"), workers.Workers("auto", None, Counting())
    ready.start([Work("", experiment, placement, 1, [range(1)])])
    return ready, experiment


def test_a_large_trial_asks_for_its_memory_but_never_for_more_than_a_node_has(monkeypatch):
    roomy, experiment = ready(monkeypatch, [GB // 16, 64 * GB], "dispersion:n=1000000", "fused")
    need = fused_bytes(experiment)
    assert roomy.task_needs([experiment]) == {"memory": need + ACTOR_BYTES}
    assert roomy.task_needs([make_experiment("dispersion:n=4", "freeze")]) == {}
    tight, _ = ready(monkeypatch, [need, need], "dispersion:n=1000000", "fused")
    assert need * 0.89 < tight.task_needs([experiment])["memory"] <= need


def test_actors_make_an_empty_cluster_grow_and_always_fit_a_small_one(monkeypatch):
    empty, _ = ready(monkeypatch, [], "dispersion:n=4", "actors")
    assert empty.actor_needs() == (workers.TOKEN_CPUS, ACTOR_BYTES) and "no workers yet" in empty.watch.notes[0]
    assert ready(monkeypatch, [8 * GB], "dispersion:n=4", "actors")[0].actor_needs() == (0, ACTOR_BYTES)
    sizes = [ACTOR_BYTES * 5 // 3] * 3  # room for five in all, but for only three whole ones
    cpus, memory = ready(monkeypatch, sizes, "dispersion:n=4", "actors")[0].actor_needs()
    assert cpus == 0 and sum(size // memory for size in sizes) >= 5


def test_ray_reserves_what_is_asked():
    import ray

    from blindplay.actors.actors import Actors

    with ray_session(workers=2):
        actors = Actors(workers.TOKEN_CPUS, ACTOR_BYTES)
        held = actors.referee.__ray_call__.remote(lambda _: ray.get_runtime_context().get_assigned_resources())
        assert ray.get(held) == {"CPU": workers.TOKEN_CPUS, "memory": ACTOR_BYTES}
        actors.close()


def test_a_task_cannot_end_while_it_is_being_cancelled(monkeypatch, tmp_path):
    """Ray aborts the process if it does."""
    import ray

    def play():
        (tmp_path / "begun").touch()
        while not (tmp_path / "over").exists():
            time.sleep(0.01)
        return []

    def cancel(answer, real=ray.cancel, **options):
        (tmp_path / "over").touch()
        assert not ray.wait([answer], timeout=0.5)[0]
        real(answer, **options)
        cancelled.append(answer)

    cancelled = []
    monkeypatch.setattr(ray, "cancel", cancel)
    with ray_session(workers=2):
        stream = as_task(play, {})
        while not (tmp_path / "begun").exists():
            next(stream)
        stream.close()
        with pytest.raises((exceptions.WorkerCrashedError, exceptions.TaskCancelledError)):
            ray.get(cancelled[0])


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (exceptions.OutOfMemoryError("Task was killed.\nSet RAY_memory_usage_threshold."), "ran out of memory"),
        (exceptions.RayActorError(error_msg="killed due to the node running low on memory\n..."), "ran out of memory"),
        (exceptions.WorkerCrashedError(), "it crashed"),
        (exceptions.ActorDiedError(), "it crashed"),
        (exceptions.NodeDiedError("gone"), "its node left"),
    ],
)
def test_a_loss_has_a_cause_of_one_line(error, cause):
    found = cause_of_loss(unwrapped(exceptions.RayTaskError("advance", "a trace", error)))
    assert cause in found and "\n" not in found and "log" not in found and "RAY_" not in found
    assert cause_of_loss(ValueError("no loss")) is None


def test_chunks_follow_the_rounds_played_and_not_the_cap():
    settings = {"record": 1, "record_actions": True}
    scores = fused("dispersion:n=20", "freeze", rounds=1000, **settings).scores
    experiment = make_experiment("dispersion:n=20", "freeze", **settings)
    assert experiment.rounds == 10**6 and result_bytes(experiment) < size_of(scores) / 100
    work = Work("", experiment, "actors", 10**4, [range(10**4)], size=size_of(scores) // 100)
    (chunk,) = Backlog([work], hosted=True).take(1)
    assert len(chunk.trials) == backlog.JOB_BYTES // work.size > 100


def test_results_are_refused_by_the_rounds_that_are_recorded(monkeypatch):
    monkeypatch.setattr("blindplay.coordinator.placement.this_machine", lambda *_: [Node("local", 1, 2**24)])
    settings = {"rounds": 1000, "record": 1, "record_actions": True}
    assert fused("dispersion:n=20", "freeze", 200, **settings).trials == 200  # at the cap, they would take 23 MB
    with pytest.raises(blindplay.InputError, match="20,000 trials would not fit in memory"):
        fused("dispersion:n=20", "freeze", 20_000, **settings)


@pytest.mark.parametrize("stored", [False, True])
def test_a_precision_needs_memory_for_the_trials_that_it_plays_and_not_for_its_budget(monkeypatch, tmp_path, stored):
    for module in "coordinator.placement", "studies.run":
        monkeypatch.setattr(f"blindplay.{module}.this_machine", lambda *_: [Node("local", 1, 2**20)])
    settings = {"out": tmp_path, "audit": False} if stored else {}
    assert fused("dispersion:n=4", "freeze", None, precision=0.2, **settings).trials == 200
    with pytest.raises(blindplay.InputError, match="trials would not fit in memory"):
        fused("dispersion:n=4", "freeze", None, precision=0.01, **settings)


def test_the_size_of_a_trial_of_fixed_length_is_known_beforehand():
    result = fused("dispersion:n=20", "freeze", 10, stop="never", rounds=500, record=1, record_actions=True)
    assert result_bytes(result.experiment) == pytest.approx(size_of(result.scores) / 10, rel=0.05)


def test_metrics_and_the_class_of_the_game_count():
    class Each(Metric):
        name, entries = "each", "agent"

    plain = make_experiment("dispersion:n=20", "freeze")
    measured = replace(plain, metrics=(Each(),))
    own = replace(plain, game=type("Own", (type(plain.game),), {})(20))
    assert result_bytes(measured) == result_bytes(plain) + 8 * 20
    assert len({family(x) for x in (plain, measured, own, make_experiment("dispersion:n=30", "freeze"))}) == 3


def test_on_windows_the_command_names_wsl():
    code = "import sys; from blindplay.__main__ import start; sys.platform = 'win32'; start()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and "WSL" in done.stderr and done.stderr.count("\n") == 1


def test_a_kernel_for_fixed_sizes_serves_chunks_of_every_length(monkeypatch):
    sizes = []

    def kernel(loop, batch, fixed, **_):
        sizes.append((fixed, batch.sizes(), batch.size))
        raise EOFError  # before it compiles

    monkeypatch.setattr("blindplay.engine.fused.Kernel", kernel)
    experiment = make_experiment("dispersion:n=4", "freeze", stop="never", rounds=10**6)
    for trials in range(0), range(3), range(3, 50):
        with pytest.raises(EOFError):
            next(play_fused(experiment, trials, 100))
    assert sizes[0][0] and sizes == sizes[:1] * 3
