"""A frame, array or column as a value: an object whose table changes in place."""

from __future__ import annotations

from collections.abc import Iterable

from leakguard.evidence.names import suggests_modelling
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.marks import Marks, of_kind
from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.table import Certainty, FileShare, Table
from leakguard.interpreter.domain.unknowns import (
    Number,
    Tabular,
    Unknown,
    opaque_result,
    through_unknown,
)
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    Method,
    SliceValue,
    Value,
)
from leakguard.interpreter.events.unread_arguments import unread_gap
from leakguard.interpreter.tables import (
    arithmetic,
    assignment,
    elementwise,
    filtering,
    indexing,
    projection,
    timing,
)
from leakguard.interpreter.tables.combining import concat_rows
from leakguard.model.events import Kind, Use


class Frame(Tabular):
    def __init__(self, table: Table) -> None:
        self.store = Store(table=table)

    @property
    def now(self) -> Table:
        table: Table = self.store["table"]
        return table

    def change(self, m: Machine, table: Table) -> None:
        m.put(self.store, "table", _steered(table, m.control))

    def overwrite(self, m: Machine, table: Table) -> None:
        """Change some of its values."""
        self.change(m, table)

    def replace_in_place(self, m: Machine, table: Table) -> None:
        """What a method does that was asked to work in place."""
        self.change(m, table)

    def with_table(self, table: Table) -> Value:
        return Frame(table)

    def _dialect(self, arguments: Iterable[Value] = ()) -> str:
        """Arrays share one set of methods. An expression shows the library of an unseen frame."""
        table = self.now
        if table.dialect and not table.array:
            return table.dialect
        for value in arguments:
            if value.is_lazy:
                return value.dialect
        return ""

    def known_table(self) -> Table:
        table: Table = self.store["table"]  # `now` would be a second call for every expression
        return table

    def all_marks(self) -> Marks:
        return self.now.all_marks()

    def marked(self, marks: Marks) -> Value:
        table = _steered(self.now, marks)
        return self if table is self.now else Frame(table)

    def attribute(self, m: Machine, name: str) -> Value:
        if handler := m.libraries.attribute(Frame, name, self._dialect()):
            return handler(self, m)
        if m.libraries.method(Frame, name, self._dialect()) and name not in self.now.columns:
            return Method(self, name)
        return self.item(m, Const(name))

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        if handler := m.libraries.method(Frame, f"{name}=", self._dialect()):
            handler(self, Call(m, m.here, name, [value], {}))
        else:
            self.set_item(m, Const(name), value)

    def method(self, call: Call) -> Value:
        libraries, name = call.m.libraries, call.name
        own = libraries.method(Frame, name, self._dialect(call.values()))
        if handler := own or libraries.method(Value, name):
            return handled(call, handler(self, call))
        if self.now.grain is not None or self.now.row_scope:
            return Frame(elementwise.combine_all(call.m, self.now, call.values()).uncertain())
        if suggests_modelling(name):  # what an unknown call gave back for some rows was a model
            return call.unknown(self.all_marks(), receiver=self)
        if any(isinstance(value, Estimator) for value in call.values()):
            call.unknown(receiver=self)
        return Frame(through_unknown(call, self.now, self.all_marks() | call.marks(), f".{name}"))

    def invoke(self, call: Call) -> Value:
        return Frame(opaque_result(self.now, self.all_marks() | call.marks()))

    def item(self, m: Machine, key: Value) -> Value:
        if handler := m.libraries.method(Frame, "__getitem__", self._dialect()):
            return handler(self, Call(m, m.here, "", [key], {}))
        if key.is_lazy:
            key = key.invoke(Call(m, m.here, "", [self], {}))
        table = indexing.get(m, self.now, key)
        if table.hints.of_file and self.now.row_scope:
            table = table.with_hints(of_file=_share_picked(table.hints.of_file, key))
        if (isinstance(key, Const) and isinstance(key.value, str)) or table.name == key.text():
            return ColumnView(table, self, key)
        return Frame(table)

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        self.overwrite(m, assignment.put(m, self.now, key, value))

    def delete_item(self, m: Machine, key: Value) -> None:
        self.change(m, self.now.drop([key.text()]))

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        if other is not None and other.is_lazy:
            return None
        if (
            swapped
            and other
            and self.now.grain == ()
            and operator in ("-", "/")
            and type(other) is Unknown
        ):
            other.table(m)  # what a statistic is taken off is data
        return Frame(arithmetic.operate(m, self.now, operator, other, swapped=swapped))

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        table = self.now
        if table.grain is not None:
            return [self.something(m)], False
        framed = table.columns or (
            table.certainty is Certainty.ALL and not any(s.opaque for s in table.rows.sources)
        )
        if table.name is None and not table.array and not table.row_scope and framed:
            return projection.column_names(table).elements(m)
        if table.row_scope and table.hints.of_file is FileShare.WHOLE:
            table = table.with_hints(of_file=FileShare.PIECE)
        return [Frame(table.one_row())], False

    def unpack(self, m: Machine, count: int) -> list[Value]:
        table = self.now
        if table.grain is None and not table.row_scope:  # such as a file of several arrays
            return [Frame(opaque_result(table, table.all_marks())) for _ in range(count)]
        return [Frame(table.uncertain()) for _ in range(count)]


class ColumnList(Frame):
    """A column as a Python list, to which `+` and `extend` add rows."""

    def _with(self, m: Machine, other: Value) -> Table:
        return concat_rows(m, [self.now, *filter(None, [other.table(m)])])

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        if operator == "+" and other is not None and not self.now.row_scope:
            return ColumnList(self._with(m, other))
        if operator == "-" and isinstance(other, ColumnList):  # only sets have a difference
            rest = filtering.remove(m, self.now, other.now.rows)
            return ColumnList(rest.computed(timing.presence(m, other.now)))
        return super().operator(m, operator, other, swapped)

    def method(self, call: Call) -> Value:
        if call.name in ("extend", "append") and call.args and not self.now.row_scope:
            self.change(call.m, self._with(call.m, call.args[0]))
            return NONE
        return super().method(call)


class ColumnView(Frame):
    """`frame[name]`: what is done to it in place is done to the frame."""

    def __init__(self, table: Table, frame: Frame, key: Value) -> None:
        super().__init__(table)
        self.frame, self.key = frame, key

    def replace_in_place(self, m: Machine, table: Table) -> None:
        if table.rows == self.frame.now.rows:
            self.frame.set_item(m, self.key, Frame(table))
        super().replace_in_place(m, table)

    def overwrite(self, m: Machine, table: Table) -> None:
        super().overwrite(m, table)
        if self.now.name and self.now.rows == self.frame.now.rows:
            self.frame.set_item(m, self.key, Frame(self.now))


def _share_picked(share: FileShare, key: Value) -> FileShare | None:
    """A loop's counter picks one piece after another. What another key crops is not known."""
    parts = key.parts() or [key]
    bounds = [
        bound
        for part in parts
        for bound in ((part.lower, part.upper) if isinstance(part, SliceValue) else (part,))
    ]
    if share is not FileShare.VERSIONS and any(isinstance(b, Number) and b.counter for b in bounds):
        return FileShare.PIECE
    return (
        share if share is FileShare.VERSIONS or all(isinstance(b, Const) for b in bounds) else None
    )


def _steered(table: Table, marks: Marks) -> Table:
    """A table that was picked, or changed, because of a score or a ranking of features."""
    if not marks:
        return table
    if choices := of_kind(marks, Kind.CHOICE, Kind.CHECKPOINT):
        table = table.map(lambda column: column.plus(choices))
    if selections := of_kind(marks, Kind.SELECTION):
        rows = table.rows if table.grain is None else NOWHERE
        uses = {Use(use.step, rows, use.site) for use in selections}
        table = table.replace(marks=table.marks | uses)
    return table


def handled(call: Call, result: Value) -> Value:
    """A handler's result, with a gap if the handler passed over an argument that may matter."""
    if isinstance(result, Frame) and (gap := unread_gap(call, result.now)):
        call.m.put(result.store, "table", result.now.with_caveats(gap))
    return result


def in_dialect(value: Value, dialect: str) -> Value:
    """A frame that one library has made, and so has that library's methods."""
    table = value.known_table()
    return Frame(table.replace(dialect=dialect)) if table else value
