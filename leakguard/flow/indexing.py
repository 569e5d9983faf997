"""Reading and writing parts of a table by key."""

from __future__ import annotations

from leakguard.events import Kind, Step, Trait, Use
from leakguard.flow import blending, cutting
from leakguard.flow.containers import Others, Seq, names_in
from leakguard.flow.joining import Either
from leakguard.flow.machine import Machine, of_kind, without_kind
from leakguard.flow.masks import SetAt
from leakguard.flow.rows import NOWHERE, By, RowSet, union
from leakguard.flow.symbols import is_known, new_symbol
from leakguard.flow.table import (
    EVERY_PAIR,
    Column,
    Form,
    Marks,
    Sure,
    Table,
    merge_columns,
)
from leakguard.flow.unknowns import Mask, Number, Unknown
from leakguard.flow.values import UNSET, Const, SliceValue, Value, constant

_NAN = "\0numpy.nan\0"


def _names_columns(table: Table, key: Value) -> bool:
    """Whether `table[key]` picks columns rather than rows."""
    if isinstance(key, Either):
        key = key.options[0]
    if isinstance(key, Const):
        return isinstance(key.value, str)
    if isinstance(key, Seq):
        return not any(
            isinstance(item, Number) or ((rows := item.known_table()) and rows.grain is None)
            for item in key.items
            if not any(isinstance(constant(other), str) for other in key.items[-1:] + key.items[:1])
        ) and not (table.array and all(isinstance(constant(item), int) for item in key.items))
    if isinstance(key, SliceValue | Number | Mask):
        return False
    index = key.known_table()
    if index is not None:
        by_name = (index.grain is not None or bool(index.within_row)) and not table.array
        return by_name and table.grain is None and index.merged().form is not Form.POSITIONS
    unseen = all(source.opaque for source in table.rows.sources) and not table.columns
    return not (table.array or unseen or (table.name and is_known(table.name)))


def get(m: Machine, table: Table, key: Value) -> Table:
    if (
        isinstance(key, Seq)
        and key.fixed
        and not isinstance(constant(key.items[0] if key.items else key), str)
    ):
        return at(m, table, key, by_label=False)
    index = key.known_table()
    if index and table.grain is not None:
        return _look_up(m, table, key, index)
    if _names_columns(table, key):
        return columns(m, table, key)
    return cutting.pick(m, table, key)


def _look_up(m: Machine, summary: Table, key: Value, index: Table) -> Table:
    alike = index.grain is not None and index.grain == summary.grain
    column = index.merged()
    if column.form is Form.POSITIONS or (
        alike and (column.test or (summary.grain and index.rows != summary.rows))
    ):
        return cutting.pick(m, summary, key)
    return blending.blend(m, summary, key)


def at(m: Machine, table: Table, key: Value, *, by_label: bool) -> Table:
    """`table.loc[key]`, `table.iloc[key]` or `array[rows, columns]`."""
    if not (isinstance(key, Seq) and key.fixed and key.items):
        return _rows(m, table, key)
    rows, *others = key.items
    for other in others[:1] + others[1:][-1:]:
        if (
            (index := other.known_table())
            and index.merged().form is Form.POSITIONS
            and index.rows.cuts
        ):
            table = cutting.pick(m, table, other)  # a matrix whose samples are its columns
            continue
        table = columns(m, table, other) if by_label else placed(m, table, other)
    return _rows(m, table, rows)


def _rows(m: Machine, table: Table, key: Value) -> Table:
    if table.grain is not None:
        index = key.known_table()
        if index:
            return _look_up(m, table, key, index)
        if isinstance(constant(key), str):
            return _for_column(table, key.text())
        return table.computed(key.all_marks()) if table.grain == () else cutting.pick(m, table, key)
    return cutting.pick(m, table, key)


def placed(m: Machine, table: Table, key: Value) -> Table:
    """Columns by position, which says nothing about their names."""
    if isinstance(key, SliceValue) and key.whole:
        return table
    place = constant(key)
    if table.rest is not None and (trimmed := _by_added_columns(table, key)):
        return trimmed
    if place is None or (table.name and not key.all_marks()):
        return table
    if exactly := _counted_out(table, key):
        return exactly
    if isinstance(place, int) or (isinstance(key, Number) and not key.marks):
        name = _place_name(key.text().strip("\0"))
        own = table.rest is not None and table.sure is Sure.ALL and not table.dropped
        column = table.merged()._replace(bases=frozenset({name if own else new_symbol()}))
        return table.only(name, column.computed())
    return _selected_by(table.unsure(), key.all_marks())


def _place_name(place: object) -> str:
    return f"\0place {place}\0"


def _counted_out(table: Table, key: Value) -> Table | None:
    """The columns at literal places, where those can be told apart from the others."""
    place = constant(key)
    if isinstance(key, SliceValue):
        bounds = [constant(bound) for bound in (key.lower, key.upper, key.step)]
    else:
        bounds = [place, place + 1 or None, None] if isinstance(place, int) else [UNSET]
    if (
        table.sure is not Sure.ALL
        or bounds[-1]
        or not all(isinstance(b, int | None) for b in bounds)
    ):
        return None
    if table.rest is None:
        counted = all(name.startswith("\0place") for name in table.unnamed)
        names = list(table.columns)[slice(*bounds)] if counted else []
        return table.but(columns={name: table.columns[name] for name in names}) if names else None
    start, end = bounds[0] or 0, bounds[1]
    if table.dropped or start < 0 or not isinstance(key, SliceValue):
        return None
    marks = table.merged().marks
    if end is None:  # whatever else it holds, it holds the last column
        last = {_place_name(-1): Column(marks, frozenset({_place_name(-1)}))}
        return table.unsure(Sure.NAMED).but(columns=last, rest=Column(marks))
    names = [_place_name(each) for each in range(start, min(end, start + 41))]
    if not 0 < len(names) <= 40:
        return None
    return table.but(columns={name: Column(marks, frozenset({name})) for name in names}, rest=None)


def _by_added_columns(table: Table, key: Value) -> Table | None:
    """Columns that the program added stand last, after however many the source has."""
    added = [name for name, column in table.columns.items() if name not in column.bases]
    end = constant(key.upper) if isinstance(key, SliceValue) else None
    if constant(key) == -1 and added:
        return table.select(added[-1:])
    if not isinstance(end, int) or not added or not all(map(is_known, added)):
        return None
    return table.drop(added if end > 0 else added[end:]).unsure()


def _selected_by(table: Table, marks: Marks) -> Table:
    if table.grain is not None:
        return table.computed(marks)
    uses = set()
    for use in marks:
        step = use.step if isinstance(use, Use) else None
        if step and step.kind is Kind.STATISTIC and step.keys and Trait.COUNT not in step.traits:
            # Columns that are ranked by a statistic per category, as by information value.
            step = Step(
                Kind.SELECTION,
                step.name,
                step.site,
                step.rows,
                reads=step.reads,
                serial=step.serial,
            )
        if step and step.kind in (Kind.SELECTION, Kind.CHOICE):
            uses.add(Use(step, table.rows, step.site))
    return table.but(marks=table.marks | uses) if uses else table


def columns(m: Machine, table: Table, key: Value) -> Table:
    """Columns by name."""
    marks = key.all_marks()
    if isinstance(key, SliceValue):
        return table if key.whole else table.unsure()
    if not isinstance(key, Seq):
        if key.known_table():
            return _selected_by(table.unsure(), marks)
        if table.grain is not None:
            table = _for_column(table, key.text())
        picked = table.select([key.text()])
        if not (isinstance(key, Const) and key.known):
            picked.sure = Sure.NONE
        return _selected_by(picked, marks)
    names, certain = names_in(key)
    unnamed = [name for name in names if not is_known(name) and name not in table.columns]
    if len(unnamed) > 8:  # each would be compared with every column, to the same end
        names = [*(name for name in names if is_known(name) or name in table.columns), new_symbol()]
    others = next((item for item in key.items if isinstance(item, Others)), None)
    if table.grain is not None and len(names) == 1:
        table = _for_column(table, names[0])
    if others is None:
        picked = table.select(names)
        if not names:
            picked = table.unsure()
        elif certain:  # a list that is spelled out overrides whatever ranked the columns before
            picked.marks = without_kind(picked.marks, Kind.SELECTION)
        else:
            picked.sure = Sure.NONE
        return _selected_by(picked, marks)
    # Columns that were unnamed when the list was made, and have been changed since.
    changed = [
        name
        for name, column in table.columns.items()
        if name not in others.excluded and (name in column.bases or not is_known(name))
    ]
    picked = table.select(dict.fromkeys([*names, *changed]))
    picked.rest = table.rest
    picked.dropped = table.dropped | others.excluded
    whole = others.all_of_them and key.contents.exact and all(map(is_known, others.excluded))
    picked.sure = table.sure if whole else Sure.NONE
    return _selected_by(picked, marks)


def _for_column(summary: Table, name: str) -> Table:
    """Of a table of correlations, those with one column."""

    def named(mark: object) -> object:
        if not (isinstance(mark, Use) and mark.step.reads == EVERY_PAIR):
            return mark
        step = mark.step
        title = f"correlation with `{name}`" if is_known(name) else step.name
        return mark._replace(
            step=Step(step.kind, title, step.site, step.rows, reads=frozenset({name}))
        )

    return summary.map(lambda c: c._replace(marks=frozenset(map(named, c.marks))))  # type: ignore[arg-type]


def column_names(table: Table) -> Seq:
    selections = of_kind(table.all_marks(), Kind.SELECTION)
    names: list[Value] = [Const(name) for name in table.columns]
    if table.rest is not None or table.sure is Sure.NONE:
        excluded = table.dropped | frozenset(table.columns)
        names.append(Others(excluded, all_of_them=table.sure is Sure.ALL))
    return Seq(names, exact=table.sure > Sure.NONE, marks=selections)


def dropped(table: Table, key: Value) -> Table:
    names, certain = names_in(key)
    if isinstance(key, Seq) and any(isinstance(item, Others) for item in key.items):
        return _selected_by(table.unsure(), key.all_marks())
    # Of a list whose items may be absent, the usual reason is a check that the column exists.
    result = table.drop(names)
    return _selected_by(result if certain else result.unsure(), key.all_marks())


def renamed(table: Table, key: Value) -> Table:
    """All columns named anew, in order."""
    names, certain = names_in(key)
    if table.grain and isinstance(key, Seq):
        values = merge_columns(c for name, c in table.columns.items() if name not in table.grain)
        if table.rest:
            values = merge_columns([values, table.rest])
        keys = {name: Column(bases=frozenset({name})) for name in names if name in table.grain}
        return table.but(
            columns=dict.fromkeys(names, values) | keys, rest=None if certain else values
        )
    if not (isinstance(key, Seq) and certain):
        unchanged = isinstance(key, Seq) and table.columns.keys() <= set(names)
        return table if unchanged else _renamed_somehow(table)
    if table.rest is None and (set(names) == table.columns.keys()):
        return table
    table.mention(names)
    if table.rest is None and len(names) == len(table.columns) and table.sure is Sure.ALL:
        return table.but(columns=dict(zip(names, table.columns.values(), strict=True)))
    merged = table.merged()
    fresh = {
        name: table.columns.get(name) or Column(merged.marks, frozenset({name}), merged.form)
        for name in names
    }
    return table.but(columns=fresh, rest=None, dropped=frozenset())


def _renamed_somehow(table: Table) -> Table:
    """The columns keep their marks, but may now answer to any name."""
    if not (table.columns or table.dropped or any(s.mentioned for s in table.rows.sources)):
        return table
    merged = table.merged()
    rest = Column(merged.marks, frozenset({new_symbol()}), merged.form)
    return table.but(rest=table.rest or rest).unsure()


def put(m: Machine, table: Table, key: Value, value: Value) -> Table:
    if (
        isinstance(key, Seq)
        and key.fixed
        and key.items
        and not isinstance(constant(key.items[0]), str)
    ):
        return put_at(m, table, key, value, by_label=False)
    if type(key) is Unknown and not key.became and not table.array:
        return assigned(m, table, key, value)
    if _names_columns(table, key) or (not table.array and isinstance(constant(key), int)):
        return assigned(m, table, key, value)
    return _written(m, table, key, None, value)


def put_at(m: Machine, table: Table, key: Value, value: Value, *, by_label: bool) -> Table:
    if not (isinstance(key, Seq) and key.fixed and len(key.items) > 1):
        return _written(m, table, key, None, value)
    rows, names = key.items[0], key.items[1]
    named = by_label and not isinstance(names, SliceValue)
    if named and isinstance(rows, SliceValue) and rows.whole:
        return assigned(m, table, names, value)
    return _written(m, table, rows, names if named else None, value)


def assigned(m: Machine, table: Table, key: Value, value: Value) -> Table:
    """Whole columns replaced or added."""
    origin = value.known_table() or (value.table(m) if isinstance(value, Seq | Unknown) else None)
    if table.rows is NOWHERE and origin and origin.rows is not NOWHERE:
        table = origin.but(columns=table.columns, rest=None, dropped=frozenset(), within_row=False)
        table.array, table.sure = False, Sure.ALL
    names = names_in(key)[0] if isinstance(key, Seq) else [key.text()]
    by_name = origin is not None and origin.name is None and isinstance(key, Seq)

    def column_for(name: str) -> Column:
        if origin is None:
            flag = None if value.text() == _NAN else constant(value)
            flags = () if flag is UNSET else ((table.rows, flag),)
            marks = blending.as_column(m, table, Column(value.all_marks()), None).marks
            return Column(marks, frozenset(() if flags else {new_symbol()}), flags=flags)
        if by_name and (name in origin.columns or origin.rest):
            found = origin.column(name)
        else:
            found = origin.merged()
            if origin.name is None:
                found = found._replace(bases=frozenset({name}))
        found = blending.as_column(m, table, found, origin)
        return found if found.bases else found._replace(bases=frozenset({new_symbol()}))

    result = table.assign({name: column_for(name) for name in names})
    if origin:
        result.hints = table.hints.plus(origin.hints)
        result.marks |= (
            of_kind(origin.marks, Kind.SELECTION) if origin.name is None else frozenset()
        )
        if isinstance(key, Seq) and any(isinstance(item, Others) for item in key.items):
            others = origin.rest or origin.merged()
            marks = blending.as_column(m, table, others, origin).marks
            result.rest = table.rest and table.rest.plus(marks)
    return result


def _written(m: Machine, table: Table, rows: Value, key: Value | None, value: Value) -> Table:
    """Some rows of the columns `key`, or of all columns, overwritten."""
    origin = value.known_table()
    index = rows.known_table()
    if table.rows is NOWHERE:
        source = origin if origin and origin.grain is None else None
        if source is None:
            return (
                table.computed(value.all_marks())
                if table.rest
                else table.but(rest=Column(value.all_marks()))
            )
        whole = source.rows.without(By.FOLD) if index or source.within_row else source.rows
        table = table.but(rows=whole, grain=None, hints=source.hints, rest=table.rest or Column())
    elif (
        origin
        and origin.grain is None
        and table.array
        and not table.columns
        and not origin.rows.within(table.rows)
    ):
        table = table.but(rows=union([table.rows, origin.rows.without(By.FOLD)]))
    target = cutting.pick(m, table, rows)
    new = blending.as_column(
        m, target, origin.merged() if origin else Column(value.all_marks()), origin
    )
    if index and index.merged().test and value.text() != _NAN:
        # A limit that decides which rows change is applied too, unless they are to be dropped.
        new = new.plus(of_kind(index.merged().marks, Kind.STATISTIC, Kind.CHOICE))
    cut_by_hand = index is not None and index.merged().form is Form.THRESHOLDED and origin is None

    numbered = index is not None and isinstance(value, Number) and bool(value.counter)
    # A column of fold numbers keeps the folds, for a later mask to take them out again.
    own = [cut for cut in target.rows.cuts - table.rows.cuts if cut.by is By.FOLD and numbered]
    flags: tuple[tuple[RowSet, object], ...] = tuple((target.rows, cut) for cut in own[:1])
    if (
        index
        and index.merged().form is Form.POSITIONS
        and constant(value) is not UNSET
        and not flags
    ):
        flags = ((target.rows, SetAt(constant(value))),)

    def overwritten(old: Column, *, made: bool = False) -> Column:
        form = new.form if origin and origin.grain is None else old.form
        marks = (
            old.marks | new.marks | (index.merged().marks if index and cut_by_hand else frozenset())
        )
        bases = old.bases
        if index and index.merged().test and made:
            # A column of constants, set by conditions, is computed from what they read.
            bases |= (index.merged().bases | new.bases) or {new_symbol()}
        return Column(marks, bases, Form.THRESHOLDED if cut_by_hand else form, (), flags)

    if key is None:
        result = table.map(overwritten)
    else:
        names = names_in(key)[0]
        olds = {name: table.column(name) for name in names}
        result = table.assign(
            {
                name: overwritten(old, made=name not in old.bases and origin is None)
                for name, old in olds.items()
            }
        )
    if origin:
        result.hints = table.hints.plus(origin.hints)
    return result
