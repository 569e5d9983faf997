"""What a replay may spend and touch."""

from __future__ import annotations

import io
import os
import random
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from leakguard.runtime.instrument import hooks

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = frozenset(
    {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate", "sqlite3.connect"}
)
_replaying = threading.local()


class Unmeasurable(Exception):
    """No number can be trusted. The message says why, as a clause."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def require(self, seconds: float = 0) -> None:
        """A fit cannot be interrupted, so one that would overrun is not begun."""
        if time.monotonic() + seconds >= self._end:
            raise Unmeasurable(f"the time budget of {self._seconds:g} s does not allow it")


class RandomStates(NamedTuple):
    """The global generators, which an estimator without a seed draws from."""

    numpy: Any
    python: Any

    @classmethod
    def now(cls) -> RandomStates:
        return cls(np.random.get_state(legacy=False), random.getstate())

    def restore(self) -> None:
        np.random.set_state(self.numpy)
        random.setstate(self.python)


@contextmanager
def isolated() -> Iterator[None]:
    """Estimators that run inside print nothing, write no file and leave the generators be."""
    from joblib import parallel_backend

    _watch_files()
    states = RandomStates.now()
    with (
        hooks.unwatched(),
        parallel_backend("sequential"),  # a worker would be free to write
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        _replaying.active = True
        try:
            yield
        finally:
            _replaying.active = False
            states.restore()


@cache
def _watch_files() -> None:
    sys.addaudithook(_refuse_writes)


def _refuse_writes(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event in _CHANGES or (event == "open" and arguments[2] & _WRITING)
    if writes and getattr(_replaying, "active", False) and arguments[0] != os.devnull:
        raise PermissionError(f"a replay may not write {arguments[0]}")
