"""Keeps Ctrl-C working while a user's code plays, even if that code never returns.

Python handles a signal only on the main thread, and only between its own instructions. So play happens on other
threads, which can be left behind.
"""

import contextvars
import ctypes
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from blindplay.coordinator.silence import lift

P = ParamSpec("P")
T = TypeVar("T")

POLL_SECONDS = 0.1
FRAGILE = ("numba.", "llvmlite.", "importlib.")  # broken off half way, these would spoil later runs


def in_background(call: Callable[[], T]) -> tuple[Future[T], threading.Thread]:
    """Unlike an executor's thread, this one never keeps the process alive."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    return future, thread


def interruptible(doing: Callable[..., str]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorates a function that plays, and does not use Ray, so that Ctrl-C raises at once.

    `doing` takes the function's arguments, and says what was going on.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def guarded(*args: P.args, **keywords: P.kwargs) -> T:
            if threading.current_thread() is not threading.main_thread():
                return function(*args, **keywords)
            future, thread = in_background(lambda: function(*args, **keywords))
            try:
                while not wait([future], POLL_SECONDS).done:
                    pass
            except BaseException as error:
                abandon(thread)
                if isinstance(error, KeyboardInterrupt):
                    error.args = (f"while {doing(*args, **keywords)}",)
                raise
            return future.result()

        return guarded

    return decorate


def abandon(thread: threading.Thread) -> None:
    """End a thread as soon as it runs Python. Compiled code cannot be ended, so it gets the lowest priority."""

    def insist() -> None:
        while thread.is_alive() and (frame := sys._current_frames().get(thread.ident or 0)):
            modules = [caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame)]
            del frame  # it holds the trial's memory
            if not any(str(module).startswith(FRAGILE) for module in modules):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
                )
                if sys.platform == "linux" and thread.native_id:  # elsewhere only whole processes have a priority
                    with suppress(OSError):
                        os.setpriority(os.PRIO_PROCESS, thread.native_id, 19)
            time.sleep(POLL_SECONDS)

    lift(thread)
    threading.Thread(target=insist, daemon=True).start()
