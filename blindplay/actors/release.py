"""Which blindplay a process runs. This file travels to the nodes, so it imports nothing that their release may lack."""

import hashlib
import importlib
import pickle
import socket
from pathlib import Path
from typing import Any


def source_hash() -> str:
    """Of the package's files, as they were when this process was first asked."""
    package = vars(importlib.import_module("blindplay"))
    if "_source_hash" not in package:  # a copy of this module may arrive with each call
        folder = Path(package["__file__"]).parent
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.py"))
        text = repr([(name, (folder / name).read_text("utf-8")) for name in files if "/." not in f"/{name}"])
        package["_source_hash"] = hashlib.sha256(text.encode()).hexdigest()[:12]
    return package["_source_hash"]


def release(source: str) -> str:
    from importlib import metadata

    try:
        return f"blindplay {metadata.version('blindplay')} (source {source})"
    except metadata.PackageNotFoundError:
        return f"blindplay (source {source})"


def compare(expected: str) -> str | None:
    """What this node runs, if that is not the driver's source."""
    try:
        source = source_hash()
    except ModuleNotFoundError:
        return f"the node {socket.gethostname()} has no blindplay"
    return None if source == expected else f"the node {socket.gethostname()} runs {release(source)}"


def compare_actor(actor: Any, expected: str) -> str | None:
    return compare(expected)


def call(expected: str, work: bytes) -> Any:
    """The work comes pickled, since another release might not even unpickle it."""
    if difference := compare(expected):
        return difference
    function, argument = pickle.loads(work)
    return function(argument)
