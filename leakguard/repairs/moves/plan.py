"""The state of one move: which statements go, and how their input reaches its new reader."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.moves.chain import Chain
from leakguard.repairs.patch import Patch
from leakguard.repairs.script import require

_PURE = syntax.CONVERSIONS | {"drop", "select_dtypes", "reshape", "array", "asarray", "list"}


class MovePlan:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.scope = chain.scope
        self.script = chain.scope.script
        self.patch = Patch(self.script)
        self.removed: list[Unit] = []
        self.aliased: dict[tuple[str, Unit], str] = {}

    def raw(self, node: ast.expr, at: Unit, user: Unit) -> str:
        """Code that gives, at `user`, what `node` gave at `at`."""
        code, names = self.script.code(node), syntax.identifiers(node)
        pure = all(syntax.called(call) in _PURE for call in syntax.calls(node))
        if at is user:
            return code
        run = [it for it in (at, *self.scope.between(at, user)) if it not in self.removed]
        if pure and not any(unit.changes(name) for name in names for unit in run):
            return code
        require(pure or at in self.removed, "the step's input cannot be computed twice")
        if (code, at) not in self.aliased:
            stem = syntax.base(node)
            alias = self.aliased[code, at] = self.patch.fresh(f"{stem.id if stem else 'X'}_raw")
            copy = any(self._mutated_first(name, at) for name in names)
            require(not copy or stem, "the step's input is changed in place")
            value = f"({code})" if "\n" in code and not stem else code
            self.patch.insert_before(at.node, [f"{alias} = {value}{'.copy()' if copy else ''}"])
        return self.aliased[code, at]

    def _mutated_first(self, name: str, at: Unit) -> bool:
        """Whether the variable's object is changed in place before the variable moves on."""
        for unit in self.scope.units[at.index :]:
            if unit in self.removed or not unit.changes(name):
                continue
            if not unit.binds(name) or name in unit.mutated:
                return True
            if unit.block == at.block:
                break
        return False

    def require_unchanged(self, names: set[str], at: Unit, user: Unit) -> None:
        """The variables that a statement reads must mean the same in its new place."""
        for name in sorted(names):
            unchanged = self.scope.stable([name], at, user, self.chain.units)
            require(unchanged and not user.binds(name), f"`{name}` changes on the way")

    def require_same_object(self, names: set[str], at: Unit, user: Unit) -> None:
        between = [it for it in self.scope.between(at, user) if it not in self.chain.units]
        for name in sorted(names):
            altered = (
                unit.binds(name)
                or (
                    unit.changes(name)
                    and not any(syntax.method(call) in syntax.FITS for call in unit.calls)
                )
                for unit in between
            )
            require(name == "self" or not any(altered), f"`{name}` changes on the way")

    def comments_of(self, unit: Unit) -> list[str]:
        """The comments above a statement that goes, if they speak of nothing that stays."""
        if unit not in self.removed or any(at is unit for _, at in self.aliased):
            return []
        row = unit.node.end_lineno or 0
        starts = {it.node.lineno: it for it in self.removed}
        while following := starts.get(row + 1):
            row = following.node.end_lineno or 0
        rest = self.script.lines[row].strip()
        alone = rest in ("", "\0") or rest.startswith("#")
        return self.patch.comments_above(unit.node) if alone else []
