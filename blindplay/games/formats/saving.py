"""Writes game files."""

import os
import shutil
from os import PathLike
from pathlib import Path
from uuid import uuid4

from blindplay.games.catalog import GameLike, load_game
from blindplay.games.formats.files import LIMIT, MAX_BYTES
from blindplay.games.formats.nfg import format_nfg
from blindplay.games.formats.toml_form import format_toml
from blindplay.games.tables import table_size, to_normal_form
from blindplay.protocols.atomic import atomic
from blindplay.protocols.errors import InputError


def save_game(game: GameLike, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write `game` as .nfg or .toml, by the ending of `path`. An existing file is kept unless `overwrite` is set."""
    game, path = load_game(game), Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".nfg", ".toml"):
        raise InputError(f"cannot tell the format of {path}: its name must end in .nfg or .toml")
    too_large = InputError(f"{game.name} as {suffix} would be larger than {LIMIT}")
    if suffix == ".nfg" and 2 * table_size(game) > MAX_BYTES:  # a payoff takes at least a digit and a space
        raise too_large
    data = (format_nfg(to_normal_form(game)) if suffix == ".nfg" else format_toml(game)).encode(errors="replace")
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
