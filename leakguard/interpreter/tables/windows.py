"""Operations that show rows to be in time order, and those among them that read later rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Flag, auto

from leakguard.evidence.names import (
    describes_entity,
    is_entity_name,
    is_time_name,
    may_hold_times,
    words,
)
from leakguard.interpreter.domain.marks import of_kind, without_kind
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known, moved_name, moves_of, tick
from leakguard.interpreter.domain.table import Column, Form, Order, Table
from leakguard.interpreter.domain.unknowns import Number
from leakguard.interpreter.domain.values import Machine, Value, constant
from leakguard.interpreter.events.choices import ordered
from leakguard.interpreter.events.cutoffs import ROWS_AHEAD
from leakguard.model.events import Basis, Evidence, Kind


class Reach(Flag):
    """The rows that a value is computed from, by their place in the table."""

    OWN = auto()
    ABOVE = auto()
    BELOW = auto()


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


def _time_among(table: Table, keys: list[str]) -> str | None:
    time = next((key for key in keys if holds_times(table, key)), None)
    if time is None and (entity_in(keys) or len(keys) > 1):
        return next((key for key in keys if is_known(key) and may_hold_times(key)), None)
    return time


def ordered_by(table: Table, keys: list[str], verb: str, site: Place) -> Table:
    """Sorted or indexed by `keys`."""
    table.mention(keys)
    entity, time = entity_in(keys), _time_among(table, keys)
    if verb == "sorted":
        table = table.replace(parts=()).with_hints(shuffled=False)
    else:
        table = table.with_hints(time_index=time is not None)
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
        others = frozenset(moved_name(base, offset) for base in column.bases)
        return Column(column.marks, column.bases | others if own_row_too else others)

    result = table.map(moved)
    name = result.name
    return result.only(moved_name(name, offset), result.columns[name]) if name else result


def looking_ahead(m: Machine, table: Table, name: str, site: Place) -> Table:
    reads = frozenset(own.partition("\0@")[0] for own in table.identity())  # as before any move
    marks = m.learn(Kind.LOOK_AHEAD, name, table.rows, site, reads=reads)
    return table.computed(m.applied(marks, table.rows))


def reads_later(table: Table, reach: Reach) -> bool:
    if Reach.ABOVE | Reach.BELOW in reach:
        return True
    order = table.hints.order
    later = Reach.ABOVE if order is Order.NEWEST_FIRST else Reach.BELOW
    return later in reach and order is not Order.UNKNOWN


def _reaching(m: Machine, table: Table, name: str, site: Place, reach: Reach) -> Table:
    if not reads_later(table, reach):
        return table
    if Reach.BELOW not in reach:
        name += " on rows that are sorted newest first"
    return looking_ahead(m, table, name, site)


def sorted_by(
    m: Machine,
    table: Table,
    keys: list[str],
    site: Place,
    descending: Sequence[bool | None],
    *,
    by_index: bool = False,
) -> Table:
    """`descending` has a direction for each key, or one for all; None if it is not known."""
    table = ranked_by(m, table, keys)
    time = _time_among(table, keys)
    table = ordered_by(table, keys, "sorted", site) if keys else table
    by_time = time is not None or (by_index and table.hints.time_index)
    down = descending[keys.index(time) if time and len(descending) == len(keys) else -1]
    if down is None:
        order = Order.UNKNOWN
    elif by_time:
        order = Order.NEWEST_FIRST if down else Order.OLDEST_FIRST
    else:  # rows with equal keys may keep the order that they had
        was_reversed = not by_index and table.hints.order in (Order.NEWEST_FIRST, Order.UNKNOWN)
        order = Order.UNKNOWN if down or was_reversed else Order.AS_GIVEN
    raw = keys and descending[0] is not None and _is_as_read(table, keys[0])
    return table.with_hints(order=order, sorted_by_raw=keys[0] if raw else None)


def _is_as_read(table: Table, name: str) -> bool:
    """Whether the program has not converted a column itself."""
    sources = table.rows.sources
    if any(name in source.times or source.reading is None for source in sources):
        return False
    asked = all(it.reading and it.reading.options.dates != () for it in sources)
    return name not in table.columns or (asked and table.columns[name].form is Form.TIMES)


def ranked_by(m: Machine, table: Table, keys: list[str]) -> Table:
    """To put scores in order is to choose among them."""
    ranking = table.select(keys) if keys and table.grain is not None else table
    marks = ordered(m, ranking.all_marks())
    return table.computed(marks) if marks else table


def lag(
    m: Machine, table: Table, name: str, site: Place, periods: Value | None, *, own_row_too: bool
) -> Table:
    """The value from `periods` rows before, or with `own_row_too` the change since then."""
    if table.row_scope or constant(periods) == 0:
        return table.computed()
    offset = periods.text() if periods else "1"
    moved = f"{offset} reversed" if table.hints.order is Order.NEWEST_FIRST else offset
    table = from_other_rows(along(table, name, site), moved, own_row_too=own_row_too)
    reach = Reach.BELOW if is_negative(periods) else Reach.ABOVE
    # A number of unknown sign may well be negative, to suit the order of the rows.
    if reads_later(table, reach) and (reach is Reach.BELOW or not periods or is_known(offset)):
        shown = offset if is_known(offset) else "-n"
        # A lead is a lag with the sign turned, and is written without it.
        title = f"`{name}({shown.removeprefix('-') if name.lower() == 'lead' else shown})`"
        ahead = _reaching(m, table, title, site, reach)
        if isinstance(rows := constant(periods), int):
            for use in of_kind(ahead.all_marks() - table.all_marks(), Kind.LOOK_AHEAD):
                ROWS_AHEAD.setdefault(m, use.step, abs(rows))
        return ahead
    if own_row_too:
        return table
    # A lag may well take back all that the column looked ahead.
    return table.map(lambda c: c._replace(marks=without_kind(c.marks, Kind.LOOK_AHEAD)))


def window(
    m: Machine, table: Table, name: str, site: Place, reach: Reach, *, undone_by: str = ""
) -> Table:
    """`undone_by` is the operator that takes one row out again: "-" for a sum."""
    table = from_other_rows(table, f"window {tick()}{undone_by}", own_row_too=Reach.OWN in reach)
    centred = Reach.ABOVE | Reach.BELOW in reach
    return _reaching(m, table, "a centred window" if centred else f"`{name}`", site, reach)


def window_of_all(m: Machine, table: Table, name: str, site: Place) -> Table:
    """Each value now depends on the whole series."""
    return looking_ahead(
        m, from_other_rows(table, f"window {tick()}", own_row_too=False), name, site
    )


def cumulative(
    m: Machine, table: Table, name: str, site: Place, reach: Reach, *, undone_by: str = ""
) -> Table:
    """A running total. Things other than times are added up too, so it shows no time order."""
    if table.row_scope or table.grain == ():
        return table.computed()
    table = along(table, name, site, shows_time=False)
    return window(m, table, name, site, reach, undone_by=undone_by)


def own_row_taken_off(result: Table, operator: str, one: Table, other: Table) -> Table:
    """`result` of a total and the column that it adds up: `y.cumsum() - y` is of other rows."""
    if operator not in ("-", "/"):
        return result
    own, total = sorted((one.merged().bases, other.merged().bases), key=len)
    end = f"{operator}\0"
    cancels = own < total and all(
        any(name == base + moves_of(name) and name.endswith(end) for name in total) for base in own
    )
    return result.map(lambda c: c._replace(bases=c.bases - own)) if cancels else result


def filled(m: Machine, table: Table, site: Place, source: Reach) -> Table:
    """Gaps take the nearest value above, or below."""
    name = "a backward fill" if source is Reach.BELOW else "a forward fill"
    return _reaching(m, table, name, site, source)
