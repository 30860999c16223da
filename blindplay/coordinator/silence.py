"""A user's prints, warnings and breakpoints belong to the trials that were asked for, and not to tests and replays."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

_undo: WeakKeyDictionary[threading.Thread, ExitStack] = WeakKeyDictionary()


class _Muffled:
    """A stream that drops what one thread writes. Another may be drawing progress, or answering Ctrl-C."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self.thread else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def silenced() -> Iterator[None]:
    if (thread := threading.current_thread()) in _undo:
        yield
        return
    quiet = {"stdout": _Muffled(sys.stdout), "stderr": _Muffled(sys.stderr), "breakpointhook": lambda *_, **__: None}
    usual = {name: getattr(sys, name) for name in quiet}
    with ExitStack() as undo:
        _undo[thread] = undo
        undo.callback(_undo.pop, thread)
        undo.callback(lambda: vars(sys).update({x: usual[x] for x in quiet if getattr(sys, x) is quiet[x]}))
        vars(sys).update(quiet)
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        # NumPy's integers wrap round. Compiled code, which raises there, is the better one to play.
        warnings.filterwarnings("error", "overflow encountered in scalar")
        yield


def lift(thread: threading.Thread) -> None:
    """For a thread that may never leave its block. The whole process would stay without warnings and breakpoints."""
    if undo := _undo.get(thread):
        undo.close()
