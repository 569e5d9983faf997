"""Edits to a script that keep its layout, and the names and imports that they need."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
from collections.abc import Iterable, Sequence
from itertools import count, groupby, pairwise, takewhile

from leakguard.repairs.script import CELL_END, Located, Script, imported_by, require, statements

Splice = tuple[int, int, str]

_OWN_COMMENT = re.compile(r"\s*#(?!!|\s*%%|\s*In\[|.*coding[:=]|\s*COMMAND)")
_TRAILER = re.compile(r"[ \t]*;?[ \t]*(#.*)?")
_WIDTH = 100


def spliced(text: str, start: int, end: int, splices: Iterable[Splice]) -> str:
    """`text[start:end]` with the splices made. One that lies within another is dropped."""
    parts = []
    for first, last, new in sorted(splices, key=lambda it: (it[0], it[1] > it[0], -it[1])):
        if first >= start and last <= end:
            parts += [text[start:first], new]
            start = last
    return "".join([*parts, text[start:end]])


class Patch:
    def __init__(self, script: Script) -> None:
        self.script = script
        self._splices: list[Splice] = []
        self._names: set[str] = set()
        self._imports: dict[str, tuple[str, int]] = {}  # the local name, and its first row of use

    def replace(self, node: Located, new: str) -> None:
        self.splice(self.script.start(node), self.script.end(node), new)

    def splice(self, start: int, end: int, new: str) -> None:
        self._splices.append((start, end, new))

    def rename(self, node: ast.Name, new: str) -> None:
        require(self.script.code(node) == node.id, f"`{node.id}` is used in an f-string or a magic")
        self.replace(node, new)

    def remove(self, statement: ast.stmt, above: int = 0) -> None:
        """Take out the statement's lines, and some lines `above` it."""
        start, end = self._own_lines(statement)
        self.splice(self.script.offset(statement.lineno - above) if above else start, end, "")

    def insert_before(self, statement: ast.stmt, lines: Sequence[str]) -> None:
        start, _ = self._own_lines(statement)
        self.splice(start, start, self._indented(statement, lines))

    def insert_after(self, statement: ast.stmt, lines: Sequence[str]) -> None:
        _, end = self._own_lines(statement)
        self.splice(end, end, self._indented(statement, lines))

    def comments_above(self, statement: ast.stmt) -> list[str]:
        above = reversed(self.script.lines[: statement.lineno - 1])
        return [line.strip() for line in takewhile(_OWN_COMMENT.match, above)][::-1]

    def trailer(self, statement: ast.stmt) -> str:
        """The comment that ends the statement's last line, with the space before it."""
        _, end = self._own_lines(statement)
        rest = self.script.text[self.script.end(statement) : end - 1]
        return rest if "#" in rest else ""

    def add_keyword(self, call: ast.Call, name: str, value: str) -> None:
        if present := next((given for given in call.keywords if given.arg == name), None):
            self.replace(present, f"{name}={value}")
            return
        script = self.script
        arguments: list[Located] = [*call.args, *call.keywords]
        end = max(map(script.end, arguments), default=script.end(call) - 1)
        rest = script.text[end : script.end(call) - 1]
        require(")" not in rest.partition("#")[0], "an argument is in brackets of its own")
        own_line = re.match(r",[^\n]*\n[ \t]*\Z", rest) and script.text.rfind("\n", 0, end) + 1
        margin = own_line and re.match(r"[ \t]*", script.text[own_line:end])
        if margin and "," not in script.text[own_line:end]:  # one argument a line
            end += rest.index("\n")
            self.splice(end, end, f"\n{margin[0]}{name}={value},")
        else:
            self.splice(end, end, f"{', ' if arguments else ''}{name}={value}")

    def drop_keyword(self, call: ast.Call, name: str) -> None:
        script = self.script
        arguments: list[Located] = [*call.args, *call.keywords]
        arguments.sort(key=script.start)
        for before, given in pairwise(arguments):
            if isinstance(given, ast.keyword) and given.arg == name:
                gap = script.text[script.end(before) : script.start(given)]
                require(not gap.strip(", \t\n"), f"a comment stands beside `{name}`")
                self.splice(script.end(before), script.end(given), "")

    def fresh(self, stem: str) -> str:
        stem = re.sub(r"\W+", "_", stem, flags=re.ASCII).strip("_").lstrip("0123456789_") or "value"
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if self._is_free(name))
        self._names.add(name)
        return name

    def _is_free(self, name: str) -> bool:
        taken = name in self.script.identifiers or name in self._names
        return not (taken or keyword.iskeyword(name) or hasattr(builtins, name))

    def imported(self, dotted: str, user: ast.stmt) -> str:
        """How to spell a library's name in the statement `user`, which may take an import."""
        script = self.script
        module, _, name = dotted.rpartition(".")
        for statement in takewhile(lambda it: it.lineno < user.lineno, script.body):
            for local, meaning in imported_by(statement):
                if meaning in (dotted, module) and "." in meaning and self._only(local, meaning):
                    return local if meaning == dotted else f"{local}.{name}"
                if meaning == dotted and self._only(local, meaning):
                    return local
        local, row = self._imports.get(dotted, ("", user.lineno))
        if not local:
            local = {"pandas": "pd", "numpy": "np"}.get(name, name)
            if local in self._names or not self._only(local, dotted):
                local = self.fresh(f"{dotted.partition('.')[0]}_{name}")
            self._names.add(local)
        self._imports[dotted] = local, min(row, user.lineno)
        return local

    def _only(self, local: str, dotted: str) -> bool:
        """Whether the name means nothing else anywhere in the file."""
        script = self.script
        if local not in script.imports:
            code = "\n".join(line.partition("#")[0] for line in script.lines if local in line)
            return not re.search(rf"(?<![.\w]){local}\b", code)
        rebound = rf"^[ \t]*(?:(?:def|class)[ \t]+{local}\b|{local}[ \t]*=(?!=))"
        return script.imports[local] == {dotted} and not re.search(rebound, script.text, re.M)

    def apply(self) -> Script:
        wanted = sorted((*dotted.rpartition(".")[::2], *it) for dotted, it in self._imports.items())
        for (module, _), group in groupby(wanted, key=lambda it: (it[0], it[0] or it[1])):
            _, names, spellings, rows = zip(*group, strict=True)
            pairs = zip(names, spellings, strict=True)
            clauses = [name if name == local else f"{name} as {local}" for name, local in pairs]
            self._add_import(module, clauses, min(rows))
        self._imports = {}
        text = spliced(self.script.text, 0, len(self.script.text), self._splices)
        # Taking out a cell's last line takes the line end that `CELL_END` starts with.
        cells = [cell.removesuffix("\n") for cell in text.split(CELL_END[1:])[:-1]]
        return Script(cells, self.script.notebook, self.script)

    def moved(self, offset: int) -> int:
        """Where an offset of the old text is in the new one."""
        before = spliced(self.script.text, 0, offset, self._splices)
        emptied = before.split(CELL_END[1:])[:-1].count("")  # each gets its line end back
        return len(before) + emptied

    def _add_import(self, module: str, clauses: list[str], row: int) -> None:
        script = self.script
        clause = ", ".join(clauses)
        line = f"from {module} import {clause}" if module else f"import {clause}"
        above = [it for it in script.body if (it.end_lineno or 0) < row]
        imports = [it for it in above if isinstance(it, ast.Import | ast.ImportFrom)]
        for statement in imports:
            same = isinstance(statement, ast.ImportFrom) and statement.module == module
            if same and self._extend_import(statement, clauses):
                return
        if not imports:
            nested = (it for it in statements(script.body) if any(imported_by(it)))
            require(not any(nested), "the file keeps no imports at its top")
            first = next(it for it in script.body if not _is_docstring(it))
            decorators = getattr(first, "decorator_list", [])
            start = script.offset(min(it.lineno for it in [first, *decorators]))
            self.splice(start, start, f"{line}\n")
            return
        group = _import_group(above, module.partition(".")[0])
        earlier = [it for it in group if isinstance(it, ast.Import) or _module(it) <= module]
        if earlier or self.comments_above(group[0]) or _module(group[0]) == "__future__":
            self.insert_after((earlier or group)[-1], [line])
        else:
            self.insert_before(group[0], [line])

    def _extend_import(self, statement: ast.ImportFrom | ast.Import, clauses: list[str]) -> bool:
        script = self.script
        line = ", ".join([script.lines[statement.lineno - 1], *clauses])
        if statement.lineno != statement.end_lineno or len(line) > _WIDTH or "*" in line:
            return False
        for clause in clauses:
            if later := next((alias for alias in statement.names if alias.name > clause), None):
                start = script.offset(later.lineno, later.col_offset)
                self.splice(start, start, f"{clause}, ")
            else:
                end = script.offset(statement.lineno, statement.names[-1].end_col_offset or 0)
                self.splice(end, end, f", {clause}")
        return True

    def _own_lines(self, statement: ast.stmt) -> tuple[int, int]:
        script = self.script
        start, end = script.offset(statement.lineno), script.offset((statement.end_lineno or 0) + 1)
        require(
            not script.text[start : script.start(statement)].strip()
            and _TRAILER.fullmatch(script.text, script.end(statement), end - 1),
            "a statement shares its line with another",
        )
        return start, end

    def _indented(self, like: ast.stmt, lines: Sequence[str]) -> str:
        return "".join(f"{self.script.indent(like)}{line}\n" for line in lines)


def _import_group(body: list[ast.stmt], package: str) -> list[ast.stmt]:
    """The longest run of imports from this package, else from scikit-learn, else of any."""
    runs = [
        list(run) for imports, run in groupby(body, key=lambda it: bool(_module(it))) if imports
    ]
    for like in (package, "sklearn") if package else ():
        kin = [[it for it in run if _module(it).partition(".")[0] == like] for run in runs]
        if any(kin):
            return max(reversed(kin), key=len)
    return max(runs, key=len)


def _module(statement: ast.stmt) -> str:
    if isinstance(statement, ast.Import):
        return statement.names[0].name
    return (statement.module or ".") if isinstance(statement, ast.ImportFrom) else ""


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
