"""A frame, array or column as a value: an object whose table changes in place."""

from __future__ import annotations

from leakguard.interpreter import registry
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.state import Machine, of_kind
from leakguard.interpreter.domain.table import Marks, Sure, Table
from leakguard.interpreter.domain.unknowns import Unknown, obscured
from leakguard.interpreter.domain.values import NONE, Call, Const, Value
from leakguard.interpreter.tables import assignment, elementwise, indexing, projection
from leakguard.model.events import Kind, Use


class Frame(Value):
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

    def result(self, call: Call, table: Table) -> Value:
        """What a method returns that may have been asked to work in place."""
        if call.constant(None, "inplace") is True:
            self.change(call.m, table)
            return NONE
        return Frame(table)

    def known_table(self) -> Table:
        return self.now

    def all_marks(self) -> Marks:
        return self.now.all_marks()

    def marked(self, marks: Marks) -> Value:
        table = _steered(self.now, marks)
        return self if table is self.now else Frame(table)

    def attribute(self, m: Machine, name: str) -> Value:
        if handler := registry.FRAME_ATTRIBUTES.get(name):
            return handler(self, m)
        if name in registry.FRAME_METHODS and name not in self.now.columns:
            from leakguard.interpreter.python.objects import Method

            return Method(self, name)
        return self.item(m, Const(name))

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        if name == "columns":
            self.change(m, projection.renamed(self.now, value))
        elif handler := registry.FRAME_METHODS.get(f"{name}="):
            handler(self, Call(m, m.here, name, [value], {}))
        else:
            self.set_item(m, Const(name), value)

    def method(self, call: Call) -> Value:
        if handler := registry.FRAME_METHODS.get(call.name):
            return handler(self, call)
        if anywhere := registry.ANY_METHODS.get(call.name):
            return anywhere(self, call)
        if call.name in ("predict", "predict_proba"):  # what an unknown call gave back was a model
            return Unknown().method(call)
        if self.now.grain is not None or self.now.within_row:
            return Frame(elementwise.blend_all(call.m, self.now, call.values()))
        return Frame(obscured(self.now, self.all_marks() | call.marks()))

    def invoke(self, call: Call) -> Value:
        return Frame(obscured(self.now, self.all_marks() | call.marks()))

    def item(self, m: Machine, key: Value) -> Value:
        table = indexing.get(m, self.now, key)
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
        if other is not None and other.defers:
            return None
        if (
            swapped
            and other
            and self.now.grain == ()
            and operator in ("-", "/")
            and type(other) is Unknown
        ):
            other.table(m)  # what a statistic is taken off is data
        return Frame(elementwise.operate(m, self.now, operator, other, swapped=swapped))

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        table = self.now
        if table.grain is not None:
            return [self.something(m)], False
        framed = table.columns or (
            table.sure is Sure.ALL and not any(s.opaque for s in table.rows.sources)
        )
        if table.name is None and not table.array and not table.within_row and framed:
            return projection.column_names(table).elements(m)
        return [Frame(table.one_row())], False

    def unpack(self, m: Machine, count: int) -> list[Value]:
        table = self.now
        if table.grain is None and not table.within_row:  # such as a file of several arrays
            return [Frame(obscured(table, table.all_marks())) for _ in range(count)]
        return [Frame(table.unsure()) for _ in range(count)]


class Listed(Frame):
    """A column as a Python list, to which `+` and `extend` add rows."""

    def _with(self, m: Machine, other: Value) -> Table:
        from leakguard.interpreter.tables.combining import below

        return below(m, [self.now, *filter(None, [other.table(m)])])

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        if operator == "+" and other is not None and not self.now.within_row:
            return Listed(self._with(m, other))
        return super().operator(m, operator, other, swapped)

    def method(self, call: Call) -> Value:
        if call.name in ("extend", "append") and call.args and not self.now.within_row:
            self.change(call.m, self._with(call.m, call.args[0]))
            return NONE
        return super().method(call)


class ColumnView(Frame):
    """`frame[name]`: what is done to it in place is done to the frame."""

    def __init__(self, table: Table, frame: Frame, key: Value) -> None:
        super().__init__(table)
        self.frame, self.key = frame, key

    def result(self, call: Call, table: Table) -> Value:
        if call.constant(None, "inplace") is True and table.rows == self.frame.now.rows:
            self.frame.set_item(call.m, self.key, Frame(table))
        return super().result(call, table)

    def overwrite(self, m: Machine, table: Table) -> None:
        super().overwrite(m, table)
        if self.now.name and self.now.rows == self.frame.now.rows:
            self.frame.set_item(m, self.key, Frame(self.now))


def _steered(table: Table, marks: Marks) -> Table:
    """A table that was picked, or changed, because of a score or a ranking of features."""
    if not marks:
        return table
    if choices := of_kind(marks, Kind.CHOICE, Kind.CHECKPOINT):
        table = table.map(lambda column: column.plus(choices))
    if selections := of_kind(marks, Kind.SELECTION):
        rows = table.rows if table.grain is None else NOWHERE
        uses = {Use(use.step, rows, use.site) for use in selections}
        table = table.but(marks=table.marks | uses)
    return table
