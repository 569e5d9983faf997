"""One value that stands for several: after a branch, or picked by an unknown key."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from leakguard.interpreter.domain.journal import MISSING, Changes, Store
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.rows import NOWHERE, SPLITTING
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Certainty, Table, overlay
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, is_none, marks_of
from leakguard.model.events import Train

_MOST_OPTIONS = 12


class Alternatives(Value):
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

    def first(self, m: Machine) -> Value:
        return self.each(lambda option: option.first(m))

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
        return Alternatives([option.marked(marks) for option in self.options]) if marks else self


def options_of(value: Value) -> Sequence[Value]:
    return value.options if isinstance(value, Alternatives) else (value,)


def join(values: Sequence[Value]) -> Value:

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
    options = [option for option in options if not option.is_placeholder()] or options
    if len(options) <= 1:
        return options[0] if options else NONE
    if tables := [table for option in options if (table := option.known_table())]:
        table = tables[0]
        for other in tables[1:]:
            table = join_tables(table, other)
        loose = marks_of(option for option in options if not option.known_table())
        holder = next(option for option in options if option.known_table())
        return holder.with_table(table.computed(loose) if loose else table)
    if merged := options[0].merged_with(options[1:]):
        return merged
    known = [option for option in options if not isinstance(option, Unknown | Number)]
    if not known:
        return options[0].marked(marks_of(options))
    if len(known) < len(options) and all(isinstance(option, Const) for option in known):
        return Alternatives([*known[:_MOST_OPTIONS], Unknown(marks_of(options))])
    if len(known) == 1:
        return known[0].marked(marks_of(o for o in options if o is not known[0]))
    return Alternatives(known[:_MOST_OPTIONS])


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
        joined = joined.uncertain(Certainty.NAMED)
    return joined.assign(doubtful) if doubtful else joined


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
    if isinstance(one, frozenset):
        return one | other
    return one.joined(other) if hasattr(one, "joined") else one


def commit(m: Machine, arms: list[Changes]) -> None:
    """Make the changes of all the arms that can be left behind."""
    # Tables go first, since joining two frames reads them.
    for store, key, values in sorted(_slots(arms), key=lambda s: not isinstance(s[2][0], Table)):
        m.put(store, key, reduce(join_stored, values))


def _slots(arms: list[Changes]) -> Iterator[tuple[Store, Any, list[Any]]]:
    """Each slot that some arm changed, with what every arm leaves in it."""
    places = {place: store for arm in arms for place, (store, _) in arm.items()}
    for place, store in places.items():
        untouched = store, store.get(place[1], MISSING)
        yield store, place[1], [arm.get(place, untouched)[1] for arm in arms]


def arms_conflict(arms: list[Changes]) -> bool:
    return any(conflict(values[0], values[-1]) for _, _, values in _slots(arms))


def conflict(one: object, other: object) -> bool:
    """Whether no value can stand for both, since they were split, prepared or trained apart."""
    if one is other:
        return False
    if isinstance(one, Train) and isinstance(other, Train):
        return True
    if isinstance(one, Value) and isinstance(other, Value):
        pairs = [(one.known_table(), other.known_table())]
        pairs += [
            (part.known_table(), twin.known_table())
            for part, twin in zip(one.parts(), other.parts(), strict=False)
        ]
        return any(conflict(*pair) for pair in pairs)
    if not (isinstance(one, Table) and isinstance(other, Table)) or one.rows == other.rows:
        return False
    if any(table.grain is not None or table.row_scope for table in (one, other)):
        return False
    if any(cut.by in SPLITTING for cut in one.rows.cuts ^ other.rows.cuts):
        return True
    return not one.rows.overlaps(other.rows) and bool(one.all_marks() or other.all_marks())


def one_of(m: Machine, values: Sequence[Value]) -> Value:
    """The value of a conditional expression, or of a function that returns in several places."""
    if len(values) > 1 and not m.loop_starts and conflict(values[0], values[-1]):
        m.arm_order_matters = True
        return values[-1 if m.reverse_arms else 0]
    return join(values)


def rejoin(m: Machine, early_returns: list[Changes]) -> None:
    """At a function's end, take in what the arms that returned early did to objects."""
    for changes in reversed(list(filter(None, early_returns))):
        if not m.loop_starts and arms_conflict([changes, {}]):
            m.arm_order_matters = True
        commit(m, [{}, changes] if m.reverse_arms else [changes, {}])
