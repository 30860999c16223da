"""Reads game files."""

import os
from os import PathLike
from pathlib import Path

from blindplay.games.formats.nfg import parse_nfg
from blindplay.games.formats.spreadsheet import parse_csv
from blindplay.games.formats.toml_form import parse_toml
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game

READERS = {".nfg": parse_nfg, ".toml": parse_toml, ".csv": parse_csv, ".tsv": parse_csv}
MAX_BYTES = 32 * 2**20
LIMIT = "the limit of 32 MiB for a game file"


def read_game(path: str | PathLike[str]) -> Game:
    """The game in a .toml or .csv file, or in a Gambit file of any other name."""
    path = Path(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook; save its payoff matrix as CSV")
    try:
        with path.expanduser().open(encoding="utf-8-sig") as file:
            # A pipe has no size to ask for, so the read is bounded too.
            if os.fstat(file.fileno()).st_size > MAX_BYTES or len(text := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(f"{path} is larger than {LIMIT}")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    game = READERS.get(path.suffix.lower(), parse_nfg)(text, str(path))
    game.name = path.name
    return game
