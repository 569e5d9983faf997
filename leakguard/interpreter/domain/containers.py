"""Lists, tuples, sets and dictionaries."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leakguard.interpreter.domain.journal import MISSING, Store
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.rows import By, side, union
from leakguard.interpreter.domain.symbols import is_known, may_equal, tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Mask, Number, Tabular, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    UNSET,
    Call,
    Const,
    Machine,
    SliceValue,
    Value,
    constant,
    is_none,
    marks_of,
)

_MOST_ITEMS = 2000


class OtherColumns(Value):
    """In a list of a table's columns, all those that the code has not named."""

    def __init__(self, excluded: frozenset[str], *, all_of_them: bool = True) -> None:
        self.excluded = excluded
        self.all_of_them = all_of_them


class Contents(NamedTuple):
    items: tuple[Value, ...]
    exact: bool  # False if an item may be absent, or may stand for many
    marks: Marks = NO_MARKS  # what decided which items it has

    def joined(self, other: Contents) -> Contents:
        seen = {_identity(item) for item in self.items}
        extra = tuple(item for item in other.items if _identity(item) not in seen)
        return Contents(self.items + extra, False, self.marks | other.marks)


def _identity(value: Value) -> object:
    return value.text() if isinstance(value, Const) else id(value)


class Seq(Value):
    mergeable = True  # its items are all that there is to it

    def __init__(
        self,
        items: Iterable[Value],
        *,
        exact: bool = True,
        marks: Marks = NO_MARKS,
        fixed: bool = False,
        since: int | None = None,
    ) -> None:
        self.store = Store(contents=Contents(tuple(items)[:_MOST_ITEMS], exact, marks))
        # The tick at which the program began to fill it.
        self.since = self.store.born if since is None else since
        self.fixed = fixed  # a tuple: each place has a meaning of its own

    @property
    def contents(self) -> Contents:
        contents: Contents = self.store["contents"]
        return contents

    @property
    def items(self) -> tuple[Value, ...]:
        return self.contents.items

    @property
    def exact(self) -> bool:
        """Whether its length, and each item's place, is known."""
        return self.contents.exact and not any(
            isinstance(item, OtherColumns) for item in self.items
        )

    def parts(self) -> Sequence[Value]:
        return self.items if self.fixed else ()

    def held(self) -> Sequence[Value]:
        return self.items if self.fixed or self.contents.exact else ()

    def is_placeholder(self) -> bool:
        return self.fixed and all(map(is_none, self.items))

    def merged_with(self, others: Sequence[Value]) -> Value | None:
        options = [each for each in (self, *others) if isinstance(each, Seq) and each.mergeable]
        if len(options) <= len(others):
            return None
        if all(option.fixed and len(option.items) == len(self.items) for option in options):
            places = zip(*(option.items for option in options), strict=True)
            return Seq((join(place) for place in places), fixed=True, marks=_own_marks(options))
        kinds = {type(item) for option in options for item in option.items}
        if self.fixed and (len(kinds) > 1 or any(item.known_table() for item in self.items)):
            return self
        contents = self.contents
        for option in options[1:]:
            contents = contents.joined(option.contents)
        return self.like(contents.items, exact=False).with_own(_own_marks(options))

    def like(self, items: Iterable[Value], *, exact: bool = True) -> Seq:
        contents = self.contents
        marks = contents.marks | self.marks
        return Seq(
            items, exact=exact and contents.exact, marks=marks, fixed=self.fixed, since=self.since
        )

    def with_own(self, marks: Marks) -> Seq:
        return Seq(self.items, exact=self.contents.exact, marks=self.contents.marks | marks)

    def change(self, m: Machine, items: Iterable[Value], *, exact: bool = True) -> None:
        repeated = bool(m.loop_starts) and self.store.born < m.loop_starts[-1]
        contents = self.contents
        exact = exact and contents.exact and not repeated
        changed = Contents(tuple(items)[:_MOST_ITEMS], exact, contents.marks | m.control)
        m.put(self.store, "contents", changed)

    def without(self, removed: Value) -> tuple[list[Value], bool]:
        """The items that are not among `removed`, and whether that is certain."""
        names, certain = names_in(removed)
        gone = frozenset(names)
        items = [
            OtherColumns(item.excluded | gone, all_of_them=item.all_of_them and certain)
            if isinstance(item, OtherColumns)
            else item
            for item in self.items
            if item.text() not in gone
        ]
        return items, certain

    def any_item(self, m: Machine) -> Value:
        items = self.items
        marks = self.contents.marks | self.marks
        if not items or (
            len(items) > 1 and all(isinstance(i, Const | OtherColumns) for i in items)
        ):
            return Unknown(self.all_marks())
        return (Unknown() if isinstance(items[0], OtherColumns) else _any_of(items)).marked(marks)

    def item(self, m: Machine, key: Value) -> Value:
        items, place = self.items, constant(key)
        if isinstance(key, SliceValue):
            if places := self.places(key):
                return self.like(items[places])
            if not key.whole and any(item.known_table() for item in items):
                return self._as_frame(m).item(m, key)
            return self.like(items, exact=key.whole).marked(key.marks)
        if self.exact and isinstance(place, int) and -len(items) <= place < len(items):
            return items[place].marked(self.contents.marks | self.marks | key.marks)
        mask = key.known_table()
        many = (mask or isinstance(key, Mask)) and any(
            isinstance(i, OtherColumns | Number) for i in items
        )
        if isinstance(key, Seq) or many or (mask and mask.grain is None and not mask.row_scope):
            if any(item.known_table() for item in items):
                return self._as_frame(m).item(m, key)
            return self.like(items, exact=False).marked(key.all_marks())
        if place == -1 and items and not isinstance(items[-1], Const | OtherColumns):
            return items[-1]
        found = self.any_item(m)
        return (_one_of_many(found, key) if isinstance(place, int) else found).marked(
            key.all_marks()
        )

    def places(self, key: Value) -> slice | None:
        """Where the items stand that an index or a slice picks, if that is known."""
        if not self.exact:
            return None
        if isinstance(key, SliceValue):
            bounds = [constant(bound) for bound in (key.lower, key.upper, key.step)]
            known = all(b is None or isinstance(b, int) for b in bounds) and bounds[2] != 0
            return slice(*bounds) if known else None
        place, count = constant(key), len(self.items)
        if isinstance(place, int) and -count <= place < count:
            return slice(place % count, place % count + 1)
        return None

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        items, places = list(self.items), self.places(key)
        new, exact = [value], True
        if isinstance(key, SliceValue):
            new, exact = value.elements(m) if isinstance(value, Seq) else (new, False)
        elif not places and (places := _place_of_same_rows(items, value)):
            exact = False
        if places and not places.step:
            items[places] = new
            self.change(m, items, exact=exact)
        else:
            self.change(m, [*items, *new], exact=False)

    def delete_item(self, m: Machine, key: Value) -> None:
        items = list(self.items)
        if places := self.places(key):
            del items[places]
        self.change(m, items, exact=places is not None)

    def attribute(self, m: Machine, name: str) -> Value:
        handler = m.libraries.attribute(Seq, name)
        return handler(self, m) if handler else self.something(m)

    def method(self, call: Call) -> Value:
        if handler := call.m.libraries.method(Seq, call.name):
            return handler(self, call)
        return self.table_method(call) or Unknown(self.all_marks() | call.marks())

    def table_method(self, call: Call) -> Value | None:
        """A list of rows that is given a frame's method has been made into a frame."""
        holds_rows = any(item.known_table() for item in self.items)
        if not (holds_rows and call.m.libraries.method(Tabular, call.name)):
            return None
        table = self.table(call.m)
        return call.m.frame(table).method(call) if table else Unknown()

    def _as_frame(self, m: Machine) -> Value:
        table = self.table(m)
        return m.frame(table) if table else self.something(m)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        marks = self.contents.marks | self.marks
        items = [item.marked(marks) for item in self.items] if marks else list(self.items)
        if not items and not self.contents.exact:
            return [Unknown(marks)], False
        return items, self.exact

    def unpack(self, m: Machine, count: int) -> list[Value]:
        if self.exact and len(self.items) == count:
            return self.elements(m)[0]
        return [self.any_item(m) for _ in range(count)]

    def truth(self) -> bool | None:
        return bool(self.items) if self.exact else None

    def text(self) -> str:
        return ",".join(item.text() for item in self.items) if self.fixed else super().text()

    def table(self, m: Machine) -> Table | None:
        return m.table_of(self)

    def all_marks(self) -> Marks:
        return _guarded_marks(self, self.items) | self.contents.marks


def _place_of_same_rows(items: Sequence[Value], value: Value) -> slice | None:
    """A table that is put at an unknown place most likely replaces the one it was made from."""
    new = value.row_table()
    for place, item in enumerate(items if new else ()):
        if new and (old := item.row_table()) and new.rows.within(old.rows):
            return slice(place, place + 1)
    return None


def _any_of(items: Sequence[Value]) -> Value:
    found = join(items)
    parts = [table.rows for item in items if (table := item.row_table())]
    if (table := found.row_table()) and parts and parts[0].overlaps(parts[-1]) is False:
        rows = union(parts).cut(side(By.ANY_PART, tick()))
        return found.with_table(table.replace(rows=rows))
    return found


def _one_of_many(value: Value, key: Value) -> Value:
    """A loop's one round stands for all, but different counters pick different rounds' rows."""
    table = value.known_table()
    if table is None or table.row_scope:
        return value
    by_round = any(
        cut.by is By.VALUE and cut.operator == "==" and not is_known(str(cut.bound))
        for cut in table.rows.cuts
    )
    if not (key.counter if isinstance(key, Number) else by_round and isinstance(key, Const)):
        return value
    return value.with_table(table.replace(rows=table.rows.cut(side(By.CALL, key.text()))))


def _own_marks(options: Sequence[Seq]) -> Marks:
    return NO_MARKS.union(*(option.marks | option.contents.marks for option in options))


_visited: set[int] = set()


def _guarded_marks(container: Seq | Dict, values: Iterable[Value]) -> Marks:
    """A container may hold itself, or be reached along countless paths, so each is read once."""
    key, outermost = id(container.store), not _visited
    if key in _visited:
        return container.marks
    _visited.add(key)
    try:
        return container.marks | marks_of(values)
    finally:
        if outermost:
            _visited.clear()


def names_in(value: Value) -> tuple[list[str], bool]:
    """The column names that `value` lists, and whether they are all of them and all certain."""
    if isinstance(value, Dict):
        return [str(key) for key in value.store], all(map(is_known, map(str, value.store)))
    if not isinstance(value, Seq):
        return [value.text()], constant(value) is not UNSET
    listed = [item for item in value.items if not isinstance(item, OtherColumns)]
    nested = [names_in(item) for item in listed if item is not value]
    certain = value.exact and all(sure for _, sure in nested)
    return [name for names, _ in nested for name in names], certain


class Dict(Value):
    """Settings objects answer attributes from their keys, so this does too."""

    def __init__(self, entries: Iterable[tuple[object, Value]] = (), *, exact: bool = True) -> None:
        self.store = Store(entries)
        self.exact = exact  # False if it may have keys that are not in `store`
        self.default: Value | None = None  # what makes a missing entry

    @staticmethod
    def key(value: Value) -> object:
        return value.value if isinstance(value, Const) else value.text()

    def held(self) -> Sequence[Value]:
        return [self.store[key] for key in sorted(self.store, key=str)]

    def keys(self) -> list[Value]:
        return [Const(key).marked(self.marks) for key in self.store]

    def find(self, key: Value) -> Value | None:
        wanted = self.key(key)
        marks = key.all_marks() | self.marks
        if wanted in self.store:
            found: Value = self.store[wanted]
            if isinstance(key, Const) or len(self.store) == 1 or not is_known(key.text()):
                return found.marked(marks)
        text = str(wanted) if isinstance(key, Const) else "\0\0"
        maybe = [
            value
            for own, value in self.store.items()
            if not (is_known(text) and is_known(str(own))) and may_equal(text, str(own))
        ]
        if len(maybe) > 1 and all(isinstance(value, Const) for value in maybe):
            return Unknown(marks | marks_of(maybe))
        return _one_of_many(_any_of(maybe), key).marked(marks) if maybe else None

    def item(self, m: Machine, key: Value) -> Value:
        found = self.find(key)
        if found is None and self.default:
            found = self.default.invoke(Call(m, m.here, "", [], {}))
            self.set_item(m, key, found)
        return found or Unknown(self.marks | key.all_marks())

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        marks = m.control | (NO_MARKS if key.known_table() else key.all_marks())
        m.put(self.store, self.key(key), value.marked(marks))

    def delete_item(self, m: Machine, key: Value) -> None:
        if constant(key) is UNSET and self.key(key) not in self.store:
            self.set_item(m, key, Unknown())  # any key may be gone, so none is certain
        else:
            m.put(self.store, self.key(key), MISSING)

    def attribute(self, m: Machine, name: str) -> Value:
        return self.find(Const(name)) or Unknown(self.marks)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.put(self.store, name, value)

    def method(self, call: Call) -> Value:
        handler = call.m.libraries.method(Dict, call.name)
        return handler(self, call) if handler else super().method(call)

    @property
    def complete(self) -> bool:
        return self.exact and all(is_known(str(key)) for key in self.store)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return Seq(self.keys(), exact=self.complete).elements(m)

    def truth(self) -> bool | None:
        return True if self.store and self.complete else None

    def table(self, m: Machine) -> Table | None:
        return m.table_of(self)

    def all_marks(self) -> Marks:
        return _guarded_marks(self, self.store.values())


def from_python(value: object, depth: int = 0) -> Value:
    """A settings file's content, as the program would see it."""
    if depth < 12 and isinstance(value, dict):
        return Dict((key, from_python(item, depth + 1)) for key, item in value.items())
    if depth < 12 and isinstance(value, list):
        return Seq(from_python(item, depth + 1) for item in value[:_MOST_ITEMS])
    if value is None:
        return NONE
    return Const(value) if isinstance(value, str | int | float) else Unknown()


def entries_of(value: Value) -> list[tuple[object, Value]]:
    if not isinstance(value, Dict):
        return []
    return [(key, item.marked(value.marks)) for key, item in value.store.items()]
