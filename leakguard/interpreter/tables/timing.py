"""Time in the table algebra: sums and comparisons of times, and the events behind a column."""

from __future__ import annotations

from leakguard.evidence import names
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, of_kind, without_kind
from leakguard.interpreter.domain.rows import NOWHERE, By, Cut
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.times import (
    COLUMN,
    LAST,
    LENGTH,
    MOMENT,
    NEWEST,
    Time,
    spells_time,
    time_in,
)
from leakguard.interpreter.domain.values import Const, Machine, Value, constant
from leakguard.interpreter.events.event_windows import (
    AS_OF,
    EventWindow,
    Limits,
    Via,
    WindowStep,
    bounds_of,
    limits_of,
    lists_events,
    negative_when,
    window_steps,
)
from leakguard.interpreter.events.time_splits import SNAPSHOT_COLUMNS, note_made
from leakguard.model.events import Kind, Use

_WINDOWS = Interned[object, Marks]()
_MIRRORED = str.maketrans("<>", "><")


def is_moment(name: str, column: Column) -> bool:
    return column.form is Form.TIMES or (is_known(name) and names.names_a_moment(name))


def time_of(value: Value) -> Time | None:
    """A value as a time, if something shows that it is one."""
    table = value.known_table()
    if table is None:
        text = value.text()
        return time_in(text) if spells_time(text) or is_known(text) else None
    if table.name is None:
        return None
    column = table.columns[table.name]
    if column.time or not is_moment(table.name, column):
        return column.time
    return None if table.grain == () else Time.unknown(COLUMN, table.name)


def with_time(table: Table, time: Time | None) -> Table:
    return table.map(lambda column: column._replace(time=time)) if time and table.name else table


def _operand(value: Value, kind: str, *, counts_days: bool) -> Time:
    """A value that stands beside a time, and so is a `kind` of time too."""
    number, table = constant(value), value.known_table()
    if isinstance(number, int | float):
        return Time(float(number)) if counts_days else Time.unknown(LENGTH, "unit").scaled(number)
    if kind == MOMENT and table and table.name and table.grain != ():
        return time_of(value) or Time.unknown(COLUMN, table.name)
    return time_of(value) or Time.unknown(kind, value.text())


def computed_time(operator: str, left: Value, right: Value) -> Time | None:
    """The result of arithmetic in which a time takes part."""
    if operator not in ("+", "-", "*", "/", "//"):
        return None
    one, other = time_of(left), time_of(right)
    known = one or other
    if known is None:
        return None
    if operator in ("+", "-"):
        # What is added to a length, or has a moment taken from it, is a moment.
        beside_length = known.is_length and not known.varies_by_row
        kind = MOMENT if beside_length or (operator == "-" and not one) else LENGTH
        one, other = (_operand(side, kind, counts_days=known.is_length) for side in (left, right))
        return one.plus(other, 1 if operator == "+" else -1)
    if not known.is_length:
        return None
    if operator != "*":  # a length that is counted in days stays as it is
        return one if other and other.in_days == 1 else None
    factor = right if one else left
    if isinstance(number := constant(factor), int | float):
        return known.scaled(number)
    return Time.unknown(LENGTH, factor.text()).scaled(known.in_days) if known.in_days else None


def lone_time(operator: str, left: Value, right: Value) -> Value | None:
    """The same for values that are no tables. Text is only joined to other text."""
    sides = left, right
    if not any(isinstance(side, Const) and isinstance(side.value, str) for side in sides):
        return None
    times = [time for side in sides if (time := time_of(side))]
    if not times or any(side.is_lazy or side.known_table() for side in sides):
        return None
    if operator != "-" and not any(time.is_length for time in times):
        return None
    result = computed_time(operator, left, right)
    return result and Const(result.text()).marked(left.all_marks() | right.all_marks())


def compared(m: Machine, result: Table, table: Table, operator: str, other: Value) -> Table:
    """The mask `result` of `table <operator> other`, with what it says about times."""
    own = m.frame(table)
    known = operator[0] in "<>" and result.name and (time_of(own) or time_of(other))
    if not known or (isinstance(constant(other), int | float) and not known.is_length):
        return result
    kind = LENGTH if known.is_length else MOMENT
    left, right = (_operand(side, kind, counts_days=True) for side in (own, other))
    difference = left.minus(right)
    if not difference.varies_by_row:
        return result
    window = EventWindow(Via.CONDITION, Limits(frozenset({negative_when(operator, difference)})))
    marks = _mark(m, table, window, "a comparison of times")
    test, columns = result.merged().test, difference.factors(COLUMN)
    if len(test) == 1 and test[0].operator == operator and not difference.factors(LAST):
        name = min(columns)
        if columns[name] < 0:
            operator, difference = operator.translate(_MIRRORED), difference.scaled(-1)
        bound = difference.solved_for(COLUMN, name).text()
        alone = len(columns) == 1
        test = (Cut(By.VALUE, name if alone else difference, operator, bound if alone else 0),)
    return result.map(lambda column: column.plus(marks)._replace(test=test))


def _mark(
    m: Machine,
    table: Table,
    window: EventWindow,
    name: str,
    site: Place | None = None,
    of: str = "",
) -> Marks:
    site = site or m.here
    key = site, window, table.group
    step = WindowStep(Kind.EVENT_WINDOW, name, site, table.rows, keys=table.group, window=window)
    step.reads = frozenset({of} if of and is_known(of) else ())
    return _WINDOWS.setdefault(m, key, frozenset({Use(step, NOWHERE, site)}))


def _window_over(table: Table, via: Via) -> EventWindow:
    limits, sources = limits_of(table.rows, table.columns), table.rows.sources
    for rows in table.hints.events:
        limits, sources = limits.plus(limits_of(rows, table.columns)), rows.sources + sources
    for name, column in table.columns.items():
        if column.form is Form.TIMES and name in column.bases and len(sources) == 1:
            sources[0].times.add(name)
    return EventWindow(via, limits, tuple(dict.fromkeys(sources)), bool(table.hints.events))


def _summarises_history(table: Table, keys: tuple[str, ...]) -> bool:
    """Whether groups hold events of many times, as a customer's do and an order's do not."""
    if not all(map(is_known, keys)):
        return False
    if any(map(names.may_concern_time, keys)) and not table.hints.events:
        return False
    return not any(names.names_an_occasion(key) for key in keys[:1])


def is_point_in_time(table: Table, keys: tuple[str, ...]) -> bool:
    """Whether each group is one row of a table of predictions, with that row's own events."""
    return (
        bool(table.hints.events)
        and any(is_known(key) and names.says_id(key) for key in keys)
        and any(is_known(key) and names.names_a_moment(key) for key in keys)
    )


def is_of_events(table: Table, column: Column) -> bool:
    """Whether a column comes from a table of events, rather than from what they were joined to."""
    joins = [step.window for step in window_steps(column.marks) if step.window.via is Via.JOIN]
    sources = [source for window in joins for source in window.sources[:1]]
    if not joins and not table.hints.joined:
        sources = table.rows.sources
    return bool(sources) and all(map(lists_events, sources))


def summarised(
    m: Machine, table: Table, name: str, result: Column, keys: tuple[str, ...], title: str
) -> Column:
    """`result`, the aggregate of one column by `keys`, with the events that went into it."""
    steps = window_steps(table.columns[name].marks if name in table.columns else NO_MARKS)
    result = result._replace(marks=without_kind(result.marks, Kind.EVENT_WINDOW))
    if table.grain is not None or any(step.window.via is Via.AGGREGATE for step in steps):
        return result.plus(frozenset(Use(step, NOWHERE, step.site) for step in steps))
    if not (title and _summarises_history(table, keys)):
        return result
    weights = (s.window.limits.conditions for s in steps if s.window.via is Via.CONDITION)
    window = _window_over(table, Via.AGGREGATE)._replace(
        weights=frozenset[Time]().union(*weights), column=f"{title} {name}"
    )
    return result.plus(_mark(m, table.replace(group=keys), window, title, of=name))


def greatest(table: Table, name: str, keys: tuple[str, ...]) -> Time | None:
    """The maximum of a column of times."""
    column = table.columns[name]
    if column.time or not is_moment(name, column):
        return None
    return Time.unknown(LAST, name) if keys else Time.unknown(NEWEST, f"{name} {hash(table.rows)}")


def presence(m: Machine, table: Table) -> Marks:
    """The marks of whether a key occurs in `table`."""
    steps = [s for s in window_steps(table.all_marks()) if s.window.via is Via.AGGREGATE]
    if table.grain is not None:
        windows = {step.window._replace(column="", weights=frozenset()) for step in steps}
        if len(windows) != 1:
            return NO_MARKS
        return _mark(m, table, windows.pop(), "whether there are events")
    if steps:  # the keys of rows that were picked by such a test
        return of_kind(table.merged().marks, Kind.EVENT_WINDOW) if table.name else NO_MARKS
    if table.rows is NOWHERE:
        return NO_MARKS
    return _mark(m, table, _window_over(table, Via.AGGREGATE), "whether there are events")


def ignores_time(left: Table, right: Table, keys: list[str]) -> bool:
    """Whether a join may set each row beside events of all times."""
    whole = left.rows is not NOWHERE and right.rows is not NOWHERE
    return whole and not any(not is_known(key) or names.may_concern_time(key) for key in keys)


def as_joined(m: Machine, table: Table, keys: list[str], site: Place) -> Table:
    """Rows of events that are about to be joined by `keys`, which say nothing of time."""
    if not keys or names.names_an_occasion(keys[0]):
        return table
    window = _window_over(table, Via.JOIN)._replace(joined=True)
    latest = table.hints.unique == tuple(keys) and not table.hints.joined
    keyed = table.replace(group=tuple(keys) if latest else ())

    def marked(name: str, column: Column) -> Column:
        if name in keys or window_steps(column.marks):
            return column
        return column.plus(_mark(m, keyed, window._replace(column=name), "the join", site, name))

    return table.replace(columns={name: marked(name, own) for name, own in table.columns.items()})


def dated(m: Machine, table: Table, marks: Marks) -> Table:
    """An entity as of one cutoff is another row than the same entity as of another."""
    ends, starts = [], []
    for step in window_steps(marks):
        conditions = step.window.limits.conditions | step.window.weights
        own = set(step.window.sources) & set(table.rows.sources)
        as_events = own and table.grain is None and table.hints.unique is None
        if step.window.via is not Via.CONDITION and not (as_events and not step.window.joined):
            bounds = bounds_of(conditions, frozenset(), joined=False)
            ends += [end for end in bounds.ends if not end.varies_by_row]
            starts += [start for start in bounds.starts if not start.varies_by_row]
    cutoff = min(ends) if ends else max(starts, default=None)
    return _as_of(m, table, cutoff) if cutoff else table


def _as_of(m: Machine, table: Table, cutoff: Time) -> Table:
    if table.rows is NOWHERE or any(c.axis == AS_OF for _, cuts in table.rows.paths for c in cuts):
        return table
    cut = Cut(By.VALUE, AS_OF, "==", cutoff.text())
    note_made(m, cut)
    return table.replace(rows=table.rows.cut(cut), parts=())


def as_stamp(name: str, value: Value) -> Value:
    """What is put into a column that is named for a cutoff is a time, though it be unknown."""
    lone = not (value.known_table() or value.all_marks() or isinstance(value, Const))
    named = is_known(name) and names.is_prediction_time_name(name)
    return Const(value.text()) if lone and named and not value.parts() else value


def assigned(m: Machine, table: Table, name: str, value: Value) -> Table:
    """`table`, whose column `name` has just been set to `value`."""
    origin = value.known_table()
    if origin and origin.grain != ():
        return dated(m, table, of_kind(origin.all_marks(), Kind.EVENT_WINDOW))
    if is_known(name) and names.names_a_moment(name):
        stamp = time_of(value) if origin else time_in(value.text())
        if stamp and not stamp.is_length:
            SNAPSHOT_COLUMNS.setdefault(m, name, True)
            stamped = table.assign({name: table.columns[name]._replace(time=None)})
            return _as_of(m, stamped, stamp) if names.is_prediction_time_name(name) else stamped
    return table
