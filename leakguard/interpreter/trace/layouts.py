"""Which row stands where in a table, under which index, and what was done to its values.

`RowSet` tells which rows may be in a table, and is content to overlook a sort or a `dropna`. A
repair that picks rows by position is not, so here an operation keeps the order only if its
library's spec says that it does.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from leakguard.interpreter.domain.containers import OtherColumns, Seq, names_in
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import selections_in
from leakguard.interpreter.domain.symbols import is_known, may_equal
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import Const, SliceValue, Value, constant, is_none
from leakguard.interpreter.trace.timeline import Observation, Timeline, identity
from leakguard.model.behaviours import Behaviour
from leakguard.syntax import ir, walking


class Container(Enum):
    PANDAS = auto()
    ARRAY = auto()
    LIST = auto()


_CONTAINERS = {
    Behaviour.GIVES_OTHER: None,
    Behaviour.GIVES_PANDAS: Container.PANDAS,
    Behaviour.GIVES_ARRAY: Container.ARRAY,
    Behaviour.GIVES_LIST: Container.LIST,
}


@dataclass(frozen=True)
class Pick:
    """Rows picked by position: a slice, a mask or an index array, or one side of a split."""

    key: object
    by: Observation = field(compare=False)  # the key in the brackets, or the split's call
    side: int | None = None


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Some rows in some order, equal to no other."""

    head: RowOrder | None = None  # the rows that it starts with, if it was stacked
    made_by: Observation | None = None


class RowOrder(NamedTuple):
    """Tables of equal order have the same original row at each position."""

    base: Arrangement
    picks: tuple[Pick, ...] = ()

    def picks_to(self, part: RowOrder) -> tuple[Pick, ...] | None:
        """How `part` is picked from these rows, if it is."""
        count = len(self.picks)
        return part.picks[count:] if (part.base, part.picks[:count]) == self else None


class Rewrite(NamedTuple):
    """An operation on the values of some columns, or with None of all."""

    columns: tuple[str, ...] | None
    by: Observation


class RowLayout(NamedTuple):
    order: RowOrder
    labels: object  # of the index. Tables of equal order and labels align row by row.
    container: Container | None
    history: tuple[Rewrite, ...] = ()

    def rewrites(self, columns: Sequence[str] | None) -> list[Rewrite]:
        """What was done to some columns, or with None to any."""
        return [
            it
            for it in self.history
            if it.columns is None
            or columns is None
            or any(may_equal(one, other) for one in it.columns for other in columns)
        ]


_NUMBERED = "numbered from 0"


class Layouts:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._states: dict[
            int, list[RowLayout]
        ] = {}  # of each object: as made, and after each change

    def of(self, seen: Observation, time: int | None = None) -> RowLayout:
        """The layout of an observed value, then or at another time."""
        key, timeline = identity(seen.value), self._timeline
        if key not in self._states:
            made, place = timeline.origins.get(key, (seen.time, None))
            self._states[key] = [_unrelated(timeline[made])]  # stands in while a cycle is followed
            self._states[key] = [self._made(timeline[made], place)]
        states, changes = self._states[key], timeline.changes(seen.value)
        wanted = bisect_left(changes, seen.time if time is None else time)
        while len(states) <= wanted:
            states.append(self._changed(states[-1], timeline[changes[len(states) - 1]], key))
        return states[wanted]

    def counted(self, seen: Observation | None) -> RowOrder | None:
        """The rows of which a number is the count."""
        if not (seen and isinstance(seen.value, Number) and seen.value.rows):
            return None
        made = self._timeline[self._timeline.origins[identity(seen.value)][0]]
        counting = made.receiver if isinstance(made.node, ir.Subscript) else made
        table = counting.subject if counting and counting.does(Behaviour.COUNTS_ROWS) else None
        return self.of(table).order if table else None

    def is_indexed_mask(self, seen: Observation) -> bool:
        return bool(self._test(seen)) and self.of(seen).container is Container.PANDAS

    def _made(self, seen: Observation, place: int | None) -> RowLayout:
        node = seen.node
        if place is not None:
            return self._side(seen, place)
        if not seen.has_rows:
            return _unrelated(seen)
        if seen.time in self._timeline.writes and isinstance(seen.statement, ir.Update):
            return self._combined(seen, [seen._replace(time=seen.time - 1).of(node)])
        if isinstance(node, ir.Binary | ir.Unary | ir.Compare):
            return self._combined(seen, [seen.of(child) for child in walking.children(node)])
        if isinstance(node, ir.Subscript):
            return self._indexed(seen, node)
        if isinstance(node, ir.Attribute | ir.CallExpr):
            return self._called(seen)
        return _unrelated(seen)

    def _side(self, call: Observation, place: int) -> RowLayout:
        whole = call.argument(place // 2) if call.does(Behaviour.SPLITS_IN_PAIRS) else None
        if whole is None:
            source = call.argument(place) if call.does(Behaviour.RESAMPLES) else None
            container = self.of(source).container if source else None
            return RowLayout(RowOrder(Arrangement()), object(), container)
        return _picked(self.of(whole), Pick(call.time, call, place % 2))

    def _combined(self, seen: Observation, operands: list[Observation | None]) -> RowLayout:
        """Tables that are matched row by row, or by their index if they have one."""
        layouts = [self.of(it) for it in operands if it and it.has_rows]
        indexed = [it for it in layouts if it.container is not Container.ARRAY]
        if layouts and all(it.container is Container.LIST for it in layouts):
            return self._stacked(seen, [it for it in operands if it and it.has_rows])
        if len({it.order for it in layouts}) != 1 or len({it.labels for it in indexed}) > 1:
            return _unrelated(seen)
        first = (indexed or layouts)[0]
        return first._replace(history=(*first.history, Rewrite(None, seen)))

    def _stacked(self, seen: Observation, parts: Sequence[Observation | None]) -> RowLayout:
        """The first part is no head if its rows come again, as with two columns of one frame."""
        first, *others = (it for it in parts if it and it.table)
        rows = first.table and first.table.rows
        again = any(it.table and it.table.rows.overlaps(rows) for it in others)
        layout = self.of(first)
        order = RowOrder(Arrangement(None if again else layout.order, seen))
        return layout._replace(order=order, labels=object())

    def _indexed(self, seen: Observation, node: ir.Subscript) -> RowLayout:
        whole, key = seen.receiver, seen.of(node.index)
        locator = whole.name if whole and not whole.table and whole.receiver else ""
        whole = whole.receiver if whole and locator else whole
        if not (whole and whole.table and whole.has_rows and key):
            return _unrelated(seen)
        layout = self.of(whole)
        is_array = layout.container is Container.ARRAY
        if isinstance(key.node, ir.Sequence) and key.node.kind == "tuple" and key.node.items:
            key = seen.of(key.node.items[0]) or key
        elif not (locator or is_array) and _are_column_names(key.value):
            return layout._replace(container=layout.container or _container_of(whole))
        bounds = key.value
        if isinstance(bounds, SliceValue) and bounds.whole and is_none(bounds.step):
            return layout
        by_position = self._timeline.does(locator, Behaviour.BY_POSITION)
        by_label = bool(locator) and not by_position
        if isinstance(bounds, SliceValue) and isinstance(key.node, ir.Slice) and not by_label:
            head = None if layout.order.picks else layout.order.base.head
            from_start = constant(bounds.lower) in (None, 0) and is_none(bounds.step)
            if head and from_start and self.counted(seen.of(key.node.upper)) == head:
                numbered = layout.labels == _NUMBERED
                labels = _NUMBERED if numbered else (layout.labels, "head")
                return layout._replace(order=head, labels=labels)
            ends = tuple(end.text() for end in (bounds.lower, bounds.upper, bounds.step))
            return _picked(layout, Pick(ends, key))
        test = self._test(key) if key.has_rows else None
        if key.has_rows and (by_position or is_array):
            changes = len(self._timeline.changed(key.value, 0, key.time))
            return _picked(layout, Pick(test or (identity(key.value), changes), key))
        if test and self.of(key)[:3] == (layout.order, layout.labels, Container.PANDAS):
            return _picked(layout, Pick(test, key))
        return layout._replace(order=RowOrder(Arrangement(made_by=seen)), labels=object())

    def _test(self, seen: Observation | None) -> Hashable | None:
        """If it is one truth value for each row, a key that is equal for equal masks."""
        if seen is None or self._timeline.changes(seen.value):
            return None
        seen = seen.settled()
        operands = [seen.of(it) for it in walking.children(seen.node)]
        if seen.does(Behaviour.GIVES_ARRAY) and seen.does(Behaviour.KEEPS_ROWS) and not seen.dotted:
            return self._test(seen.receiver)
        if isinstance(seen.node, ir.Binary | ir.Unary):
            parts = tuple(map(self._test, operands))
            logical = seen.node.operator in ("&", "|", "~") and all(parts)
            return (seen.node.operator, parts) if logical else None
        if seen.does(Behaviour.TESTS):
            operands = [seen.receiver, *seen.arguments]
        elif not isinstance(seen.node, ir.Compare):
            return None
        parts = tuple(map(self._operand, operands))
        return (getattr(seen.node, "operator", seen.name), parts) if all(parts) else None

    def _operand(self, seen: Observation | None) -> Hashable | None:
        """None for a whole frame, since a test of one blanks cells out and keeps the rows."""
        if seen is None:
            return None
        if seen.table and seen.has_rows:
            layout, name = self.of(seen), seen.table.name
            rewrites = tuple(it.by.time for it in layout.rewrites([name or ""]))
            return name and (name if is_known(name) else seen.time, layout.order, rewrites)
        items = seen.value.items if isinstance(seen.value, Seq) and seen.value.exact else None
        values = [seen.value] if items is None else items
        plain = all(isinstance(it, Const) and is_known(it.text()) for it in values)
        return repr(list(map(constant, values))) if plain else ("at", seen.time)

    def _called(self, seen: Observation) -> RowLayout:
        source = seen.subject
        if source and isinstance(source.value, Estimator):
            return self._transformed(seen, source.value)
        if source and not source.table and seen.does(Behaviour.SIDE_BY_SIDE | Behaviour.STACKS):
            return self._contained(seen, self._joined(seen, source.settled()))
        accessed = bool(source and not source.table and isinstance(source.node, ir.Attribute))
        source = source.receiver if source and accessed else source  # as in `.str` and `.dt`
        if not (source and source.has_rows):
            return self._contained(seen, _unrelated(seen))
        layout = self.of(source)
        column = isinstance(seen.node, ir.Attribute) and seen.table and seen.table.name == seen.name
        if column:
            return layout._replace(container=layout.container or _container_of(source))
        if seen.does(Behaviour.JOINS_BY_INDEX) and layout.labels == _NUMBERED:  # so none repeats
            others = seen.arguments
            if len(others) == 1 and others[0].has_rows:
                return self._combined(seen, [source, *others])
        if not (accessed or _keeps_rows(seen, source)):
            stacks = seen.does(Behaviour.STACKS) and not _by_columns(seen)
            base = Arrangement(made_by=seen)
            if stacks:
                base = self._stacked(seen, [source, *seen.arguments]).order.base
            known = stacks or seen.does(Behaviour.KEEPS_VALUES | Behaviour.KEEPS_ROWS_BY_COLUMNS)
            container = layout.container if known else None
            layout = RowLayout(RowOrder(base), object(), container, layout.history)
        if not seen.does(Behaviour.KEEPS_VALUES):
            layout = layout._replace(history=(*layout.history, Rewrite(None, seen)))
        return self._contained(seen, layout)

    def _contained(self, seen: Observation, layout: RowLayout) -> RowLayout:
        container = next(
            (c for flag, c in _CONTAINERS.items() if seen.does(flag)), layout.container
        )
        if seen.dotted.startswith("scipy.") and seen.does(
            Behaviour.SIDE_BY_SIDE | Behaviour.STACKS
        ):
            container = None  # a sparse matrix in a format that may not be indexed
        elif seen.table and seen.table.dialect not in ("", "pandas") and not seen.table.array:
            container = None
        if index := seen.argument(None, "index") if seen.dotted else None:
            frame = index.receiver if index.name == "index" else None
            same = frame and frame.table and self.of(frame).order == layout.order
            layout = layout._replace(labels=self.of(frame).labels if frame and same else object())
        elif seen.does(Behaviour.OTHER_INDEX):
            layout = layout._replace(labels=object())
        elif _numbers_rows(seen) or (
            container is Container.PANDAS and layout.container in (Container.ARRAY, Container.LIST)
        ):
            layout = layout._replace(labels=_NUMBERED)
        return layout._replace(container=container)

    def _joined(self, seen: Observation, listed: Observation) -> RowLayout:
        parts = [listed.of(it) for it in walking.children(listed.node)]
        if not (isinstance(listed.node, ir.Sequence) and parts and parts[0] and parts[0].has_rows):
            return _unrelated(seen)
        if seen.does(Behaviour.STACKS) and not _by_columns(seen):
            return self._stacked(seen, parts)
        if not all(it and it.has_rows for it in parts):
            return _unrelated(seen)
        columns = all(it and it.table and it.table.name for it in parts)
        if columns and seen.does(Behaviour.STACKS_VECTORS) and not seen.dotted.startswith("scipy."):
            return _unrelated(seen)
        if seen.does(Behaviour.GIVES_PANDAS):
            return self._combined(seen, parts)
        layouts = [self.of(it) for it in parts if it]
        if len({it.order for it in layouts}) > 1:
            return _unrelated(seen)
        return layouts[0]._replace(history=(*layouts[0].history, Rewrite(None, seen)))

    def _transformed(self, seen: Observation, estimator: Estimator) -> RowLayout:
        source = seen.argument(0, "X")
        if not (source and source.has_rows and seen.table and seen.does(Behaviour.APPLIES)):
            return _unrelated(seen)
        layout = self.of(source)
        container = Container.ARRAY if seen.table.array else Container.PANDAS
        known = estimator.role is not None and not seen.does(Behaviour.GIVES_OTHER)
        history = (*layout.history, Rewrite(None, seen))
        return layout._replace(container=container if known else None, history=history)

    def _changed(self, layout: RowLayout, change: Observation, key: int) -> RowLayout:
        target = change.receiver
        of_part = target and (target.table or not isinstance(change.node, ir.CallExpr))
        direct = not (target and of_part) or identity(target.value) == key
        if isinstance(change.node, ir.CallExpr):
            if direct and not (target and target.table and _keeps_rows(change, target)):
                layout = layout._replace(
                    order=RowOrder(Arrangement(made_by=change)), labels=object()
                )
            if direct and change.does(Behaviour.NEW_INDEX | Behaviour.OTHER_INDEX):
                labels = _NUMBERED if change.does(Behaviour.NEW_INDEX) else object()
                layout = layout._replace(labels=labels)
            if change.does(Behaviour.KEEPS_VALUES):
                return layout
            columns = None if direct or not target else _columns_of(target)
        elif change.name == "index":
            return layout._replace(labels=object())
        else:
            if _may_add_row(change):
                layout = layout._replace(order=RowOrder(Arrangement()), labels=object())
            columns = _columns_of(change if direct or not (target and target.table) else target)
        return layout._replace(history=(*layout.history, Rewrite(columns, change)))


def _unrelated(seen: Observation) -> RowLayout:
    return RowLayout(RowOrder(Arrangement(made_by=seen)), object(), None)


def _picked(layout: RowLayout, pick: Pick) -> RowLayout:
    order = RowOrder(layout.order.base, (*layout.order.picks, pick))
    return layout._replace(order=order, labels=(layout.labels, pick))


def _numbers_rows(call: Observation) -> bool:
    """Whether the result's index counts from 0."""
    if call.does(Behaviour.READS):
        plain = len(call.positional) < 2 and not call.unpacks
        return plain and not call.argument(None, "index_col")
    if call.does(Behaviour.STACKS) and not _by_columns(call):
        anew = call.argument(None, "ignore_index")
        return anew is not None and constant(anew.value) is True
    return call.does(Behaviour.NEW_INDEX)


def _container_of(frame: Observation) -> Container | None:
    """What has columns by name, and is of no other library, is pandas'."""
    table = frame.table
    return (
        Container.PANDAS if table and not table.array and table.dialect in ("", "pandas") else None
    )


def _are_column_names(key: Value, *, listed: bool = False) -> bool:
    """A key of which nothing is known may be a mask, unless a list holds or a selector made it."""
    if isinstance(key, Seq):
        return all(_are_column_names(it, listed=True) for it in key.items)
    if table := key.known_table():
        return table.grain is not None and not table.merged().test
    text = isinstance(key, Const) and isinstance(key.value, str)
    named = type(key) is Unknown and (listed or bool(selections_in(key.marks)))
    return text or named or isinstance(key, OtherColumns)


def _may_add_row(target: Observation) -> bool:
    """`df.loc[label] = ...` does, if there is no row of that label."""
    locator = target.receiver
    if not (isinstance(target.node, ir.Subscript) and locator and locator.receiver):
        return False
    index = target.node.index
    key = target.of(index.items[0] if isinstance(index, ir.Sequence) and index.items else index)
    by_label = not (locator.table or locator.does(Behaviour.BY_POSITION))
    return by_label and not (key and (key.table or isinstance(key.value, SliceValue)))


def _by_columns(call: Observation) -> bool:
    axis = call.argument(None, "axis") or call.argument(1)
    rows = call.argument(None, "index")
    named = call.argument(None, "columns") is not None and rows is None
    return named or (axis is not None and constant(axis.value) in (1, -1, "columns"))


def _keeps_rows(seen: Observation, source: Observation) -> bool:
    assert source.table
    if seen.does(Behaviour.RESHAPES):
        sizes: list[Value] = [it.value for it in seen.arguments[1 if seen.dotted else 0 :]]
        sizes = list(sizes[0].items) if len(sizes) == 1 and isinstance(sizes[0], Seq) else sizes
        if sizes and isinstance(sizes[0], Number):
            return sizes[0].rows == source.table.rows
        return source.table.name is not None and list(map(constant, sizes)) in ([], [-1], [-1, 1])
    if seen.does(Behaviour.LOOKS_UP):
        right, on = seen.argument(1 if seen.dotted else 0, "right"), seen.argument(None, "on")
        how, keys = seen.argument(None, "how"), right and right.table and right.table.grain
        left = how is not None and constant(how.value) == "left"
        return bool(left and on and keys and set(keys) <= set(names_in(on.value)[0]))
    by_columns = seen.does(Behaviour.KEEPS_ROWS_BY_COLUMNS) and _by_columns(seen)
    namesake = seen.dotted and seen.does(Behaviour.IN_PLACE)  # `np.insert` is not `df.insert`
    return by_columns or (seen.does(Behaviour.KEEPS_ROWS) and not namesake)


def _columns_of(target: Observation) -> tuple[str, ...] | None:
    """Those that `df[key]`, `df.loc[rows, key]` or `df.key` names."""
    if isinstance(target.node, ir.Attribute):
        return None if target.name == "columns" else (target.name,)
    key = target.of(target.node.index) if isinstance(target.node, ir.Subscript) else None
    value = key.value if key else None
    if isinstance(value, Seq) and value.fixed and value.items:
        value = value.items[-1]
    items = value.items if isinstance(value, Seq) and value.exact else [value]
    named = all(isinstance(it, Const) and isinstance(it.value, str) for it in items)
    return tuple(it.text() for it in items if it) if named else None
