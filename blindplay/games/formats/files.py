"""Reads and writes game files."""

import os
import shutil
from os import PathLike
from pathlib import Path
from uuid import uuid4

from blindplay.games.formats.nfg import format_nfg, parse_nfg
from blindplay.games.formats.toml_form import format_toml, parse_toml
from blindplay.games.tables import table_size
from blindplay.protocols.atomic import atomic
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game

READERS = {".nfg": parse_nfg, ".toml": parse_toml}
MAX_BYTES = 32 * 2**20
_LIMIT = "the limit of 32 MiB for a game file"


def read_game(path: str | PathLike[str]) -> Game:
    """The game in a .toml file, or in a Gambit file of any other name."""
    path = Path(path)
    try:
        with path.expanduser().open(encoding="utf-8-sig") as file:
            # A pipe has no size to ask for, so the read is bounded too.
            if os.fstat(file.fileno()).st_size > MAX_BYTES or len(text := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(f"{path} is larger than {_LIMIT}")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    game = READERS.get(path.suffix.lower(), parse_nfg)(text, str(path))
    game.name = path.name
    return game


def write_game(game: Game, path: Path, overwrite: bool) -> None:
    """Write a game as .nfg or .toml, by the ending of `path`. An existing file is kept unless `overwrite` is set."""
    suffix = path.suffix.lower()
    if suffix not in (".nfg", ".toml"):
        raise InputError(f"cannot tell the format of {path}: its name must end in .nfg or .toml")
    too_large = InputError(f"{game.name} as {suffix} would be larger than {_LIMIT}")
    if suffix == ".nfg" and 2 * table_size(game) > MAX_BYTES:  # a payoff takes at least a digit and a space
        raise too_large
    data = (format_nfg if suffix == ".nfg" else format_toml)(game).encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise too_large
    target = Path(os.path.realpath(path.expanduser()))
    try:
        with atomic(target, f".{uuid4().hex}.tmp") as scratch:
            scratch.write_bytes(data)
            target.touch(exist_ok=overwrite)  # claims the name, so that two savers cannot both get it
            shutil.copymode(target, scratch)
    except FileExistsError:
        raise InputError(f"{path} already exists; choose another name or remove it") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
