"""What each statement reads, binds and changes, and so which statements may see a variable's value.

It over-approximates: naming one of the file's functions counts as doing whatever that function may
do to the variables around it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from leakguard.repairs import syntax
from leakguard.repairs.script import (
    IDENTIFIER,
    Script,
    Unsafe,
    blocks,
    imported_by,
    require,
    statements,
)

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Loop = ast.For | ast.AsyncFor | ast.While

_WITHOUT_BLOCKS = frozenset(  # of this scope; the commonest are here to save time
    {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign, ast.Expr, ast.ImportFrom}
)
_MUTATORS = frozenset({
    "append", "extend", "insert", "pop", "remove", "sort", "reverse", "update", "clear", "fill",
    "setdefault", "resize", "put", "add", "discard", "set_params", "set_output", "partial_fit",
}) | syntax.FITS  # fmt: skip
_MUTATING_FUNCTIONS = frozenset({"_", "shuffle", "setattr", "fill_diagonal", "copyto", "putmask"})
_REFLECTION = re.compile(r"(?<![.\w])(?:globals|locals|eval|exec)\(|(?<![.\w])vars\(\)")


class Unit:
    """A simple statement, or the header of a compound one."""

    def __init__(
        self, scope: VariableScope, node: ast.stmt, block: tuple[int, ...], loops: tuple[Unit, ...]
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


class VariableScope:
    def __init__(
        self, script: Script, owner: Definition | None, outer: VariableScope | None
    ) -> None:
        self.script = script
        self.owner = owner
        self.outer = outer
        self.units: list[Unit] = []
        self._inner: dict[ast.stmt, VariableScope] = {}
        self._users: dict[tuple[str, str], set[str]] = {}
        self._touching: dict[str, list[Unit]] = {}
        self._add(owner.body if owner else script.body, (), ())
        self.definitions = [unit for unit in self.units if _defines(unit.node)]
        self.shared = {
            name
            for unit in self.units
            if isinstance(unit.node, ast.Global | ast.Nonlocal)
            for name in unit.node.names
        }

    def _add(self, body: list[ast.stmt], block: tuple[int, ...], loops: tuple[Unit, ...]) -> None:
        for node in body:
            self.units.append(unit := Unit(self, node, block, loops))
            if type(node) not in _WITHOUT_BLOCKS:
                for inner in blocks(node):
                    self._add(
                        inner,
                        block if isinstance(node, ast.With) else (*block, id(inner)),
                        (*loops, unit) if isinstance(node, Loop) else loops,
                    )
                unit.last = len(self.units) - 1

    def inner(self, node: Definition) -> VariableScope:
        if node not in self._inner:
            self._inner[node] = VariableScope(self.script, node, self)
        return self._inner[node]

    def unit_at(self, offset: int) -> Unit:
        """The innermost statement around an offset, in this scope or one within it."""
        row = self.script.text.count("\n", 0, offset) + 1
        for unit in reversed(self.units):
            node = unit.node
            if node.lineno <= row <= (node.end_lineno or 0) and self.script.start(node) <= offset:
                return self.inner(node).unit_at(offset) if isinstance(node, Definition) else unit
        raise Unsafe("the statement is not plain Python")

    def require_transparent(self) -> None:
        require(not isinstance(self.owner, ast.ClassDef), "it is in the body of a class")
        code = self.script.code(self.owner) if self.owner else self.script.text
        suspect = any(f"{it}(" in code for it in ("globals", "locals", "eval", "exec", "vars"))
        require(not (suspect and _REFLECTION.search(code)), "the code looks variables up by name")

    @cached_property
    def parameters(self) -> list[str]:
        if not isinstance(self.owner, Function):
            return []
        return [it.arg for it in ast.walk(self.owner.args) if isinstance(it, ast.arg)]

    def is_local(self, name: str) -> bool:
        return name not in self.shared and (
            name in self.parameters
            or any(name in it.text and name in it.bound for it in self.units)
        )

    @cached_property
    def functions(self) -> dict[str, Function]:
        """The file's own functions and methods."""
        if self.outer:
            return self.outer.functions
        return {it.name: it for it in statements(self.script.body) if isinstance(it, Function)}

    def may_mutate_arguments(self, call: ast.Call) -> bool:
        name = syntax.called(call)
        if function := self.functions.get(name):
            inner = self.inner(function)
            if name not in self._checking:  # a recursive call adds nothing
                self._checking.add(name)
                mutated = {it for unit in inner.units for it in unit.mutated}
                self._checking.remove(name)
                return not mutated.isdisjoint(inner.parameters)
        return name in _MUTATING_FUNCTIONS

    @cached_property
    def _checking(self) -> set[str]:
        return self.outer._checking if self.outer else set()

    def users(self, name: str, verb: str) -> set[str]:
        """The functions, classes and named lambdas here that do that to `name`, or call one."""
        if (name, verb) not in self._users:
            found = self._users[name, verb] = set()
            pending = [(name, verb)]
            while pending:
                wanted = pending.pop()
                for unit in self.definitions:
                    if wanted[0] in unit.text and self._uses(unit, *wanted):
                        pending += [(user, "reads") for user in unit.bound - found]
                        found |= unit.bound
        return self._users[name, verb]

    def _uses(self, definition: Unit, name: str, verb: str) -> bool:
        if not isinstance(definition.node, Definition):
            return verb == "reads" and name in definition.loaded
        node = definition.node
        header = [it for it in ast.iter_child_nodes(node) if not isinstance(it, ast.stmt)]
        if verb == "reads" and any(name in syntax.identifiers(part) for part in header):
            return True
        inner = self.inner(node)
        if isinstance(node, Function) and inner.is_local(name):
            return False
        return bool(inner.users(name, verb)) or any(getattr(it, verb)(name) for it in inner.units)

    def touching(self, name: str) -> list[Unit]:
        """The units that may read or change a variable. Most cannot, by their words."""
        if name not in self._touching:
            wanted = {name}.union(*(self.users(name, verb) for verb in ("reads", "changes")))
            found = {u for it in wanted for u in self.units if it in u.text and it in u.words}
            self._touching[name] = sorted(found, key=lambda unit: unit.index)
        return self._touching[name]

    def readers(self, name: str, origin: Unit, *, ended_by: Collection[str] = ()) -> list[Unit]:
        """The units that may see what `origin` left in `name`, up to a call of `ended_by` on it.

        A definition among them stands for calls from elsewhere, later.
        """
        require(name not in self.shared, f"`{name}` is shared with another scope")
        found: list[Unit] = []

        def survives(start: int, stop: int) -> bool:
            ended: Unit | None = None
            for unit in (it for it in self.touching(name) if start <= it.index < stop):
                if ended and ended.dominates(unit):
                    continue
                restarts = name in unit.text and any(
                    syntax.method(call) in ended_by and syntax.same(syntax.receiver(call), variable)
                    for call in (unit.calls if ended_by else ())
                )
                if not restarts and unit.reads(name) and unit not in found:
                    found.append(unit)
                if restarts or unit.replaces(name):
                    if unit.block == origin.block[: len(unit.block)] and not self._may_skip(
                        origin, unit
                    ):
                        return False
                    ended = unit
            return True

        variable = ast.Name(name)
        for loop in reversed(origin.loops):
            if survives(origin.index + 1, loop.last + 1):
                survives(loop.index, origin.index + 1)
        if survives(origin.index + 1, len(self.units)):
            users = self.users(name, "reads")
            found += [
                unit
                for unit in self.definitions
                if unit.bound & users
                and (self.owner or not self.script.notebook or isinstance(unit.node, ast.ClassDef))
            ]
        return found

    def _may_skip(self, origin: Unit, later: Unit) -> bool:
        between = self.units[origin.index : later.index]
        return any(
            isinstance(unit.node, ast.Break | ast.Continue) and unit.loops[-1] in later.loops
            for unit in between
            if unit.loops
        )

    def between(self, first: Unit, last: Unit, name: str | None = None) -> list[Unit]:
        """The units that may run after `first` and before a run of `last`, and may touch `name`."""
        loop = next((it for it in last.loops if it not in first.loops and it is not first), None)
        start, stop = first.index + 1, loop.last + 1 if loop else last.index
        if name is None:
            return self.units[start:stop]
        return [unit for unit in self.touching(name) if start <= unit.index < stop]

    def stable(
        self, names: Iterable[str], first: Unit, last: Unit, ignoring: Collection[Unit] = ()
    ) -> bool:
        """Whether the variables are at `last` as they were after `first`."""
        return not any(
            unit not in ignoring and unit.changes(name)
            for name in names
            for unit in self.between(first, last, name)
        )

    def binding(self, name: str, at: Unit) -> Unit | None:
        """The one unit whose binding of `name` reaches `at`."""
        earlier = (it for it in reversed(self.touching(name)) if it.index < at.index)
        unit = next((it for it in earlier if it.binds(name)), None)
        if not unit or not unit.dominates(at) or name in self.shared:
            return None
        return None if any(it.binds(name) for it in self.between(unit, at, name)) else unit

    def source(self, node: ast.expr, at: Unit) -> tuple[ast.expr, Unit] | None:
        """The expression that a variable was assigned from, and where."""
        unit = self.binding(node.id, at) if isinstance(node, ast.Name) else None
        if not unit:
            return None
        pairs = syntax.assigned_pairs(unit.node)
        return next(((value, unit) for target, value in pairs if syntax.same(target, node)), None)


def _defines(node: ast.stmt) -> bool:
    return isinstance(node, Definition) or (
        isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda | ast.GeneratorExp)
    )
