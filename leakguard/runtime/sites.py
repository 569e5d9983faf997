"""Places in the running program's own code."""

from __future__ import annotations

import ast
import linecache
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any, NamedTuple

from leakguard.model.findings import Span

OWN_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<leakguard>")
_LAUNCHERS = ("", "leakguard", "joblib", "pytest")

# A notebook runs as one file. For each of its cells: the rows before it, and its number.
NOTEBOOK_CELLS: dict[str, list[tuple[int, int]]] = {}
# In a kernel each cell is a file, and together they are the program. In the order of their runs.
SESSION_CELLS: dict[str, None] = {}


class CallSite(NamedTuple):
    """A call. Columns are the interpreter's: bytes of UTF-8, from 0."""

    filename: str
    row: int
    end_row: int
    offset: int
    end_offset: int | None

    def span(self) -> Span:
        lines = linecache.getlines(self.filename)[self.row - 1 : self.end_row]
        shown = tuple(line.rstrip("\r\n") for line in lines)
        if not shown:
            return Span(self.filename, None, self.row, 1, self.end_row, 1)
        start, end = _column(shown[0], self.offset), _column(shown[-1], self.end_offset)
        cells = reversed(NOTEBOOK_CELLS.get(self.filename, []))
        before, cell = next((it for it in cells if it[0] < self.row), (0, None))
        return Span(
            self.filename, cell, self.row - before, start, self.end_row - before, end, shown
        )

    def statement(self) -> Span:
        around = [
            (node.lineno, node.col_offset, node)
            for node in _nodes(self.filename)
            if isinstance(node, ast.stmt)
            and (node.lineno, node.col_offset) <= (self.row, self.offset)
            and (node.end_lineno or 0) >= self.end_row
        ]
        if not around:
            return self.span()
        row, offset, node = max(around, key=lambda entry: entry[:2])
        if hasattr(node, "body") or isinstance(node, ast.Match):  # its header stands for it
            return CallSite(self.filename, row, self.end_row, offset, None).span()
        return CallSite(
            self.filename, row, node.end_lineno or row, offset, node.end_col_offset
        ).span()


Site = CallSite  # the name under which release 0.1.0 pickled it with a guarded model


class FitSite:
    """The place of a step inferred from data: the first model fit that uses its columns."""

    def __init__(self, provisional: CallSite) -> None:
        self._site = provisional
        self._settled = False

    def settle(self, site: CallSite) -> None:
        if not self._settled:
            self._site, self._settled = site, True

    def span(self) -> Span:
        return self._site.span()

    def statement(self) -> Span:
        return self._site.statement()

    def __eq__(self, other: object) -> bool:
        return self._site == (other._site if isinstance(other, FitSite) else other)

    def __hash__(self) -> int:
        return 0  # the place changes while sets hold it


class Caller(NamedTuple):
    """The user's code on the stack, innermost first."""

    frames: tuple[FrameType, ...]
    fallback_site: CallSite | None = None  # for a worker, whose stack has none

    @property
    def site(self) -> CallSite:
        return self.fallback_site or _site_of(self.frames[0])

    @property
    def path(self) -> tuple[CallSite, ...]:
        """Equal for the rounds of one loop, and different for two calls of one helper."""
        return tuple(map(_site_of, self.frames))

    def local_floats(self) -> Iterator[float]:
        for frame in self.frames[:4]:
            yield from (
                value for value in list(frame.f_locals.values()) if isinstance(value, float)
            )

    def global_values(self) -> Iterator[Any]:
        for scope in {id(frame.f_globals): frame.f_globals for frame in self.frames}.values():
            yield from list(scope.values())


def stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def find_caller() -> Caller | None:
    """None on a library's worker thread."""
    frames = tuple(
        frame for frame in stack() if is_users(frame.f_code.co_filename) or _is_program(frame)
    )
    return Caller(frames) if frames else None


def _is_program(frame: FrameType) -> bool:
    """Whether it is in an installed package that was run with `-m`."""
    package = (getattr(sys.modules.get("__main__"), "__package__", "") or "").partition(".")[0]
    name = frame.f_globals.get("__package__") or ""
    return package not in _LAUNCHERS and name.partition(".")[0] == package


@lru_cache(maxsize=4096)
def is_users(filename: str) -> bool:
    if filename.startswith((*OWN_FILES, "<frozen ")):
        return False
    return not filename.startswith(_installed()) or os.path.basename(filename).startswith("test_")


@cache
def _installed() -> tuple[str, ...]:
    folders = {sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")}
    folders.add(site.getusersitepackages())
    folders.update(path for path in sys.path if path.endswith(("site-packages", "dist-packages")))
    return tuple(folder + os.sep for folder in folders)


def _site_of(frame: FrameType) -> CallSite:
    return _site_at(frame.f_code.co_filename, frame.f_code, frame.f_lasti)


@lru_cache(maxsize=4096)
def _site_at(filename: str, code: CodeType, instruction: int) -> CallSite:
    row, end_row, offset, end_offset = next(islice(code.co_positions(), instruction // 2, None))
    path = filename if filename.startswith("<") else os.path.abspath(filename)
    return CallSite(path, row or 1, end_row or row or 1, offset or 0, end_offset)


def _column(line: str, offset: int | None) -> int:
    return len(line.encode()[:offset].decode(errors="ignore")) + 1


def _nodes(filename: str) -> list[ast.AST]:
    return _parsed("".join(linecache.getlines(filename)))


@lru_cache(maxsize=8)
def _parsed(source: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # a notebook cell with magics, or a file edited meanwhile
        return []
