"""Room for the recursion that a long method chain or a long `elif` needs."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_FRAMES = 30_000
_STACK_BYTES = 250 * 2**20  # reserved, not used; Windows allows under 256 MB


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
def run_deep(function: Callable[[], T]) -> T:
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
        thread.start()
        thread.join()
    finally:
        threading.stack_size(stack_bytes)
        if not thread.is_alive():  # a lower limit would abort a thread that is already past it
            sys.setrecursionlimit(frames)
    if errors:
        raise errors[0]
    return results[0]
