"""A damaged, full or foreign compile cache costs a compile, and never a result."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest

from blindplay.native import cache

BODY = bytes(range(256)) * 4


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDPLAY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_any_damage_is_noticed(folder):
    cache.write("a", BODY)
    assert cache.read("a") == BODY
    whole = (path := folder / "a.kernel").read_bytes()
    for at in range(0, len(whole), 13):
        flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        for damaged in whole[:at], whole[:at].ljust(len(whole), b"\0"), flipped:
            path.write_bytes(damaged)
            assert cache.read("a") is None
    (folder / "b.kernel").write_bytes(whole)
    assert cache.read("b") is None


def test_a_damaged_kernel_is_compiled_again_and_then_loaded(folder):
    def loads():
        dispatcher = numba.njit(lambda x: x + 1)
        dispatcher._cache = cache.KernelCache("key")
        assert dispatcher(1) == 2
        return bool(dispatcher.stats.cache_hits)

    assert [loads(), loads()] == [False, True]
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:1000].ljust(path.stat().st_size, b"\0"))
    assert [loads(), loads()] == [False, True]


def test_the_entries_used_longest_ago_go_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3.5 * len(BODY))
    for second, name in enumerate("abc"):
        cache.write(name, BODY)
        os.utime(folder / f"{name}.kernel", (second, second))
    (folder / "thesis.tex").write_bytes(BODY * 9)
    cache.read("a")
    cache.write("d", BODY)
    assert sorted(path.stem for path in folder.iterdir()) == ["a", "c", "d", "thesis"]


def test_writers_at_the_same_time_leave_one_whole_entry(folder):
    def write_and_read(number):
        cache.write("a", bytes([number]) * 10**5)
        return cache.read("a")

    with ThreadPoolExecutor(4) as pool:
        assert {(len(body), len(set(body))) for body in pool.map(write_and_read, range(16))} == {(10**5, 1)}
    assert len(list(folder.iterdir())) == 1


def test_a_full_disk_or_an_unusable_folder_is_no_error(folder, monkeypatch):
    def fill(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    folder.touch()  # so that no folder can be made there, even by root
    cache.write("a", BODY)
    assert cache.read("a") is None
    folder.unlink()
    monkeypatch.setattr(Path, "write_bytes", fill)
    cache.write("a", BODY)
    assert list(folder.iterdir()) == []


def test_all_that_changes_machine_code_changes_the_entry(monkeypatch):
    names = [cache.entry_name(*parts) for parts in [("a", ("zen",)), ("b", ("zen",)), ("a", ("skylake",))]]
    changes = [(numba, "__version__", "0"), (sys, "version", "0"), (cache, "COMPILER", "0")]
    for owner, name, value in [*changes, (numba.config, "OPT", type(numba.config.OPT)(1))]:
        monkeypatch.setattr(owner, name, value)
        names.append(cache.entry_name("a", ("zen",)))
    assert len(set(names)) == 7


def test_a_second_process_compiles_nothing():
    play = "import blindplay; blindplay.run('dispersion:n=4', 'freeze', trials=1, placement='fused')"
    subprocess.run([sys.executable, "-c", play], check=True)
    forbid = "from blindplay.native.cache import KernelCache; KernelCache.save_overload = None;"
    subprocess.run([sys.executable, "-c", forbid + play], check=True)
