"""Names that Gambit 16.7 reads. It takes only printable ASCII with single spaces, and misreads some backslashes.

A file whose names had to change keeps the exact ones in its comment.
"""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from blindplay.protocols.fields import Ints
from blindplay.protocols.names import Names

_MARK = "blindplay names, format 1: "


def plain_names(counts: Ints, labels: list[list[str]], agents: list[str], title: str) -> Names:
    rows = [list(map(_plain, row)) for row in labels]
    return Names.checked(counts, rows, list(map(_plain, agents)), _plain(title))


def to_comment(exact: tuple[Any, ...]) -> str:
    return _MARK + quote(json.dumps(exact), safe=" [],")


def from_comment(comment: str, counts: Ints, shown: Names) -> Names:
    """The exact names, unless someone has since edited those that the file shows."""
    if comment.startswith(_MARK):
        with suppress(ValueError, TypeError, RecursionError):
            exact = json.loads(unquote(comment.removeprefix(_MARK)))
            if plain_names(counts, *exact) == shown:
                return Names.checked(counts, *exact)
    return shown


def _plain(text: str) -> str:
    text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    text = re.sub(r"[^ -~]", lambda match: f"U+{ord(match[0]):04X}", " ".join(text.split()))
    return text.replace("\\", "/")
