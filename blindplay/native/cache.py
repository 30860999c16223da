"""Keeps compiled kernels on disk. Losing an entry, or failing to write one, costs a later compile and nothing else.

An entry is named by a hash of all that its machine code depends on, and starts with a checksum of its name and body.
"""

import hashlib
import os
import pickle
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numba.cpython.hashing  # defines symbols that a cached kernel may use
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from blindplay.protocols.atomic import atomic

MAX_BYTES = 2**28
SUFFIX = ".kernel"  # nothing else in the folder is ever deleted
_IDLE_SETTINGS = ("THREAD", "CACHE", "BOUNDSCHECK")  # numba's settings with these words change no kernel

# Read on import, so that a file which is edited later does not lend its name to the code that runs.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "protocols" / "streams.py"]
COMPILER = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


def folder() -> Path:
    return Path(os.environ.get("BLINDPLAY_CACHE") or platformdirs.user_cache_dir("blindplay")).expanduser()


def read(name: str) -> bytes | None:
    """The body of an entry, if it is there and sound."""
    path = folder() / (name + SUFFIX)
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if data[:32] != _checksum(name, data[32:]):
        return None
    with suppress(OSError):
        os.utime(path)  # it is now the last to go
    return data[32:]


def write(name: str, body: bytes) -> None:
    with suppress(OSError):
        folder().mkdir(0o700, parents=True, exist_ok=True)  # whoever can write here can run code
        with atomic(folder() / (name + SUFFIX), f"{uuid.uuid4().hex}.part{SUFFIX}") as scratch:
            scratch.write_bytes(_checksum(name, body) + body)
        _trim()


def _checksum(name: str, body: bytes) -> bytes:
    return hashlib.sha256(name.encode() + body).digest()


def _trim() -> None:
    """Deletes the entries that were used longest ago, until the rest fit."""
    entries = []
    for path in folder().glob("*" + SUFFIX):
        with suppress(FileNotFoundError):  # another process is trimming too
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)


def entry_name(key: str, processor: tuple[str, ...]) -> str:
    settings = [
        (name, repr(value))
        for name, value in sorted(vars(numba.config).items())
        if name.isupper() and isinstance(value, int | float | str) and not any(word in name for word in _IDLE_SETTINGS)
    ]
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return hashlib.sha256(repr((key, COMPILER, processor, versions, settings)).encode()).hexdigest()[:40]


class KernelCache(NullCache):
    """Stands in for a dispatcher's own cache, which trusts damaged files and goes by paths and dates."""

    def __init__(self, key: str) -> None:
        self.key = key

    def load_overload(self, signature: Any, context: Any) -> Any:
        body = read(entry_name(self.key, context.codegen().magic_tuple()))
        if body is None:
            return None
        # Numba first imports everything that it could compile, which takes half a second. Loading needs none of it.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(body))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not (compiled.lifted or compiled.library.has_dynamic_globals):  # these hold addresses in this process
            write(entry_name(self.key, compiled.codegen.magic_tuple()), dumps(compiled._reduce()))
