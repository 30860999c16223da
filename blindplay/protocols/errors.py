"""The errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class BlindplayError(Exception):
    """A failure whose message is written for the user."""


class InputError(BlindplayError, ValueError):
    """Bad input, refused before anything runs."""


class RuleError(BlindplayError):
    """A rule raised, or chose an action that does not exist."""


class Uncompilable(Exception):
    """Compiled, a user's code might not mean what it does in Python."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason  # numba adds to the message


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a misspelled name, with the nearest valid one."""
    names = sorted(valid)
    if nearest := get_close_matches(str(name), names, 1, 0.5) or get_close_matches(str(name).lower(), names, 1, 0.5):
        return InputError(f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?")
    return InputError(f"unknown {kind} {name!r}; " + (f"choose from {', '.join(names)}" if names else "there are none"))
