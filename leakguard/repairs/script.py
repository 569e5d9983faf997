"""A file's code as one text and one tree, whatever its cells.

Repairs splice text, so every other character stays. That needs only positions, which Python's own
parser gives at a twentieth of libcst's cost, and a plain check pays that cost.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, takewhile
from operator import eq

from leakguard.repairs import syntax
from leakguard.syntax.magics import Body, body_of

CELL_END = "\n\0\n"
MAX_ROWS = 20_000

IDENTIFIER = re.compile(r"[^\W\d]\w*")
_MAGIC = re.compile(r"^([ \t]*)[%!?].*", re.MULTILINE)
_DECORATED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)  # may start above their row

Located = ast.stmt | ast.expr | ast.keyword


class Unsafe(Exception):
    """No repair is offered. The message says what stands in the way."""


def require(condition: object, obstacle: str) -> None:
    if not condition:
        raise Unsafe(obstacle)


class Script:
    def __init__(self, cells: Sequence[str], notebook: bool, earlier: Script | None = None) -> None:
        """The cells that have not changed or moved since an `earlier` version keep its trees."""
        self._trees: dict[tuple[str, int], list[ast.stmt]] = dict(earlier._trees) if earlier else {}
        self.cells = list(cells)
        self.notebook = notebook
        self.text = "".join(cell + CELL_END for cell in cells)
        self.lines = self.text.split("\n")
        require(len(self.lines) <= MAX_ROWS, f"the file has more than {MAX_ROWS:,} lines")
        require(self.text.count("\0") == len(cells), "the file holds null characters")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.rows_before = [0, *accumulate(cell.count("\n") + 2 for cell in cells)]

    @cached_property
    def body(self) -> list[ast.stmt]:
        with warnings.catch_warnings(action="ignore"):
            cells = list(zip(self.cells, self.rows_before, strict=False))
            for cell, rows in cells:
                if (cell, rows) not in self._trees:
                    self._trees[cell, rows] = self._parse(cell, "\n" * rows)
        return [node for cell in cells for node in self._trees[cell]]

    def require_valid(self, original: Script) -> None:
        with warnings.catch_warnings(action="ignore"):
            for old, new in zip(original.cells, self.cells, strict=True):
                if old != new:
                    changed = _changed_part(original.body, old, new) if not self.notebook else new
                    valid = _parsed(changed) or _parsed(_MAGIC.sub(r"\1pass", changed))
                    require(valid, "the result would not parse")

    def _parse(self, cell: str, padding: str) -> list[ast.stmt]:
        """What is not Python becomes a call of `_` that may do anything to the names in it."""
        if not self.notebook:
            tree = _parsed(cell)
            require(tree, "this version of Python cannot parse the file")
        elif not (tree := _parsed(padding + cell)):
            if body_of(cell) is Body.OTHER:
                return []
            if body_of(cell) is Body.PYTHON:
                tree = _parsed(padding + _MAGIC.sub(lambda it: it[1] + _opaque(it[0]), cell))
            tree = tree or _parsed(padding + _opaque(cell) + "\n")
            require(tree, "a cell cannot be parsed")
        return tree.body if tree else []

    def offset(self, row: int, byte_column: int = 0) -> int:
        line = self.lines[row - 1]
        if not line.isascii():
            byte_column = len(line.encode()[:byte_column].decode(errors="ignore"))
        return self._starts[row - 1] + byte_column

    def start(self, node: Located) -> int:
        return self.offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        return self.offset(node.end_lineno or 0, node.end_col_offset or 0)

    def code(self, node: Located) -> str:
        return self.text[self.start(node) : self.end(node)]

    def indent(self, node: ast.stmt) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    @cached_property
    def identifiers(self) -> frozenset[str]:
        """Every word of the text: a name that is not among them captures nothing."""
        return frozenset(IDENTIFIER.findall(self.text))

    @cached_property
    def imports(self) -> dict[str, set[str]]:
        """What each imported name may stand for."""
        found: dict[str, set[str]] = {}
        for statement in statements(self.body):
            for local, dotted in imported_by(statement):
                found.setdefault(local, set()).add(dotted)
        return found

    def dotted(self, node: ast.expr) -> str:
        """The full name of an imported thing, or nothing."""
        if isinstance(node, ast.Attribute):
            base = self.dotted(node.value)
            return base and f"{base}.{node.attr}"
        meanings = self.imports.get(node.id, ()) if isinstance(node, ast.Name) else ()
        packages = {meaning.partition(".")[0] for meaning in meanings}
        return max(meanings) if len(packages) == 1 else ""

    def callee(self, call: ast.Call) -> str:
        """The last name of what is called, as its library spells it."""
        return self.dotted(call.func).rpartition(".")[2] or syntax.called(call)

    @cached_property
    def quote(self) -> str:
        return "'" if self.text.count("'") > self.text.count('"') else '"'

    def literal(self, text: str) -> str:
        plain = text.isprintable() and not set(text) & set("'\"\\")
        return f"{self.quote}{text}{self.quote}" if plain else ascii(text)


def _parsed(code: str) -> ast.Module | None:
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _changed_part(body: list[ast.stmt], old: str, new: str) -> str:
    """The new text, less the whole statements at either end that are as they were."""
    before, after = old.split("\n"), new.split("\n")
    head = sum(takewhile(bool, map(eq, before, after)))
    tail = sum(takewhile(bool, map(eq, reversed(before[head:]), reversed(after[head:]))))
    starts = [it.lineno - 1 for it in body if not (it.col_offset or isinstance(it, _DECORATED))]
    first = max((row for row in starts if row < head), default=0)
    last = min((row for row in starts if row >= len(before) - tail), default=len(before))
    return "\n".join(after[first : last + len(after) - len(before)])


def _opaque(code: str) -> str:
    from keyword import iskeyword

    words = (word for word in IDENTIFIER.findall(code) if word.isidentifier())
    return f"_({', '.join(dict.fromkeys(word for word in words if not iskeyword(word)))})"


def blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The blocks of a compound statement, in the order in which they are written."""
    if isinstance(statement, ast.Match):
        yield from (case.body for case in statement.cases)
    elif body := getattr(statement, "body", None):
        yield body
        yield from (handler.body for handler in getattr(statement, "handlers", ()))
        yield getattr(statement, "orelse", [])
        yield getattr(statement, "finalbody", [])


def statements(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        yield statement
        for inner in blocks(statement):
            yield from statements(inner)


def imported_by(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """Each local name, and its full name."""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
        for alias in statement.names:
            yield alias.asname or alias.name, f"{module}.{alias.name}"
    elif isinstance(statement, ast.Import):
        for alias in statement.names:
            package = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (package, package)
