"""The syntax trees of the files on a call stack, and of a kernel's cells."""

from __future__ import annotations

import ast
import linecache
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from leakguard.runtime.sites import SESSION_CELLS, CallSite

Function = ast.FunctionDef | ast.AsyncFunctionDef


class SourceFile:
    def __init__(self, name: str, text: str) -> None:
        self.lines = text.split("\n")
        try:
            with warnings.catch_warnings(action="ignore"):  # Python has given them
                self.body = ast.parse(text, name).body
        except (SyntaxError, ValueError):  # a cell with magics, or a file edited meanwhile
            self.body = []
        self.nodes = [node for statement in self.body for node in ast.walk(statement)]
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]


class RunningProgram:
    def __init__(self, files: dict[str, SourceFile], cells: dict[str, SourceFile]) -> None:
        self._files, self._cells = files, cells
        # The top-level statements of each namespace. A kernel's cells share one.
        self.modules = [it.body for it in files.values()]
        self.modules.append([statement for it in cells.values() for statement in it.body])

    def nodes(self) -> Iterator[ast.AST]:
        for file in (*self._files.values(), *self._cells.values()):
            yield from file.nodes

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """By the name that calls them, which for a constructor is that of its class."""
        found = defaultdict(list)
        for node in self.nodes():
            if isinstance(node, Function):
                found[node.name].append(node)
            elif isinstance(node, ast.ClassDef):
                methods = (it for it in node.body if isinstance(it, Function))
                found[node.name] += [it for it in methods if it.name == "__init__"]
        return {name: functions for name, functions in found.items() if functions}

    @cached_property
    def imports(self) -> dict[str, str]:
        """For each imported name, the package that it comes from."""
        return {
            (it.asname or it.name).partition(".")[0]: (
                getattr(node, "module", None) or it.name
            ).partition(".")[0]
            for node in self.nodes()
            if isinstance(node, ast.Import | ast.ImportFrom)
            for it in node.names
        }

    def calls_at(self, site: CallSite) -> list[ast.Call]:
        """A call is known by its end, since Python may move its start to the method's name."""
        if file := self._files.get(site.filename) or self._cells.get(site.filename):
            on_row = [it for it in file.calls if it.end_lineno == site.end_row]
        else:  # IPython has its own name for a cell, and its own rows
            line = linecache.getline(site.filename, site.end_row).rstrip("\n")
            on_row = [
                call
                for cell in self._cells.values()
                for call in cell.calls
                if cell.lines[(call.end_lineno or 0) - 1] == line
            ]
        return [it for it in on_row if site.end_offset in (None, it.end_col_offset)]


def program_along(path: Iterable[CallSite]) -> RunningProgram:
    """The same object for as long as the code is the same."""
    filenames = sorted({site.filename for site in path})
    if SESSION_CELLS:
        filenames = [it for it in filenames if os.path.isfile(it)]
    return _program(_texts(filenames), _texts(SESSION_CELLS))


def callee_name(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def _texts(filenames: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((name, "".join(linecache.getlines(name))) for name in filenames)


@lru_cache(maxsize=4)
def _program(
    files: tuple[tuple[str, str], ...], cells: tuple[tuple[str, str], ...]
) -> RunningProgram:
    return RunningProgram(
        {name: _file(name, text) for name, text in files},
        {name: _cell(name, text) for name, text in cells},
    )


_file = lru_cache(maxsize=8)(SourceFile)
_cell = lru_cache(maxsize=2048)(SourceFile)
