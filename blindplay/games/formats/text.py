"""Reads the text of a user's file."""

import os
from pathlib import Path

from blindplay.protocols.errors import InputError


def read_text(path: Path, most: int, limit: str) -> str:
    """A file of more than `most` bytes is refused, as larger than `limit`."""
    try:
        with path.expanduser().open(encoding="utf-8-sig") as file:
            # A pipe has no size to ask for, so the read is bounded too.
            if os.fstat(file.fileno()).st_size > most or len(text := file.read(most + 1)) > most:
                raise InputError(f"{path} is larger than {limit}")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return text
