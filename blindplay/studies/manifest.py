"""Reads and writes the manifest, which describes a study and vouches for its tables."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from blindplay.engine.experiment import HISTORY_VERSION
from blindplay.protocols.atomic import atomic
from blindplay.protocols.errors import InputError
from blindplay.studies.damage import DamageError, checksum, file_checksum
from blindplay.studies.schema import FORMAT, FORMAT_VERSION, JOURNAL, MANIFEST

LIBRARIES = ("blindplay", "numba", "numpy", "pyarrow", "ray")
WHOLE = ("auditing", "finished", "failed", "audit failed")  # then each cell has all its trials, or an error

Manifest = dict[str, Any]


def new_manifest(study: Any, cells: list[dict[str, Any]]) -> Manifest:
    seeds = sorted({cell["columns"]["seed"] for cell in cells})
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "history_version": HISTORY_VERSION,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "status": "running",
        "seed": seeds[0] if len(seeds) == 1 else seeds,
        "study": study,
        "files": [],
        "checksums": {},
        "shapes": {},
        "audit": [],
        "cells": cells,
    }


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """A line for each key, and for each cell."""
    manifest = manifest | {"checksum": _checksum(manifest)}
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in manifest.items() if key != "cells"]
    lines.append('"cells": [\n' + ",\n".join(map(json.dumps, manifest["cells"])) + "\n]")
    with atomic(folder / MANIFEST) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        if isinstance(error, FileNotFoundError) and is_study(folder):
            raise DamageError(path, "it is missing") from None
        raise InputError(f"{folder} holds no study: cannot read its {MANIFEST}: {error.strerror}") from None
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        if is_study(folder):
            raise DamageError(path, "it is not the JSON of a study")
        raise InputError(f"{folder} holds no study: its {MANIFEST} is damaged, or is another program's")
    found, stated = manifest.get("format_version"), manifest.get("checksum")
    sound = stated == _checksum(manifest | {"format_version": FORMAT_VERSION})
    if sound and found != FORMAT_VERSION:
        raise DamageError(path, f"it claims format {found}, but was written in format {FORMAT_VERSION}")
    if isinstance(found, int) and found > FORMAT_VERSION:
        raise InputError(
            f"{folder} is stored in format {found}, and this blindplay reads up to format {FORMAT_VERSION}; "
            "upgrade blindplay"
        )
    if not sound and not (found == 1 and stated is None and {"status", "files", "audit", "cells"} <= manifest.keys()):
        raise DamageError(path, "it does not match its checksum")
    return manifest


def is_study(folder: Path) -> bool:
    """Whether any file still shows that blindplay wrote it. Each keeps that mark near its start or its end."""
    marks = {MANIFEST: FORMAT, JOURNAL: "TABLE chunks (key TEXT, start INTEGER", "trials.parquet": FORMAT}
    for name, mark in marks.items():
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                start = file.read(4096)
                file.seek(max(0, file.seek(0, 2) - 2**16))
                if mark.encode() in start + file.read():
                    return True
    return False


def vouches(manifest: Manifest, path: Path) -> bool:
    """Whether the table is there as the manifest lists it. Format 1 had no checksums."""
    if path.name not in manifest["files"] or not path.exists():
        return False
    return manifest["format_version"] == 1 or manifest["checksums"][path.name] == file_checksum(path)


def _checksum(manifest: Manifest) -> str:
    return checksum(json.dumps({key: manifest[key] for key in manifest.keys() - {"checksum"}}, sort_keys=True).encode())
