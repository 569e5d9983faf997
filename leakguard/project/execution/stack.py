"""Room for the recursion that a long chain or `elif` needs, and an end to endless work.

The limits that this changes hold for the whole process, which must therefore be one of our own.
"""

from __future__ import annotations

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_FRAMES = 30_000
_STACK_BYTES = 250 * 2**20  # reserved, not used; Windows allows under 256 MB
_CLOCK_INTERVAL = 0.25  # seconds between looks at the clock


class OutOfTime(BaseException):
    """No `Exception`, so that nothing on the way up takes it for its own."""


@contextmanager
def without_collector() -> Iterator[None]:
    """Parsing and importing make little garbage, and looking for it can double their time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@without_collector()
def run_deep(function: Callable[[], T], seconds: float = float("inf")) -> T:
    """Call `function` on a large stack. Raises `OutOfTime` after so much CPU time."""
    results: list[T] = []
    errors: list[BaseException] = []

    def call() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)

    frames = sys.getrecursionlimit()
    stack_bytes = threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(frames, _FRAMES))
    thread = threading.Thread(target=call, daemon=True)  # so that Ctrl-C need not wait for it
    try:
        deadline = time.process_time() + seconds
        thread.start()
        while thread.is_alive():
            thread.join(_CLOCK_INTERVAL)
            if time.process_time() > deadline:
                _interrupt(thread)
    except KeyboardInterrupt:
        _interrupt(thread)
        raise
    finally:
        threading.stack_size(stack_bytes)
        if not thread.is_alive():  # a lower limit would abort a thread that is already past it
            sys.setrecursionlimit(frames)
    if errors:
        raise errors[0]
    return results[0]


def _interrupt(thread: threading.Thread) -> None:
    import ctypes

    if thread.ident is not None and thread.is_alive():
        target = ctypes.c_ulong(thread.ident)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(OutOfTime))
