"""Where a module's statements stand, and which of them bind and read each name.

This is read off the tree, so it covers the branches and loop rounds that a run passes over.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from leakguard.syntax import ir
from leakguard.syntax.walking import blocks, children, expressions, targets, walk

Owner = ir.FunctionDef | ir.ClassDef | None  # whose variables a statement uses; None is the module


class Outline:
    def __init__(self, module: ir.Module, *, lowering: bool = False) -> None:
        """Functions that no run has lowered are left out, unless `lowering` is set."""
        self.module = module
        self._lowering = lowering
        self.statements: list[ir.Statement] = []
        self.position: dict[ir.Statement, int] = {}
        self.holder: dict[ir.Statement, ir.Statement | None] = {}  # the compound one around it
        self.owner: dict[ir.Statement, Owner] = {}
        self.statement_of: dict[ir.Expr, ir.Statement] = {}
        self.parent: dict[ir.Expr, ir.Expr] = {}
        self.mentions: dict[str, list[ir.Name]] = defaultdict(list)  # the reads, in order
        self.bindings: dict[tuple[Owner, str], list[ir.Statement]] = defaultdict(list)
        self.names: set[str] = set()
        self.imports: list[ir.Import | ir.ImportFrom] = []
        self._shared: set[str] = set()  # declared `global` or `nonlocal` somewhere
        self._deferred: set[ir.Expr] = set()  # in a lambda
        self._block_end: dict[ir.Statement, int] = {}
        self._end: dict[ir.Statement, int] = {}
        self._unlowered: list[ir.FunctionDef] = []
        self._add_block(module.body, None, None)
        self.names.update(self.mentions, (name for _, name in self.bindings))

    def _add_block(self, block: ir.Block, holder: ir.Statement | None, owner: Owner) -> None:
        for statement in block:
            self.position[statement] = len(self.statements)
            self.statements.append(statement)
            self.holder[statement], self.owner[statement] = holder, owner
            self._add_names(statement, owner)
            inner = statement if isinstance(statement, ir.FunctionDef | ir.ClassDef) else owner
            if (
                isinstance(statement, ir.FunctionDef)
                and callable(statement.suite)
                and not self._lowering
            ):
                self._unlowered.append(statement)
            else:
                for each in blocks(statement):
                    self._add_block(each, statement, inner)
            self._end[statement] = len(self.statements)
        self._block_end.update(dict.fromkeys(block, len(self.statements)))

    def _add_names(self, statement: ir.Statement, owner: Owner) -> None:
        bound = list(targets(statement))
        names = [name.id for name in bound]
        if isinstance(statement, ir.Import | ir.ImportFrom):
            self.imports.append(statement)
            names += [alias or name.partition(".")[0] for name, alias in statement.names]
        elif isinstance(statement, ir.FunctionDef | ir.ClassDef | ir.Declare):
            names.append(statement.name)
        elif isinstance(statement, ir.Outer):
            self._shared.update(statement.names)
        if isinstance(statement, ir.FunctionDef):
            for parameter in statement.parameters:
                self.bindings[statement, parameter.name].append(statement)
        pending = expressions(statement)
        while pending:
            node = pending.pop()
            self.statement_of[node] = statement
            if type(node) is ir.Name:
                if node not in bound or type(statement) in (ir.Update, ir.Delete):
                    self.mentions[node.id].append(node)
                continue
            if type(node) is ir.Walrus:
                names.append(node.name)
            elif type(node) is ir.Lambda:
                self._deferred.update(walk(node.value))
            for child in children(node):
                self.parent[child] = node
                pending.append(child)
        for name in names:
            self.bindings[owner, name].append(statement)

    def around(self, statement: ir.Statement) -> Iterator[ir.Statement]:
        """The statement, and then each one around it within its function."""
        each: ir.Statement | None = statement
        while each is not None and each is not self.owner[statement]:
            yield each
            each = self.holder[each]

    def within(self, statement: ir.Statement) -> list[ir.Statement]:
        return self.statements[self.position[statement] : self._end[statement]]

    def dominates(self, first: ir.Statement, then: ir.Statement) -> bool:
        """Whether `first` has run whenever `then` does, in the same call."""
        if self.owner[first] is not self.owner[then] or self.position[first] >= self.position[then]:
            return False
        while isinstance(holder := self.holder[first], ir.With):
            first = holder
        return self.position[then] < self._block_end[first]

    def loops_between(self, first: ir.Statement, then: ir.Statement) -> list[ir.Statement]:
        """The loops that repeat `then` without `first`."""
        return [
            loop
            for loop in self.around(then)
            if isinstance(loop, ir.For | ir.While)
            and (loop is not then or isinstance(loop, ir.While))
            and not self.position[loop] <= self.position[first] < self._end[loop]
        ]

    def rebindings(self, name: str, first: ir.Statement, then: ir.Statement) -> list[ir.Statement]:
        """What may bind the name from the start of `first` until the start of `then`."""
        if name in self._shared:
            return [first]
        ends = [self._end[loop] for loop in self.loops_between(first, then)]
        bindings, place = self.bindings.get((self.owner[then], name), []), self.position.__getitem__
        start = bisect_left(bindings, place(first), key=place)
        return bindings[start : bisect_left(bindings, max([place(then), *ends]), key=place)]

    def binding(self, name: str, reader: ir.Statement) -> ir.Statement | None:
        """The one statement that gives the name the value that `reader` sees."""
        bindings, place = self.bindings.get((self.owner[reader], name), []), self.position
        before = bisect_left(bindings, place[reader], key=place.__getitem__)
        last = bindings[before - 1] if before and name not in self._shared else None
        if last is None or not (last is self.owner[reader] or self.dominates(last, reader)):
            return None
        return last if self.rebindings(name, last, reader) == [last] else None

    def readers(self, name: str, writer: ir.Statement) -> list[ir.Name] | None:
        """The reads that may see what `writer` leaves in the name; None if some are unseen."""
        owner, place = self.owner[writer], self.position
        if name in self._shared or (owner is None and self._read_unseen(name)):
            return None
        bindings = self.bindings.get((owner, name), [])
        later = bindings[bisect_right(bindings, place[writer], key=place.__getitem__) :]
        loops = [it for it in self.around(writer) if isinstance(it, ir.For | ir.While)]
        found = []
        for node in self.mentions.get(name, ()):
            reader = self.statement_of[node]
            if self.owner[reader] is not owner:
                if self._home(name, reader) is owner:
                    found.append(node)
            elif node in self._deferred:
                found.append(node)
            elif place[reader] > place[writer]:
                if not any(self.dominates(other, reader) for other in later):
                    found.append(node)
            elif loops and place[reader] >= place[loops[-1]] and not self.binding(name, reader):
                found.append(node)
        return found

    def _home(self, name: str, statement: ir.Statement) -> Owner:
        owner = self.owner[statement]
        while owner is not None and (owner, name) not in self.bindings:
            owner = self.owner[owner]
        return owner

    def has_name(self, name: str) -> bool:
        return name in self.names or self._read_unseen(name)

    def _read_unseen(self, name: str) -> bool:
        """Whether a function that never ran takes the name from outside."""
        functions = tuple(it for it in self._unlowered if name in (it.text or name))
        if not functions:
            return False
        inner = Outline(replace(self.module, body=functions), lowering=True)
        homes = (inner._home(name, inner.statement_of[it]) for it in inner.mentions[name])
        return None in homes or name in inner._shared
