"""Collects the changes of one repair to one file. libcst rewrites each changed statement."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from keyword import iskeyword

import libcst as cst

from leakguard.interpreter.trace.outline import Outline
from leakguard.model.findings import Edit, Fix
from leakguard.repairs.obstacles import known, require
from leakguard.syntax import ir
from leakguard.syntax.lowering.concrete import ConcreteStatement, line_of
from leakguard.syntax.lowering.libcst_internals import parse_code
from leakguard.syntax.source import CellSource, Line
from leakguard.syntax.walking import blocks

_PRIMARIES = (ir.Name, ir.Attribute, ir.Subscript, ir.CallExpr)
_TIGHT = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))

Substitutions = Mapping[ir.Expr, str]


def _parsed(code: str) -> cst.BaseExpression:
    line = parse_code(f"{code}\n").body[0]
    assert isinstance(line, cst.SimpleStatementLine)
    assert isinstance(line.body[0], cst.Expr)
    return line.body[0].value


class _Replacer(cst.CSTTransformer):
    def __init__(
        self,
        replacements: Mapping[cst.CSTNode, str],
        keywords: Mapping[cst.CSTNode, Mapping[str, str | None]],
    ) -> None:
        self._replacements, self._keywords = replacements, keywords

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node not in self._replacements

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        node: cst.CSTNode = updated_node
        if original_node in self._replacements:
            node = _parsed(self._replacements[original_node])
        elif original_node in self._keywords and isinstance(node, cst.Call):
            node = _with_keywords(node, self._keywords[original_node])
        return node  # type: ignore[return-value]

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        pass  # the base class looks a method up by name for each attribute of each node

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        pass


def _with_keywords(call: cst.Call, keywords: Mapping[str, str | None]) -> cst.Call:
    """None takes a keyword away. What closes the call stays with whichever argument is last."""
    kept = [it for it in call.args if not (it.keyword and it.keyword.value in keywords)]
    added = [
        cst.Arg(_parsed(code), cst.Name(name), _TIGHT) for name, code in keywords.items() if code
    ]
    *others, last = [*kept, *added]
    old, between = (
        call.args[-1],
        call.args[-2].comma if len(call.args) > 1 else cst.MaybeSentinel.DEFAULT,
    )
    if isinstance(between, cst.Comma) and "#" in cst.Module([]).code_for_node(between):
        between = cst.MaybeSentinel.DEFAULT
    plain = {"comma": between, "whitespace_after_arg": cst.SimpleWhitespace("")}
    others = [it.with_changes(**plain) if it is old or it in added else it for it in others]
    last = last.with_changes(comma=old.comma, whitespace_after_arg=old.whitespace_after_arg)
    return call.with_changes(args=[*others, last])


class Patch:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.changed_variables: set[str] = set()  # they vanish, or come to hold something else
        self._concrete: dict[ir.Statement, ConcreteStatement] = {}
        self._replacements: dict[ir.Expr, str] = {}
        self._keywords: dict[ir.Expr, dict[str, str | None]] = defaultdict(dict)
        self._splices: dict[CellSource, list[tuple[int, int, str]]] = defaultdict(list)
        self._new_names: set[str] = set()
        self._imported: dict[str, str] = {}

    def _statement(self, statement: ir.Statement) -> ConcreteStatement:
        if statement not in self._concrete:
            self._line(statement)
            self._concrete[statement] = ConcreteStatement(statement)
        return self._concrete[statement]

    def _line(self, statement: ir.Statement) -> Line:
        require(statement in self.outline.position, "the repair would span several files")
        line = line_of(statement)
        written = line.source.cell.text[line.start : line.end]
        require(written == line.code and not line.quoted, "the statement is inside a magic")
        return line

    def _node(self, node: ir.Expr) -> cst.CSTNode:
        statement = known(
            self.outline.statement_of.get(node), "the repair would span several files"
        )
        return known(
            self._statement(statement).nodes.get(node), "the statement cannot be rewritten"
        )

    def code(self, node: ir.Expr, substitutions: Substitutions | None = None, **added: str) -> str:
        """An expression as it is written, with other code in the place of some of its parts."""
        if substitutions and node in substitutions:
            return substitutions[node]
        if isinstance(node, ir.Constant) and (node.value is None or isinstance(node.value, bool)):
            return repr(node.value)  # all of these share one node
        concrete = self._node(node)
        if substitutions or added:
            parts = {self._node(part): code for part, code in (substitutions or {}).items()}
            replacer = _Replacer(parts, {concrete: added} if added else {})
            concrete = concrete.visit(replacer)  # type: ignore[assignment]
        code = cst.Module([]).code_for_node(concrete)
        bare = "\n" in code and not isinstance(node, ir.Sequence | ir.Dictionary | ir.CallExpr)
        return f"({code})" if bare else code

    def operand(self, node: ir.Expr, substitutions: Substitutions | None = None) -> str:
        """The same, fit to stand before a dot or a square bracket."""
        code = self.code(node, substitutions)
        bracketed = isinstance(node, _PRIMARIES) or bool(getattr(self._node(node), "lpar", None))
        return code if bracketed else f"({code})"

    def literal(self, text: str, near: ir.Statement) -> str:
        code = line_of(near).source.cell.text
        return repr(text) if code.count("'") > code.count('"') else json.dumps(text)

    def fresh(self, wish: str) -> str:
        """A name that captures nothing."""
        wish = "".join(it if it.isalnum() else "_" for it in wish)
        stem = wish if wish.isidentifier() and not iskeyword(wish) else f"value_{wish}"
        name, number = stem, 1
        while name in self._new_names or self.outline.has_name(name):
            name = f"{stem}_{(number := number + 1)}"
        self._new_names.add(name)
        return name

    def replace(self, node: ir.Expr, code: str) -> None:
        inside: ir.Expr | None = node
        while inside := self.outline.parent.get(inside) if inside else None:
            quoted = isinstance(inside, ir.FormattedString) and set(code) & set("'\"\n")
            require(not quoted, "it is in an f-string")
        self._node(node)
        self._replacements[node] = code

    def set_keywords(self, call: ir.Expr, **keywords: str | None) -> None:
        self._node(call)
        self._keywords[call].update(keywords)

    def _rows(self, statement: ir.Statement) -> tuple[Line, int, int]:
        """Where the physical lines of a statement that has them to itself start and end."""
        line = self._line(statement)
        text = line.source.cell.text
        start, end = text.rfind("\n", 0, line.start) + 1, text.find("\n", line.end)
        alone = not (isinstance(statement.origin, tuple) or text[start : line.start].strip())
        require(alone and not line.code.startswith("elif"), "the statement shares its line")
        return line, start, len(text) if end < 0 else end

    def _comments_start(self, statement: ir.Statement) -> int:
        line, start, _ = self._rows(statement)
        text, before = line.source.cell.text, self.outline.position[statement] - 1
        previous = line_of(self.outline.statements[before]) if before >= 0 else None
        floor = previous.end if previous and previous.source is line.source else 1
        while (above := text.rfind("\n", 0, max(start - 1, 0)) + 1) < start and above >= floor:
            comment = text[above:start].strip()
            if not comment.startswith("#") or comment.startswith(("# %%", "#%%", "# In[")):
                break
            start = above
        return start

    def _indented(self, statement: ir.Statement, lines: Iterable[str]) -> list[str]:
        line, start, _ = self._rows(statement)
        return [line.source.cell.text[start : line.start] + each for each in lines]

    def insert_before(self, statement: ir.Statement, *lines: str) -> None:
        start = self._comments_start(statement)
        code = "".join(f"{line}\n" for line in self._indented(statement, lines))
        self._splices[line_of(statement).source].append((start, start, code))

    def insert_after(self, statement: ir.Statement, *lines: str) -> None:
        line, _, end = self._rows(statement)
        code = "".join(f"\n{each}" for each in self._indented(statement, lines))
        self._splices[line.source].append((end, end, code))

    def replace_statement(self, statement: ir.Statement, *lines: str) -> None:
        line, start, _ = self._rows(statement)
        code = "\n".join(self._indented(statement, lines))
        self._splices[line.source].append((start, line.end, code))

    def comments(self, statement: ir.Statement) -> tuple[list[str], str]:
        """Those above a statement, and the one at its end."""
        line, start, end = self._rows(statement)
        text = line.source.cell.text
        above = text[self._comments_start(statement) : start].split("\n")[:-1]
        return [it.strip() for it in above], text[line.end : end].rstrip()

    def remove(self, statement: ir.Statement, *, with_comments: bool = False) -> None:
        line, start, end = self._rows(statement)
        holder = self.outline.holder[statement]
        alone = holder and any(list(block) == [statement] for block in blocks(holder))
        require(not alone, "its block would be empty")
        start = self._comments_start(statement) if with_comments else start
        self._splices[line.source].append((start, end + 1, ""))

    def imported(self, dotted: str, user: ir.Statement, alias: str = "") -> str:
        """Code for a library's name, with an import added unless `user` already has one."""
        if dotted not in self._imported:
            found = dict(self._imports_of(dotted, user))
            usable = [name for it, name in found.items() if self._reaches(it, user)]
            wish = alias or dotted.rpartition(".")[2]
            local = next(iter(usable or found.values()), None) or self.fresh(wish)
            self._imported[dotted] = local
            if not usable:
                self._add_import(dotted, local, user)
        return self._imported[dotted]

    def _reaches(self, statement: ir.Statement, user: ir.Statement) -> bool:
        at_top = self.outline.holder[statement] is None
        earlier = self.outline.position[statement] < self.outline.position[user]
        return (at_top and earlier) or self.outline.dominates(statement, user)

    def _imports_of(self, dotted: str, user: ir.Statement) -> Iterator[tuple[ir.Statement, str]]:
        """Each import of it, under a name that never means anything else."""
        outline = self.outline
        for statement in outline.imports:
            module = getattr(statement, "module", "")
            for name, alias in statement.names:
                if f"{module}.{name}".lstrip(".") == dotted:
                    homes = {outline.owner[statement], outline.owner[user]}
                    others = (
                        it
                        for home in homes
                        for it in outline.bindings.get((home, alias or name), ())
                    )
                    if all(
                        it in outline.imports and getattr(it, "module", "") == module
                        for it in others
                    ):
                        yield statement, alias or name

    def _add_import(self, dotted: str, local: str, user: ir.Statement) -> None:
        module, _, name = dotted.rpartition(".")
        code = f"from {module} import {name}" if module else f"import {name}"
        code += "" if local == name else f" as {local}"
        others = [
            it
            for it in self.outline.imports
            if self.outline.holder[it] is None
            and self._reaches(it, user)
            and not isinstance(it.origin, tuple)
            and not line_of(it).quoted
            and line_of(it).source.cell.text.startswith(line_of(it).code, line_of(it).start)
        ]
        earlier = [it for it in others if getattr(it, "module", "") <= module]
        if others:
            self.insert_after(earlier[-1] if earlier else others[0], code)
        else:
            top = user
            while holder := self.outline.holder[top]:
                top = holder
            self.insert_before(user if getattr(top, "decorators", ()) else top, code)

    def fix(self, message: str) -> Fix:
        changed = [*self._replacements, *self._keywords]
        statements = dict.fromkeys(self.outline.statement_of[node] for node in changed)
        require(len({line_of(it) for it in statements}) == len(statements), "they share a line")
        replacer = _Replacer(
            {self._node(node): code for node, code in self._replacements.items()},
            {self._node(node): keywords for node, keywords in self._keywords.items()},
        )
        for concrete in map(self._statement, statements):
            line, code = concrete.line, concrete.code_of_line(concrete.module.visit(replacer))
            self._splices[line.source].append((line.start, line.end, code))
        edits = [edit for source, own in self._splices.items() for edit in _edits(source, own)]
        edits.sort(key=lambda edit: (edit.span.cell or 0, edit.span.row, edit.span.column))
        return Fix(message, tuple(edits), tuple(sorted(self.changed_variables)))


def _edits(source: CellSource, splices: list[tuple[int, int, str]]) -> list[Edit]:
    """Splices that touch become one edit, so that the edits can be made in any order."""
    text = source.cell.text
    merged: list[tuple[int, int, str]] = []
    for start, end, code in sorted(splices, key=lambda it: it[:2]):
        if merged and start <= merged[-1][1]:
            require(start == merged[-1][1], "two of its edits overlap")
            start, _, before = merged.pop()
            code = before + code
        merged.append((start, end, code))
    start, end, code = merged[-1]
    if end > len(text):  # the last line, which had no line end, is gone
        rest = text[:start].strip()
        idle = rest.startswith("%%") and "\n" not in rest  # IPython stops at an empty cell magic
        start = 0 if idle and not code and len(merged) == 1 else start - (start > 0 and not code)
        merged[-1] = start, len(text), code.removesuffix("\n")
    return [Edit(source.span(start, end)._replace(lines=()), code) for start, end, code in merged]
