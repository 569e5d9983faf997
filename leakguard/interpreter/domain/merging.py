"""One value that stands for several: after a branch, or picked by an unknown key."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from leakguard.interpreter.domain.journal import MISSING, Changes, Store
from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Marks, Sure, Table, overlay
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value, is_none, marks_of

if TYPE_CHECKING:
    from leakguard.interpreter.domain.state import Machine

_MOST_OPTIONS = 12


class Either(Value):
    """Where only one answer will do, the first option gives it: that is a path that can happen."""

    def __init__(self, options: Sequence[Value]) -> None:
        self.options = options

    def each(self, action: Callable[[Value], Value]) -> Value:
        return join([action(option) for option in self.options])

    def attribute(self, m: Machine, name: str) -> Value:
        return self.each(lambda option: option.attribute(m, name))

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        for option in self.options:
            option.set_attribute(m, name, value)

    def invoke(self, call: Call) -> Value:
        return self.each(lambda option: option.invoke(call))

    def method(self, call: Call) -> Value:
        return self.each(lambda option: option.method(call))

    def item(self, m: Machine, key: Value) -> Value:
        return self.each(lambda option: option.item(m, key))

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        for option in self.options:
            option.set_item(m, key, value)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return self.options[0].elements(m)

    def unpack(self, m: Machine, count: int) -> list[Value]:
        parts = zip(*(option.unpack(m, count) for option in self.options), strict=True)
        return [join(list(options)) for options in parts]

    def text(self) -> str:
        return self.options[0].text()

    def table(self, m: Machine) -> Table | None:
        return self.options[0].table(m)

    def all_marks(self) -> Marks:
        return marks_of(self.options)

    def marked(self, marks: Marks) -> Value:
        return Either([option.marked(marks) for option in self.options]) if marks else self


def options_of(value: Value) -> Sequence[Value]:
    return value.options if isinstance(value, Either) else (value,)


def join(values: Sequence[Value]) -> Value:
    from leakguard.interpreter.domain.containers import Seq
    from leakguard.interpreter.tables.frames import Frame

    if len(values) == 1:
        return values[0]
    distinct: dict[object, Value] = {}
    for value in values:
        for option in options_of(value):
            key = (type(option.value), option.value) if isinstance(option, Const) else id(option)
            distinct[key] = distinct[key].marked(option.marks) if key in distinct else option
    options = list(distinct.values())
    if any(not isinstance(option, Const) for option in options):
        options = [option for option in options if not is_none(option)]
    # A tuple of nothing but None is how a function gives up.
    options = [
        option
        for option in options
        if not (isinstance(option, Seq) and option.fixed and all(map(is_none, option.items)))
    ] or options
    if len(options) <= 1:
        return options[0] if options else NONE
    if tables := [table for option in options if (table := option.known_table())]:
        table = tables[0]
        for other in tables[1:]:
            table = join_tables(table, other)
        loose = marks_of(option for option in options if not option.known_table())
        return Frame(table.computed(loose) if loose else table)
    lists = [option for option in options if isinstance(option, Seq) and option.mergeable]
    if len(lists) == len(options):
        return Seq.joined(lists)
    known = [option for option in options if not isinstance(option, Unknown | Number)]
    if not known:
        return options[0].marked(marks_of(options))
    if len(known) < len(options) and all(isinstance(option, Const) for option in known):
        return Either([*known[:_MOST_OPTIONS], Unknown(marks_of(options))])
    if len(known) == 1:
        return known[0].marked(marks_of(o for o in options if o is not known[0]))
    return Either(known[:_MOST_OPTIONS])


def join_tables(one: Table, other: Table) -> Table:
    """Rows are never united: the two did not exist together."""
    if one is other or other.rows is NOWHERE:
        return one if one is other else one.computed(other.all_marks())
    if one.rows is NOWHERE or (other.grain is None and one.grain is not None):
        return other.computed(one.all_marks())
    if one.rows != other.rows and not one.rows.overlaps(other.rows):
        return one
    wider = other.rows if one.rows.within(other.rows) else one.rows
    joined = overlay([one, other], wider)
    # A column that only one arm leaves in is not certain to be there, so it proves nothing.
    doubtful = {
        name: column._replace(bases=frozenset({new_symbol()}))
        for name, column in joined.columns.items()
        if not (one.has(name) and other.has(name))
    }
    if (one.rest is None) != (other.rest is None):
        joined = joined.unsure(Sure.NAMED)
    joined = joined.assign(doubtful) if doubtful else joined
    return joined


def join_stored(one: Any, other: Any) -> Any:
    """Join what two arms left in one slot of a `Store`."""
    if one is other or other is MISSING or other is None:
        return one
    if one is MISSING or one is None:
        return other
    if isinstance(one, Value):
        return join([one, other])
    if isinstance(one, Table):
        return join_tables(one, other)
    return one.joined(other) if hasattr(one, "joined") else one


def commit(m: Machine, arms: list[Changes]) -> None:
    """Make the changes of all the arms that can be left behind."""
    places: dict[tuple[int, Any], Store] = {
        place: store for arm in arms for place, (store, _) in arm.items()
    }
    for place, store in places.items():
        key = place[1]
        untouched = store, store.get(key, MISSING)
        result = arms[0].get(place, untouched)[1]
        for arm in arms[1:]:
            result = join_stored(result, arm.get(place, untouched)[1])
        m.put(store, key, result)
