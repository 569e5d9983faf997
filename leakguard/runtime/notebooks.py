"""Run a notebook's cells from top to bottom, as one program and without a kernel."""

from __future__ import annotations

import ast
import linecache
import os
import sys
from types import ModuleType

from leakguard.runtime import sites
from leakguard.syntax import magics
from leakguard.syntax.document import Cell, read_document
from leakguard.syntax.lines import logical_lines
from leakguard.syntax.nesting import BrokenCode
from leakguard.syntax.source import CellSource


class RunnableNotebook:
    def __init__(self, path: str) -> None:
        """Raises `Unreadable`."""
        self._path = path
        self._cells: list[tuple[int, str]] = []
        self.skipped: list[int] = []  # the cells with a magic or a shell command that is not run
        for cell in read_document(path).cells:
            assert cell.number
            code, skips = python_of(path, cell)
            self._cells.append((cell.number, code))
            if skips:
                self.skipped.append(cell.number)

    def __call__(self) -> None:
        """The cells share one file name, so that a rule can read the code of them all."""
        lines: list[str] = []
        starts = sites.NOTEBOOK_CELLS[self._path] = []
        for number, code in self._cells:
            starts.append((len(lines), number))
            lines += [f"{line}\n" for line in code.split("\n")]
        linecache.cache[self._path] = 0, None, lines, self._path
        program, original = ModuleType("__main__"), sys.modules["__main__"]
        vars(program)["display"] = lambda *values, **_: print(*values, sep="\n")
        os.environ.setdefault("MPLBACKEND", "agg")  # a window would halt the run
        os.chdir(os.path.dirname(self._path))
        sys.modules["__main__"] = program
        try:
            for (before, number), (_, code) in zip(starts, self._cells, strict=True):
                try:
                    tree = ast.increment_lineno(ast.parse(code, f"<cell {number}>"), before)
                    exec(compile(tree, self._path, "exec", dont_inherit=True), vars(program))
                except Exception as error:
                    error.add_note(f"Cell {number} failed. Its line 1 is line {before + 1} above.")
                    raise
        finally:
            sys.modules["__main__"] = original


def python_of(path: str, cell: Cell) -> tuple[str, bool]:
    """The cell's Python, and whether a magic or a shell command was left out of it.

    Each line keeps its row. `%time` and the like give way to what they wrap.
    """
    if magics.body_of(cell.text) is not magics.Body.PYTHON:
        return "", True
    try:
        ast.parse(cell.text)
    except SyntaxError:
        return _without_magics(path, cell)
    return cell.text, False


def _without_magics(path: str, cell: Cell) -> tuple[str, bool]:
    try:
        lines = logical_lines(CellSource(path, cell))
    except BrokenCode:
        return cell.text, False  # Python says what is wrong, when the cell's turn comes
    code = ""
    for line in lines:
        code += "\n" * (cell.text.count("\n", 0, line.start) - code.count("\n"))
        code += line.indent + line.code
    commands = (text.lstrip() for text in cell.lines if magics.read_line(text.lstrip(), 0, True))
    return code, any(not it.lstrip("%").startswith(("time", "matplotlib")) for it in commands)
