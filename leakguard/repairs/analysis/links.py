"""One statement of a preparation, understood well enough to be run again on part of the rows."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from leakguard.repairs import syntax
from leakguard.repairs.analysis import values
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.analysis.tables import is_column_attribute, summarised

_BY_ELEMENT = frozenset({"fillna", "clip", "round", "abs", "sub", "div", "subtract", "divide"})
_NUMPY_BY_ELEMENT = frozenset({"log", "log1p", "sqrt", "abs", "clip", "round", "float32"})
_SCHEMA = frozenset({"columns", "dtypes", "name"})


class Holds(Enum):
    FEATURES = auto()
    LABELS = auto()
    LEARNED = auto()  # a fitted object, a statistic, a list of columns


@dataclass(eq=False)
class TrackedValue:
    holds: Holds
    unit: Unit
    link: Link | None = None
    earlier: TrackedValue | None = None  # the frame that it was projected from
    carrier: bool = False  # the original frame, with at most some columns changed in place
    resampled: bool = False


@dataclass(eq=False)
class Link:
    """`root` is what the preparation starts from, and `incoming` what it has made."""

    unit: Unit
    root: ast.expr
    root_value: TrackedValue | None
    incoming: Mapping[str, TrackedValue]
    reads: dict[ast.expr, TrackedValue] = field(default_factory=dict)  # each place that reads rows
    learned: list[TrackedValue] = field(default_factory=list)
    writes: dict[str, TrackedValue] = field(default_factory=dict)
    targets: dict[ast.expr, TrackedValue] = field(default_factory=dict)  # names bound to rows
    labels: list[ast.expr] = field(default_factory=list)  # those that no link has made
    fits: list[ast.Call] = field(default_factory=list)
    steps: list[ast.Call] = field(default_factory=list)  # transforms and resamplings, in order
    statistics: list[ast.expr] = field(default_factory=list)
    tables: list[ast.Call] = field(default_factory=list)  # calls of `DataFrame` and `Series`
    selections: list[ast.expr] = field(default_factory=list)  # the columns that it picks
    schema: list[ast.expr] = field(default_factory=list)  # those of `reads` that need no row
    by_hand: bool = False  # it computes something that no Pipeline step stands for
    changed: TrackedValue | None = None  # what it changes in place
    resamples: bool = False

    @property
    def makes_rows(self) -> bool:
        return bool(self.targets or self.changed)

    def understand(self) -> bool:
        node = self.unit.node
        target, value = syntax.assignment(node) or (None, getattr(node, "value", None))
        if not isinstance(value, ast.expr) or not (target or isinstance(node, ast.Expr)):
            return False
        if syntax.method(value) in syntax.RESAMPLES and isinstance(value, ast.Call):
            return self._resampling(target, value)
        if self._attempt(value, target):
            return True
        return self._learning(target, value)

    def _attempt(self, value: ast.expr, target: ast.expr | None) -> bool:
        trial = Link(self.unit, self.root, self.root_value, self.incoming)
        if not trial._assigns_rows(target, value):
            return False
        return self._assigns_rows(target, value)

    def _assigns_rows(self, target: ast.expr | None, value: ast.expr) -> bool:
        if syntax.in_place(value) and not target and syntax.method(value) in _BY_ELEMENT:
            target = syntax.receiver(value)
            if not isinstance(target, ast.Name):
                return False
        elif syntax.in_place(value) or not target:
            return False
        elif isinstance(target, ast.Name):
            if not self._rows(value):
                return False
            self._bind(target, Holds.FEATURES)
            return True
        frame = syntax.base(target)
        if not (frame and self._rows(value) and self._rows(target)) or frame not in self.reads:
            return False
        self.changed = self.reads[frame]
        if self.changed.carrier and not isinstance(target, ast.Name) and not self._reads_target():
            return False
        self.writes[frame.id] = TrackedValue(
            Holds.FEATURES, self.unit, self, None, self.changed.carrier, self.changed.resampled
        )
        return True

    def _reads_target(self) -> bool:
        """A column that is new would be missing from the frame until after the split."""
        *read, written = self.selections or [ast.Constant(None)]
        wanted = values.columns(written, self.unit)
        return any(
            syntax.same(written, it) or (wanted and wanted == values.columns(it, self.unit))
            for it in read
        )

    def _bind(self, target: ast.Name, holds: Holds) -> None:
        resampled = self.resamples or any(it.resampled for it in self.reads.values())
        value = TrackedValue(holds, self.unit, self, resampled=resampled)
        self.writes[target.id] = self.targets[target] = value

    def _resampling(self, target: ast.expr | None, call: ast.Call) -> bool:
        match target:
            case ast.Tuple(elts=[ast.Name() as features, ast.Name() as labels]):
                self.resamples = True
                if not self._fit(call) or not syntax.argument(call, 1, "y"):
                    return False
                self.steps.append(call)
                self._bind(features, Holds.FEATURES)
                self._bind(labels, Holds.LABELS)
                return True
        return False

    def _learning(self, target: ast.expr | None, value: ast.expr) -> bool:
        """A statement that reads rows only to fit, to summarise or to name their columns."""
        if not self._without_rows(value):
            return False
        if target and not isinstance(target, ast.Name) and not self._without_rows(target):
            return False
        for name in self.unit.bound | self.unit.mutated:
            self.writes.setdefault(name, TrackedValue(Holds.LEARNED, self.unit, self))
        return True

    def _without_rows(self, node: ast.AST) -> bool:
        if isinstance(node, ast.expr):
            if self._value(node) and not self._is_learned(node):
                return False
            if isinstance(node, ast.Call) and syntax.method(node) == "fit" and self._has_rows(node):
                return self._fit(node)
            if self._is_statistic(node):
                return self._statistic(node)
            if self._schema(node):
                return True
        return all(map(self._without_rows, ast.iter_child_nodes(node)))

    def _schema(self, node: ast.expr) -> bool:
        match node:
            case ast.Attribute(attr=name, value=inner) if name in _SCHEMA:
                pass
            case ast.Subscript(value=ast.Attribute(attr="shape", value=inner)):
                if syntax.constant(node.slice) != 1:
                    return False
            case _:
                return False
        if syntax.method(inner) == "select_dtypes" and isinstance(inner, ast.Call):
            inner = syntax.receiver(inner) or inner
        if not (value := self._value(inner)) or value.holds is Holds.LEARNED:
            return False
        self.reads[inner] = value
        self.schema.append(inner)
        return True

    def _value(self, node: ast.expr) -> TrackedValue | None:
        if isinstance(node, ast.Name) and node.id in self.incoming:
            return self.incoming[node.id]
        return self.root_value if syntax.same(node, self.root) else None

    def _has_rows(self, node: ast.AST) -> bool:
        found = (self._value(it) for it in ast.walk(node) if isinstance(it, ast.expr))
        return any(value and value.holds is not Holds.LEARNED for value in found)

    def _is_learned(self, node: ast.expr) -> bool:
        value = self._value(node)
        if value and value.holds is Holds.LEARNED:
            self.learned.append(value)
            return True
        return False

    def _rows(self, node: ast.expr) -> bool:
        """Whether each row of the result comes from the same row of the features alone."""
        if value := self._value(node):
            self.reads[node] = value
            return value.holds is Holds.FEATURES
        if inner := syntax.converted(node):
            self.by_hand |= self._is_made(inner) and not syntax.only_unwraps(node)
            return self._rows(inner)
        match node:
            case ast.BinOp(left=left, right=right, op=op) if not isinstance(op, ast.MatMult):
                self.by_hand = True
                sides = [self._same_for_all(side) or self._rows(side) for side in (left, right)]
                return all(sides) and not all(map(self._is_summary, (left, right)))
            case ast.Subscript():
                return self._selection(node)
            case ast.Attribute(value=frame, attr=name) if self._value(frame):
                self.selections.append(ast.Constant(name))
                return is_column_attribute(name) and self._rows(frame)
            case ast.Call() if not syntax.unpacks(node):
                return self._call(node)
        return False

    def _is_made(self, node: ast.expr) -> bool:
        value = self._value(syntax.unconverted(node))
        return syntax.method(syntax.unconverted(node)).endswith("transform") or bool(
            value and value.link
        )

    def _selection(self, node: ast.Subscript) -> bool:
        frame, chosen = node.value, node.slice
        if isinstance(chosen, ast.Tuple):
            if len(chosen.elts) != 2 or not syntax.is_whole(chosen.elts[0]):
                return False
            chosen = chosen.elts[1]
            if isinstance(frame, ast.Attribute) and frame.attr in ("loc", "iloc"):
                frame = frame.value
        elif values.columns(chosen, self.unit) is None and not self._names_columns(chosen):
            return False
        self.by_hand |= self._is_made(frame)
        self.selections.append(chosen)
        return self._without_rows(chosen) and self._rows(frame)

    def _names_columns(self, node: ast.expr) -> bool:
        """Whether an index that is no literal is columns, rather than a mask or a slice of rows."""
        text = values.description(node, self.unit)
        literal = isinstance(values.settled(node, self.unit)[0], ast.List | ast.ListComp)
        return not isinstance(node, ast.Slice) and (
            literal or ".columns" in text or "feature_names" in text
        )

    def _call(self, call: ast.Call) -> bool:
        name, owner = syntax.called(call), syntax.receiver(call)
        package = self.unit.scope.script.dotted(call.func).partition(".")[0]
        if package == "pandas" and name in ("DataFrame", "Series"):
            return self._table(call)
        given = syntax.arguments(call)
        if package == "numpy" and name in _NUMPY_BY_ELEMENT and given:
            self.by_hand = True
            return self._rows(given[0]) and all(map(self._same_for_all, given[1:]))
        if not owner:
            return False
        if name == "fit_transform":
            known = self._fit(call)
        elif name == "transform" and len(call.args) == len(given) == 1:
            refits = isinstance(owner, ast.Call) and syntax.method(owner) == "fit"
            known = self._without_rows(owner) and self._rows(given[0])
            known = known and (
                refits or any(it in self.incoming for it in syntax.identifiers(owner))
            )
        else:
            self.by_hand = True
            if name in ("toarray", "todense"):
                return self._rows(owner)
            ordered = syntax.keyword(call, "method") or syntax.keyword(call, "limit")
            by_element = name in _BY_ELEMENT or (name == "replace" and len(call.args) == 2)
            uniform = by_element and not ordered and all(map(self._same_for_all, given))
            return uniform and self._rows(owner)
        self.steps.append(call)
        return known

    def _table(self, call: ast.Call) -> bool:
        rows, index = syntax.argument(call, 0, "data"), syntax.argument(call, 1, "index")
        if index and not (
            isinstance(index, ast.Attribute) and index.attr == "index" and self._rows(index.value)
        ):
            return False
        self.tables.append(call)
        others = [it for it in syntax.arguments(call) if it not in (rows, index)]
        return bool(rows and self._rows(rows)) and all(map(self._without_rows, others))

    def _fit(self, call: ast.Call) -> bool:
        owner, labels = syntax.receiver(call), syntax.argument(call, 1, "y")
        if not (owner and call.args) or len(syntax.arguments(call)) != 1 + bool(labels):
            return False
        if labels:
            plain = syntax.unconverted(labels)
            if (value := self._value(plain)) and value.holds is Holds.LABELS:
                self.reads[plain] = value
            else:
                self.labels.append(plain)
        if not (self._without_rows(owner) and self._rows(call.args[0])):
            return False
        self.fits.append(call)
        if not isinstance(owner, ast.Call) and (name := syntax.base(owner)):
            self.writes[name.id] = TrackedValue(Holds.LEARNED, self.unit, self)
        return True

    def _is_statistic(self, node: ast.expr) -> bool:
        subject = summarised(node)
        return subject is not None and self._has_rows(subject)

    def _is_summary(self, node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):
            return self._is_summary(node.left) and self._is_summary(node.right)
        return self._is_statistic(node) or not self._has_rows(node)

    def _statistic(self, node: ast.expr) -> bool:
        subject = summarised(node)
        self.by_hand = True
        self.statistics.append(node)
        return subject is not None and self._rows(subject)

    def _same_for_all(self, node: ast.expr) -> bool:
        """Whether it is one value a column, and so fits any number of rows."""
        if self._is_statistic(node):
            return self._statistic(node)
        if not self._is_summary(node) and not isinstance(node, ast.Dict):
            return False
        match node:
            case ast.BinOp(left=left, right=right):
                return self._same_for_all(left) and self._same_for_all(right)
            case ast.Attribute(attr="nan" | "NaN" | "inf"):
                return self.unit.scope.script.dotted(node).startswith("numpy.")
            case ast.Dict(values=items):
                return all(map(self._same_for_all, items))
            case ast.Name() if (value := self.incoming.get(node.id)) and value.link:
                return self._is_learned(node) and not value.link.fits
        return syntax.constant(values.settled(node, self.unit)[0]) is not ...
