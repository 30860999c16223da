"""Reads game files."""

from os import PathLike
from pathlib import Path

from blindplay.games.formats.nfg import parse_nfg
from blindplay.games.formats.spreadsheet import parse_csv
from blindplay.games.formats.text import read_text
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
    game = READERS.get(path.suffix.lower(), parse_nfg)(read_text(path, MAX_BYTES, LIMIT), str(path))
    game.name = path.name
    return game
