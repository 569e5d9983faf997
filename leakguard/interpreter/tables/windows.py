"""Operations that show rows to be in time order, and those among them that read later rows."""

from __future__ import annotations

from collections.abc import Iterable

from leakguard.evidence.names import (
    describes_entity,
    is_entity_name,
    is_time_name,
    may_hold_times,
    words,
)
from leakguard.interpreter.domain.marks import without_kind
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known, tick
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Number
from leakguard.interpreter.domain.values import Machine, Value, constant
from leakguard.interpreter.events.choices import ranked
from leakguard.model.events import Basis, Evidence, Kind


def is_negative(periods: Value | None) -> bool:
    if isinstance(periods, Number):
        return periods.sign < 0
    number = constant(periods)
    return isinstance(number, int | float) and number < 0


def holds_times(table: Table, name: str) -> bool:
    if not is_known(name):
        return name in table.columns and table.columns[name].form is Form.TIMES
    parsed = any(name in source.times for source in table.rows.sources) or (
        name in table.columns and table.columns[name].form is Form.TIMES
    )
    return is_time_name(name) or (parsed and not describes_entity(name))


def entity_in(keys: Iterable[str]) -> str | None:
    return next((key for key in keys if is_known(key) and is_entity_name(key)), None)


def in_time(table: Table, text: str, site: Place, column: str | None = None) -> Table:
    if table.hints.time:
        return table
    column = column if column and is_known(column) else None
    return table.with_hints(time=Evidence(Basis.CODE, text, column, site))


def per_entity(table: Table, text: str, site: Place) -> Table:
    """An operation along each group's rows shows that an entity has several."""
    entity = entity_in(table.group)
    if (
        entity is None
        or words(entity) == ("device",)
        or table.hints.entities
        or table.hints.unique == (entity,)
    ):
        return table
    return table.with_hints(
        entities=Evidence(Basis.CODE, f"{text} for each `{entity}`", entity, site)
    )


def ordered_by(table: Table, keys: list[str], verb: str, site: Place) -> Table:
    """Sorted or indexed by `keys`."""
    table.mention(keys)
    table = table.replace(parts=()).with_hints(shuffled=False) if verb == "sorted" else table
    entity = entity_in(keys)
    time = next((key for key in keys if holds_times(table, key)), None)
    if time is None and (entity or len(keys) > 1):
        time = next((key for key in keys if is_known(key) and may_hold_times(key)), None)
    if time is None:
        return table
    named = f"`{time}`" if is_known(time) else "a time column"
    table = in_time(table, f"the rows are {verb} by {named}", site, time)
    if entity and not table.hints.entities:
        text = f"the rows are {verb} by `{entity}` and {named}"
        table = table.with_hints(entities=Evidence(Basis.CODE, text, entity, site))
    return table


def along(table: Table, name: str, site: Place, *, shows_time: bool = True) -> Table:
    """The hints that an operation along the rows gives."""
    if table.row_scope or table.grain == ():
        return table
    table = per_entity(table, f"`{name}` is computed", site)
    return in_time(table, f"`{name}` is computed along the rows", site) if shows_time else table


def from_other_rows(table: Table, offset: str, *, own_row_too: bool) -> Table:
    """Each value now comes from other rows, so it no longer is its own row's raw column."""

    def moved(column: Column) -> Column:
        others = frozenset(f"{base}\0{offset}\0" for base in column.bases)
        return Column(column.marks, column.bases | others if own_row_too else others)

    result = table.map(moved)
    name = result.name
    return result.only(f"{name}\0{offset}\0", result.columns[name]) if name else result


def looking_ahead(m: Machine, table: Table, name: str, site: Place) -> Table:
    marks = m.applied(m.learn(Kind.LOOK_AHEAD, name, table.rows, site), table.rows)
    return table.computed(marks)


def sorted_by(m: Machine, table: Table, keys: list[str], site: Place, *, descending: bool) -> Table:
    """`descending` is the direction of the last key."""
    table = ranked_by(m, table, keys)
    table = ordered_by(table, keys, "sorted", site) if keys else table
    return table.with_hints(newest_first=descending)


def ranked_by(m: Machine, table: Table, keys: list[str]) -> Table:
    """To put scores in order is to choose among them."""
    ranking = table.select(keys) if keys and table.grain is not None else table
    marks = ranked(m, ranking.all_marks())
    return table.computed(marks) if marks else table


def lag(
    m: Machine, table: Table, name: str, site: Place, periods: Value | None, *, own_row_too: bool
) -> Table:
    """The value from `periods` rows before, or with `own_row_too` the change since then."""
    if table.row_scope:
        return table.computed()
    offset = periods.text() if periods else "1"
    table = from_other_rows(along(table, name, site), offset, own_row_too=own_row_too)
    if is_negative(periods) and not table.hints.newest_first:
        return looking_ahead(m, table, f"`{name}({offset if is_known(offset) else '-n'})`", site)
    if own_row_too:
        return table
    # A lag may well take back all that the column looked ahead.
    return table.map(lambda c: c._replace(marks=without_kind(c.marks, Kind.LOOK_AHEAD)))


def cumulative(table: Table, name: str, site: Place) -> Table:
    return from_other_rows(along(table, name, site, shows_time=False), name, own_row_too=False)


def window(
    m: Machine,
    table: Table,
    name: str,
    site: Place,
    *,
    own_row_too: bool,
    centred: bool,
    shows_time: bool = True,
) -> Table:
    table = along(table, name, site, shows_time=shows_time)
    table = from_other_rows(table, f"window {tick()}", own_row_too=own_row_too)
    return looking_ahead(m, table, "a centred window", site) if centred else table


def filled_backwards(m: Machine, table: Table, site: Place) -> Table:
    return table if table.hints.newest_first else looking_ahead(m, table, "a backward fill", site)
