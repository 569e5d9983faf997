"""What one statement reads, binds and changes. It errs on the side of more: naming one of the
file's functions counts as doing whatever that function may do to the variables around it."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from typing import TYPE_CHECKING

from leakguard.repairs import syntax
from leakguard.repairs.script import IDENTIFIER, blocks, imported_by

if TYPE_CHECKING:
    from leakguard.repairs.scope import Scope

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_MUTATORS = frozenset({
    "append", "extend", "insert", "pop", "remove", "sort", "reverse", "update", "clear", "fill",
    "setdefault", "resize", "put", "add", "discard", "set_params", "set_output", "partial_fit",
}) | syntax.FITS  # fmt: skip


class Unit:
    """A simple statement, or the header of a compound one."""

    def __init__(
        self, scope: Scope, node: ast.stmt, block: tuple[int, ...], loops: tuple[Unit, ...]
    ) -> None:
        self.scope = scope
        self.node = node
        self.index = len(scope.units)
        self.last = self.index  # the last unit of its blocks
        self.block = block  # the blocks around it, outermost first
        self.loops = loops

    def dominates(self, other: Unit) -> bool:
        """Whether it has always run by the time that `other` does."""
        return self.index < other.index and other.block[: len(self.block)] == self.block

    @cached_property
    def parts(self) -> list[ast.AST]:
        node = self.node
        if isinstance(node, Definition) or not any(blocks(node)):
            return [node]
        children = list(ast.iter_child_nodes(node))
        for clause in [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
            children.remove(clause)
            children += ast.iter_child_nodes(clause)
        return [child for child in children if not isinstance(child, ast.stmt)]

    @cached_property
    def text(self) -> str:
        """At least all of its code: a cheap first test of whether it names something."""
        node = self.node
        if isinstance(node, ast.Expr) and syntax.called(node.value) == "_":
            return ast.unparse(node)
        first, last = node.lineno, node.end_lineno
        if isinstance(node, Definition):
            first = min(it.lineno for it in [node, *node.decorator_list])
        elif isinstance(node, ast.For | ast.With | ast.If):
            last = node.body[0].lineno
        return "\n".join(self.scope.script.lines[first - 1 : last])

    @cached_property
    def words(self) -> set[str]:
        return set(IDENTIFIER.findall(self.text))

    @cached_property
    def names(self) -> list[ast.Name]:
        if any(isinstance(node, syntax.BINDERS) for node in self.nodes):
            return [name for part in self.parts for name in syntax.names(part)]
        return [node for node in self.nodes if type(node) is ast.Name]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        if isinstance(self.node, Definition):
            return []
        return [node for part in self.parts for node in syntax.walk(part)]

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def loaded(self) -> set[str]:
        found = {name.id for name in self.names if not isinstance(name.ctx, ast.Store)}
        if isinstance(self.node, ast.AugAssign):
            found |= syntax.identifiers(self.node.target)
        if "@" in self.text:  # as in `frame.query("x > @limit")`
            found.update(re.findall(r"@(\w+)", self.text))
        return found

    @cached_property
    def bound(self) -> set[str]:
        if isinstance(self.node, Definition):
            return {self.node.name}
        found = {name.id for name in self.names if not isinstance(name.ctx, ast.Load)}
        found.update(it.name for it in self.nodes if isinstance(it, ast.MatchAs) and it.name)
        found.update(it.name for it in getattr(self.node, "handlers", ()) if it.name)
        return found | {local for local, _ in imported_by(self.node)}

    @cached_property
    def mutated(self) -> set[str]:
        subjects: list[ast.AST] = []
        for node in self.nodes:
            if isinstance(node, ast.Subscript | ast.Attribute):
                subjects += [] if isinstance(node.ctx, ast.Load) else [node]
            elif isinstance(node, ast.AugAssign):
                subjects.append(node.target)
            elif not isinstance(node, ast.Call):
                continue
            elif syntax.in_place(node) or syntax.method(node) in _MUTATORS:
                subjects.append(node)
            elif self.scope.may_mutate_arguments(node):
                subjects += (it for it in syntax.arguments(node) if isinstance(it, ast.Name))
            elif out := syntax.keyword(node, "out"):
                subjects.append(out)
        return {name.id for it in subjects if (name := syntax.base(it)) and not self._is_new(it)}

    def _is_new(self, subject: ast.AST) -> bool:
        """`preprocessing.StandardScaler().fit(X)` changes a new object, and not the module."""
        made = syntax.receiver(subject)
        return isinstance(made, ast.Call) and bool(self.scope.script.dotted(made.func))

    def reads(self, name: str) -> bool:
        return (name in self.text and name in self.loaded) or self.reaches(name)

    def binds(self, name: str) -> bool:
        return (name in self.text and name in self.bound) or self.reaches(name, "binds")

    def changes(self, name: str) -> bool:
        direct = name in self.text and (name in self.bound or name in self.mutated)
        return direct or self.reaches(name, "changes")

    def reaches(self, name: str, verb: str = "reads") -> bool:
        """Whether it names a function or class of this scope that does that to `name`."""
        users = self.scope.users(name, verb)
        return any(user in self.text and user in self.loaded for user in users)

    def replaces(self, name: str) -> bool:
        """Whether the old value is gone for certain."""
        plain = isinstance(self.node, ast.Assign | ast.Delete) or syntax.assignment(self.node)
        return bool(plain) and name in self.text and name in self.bound
