"""Values whose origin cannot be seen, and calls whose effect is not known."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leakguard.interpreter import registry
from leakguard.interpreter.domain.rows import NOWHERE, By, Cut, RowSet, Source, side, side_named
from leakguard.interpreter.domain.symbols import is_known, new_symbol, tick
from leakguard.interpreter.domain.table import NO_MARKS, Column, Form, Marks, Table
from leakguard.interpreter.domain.values import Call, Const, Value, constant

if TYPE_CHECKING:
    from leakguard.interpreter.domain.state import Machine

# Dictionaries, texts and frames all have these, so they do not show what the receiver is.
_COMMON_METHODS = frozenset(
    {"get", "items", "keys", "copy", "pop", "append", "update", "replace", "join", "count", "to"}
)


class Unknown(Value):
    """It becomes a table or an estimator when the program uses it as one."""

    columnar = True

    def __init__(self, marks: Marks = NO_MARKS, name: str = "") -> None:
        self.marks = marks
        self.name = name
        self.parent: tuple[Unknown, str] | None = None  # it is `parent[text]`
        self.one_sample = 0  # the tick at which one round of a loop loaded it
        self.from_file = False
        self.state: dict[object, Value] = {}  # shared with marked copies

    @property
    def became(self) -> Value | None:
        return self.state.get(None)

    def as_frame(self, m: Machine) -> Value:
        from leakguard.interpreter.tables.frames import Frame

        if self.became is None:
            if self.marks:  # computed from statistics or scores, so it has no rows of its own
                return Frame(Table(NOWHERE, {}, Column(self.marks), grain=()))
            if self.parent and (whole := self.parent[0].table(m)):
                table = whole.select([self.parent[1]])
            else:
                table = Table.of(Source(self.name, opaque=True)).but(within_row=self.one_sample)
            self.state[None] = Frame(table)
        return self.state[None]

    def _child(self, key: object, name: str) -> Value:
        if key not in self.state:
            child = self.state[key] = Unknown(name=name)
            child.one_sample = self.one_sample
        return self.state[key].marked(self.marks)

    def attribute(self, m: Machine, name: str) -> Value:
        if (
            self.became is None
            and not self.marks
            and name in ("loc", "iloc", "columns", "index", "dt", "str")
        ):
            return self.as_frame(m).attribute(m, name)
        if self.became is not None:
            return self.became.attribute(m, name)
        if name in ("values", "T"):
            return self
        return self._child(("attribute", name), name)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        if self.became is not None:
            self.became.set_attribute(m, name, value)
        else:
            self.state["attribute", name] = value

    def method(self, call: Call) -> Value:
        name = call.name
        if self.became is not None:
            return self.became.marked(self.marks).method(call)
        if name in registry.ANY_METHODS:
            return registry.ANY_METHODS[name](self, call)
        if name in registry.ESTIMATOR_METHODS and name.startswith(("fit", "predict", "score")):
            from leakguard.interpreter.domain.estimators import Estimator

            self.state[None] = Estimator("The model", None, {})
            return self.method(call)
        if name == "get" and call.args:
            found = self.item(call.m, call.args[0])
            default = call.given(1)
            return default if default and isinstance(constant(default), str) else found
        if name in registry.FRAME_METHODS and name not in _COMMON_METHODS:
            return self.as_frame(call.m).method(call)
        if name == "copy":
            return self.as_frame(call.m).method(call)
        return unknown_call(call, self.marks)

    def invoke(self, call: Call) -> Value:
        return self.became.invoke(call) if self.became else unknown_call(call, self.marks)

    def item(self, m: Machine, key: Value) -> Value:
        if self.became is not None:
            return self.became.item(m, key)
        if self.marks and not key.all_marks():
            return Unknown(self.marks)
        if not isinstance(key, Const | Unknown | Number) or key.known_table():
            return self.as_frame(m).item(m, key)
        child = self._child(("item", key.text()), key.text() if is_known(key.text()) else "")
        column = self.columnar and isinstance(constant(key), str) and not side_named(key.text())
        if isinstance(child, Unknown) and column:
            child.parent = self, key.text()
        return child.marked(key.all_marks())

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        if self.became is None and not (value.known_table() or isinstance(value, Unknown)):
            self.state["item", key.text()] = value
        else:
            self.as_frame(m).set_item(m, key, value)

    def delete_item(self, m: Machine, key: Value) -> None:
        if self.became is not None:
            self.became.delete_item(m, key)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return self.became.elements(m) if self.became else super().elements(m)

    def known_table(self) -> Table | None:
        return self.became and self.became.known_table()

    def table(self, m: Machine) -> Table | None:
        return self.as_frame(m).table(m)

    def all_marks(self) -> Marks:
        return self.marks | self.became.all_marks() if self.became else self.marks


class Noise(Value):
    """Random numbers, as many as it takes. What they are added to is no function of its row."""

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        return None if other and other.known_table() else self


class Archive(Unknown):
    """A file of arrays by name, each with rows of its own."""

    columnar = False


class Mask(Unknown):
    """The outcome of comparing unknown things. As a key it picks rows, and its inverse the rest."""

    def __init__(self, marks: Marks, cut: Cut | None = None) -> None:
        super().__init__(marks)
        self.cut = cut or side(By.OPAQUE, tick())

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        return Mask(self.marks, self.cut.opposite()) if operator == "~" else None


class Number(Value):
    """An unknown number: a length, a loop's counter, or something computed from them."""

    def __init__(
        self,
        marks: Marks = NO_MARKS,
        *,
        rows: RowSet | None = None,
        sign: int = 1,
        counter: int = 0,
    ) -> None:
        self.marks = marks
        self.rows = rows  # it is exactly the number of these rows
        self.sign = sign
        self.counter = counter  # 1 if it follows a loop one by one, 2 if by larger steps
        self.hinted: Table | None = None  # the table that `rows` were counted in


def unknown_call(call: Call, marks: Marks = NO_MARKS) -> Value:
    """Rows and marks pass through, but which rows and columns come out is no longer certain."""
    from leakguard.interpreter.events import scoring
    from leakguard.interpreter.tables.frames import Frame

    if scored := scoring.unknown_use(call):
        return scored
    marks |= call.marks()
    table = next(filter(None, (value.row_table() for value in call.values())), None)
    if table is None:
        result = Unknown(marks)
        result.one_sample = tick() if call.m.loop_starts else 0
        result.from_file = call.name in registry.SAMPLE_READERS or any(
            isinstance(value, Unknown) and value.from_file for value in call.args
        )
        return result
    return Frame(obscured(table, marks))


def obscured(table: Table, marks: Marks) -> Table:
    rows = table.rows if table.within_row else table.rows.cut(side(By.CALL, tick()))
    column = table.merged()._replace(
        marks=marks, bases=frozenset({new_symbol()}), form=Form.PLAIN, test=(), flags=()
    )
    return table.but(rows=rows, columns={}, rest=column, parts=()).unsure()
