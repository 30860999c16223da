"""How damage to a stored study is noticed and named."""

import hashlib
from pathlib import Path

from blindplay.protocols.errors import InputError


class DamageError(InputError):
    """A file of a study is not as it was written."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return f"{self.path} is damaged: {self.problem}. The command that stored the study repairs it"


def checksum(*parts: bytes) -> str:
    found = hashlib.sha256()
    for part in parts:
        found.update(part)
    return found.hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
