"""Values whose origin cannot be seen, and calls whose effect is not known."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.rows import NOWHERE, By, Cut, RowSet, Source, side, side_named
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known, new_symbol, tick
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.values import Call, Const, Machine, Value, constant
from leakguard.model.events import Gap
from leakguard.syntax import ir


class Tabular(Value):
    """A value that has the methods of a frame or an array."""


class Origin(NamedTuple):
    """The unknown call that returned a value, or the function whose parameter it is."""

    site: Place
    name: str
    is_parameter: bool = False
    is_stored: bool = False  # the call can only have read the rows as they are stored


class Unknown(Value):
    """It becomes a table or an estimator when the program uses it as one."""

    columnar = True

    def __init__(self, marks: Marks = NO_MARKS, name: str = "") -> None:
        self.marks = marks
        self.name = name
        self.parent: tuple[Unknown, str] | None = None  # it is `parent[text]`
        self.one_sample = 0  # the tick at which one round of a loop loaded it
        self.from_file = False
        self.origin: Origin | None = None
        self.state: dict[object, Value] = {}  # shared with marked copies
        self.serial = tick()  # so is this, by which a condition recognises it

    def altered(self) -> Unknown:
        """It stands for the same rows or column, but a test of it may come out otherwise."""
        self.text()
        twin = copy(self)
        twin.serial = tick()
        return twin

    @property
    def became(self) -> Value | None:
        return self.state.get(None)

    def become(self, value: Value) -> Value:
        self.state[None] = value
        return value

    def as_frame(self, m: Machine) -> Value:
        if self.became is not None:
            return self.became
        if self.marks:  # computed from statistics or scores, so it has no rows of its own
            return m.frame(Table(NOWHERE, {}, Column(self.marks), grain=()))
        if self.parent and (whole := self.parent[0].table(m)):
            return self.become(m.frame(whole.select([self.parent[1]])))
        table = Table.of(Source(self.name, m.here, opaque=True)).replace(row_scope=self.one_sample)
        return self.become(m.frame(table.with_caveats(*self._lost_origin(m))))

    def _lost_origin(self, m: Machine) -> list[Gap]:
        if self.from_file or (self.origin and self.origin.is_stored):
            return []
        if self.origin is None:
            rows = f"`{self.name}`" if self.name.isidentifier() else "these rows"
            return [m.gap(f"the origin of {rows} cannot be seen")]
        site, name, is_parameter, _ = self.origin
        if is_parameter:
            return [m.gap(f"the rows that `{name}` is given cannot be seen", site, no_caller=True)]
        return [m.gap(f"the rows come from `{name}`, which is not known", site, name, origin=True)]

    def something(self, m: Machine) -> Value:
        part = Unknown(self.all_marks())
        part.origin, part.from_file = self.origin, self.from_file and not self.one_sample
        return part

    def with_table(self, table: Table) -> Value:
        assert self.became
        return self.became.with_table(table)

    def _child(self, key: object, name: str) -> Value:
        if key not in self.state:
            child = self.state[key] = Unknown(name=name)
            child.one_sample, child.origin = self.one_sample, self.origin
            child.from_file = self.from_file and not self.one_sample
        return self.state[key].marked(self.marks)

    def attribute(self, m: Machine, name: str) -> Value:
        if self.became is not None:
            return self.became.attribute(m, name)
        if handler := m.libraries.attribute(Unknown, name):
            return handler(self, m)
        return self.own_attribute(name)

    def own_attribute(self, name: str) -> Value:
        return self._child(("attribute", name), name)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        if self.became is not None:
            self.became.set_attribute(m, name, value)
        else:
            self.state["attribute", name] = value

    def method(self, call: Call) -> Value:
        if self.became is not None:
            return self.became.marked(self.marks).method(call)
        libraries, name = call.m.libraries, call.name
        if handler := libraries.method(Unknown, name) or libraries.method(Value, name):
            return handler(self, call)
        if libraries.method(Tabular, name):
            return self.as_frame(call.m).method(call)
        if isinstance(call.site.around, ir.Evaluate) and call.site.around.value is call.site.call:
            self._change()
        return call.unknown(self.marks, receiver=self)

    def _change(self) -> None:
        """A method that is called for its effect may turn a test of it, or of a part, around."""
        for value in (self, *self.state.values()):
            if isinstance(value, Unknown):
                value.serial = tick()

    def invoke(self, call: Call) -> Value:
        return (
            self.became.invoke(call) if self.became else call.unknown(self.marks, self.name or None)
        )

    def item(self, m: Machine, key: Value) -> Value:
        if self.became is not None:
            return self.became.item(m, key)
        if self.marks and not key.all_marks():
            return Unknown(self.marks)
        if (
            not isinstance(key, Const | Unknown | Number)
            or isinstance(key, Mask)
            or key.known_table()
        ):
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
        became = self.state.get(None)  # the property would be a second call for every expression
        return became and became.known_table()

    def table(self, m: Machine) -> Table | None:
        return self.as_frame(m).table(m)

    def all_marks(self) -> Marks:
        became = self.became
        return self.marks | became.all_marks() if became else self.marks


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
        self.stride: int | None = None  # how much it grows in each round, if that is known
        self.share_of: RowSet | None = None  # it is a multiple or a part of the number of these
        self.counted_in: Table | None = None  # the table that `rows` were counted in


def opaque_result(table: Table, marks: Marks) -> Table:
    rows = table.rows if table.row_scope else table.rows.cut(side(By.CALL, tick()))
    column = table.merged()._replace(
        marks=marks, bases=frozenset({new_symbol()}), form=Form.PLAIN, test=(), flags=()
    )
    return table.replace(rows=rows, columns={}, rest=column, parts=(), dialect="").uncertain()


def through_unknown(call: Call, table: Table, marks: Marks, name: str) -> Table:
    """The rows that an unknown function hands back. One row at a time, it can hide no leak."""
    result = opaque_result(table, marks)
    if table.row_scope:
        return result
    reason = f"the rows go through `{name}`, which is not known"
    return result.with_caveats(call.m.gap(reason, call.site, name))
