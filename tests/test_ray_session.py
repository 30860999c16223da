"""Ray starts on loopback only, keeps the caller's process as it was, and leaves nothing behind.

Each scenario is a program of its own, since what matters is how a process begins and ends.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from network_trace import assert_loopback_only, needs_strace, run_traced

import blindplay
from blindplay.coordinator.loopback_cluster import loopback_cluster
from blindplay.coordinator.process_guards import uninterrupted
from blindplay.coordinator.ray_session import local_cpus, ray_session
from blindplay.protocols.errors import InputError

IMPORTS = """
import os, signal, sys, time, psutil, pytest
from blindplay.coordinator.loopback_cluster import loopback_cluster
from blindplay.coordinator.ray_session import capacity, ray_session, shutdown
from blindplay.protocols.errors import InputError
"""
LOCAL_TRACE = """
7 bind(5, {sa_family=AF_INET6, sin6_port=htons(0), inet_pton(AF_INET6, "::ffff:127.0.0.1", &sin6_addr)}, 28) = 0
7 connect(6, {sa_family=AF_INET, sin_port=htons(4000), sin_addr=inet_addr("127.0.0.1")}, 16 <unfinished ...>
8 connect(7, {sa_family=AF_UNIX, sun_path="/tmp/raylet"}, 110) = 0
"""


def program(code):
    return [sys.executable, "-c", IMPORTS + textwrap.dedent(code)]


@pytest.fixture
def home():
    """The home and temporary folder of a scenario; `tmp_path` is too long for Ray's sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def environment(home):
    return os.environ | {"HOME": str(home), "TMPDIR": str(home)}


def check_quiet_and_local(code, home, tmp_path):
    done, trace = run_traced(program(code), tmp_path, env=environment(home))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert_loopback_only(trace)
    assert list(home.iterdir()) == []


PRIVATE = re.compile(
    r"\bray(\.\w+)*\.(_[a-z]|cluster_utils|experimental|widgets|worker\b)"
    r"|from ray\b\S* import .*\b_|\b_system_config"
)


def test_rays_private_names_are_in_one_file():
    files = Path(blindplay.__file__).parent.rglob("*.py")
    assert [path.name for path in files if PRIVATE.search(path.read_text())] == ["ray_internals.py"]
    for line in "from ray import get, _raylet", "import ray.autoscaler._private.util", 'patch("ray._private.node")':
        assert PRIVATE.search(line)


def test_the_checker_accepts_loopback_but_not_an_empty_trace():
    assert_loopback_only(LOCAL_TRACE)
    with pytest.raises(AssertionError, match="no listening"):
        assert_loopback_only("")


@pytest.mark.parametrize(
    "line",
    [
        'bind(5, {sa_family=AF_INET, sin_port=htons(0), sin_addr=inet_addr("0.0.0.0")}, 16) = 0',
        'bind(5, {sa_family=AF_INET6, sin6_port=htons(0), inet_pton(AF_INET6, "::", &sin6_addr)}, 28) = 0',
        'connect(5, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("192.0.2.1")}, 16) = -1 ENETUNREACH',
        'sendto(5, "x", 1, 0, {sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr("127.0.0.53")}, 16) = 1',
        'sendmsg(5, {msg_name={sa_family=AF_INET, sin_port=htons(9), sin_addr=inet_addr("192.0.2.1")}}, 0) = 1',
    ],
)
def test_the_checker_catches(line):
    with pytest.raises(AssertionError, match="beyond loopback"):
        assert_loopback_only(f"{LOCAL_TRACE}9 {line}")


@needs_strace
def test_a_local_session_is_private_reused_and_leaves_the_caller_as_it_was(home, tmp_path):
    code = """
        assert "ray" not in sys.modules
        os.environ["RAY_ADDRESS"] = "127.0.0.1:1"
        os.environ["RAY_JOB_CONFIG_JSON_ENV_VAR"] = '{"runtime_env": {"env_vars": {"HOME": "of a job"}}}'
        signal.signal(signal.SIGTERM, handler := lambda *_: None)
        before = dict(os.environ)
        with ray_session(workers=1):
            import ray
            nodes = capacity()
            assert [node.cpus for node in nodes] == [1] and nodes[0].memory > 0
            assert [one.name() for one in psutil.Process().children(True)].count("cat") == 2  # Ray's two helpers
            assert ray.get(ray.remote(lambda: os.environ["HOME"]).remote()) == before["HOME"]
            with pytest.raises(ray.exceptions.WorkerCrashedError):  # Ray would print a warning too.
                ray.get(ray.remote(lambda: os._exit(1)).options(max_retries=0).remote())
            with ray_session(workers=2):
                assert capacity() == nodes
            with pytest.raises(InputError, match="already connected"), ray_session("127.0.0.1:1"):
                pass
        with ray_session(workers=1):
            assert capacity() == nodes
        assert dict(os.environ) == before and signal.getsignal(signal.SIGTERM) is handler
    """
    check_quiet_and_local(code, home, tmp_path)


@needs_strace
def test_ray_imported_first_then_restarted_and_shut_down(home, tmp_path):
    code = """
        import ray
        for workers in 1, 2:
            with ray_session(workers=workers):
                assert [node.cpus for node in capacity()] == [workers]
        shutdown()
        assert not ray.is_initialized() and not psutil.Process().children()
    """
    check_quiet_and_local(code, home, tmp_path)


@needs_strace
def test_joining_a_cluster(home, tmp_path):
    code = """
        with loopback_cluster([1, 0, 2]) as cluster:
            cluster.running.pop(cluster.address)  # Join as another process would.
            os.environ.update(cluster.env)
            import ray
            for token in "", "wrong":
                os.environ["RAY_AUTH_TOKEN"] = token
                with pytest.raises(InputError, match="token"), ray_session(cluster.address):
                    pass
            os.environ.update(cluster.env)
            with ray_session(cluster.address):
                assert sorted(node.cpus for node in capacity()) == [1, 2]
                with pytest.raises(InputError, match="cannot kill node 0"):
                    cluster.kill_node(0)
                cluster.kill_node(2)
                while len(capacity()) > 1:
                    time.sleep(0.1)
            assert not ray.is_initialized()

            ray.init(cluster.address, logging_level="ERROR", log_to_driver=False)
            with ray_session(workers=2), ray_session(cluster.address):
                assert [node.cpus for node in capacity()] == [1]
            shutdown()
            assert ray.is_initialized()
            ray.shutdown()
    """
    check_quiet_and_local(code, home, tmp_path)


@pytest.mark.parametrize(
    ("number", "moment"),
    [(signal.SIGINT, "starting"), (signal.SIGTERM, "starting"), (signal.SIGKILL, "running")],
)
def test_a_signal_leaves_no_process_and_no_file(number, moment, home):
    code = """
        with ray_session(workers=1):
            import ray
            ray.get(ray.remote(lambda: 0).remote())
            print(flush=True)
            time.sleep(300)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen(program(code), env=environment(home), start_new_session=True, **pipes) as driver:
        if moment == "running":
            driver.stdout.readline()
        while len(started := driver.children(recursive=True)) < 2:
            assert driver.poll() is None
            time.sleep(0.02)
        os.killpg(driver.pid, number)
    deadline = time.monotonic() + 60
    while (left := [process for process in started if is_alive(process)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left == []
    assert list(home.iterdir()) == []


def test_ctrl_c_waits_until_ray_has_connected():
    events = []
    previous = signal.signal(signal.SIGINT, lambda *_: events.append("interrupted"))
    try:
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            events.append("connected")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert events == ["connected", "interrupted"]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_address_where_nothing_answers():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        code = f"""
            with pytest.raises(InputError, match="no Ray cluster answers"):
                ray_session("127.0.0.1:{unused.getsockname()[1]}").__enter__()
        """
        done = subprocess.run(program(code), capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("address", ["", "local", "head", "127.0.0.1:port", "127.0.0.1:70000", "ray://127.0.0.1:1"])
def test_a_malformed_address(address):
    with pytest.raises(InputError, match="HOST:PORT"), ray_session(address):
        pass


@pytest.mark.parametrize("workers", [0, -1, 1.5, True])
def test_a_bad_number_of_workers(workers):
    with pytest.raises(InputError, match="workers"), ray_session(workers=workers):
        pass


@pytest.mark.parametrize("cpus", [[], [0], [1, -1], [0.5], 2])
def test_a_bad_list_of_nodes(cpus):
    with pytest.raises(InputError, match="cpus_per_node"), loopback_cluster(cpus):
        pass


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "1600000 100000"}, 8),
        ({"cpu.max": "50000 100000"}, 1),
        ({"jobs/cpu.max": "250000 100000", "jobs/mine/cpu.max": "max 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_local_cpus_respects_affinity_and_quotas(files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": "0::/jobs/mine\n"}
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert local_cpus(tmp_path) == expected
