"""What every abstract value can do, and the plainest values."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING, Any, Literal

from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import NO_MARKS, Marks, Table
from leakguard.interpreter.registry import TEXT_ATTRIBUTES, TEXT_METHODS

if TYPE_CHECKING:
    from leakguard.interpreter.domain.state import Machine, Place


class Value:
    """A value of which nothing is known but what it depends on. Subclasses know more."""

    marks = NO_MARKS
    symbol = ""
    defers = False  # a lazy expression, whose operators win over a frame's

    if TYPE_CHECKING:  # so that `value and value.table(m)` is a table or None

        def __bool__(self) -> Literal[True]: ...

    def attribute(self, m: Machine, name: str) -> Value:
        return self.something(m)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        pass

    def invoke(self, call: Call) -> Value:
        from leakguard.interpreter.domain.unknowns import unknown_call

        return unknown_call(call, self.all_marks())

    def method(self, call: Call) -> Value:
        return self.attribute(call.m, call.name).invoke(call)

    def item(self, m: Machine, key: Value) -> Value:
        return self.something(m).marked(key.all_marks())

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        pass

    def delete_item(self, m: Machine, key: Value) -> None:
        pass

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        """The result of an operator that this kind of value defines; `other` is None if unary."""
        return None

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        """What a loop sees, and whether each of these is exactly one round of it."""
        return [self.something(m)], False

    def unpack(self, m: Machine, count: int) -> list[Value]:
        return [self.something(m) for _ in range(count)]

    def row_table(self) -> Table | None:
        """Its table, unless that is a summary."""
        table = self.known_table()
        return table if table and table.grain is None else None

    def truth(self) -> bool | None:
        return None

    def text(self) -> str:
        """The value as a column name, key or path, with placeholders for what is unknown."""
        if not self.symbol:
            self.symbol = new_symbol()
        return self.symbol

    def known_table(self) -> Table | None:
        """Its table, if it is known to be data."""
        return None

    def table(self, m: Machine) -> Table | None:
        """Its table, now that it is being used as data."""
        return self.known_table()

    def all_marks(self) -> Marks:
        return self.marks

    def marked(self, marks: Marks) -> Value:
        if marks <= self.marks:
            return self
        self.text()
        twin = copy(self)
        twin.marks = self.marks | marks
        return twin

    def something(self, m: Machine) -> Value:
        """An unknown value that depends on this one."""
        from leakguard.interpreter.domain.unknowns import Unknown

        return Unknown(self.all_marks())


class Const(Value):
    """A number, boolean, None or text. Text may have unknown parts, and may be a path."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def known(self) -> bool:
        return not isinstance(self.value, str) or is_known(self.value)

    def truth(self) -> bool | None:
        return bool(self.value) if self.known else None

    def text(self) -> str:
        return str(self.value)

    def attribute(self, m: Machine, name: str) -> Value:
        if isinstance(self.value, str) and name in TEXT_ATTRIBUTES:
            return Const(TEXT_ATTRIBUTES[name](self.value))
        if name == "parents" and isinstance(self.value, str):
            from leakguard.interpreter.domain.containers import Seq

            parents = [self.attribute(m, "parent")]
            while len(parents) < 6:
                parents.append(parents[-1].attribute(m, "parent"))
            return Seq(parents)
        return self.something(m)

    def method(self, call: Call) -> Value:
        if isinstance(self.value, str) and call.name in TEXT_METHODS:
            return TEXT_METHODS[call.name](self.value, call).marked(self.marks)
        return self.something(call.m)

    def item(self, m: Machine, key: Value) -> Value:
        if isinstance(constant(self), str) and isinstance(key, SliceValue):
            ends = [constant(end) for end in (key.lower, key.upper)]
            if is_none(key.step) and all(end is None or type(end) is int for end in ends):
                return Const(self.value[slice(*ends)]).marked(self.marks)
        return super().item(m, key)


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
GAP = Value()  # a missing number
UNSET: Any = object()


def constant(value: Value | None, default: Any = None) -> Any:
    """The Python value of a known constant; `default` if there is no value, else UNSET."""
    if value is None:
        return default
    return value.value if isinstance(value, Const) and value.known else UNSET


def is_none(value: Value | None) -> bool:
    return constant(value) is None


def marks_of(values: Iterable[Value]) -> Marks:
    return NO_MARKS.union(*(value.all_marks() for value in values))


class SliceValue(Value):
    def __init__(self, lower: Value, upper: Value, step: Value) -> None:
        self.lower, self.upper, self.step = lower, upper, step
        self.marks = marks_of((lower, upper))

    @property
    def whole(self) -> bool:
        return is_none(self.lower) and is_none(self.upper)


class Call:
    """The arguments of one call, and where it stands."""

    __slots__ = ("args", "kwargs", "loose", "m", "name", "site", "subject")

    def __init__(
        self,
        m: Machine,
        site: Place,
        name: str,
        args: list[Value],
        kwargs: dict[str, Value],
    ) -> None:
        self.m = m
        self.site = site
        self.name = name
        self.args = args
        self.kwargs = kwargs
        self.loose = False  # a `*` or `**` of something unknown may have passed more
        self.subject: str | None = None  # the variable whose method is called

    def onward(self, name: str, *args: Value, **kwargs: Value) -> Call:
        """A call that this one makes on the user's behalf."""
        call = Call(self.m, self.site, name, list(args), kwargs)
        call.subject = self.subject
        return call

    def arg(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        for name in names:
            if name in self.kwargs:
                return self.kwargs[name]
        return None

    def given(self, position: int | None, *names: str) -> Value | None:
        """The argument, unless it is absent or None."""
        value = self.arg(position, *names)
        return None if is_none(value) else value

    def constant(self, position: int | None, *names: str, default: Any = None) -> Any:
        return constant(self.arg(position, *names), default)

    def table(self, position: int | None, *names: str) -> Table | None:
        value = self.arg(position, *names)
        return value.table(self.m) if value else None

    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values()]

    def marks(self) -> Marks:
        return marks_of(self.values())
