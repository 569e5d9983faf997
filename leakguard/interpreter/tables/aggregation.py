"""Statistics: what a table's rows come to, in all or by group."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from leakguard.evidence.names import may_hold_times
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, lineage, of_kind
from leakguard.interpreter.domain.rows import NOWHERE, By, side, symbolic, union
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import (
    EVERY_COLUMN,
    Certainty,
    Column,
    Form,
    RowHints,
    Table,
)
from leakguard.interpreter.domain.times import MOMENT, Time
from leakguard.interpreter.domain.values import Machine
from leakguard.interpreter.events import scoring
from leakguard.interpreter.events.choices import picked, ranked
from leakguard.interpreter.events.machinery import is_far
from leakguard.interpreter.tables import timing
from leakguard.interpreter.tables.elementwise import predicts
from leakguard.interpreter.tables.filtering import class_of
from leakguard.interpreter.tables.windows import entity_in
from leakguard.model.events import Basis, Evidence, Kind, Trait


class Reduction(Enum):
    """What an aggregate function does, as far as leaks go."""

    COUNT = auto()
    DISTINCT_COUNT = auto()
    MEAN = auto()
    SUM = auto()
    EXTREME = auto()
    PLACE_OF_MAXIMUM = auto()
    PLACE_OF_MINIMUM = auto()
    QUANTILE = auto()
    LOGICAL = auto()  # whether any or all values are true
    PICK = auto()  # one of the values, or the distinct ones
    OTHER = auto()


class Aggregate(NamedTuple):
    name: str  # as a message says it
    kind: Reduction = Reduction.OTHER


SOME_AGGREGATE = Aggregate("aggregate")
ROW_COUNT = Aggregate("count", Reduction.COUNT)
_POINTS = ("minimum", "median", "quantile", "mean")
_PLACES = (Reduction.PLACE_OF_MAXIMUM, Reduction.PLACE_OF_MINIMUM)


def describe(statistic: Aggregate, column: str | None, keys: tuple[str, ...]) -> str:
    text = f"the {statistic.name}"
    if column and is_known(column):
        text += f" of `{column}`"
    if keys and keys != (column,):
        named = all(map(is_known, keys))
        text += f" by {', '.join(f'`{key}`' for key in keys) if named else 'group'}"
    return text


def learned(
    m: Machine, table: Table, name: str | None, statistic: Aggregate, keys: tuple[str, ...]
) -> Column:
    """One column's statistic; `name` is None for the columns that have none."""
    if entity_in(keys):  # what was taken of an entity's own rows goes into its one row again
        table = _without_statistics_by(keys, table, name)
    column = table.columns[name] if name is not None else table.rest or Column()
    if timing.is_point_in_time(table, keys):  # no other row has a part in it
        result = Column(column.marks, frozenset({new_symbol()}))
    else:
        result = _statistic(m, table, name, statistic, keys)
    of_times = name is not None and timing.is_moment(name, column)
    if name is not None and statistic.name == "maximum":
        result = result._replace(time=timing.greatest(table, name, keys))
    elif of_times and not keys and statistic.name in _POINTS:
        result = result._replace(time=Time.unknown(MOMENT, new_symbol()))
    if not keys:
        return result
    # The first event stays the first, and what each event repeats of its entity stays the same.
    unchanging = statistic.name in ("first", "mode") or (statistic.name == "minimum" and of_times)
    repeated = statistic.kind in (Reduction.EXTREME, Reduction.PICK) and not of_times
    if statistic.kind is Reduction.EXTREME and timing.is_of_events(table, column):
        repeated = False
    silent = statistic is SOME_AGGREGATE or unchanging or (repeated and table.hints.events)
    return timing.summarised(m, table, name or "", result, keys, "" if silent else statistic.name)


def _without_statistics_by(keys: tuple[str, ...], table: Table, name: str | None) -> Table:
    if name is None:
        return table
    column = table.columns[name]
    own = {use for use in lineage(of_kind(column.marks, Kind.STATISTIC)) if use.step.keys == keys}
    return table.assign({name: column._replace(marks=column.marks - own)}) if own else table


def _statistic(
    m: Machine, table: Table, name: str | None, statistic: Aggregate, keys: tuple[str, ...]
) -> Column:
    column = table.columns[name] if name is not None else table.rest or Column()
    kind = statistic.kind
    counts = kind is Reduction.COUNT
    offset = kind is Reduction.EXTREME and not keys and _is_time(name, column)
    predicted = column.form in (Form.CLASSES, Form.SCORES, Form.THRESHOLDED)
    categories = kind is Reduction.DISTINCT_COUNT and not keys
    if kind in (Reduction.LOGICAL, Reduction.PICK) or offset or predicted or categories:
        return Column(column.marks, column.bases if keys else frozenset())
    traits = Trait.GROUPED if keys else Trait.NONE
    if counts:
        traits |= Trait.COUNT
    if keys and kind is Reduction.MEAN:
        traits |= Trait.UNSMOOTHED
    if entity_in(keys):
        traits |= Trait.PER_ENTITY
    if is_far(m):
        traits |= Trait.FAR
    if counts and keys:
        reads, kept = frozenset[str](), NO_MARKS
    else:
        reads, kept = (
            EVERY_COLUMN if name is None else table.only(name, column).identity(),
            column.marks,
        )
    if name is None and not table.columns and len(column.bases) == 1 and table.array:
        reads = column.bases
    if not counts and reads != EVERY_COLUMN:  # to go by a column is to read it too
        one_class = class_of(table.rows)
        reads |= {*keys, *([str(one_class.axis)] if one_class else [])}
    title = describe(statistic, None if counts and keys != (name,) else name, keys)
    marks = kept | m.learn(Kind.STATISTIC, title, table.rows, None, traits, reads, keys)
    form = Form.TIMES if kind is Reduction.EXTREME and _is_time(name, column) else Form.PLAIN
    return Column(marks, frozenset({new_symbol()} if keys else ()), form)


def _is_time(name: str | None, column: Column) -> bool:
    return column.form is Form.TIMES or (
        name is not None and is_known(name) and may_hold_times(name)
    )


def reduce(m: Machine, table: Table, statistic: Aggregate, keys: tuple[str, ...] = ()) -> Table:
    """The statistic of each column."""
    # A quantile of errors is the width of an interval or an outlier's limit, and no score.
    if statistic.kind is not Reduction.QUANTILE and (
        scored := scoring.hand_written_score(m, table)
    ):
        return scored
    if table.row_scope:
        return across(table, statistic)
    if table.rows is NOWHERE or table.grain == ():
        if statistic.kind in _PLACES:
            return table.map(lambda column: column._replace(marks=picked(m, column.marks)))
        marks = ranked(m, table.all_marks()) if statistic.kind is Reduction.EXTREME else NO_MARKS
        return table.computed(marks)
    keys = keys or table.group
    columns = {
        name: learned(m, table, name, statistic, keys)
        for name in table.columns
        if name not in keys or table.name
    }
    rest = table.rest and learned(m, table, None, statistic, keys)
    return summary(m, table, columns, rest, keys)


def reduce_column(m: Machine, table: Table, name: str, statistic: Aggregate) -> Table:
    """The statistic of one column, by the table's groups."""
    column = learned(m, table, name, statistic, table.group)
    return summary(m, table, {name: column}, None, table.group)


def pooled(m: Machine, marks: Marks, statistic: Aggregate) -> Marks:
    """The least of each part's minimum is one statistic, of all their rows."""
    uses = of_kind(marks, Kind.STATISTIC)
    own = {use for use in uses if use.rows is NOWHERE and not use.step.keys}
    parts = dict.fromkeys(
        symbolic(use.step.rows) for use in sorted(own, key=lambda u: u.step.serial)
    )
    if len(parts) < 2:
        return marks
    reads = frozenset[str]().union(*(use.step.reads for use in own))
    name = describe(statistic, None, ())
    return marks - own | m.learn(Kind.STATISTIC, name, union(parts), reads=reads)


def summary(
    m: Machine, table: Table, columns: dict[str, Column], rest: Column | None, keys: tuple[str, ...]
) -> Table:
    result = Table(table.rows, columns, rest, grain=keys)
    result.dropped, result.certainty, result.dialect = table.dropped, table.certainty, table.dialect
    result.hints, result.caveats = one_row_each(m, table, keys), table.caveats
    return timing.dated(m, result, result.all_marks()) if keys and not table.row_scope else result


def one_row_each(m: Machine, table: Table, keys: tuple[str, ...]) -> RowHints:
    """What is known of rows that are now one for each value of `keys`."""
    known = [key for key in keys if is_known(key)]
    time = next((key for key in known if may_hold_times(key)), None)
    entity = entity_in(keys)
    hints = RowHints(unique=keys, joined=table.hints.joined)
    if time:
        text = f"the rows are aggregated by `{time}`"
        hints = hints._replace(time=table.hints.time or Evidence(Basis.CODE, text, time, m.here))
    if entity and time:
        text = f"each `{entity}` has a row for each `{time}`"
        hints = hints._replace(entities=Evidence(Basis.CODE, text, entity, m.here))
    return hints


def as_own_rows(summary: Table) -> Table:
    """A summary for a table with one row for each group, which so learns only of its own rows."""
    statistics = of_kind(summary.all_marks(), Kind.STATISTIC)
    own = {use for use in statistics if use.rows is NOWHERE and use.step.keys}
    return summary.replace(grain=None).map(lambda column: column._replace(marks=column.marks - own))


def across(table: Table, statistic: Aggregate = SOME_AGGREGATE) -> Table:
    """A statistic of each row's own values, which learns nothing from other rows."""
    if statistic.kind is Reduction.PLACE_OF_MAXIMUM and predicts(table):
        return table.collapsed().computed(form=Form.CLASSES)
    if statistic.kind is Reduction.LOGICAL:
        tests = frozenset(column.test for column in table.every_column())
        test = (side(By.VALUE, (statistic, tests)),) if all(tests) else ()
        return table.collapsed().map(lambda column: column._replace(test=test))
    adds_up = statistic.kind in (Reduction.MEAN, Reduction.SUM)
    votes = adds_up and table.merged().form in (Form.CLASSES, Form.THRESHOLDED)
    result = table.collapsed().computed(form=Form.PLAIN if votes else None)
    if table.rest is None and table.certainty is Certainty.ALL:
        return result.map(lambda column: column._replace(bases=table.merged().bases))
    return result


def broadcast(m: Machine, table: Table, result: Table) -> Table:
    """A summary put back into the rows that it was taken from."""
    if result.grain is None:
        return result.replace(group=table.group, row_scope=table.row_scope)

    def back(column: Column) -> Column:
        return Column(m.applied(column.marks, table.rows), frozenset({new_symbol()}))

    placed = result.map(back)
    return table.replace(columns=placed.columns, rest=placed.rest, dropped=placed.dropped)
