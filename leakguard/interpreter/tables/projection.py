"""Choosing, dropping and renaming columns, by name or by place."""

from __future__ import annotations

from dataclasses import replace

from leakguard.interpreter.domain.containers import OtherColumns, Seq, names_in
from leakguard.interpreter.domain.marks import Mark, Marks, of_kind, without_kind
from leakguard.interpreter.domain.symbols import is_known, new_symbol, place_name, place_of
from leakguard.interpreter.domain.table import (
    DUMMIES,
    EVERY_PAIR,
    Certainty,
    Column,
    Table,
    merge_columns,
)
from leakguard.interpreter.domain.unknowns import Number
from leakguard.interpreter.domain.values import UNSET, Const, Machine, SliceValue, Value, constant
from leakguard.model.events import Kind, Trait, Use

_MOST_PLACES = 40


def by_position(m: Machine, table: Table, key: Value) -> Table:
    """Columns by position, which says nothing about their names."""
    if isinstance(key, SliceValue) and key.whole:
        return table
    place = constant(key)
    if table.rest is not None and (trimmed := _by_added_columns(table, key)):
        return trimmed
    if place is None or (table.name and not key.all_marks()):
        # What was taken for one column has several, and which are left is not known.
        return table.uncertain() if isinstance(key, SliceValue) else table
    if exactly := _counted_out(table, key):
        return exactly
    if isinstance(place, int) or (isinstance(key, Number) and not key.marks):
        name = place_name(key.text().strip("\0"))
        own = table.rest is not None and table.certainty is Certainty.ALL and not table.dropped
        column = table.merged()._replace(bases=frozenset({name if own else new_symbol()}))
        return table.only(name, column.computed())
    return _selected_by(table.uncertain(), key.all_marks())


def _counted_out(table: Table, key: Value) -> Table | None:
    """The columns at literal places, where those can be told apart from the others."""
    place = constant(key)
    if isinstance(key, SliceValue):
        bounds = [constant(bound) for bound in (key.lower, key.upper, key.step)]
    else:
        bounds = [place, place + 1 or None, None] if isinstance(place, int) else [UNSET]
    if (
        table.certainty is not Certainty.ALL
        or bounds[-1]
        or not all(isinstance(b, int | None) for b in bounds)
    ):
        return None
    if table.rest is None:
        counted = all(place_of(name) is not None for name in table.unnamed)
        names = list(table.columns)[slice(*bounds)] if counted else []
        return (
            table.replace(columns={name: table.columns[name] for name in names}) if names else None
        )
    start, end = bounds[0] or 0, bounds[1]
    if table.dropped or start < 0 or not isinstance(key, SliceValue):
        return None
    marks = table.merged().marks
    if end is None:  # whatever else it holds, it holds the last column
        last = {place_name(-1): Column(marks, frozenset({place_name(-1)}))}
        return table.uncertain(Certainty.NAMED).replace(columns=last, rest=Column(marks))
    if -_MOST_PLACES <= end < 0 and start <= _MOST_PLACES and not table.columns:
        return table.replace(dropped=frozenset(map(place_name, range(end, start))))
    names = [place_name(each) for each in range(start, min(end, start + _MOST_PLACES + 1))]
    if not 0 < len(names) <= _MOST_PLACES:
        return None
    return table.replace(
        columns={name: Column(marks, frozenset({name})) for name in names}, rest=None
    )


def _by_added_columns(table: Table, key: Value) -> Table | None:
    """Columns that the program added stand last, after however many the source has."""
    added = [name for name, column in table.columns.items() if name not in column.bases]
    end = constant(key.upper) if isinstance(key, SliceValue) else None
    if constant(key) == -1 and added:
        return table.select(added[-1:])
    if not isinstance(end, int) or not added or not all(map(is_known, added)):
        return None
    return table.drop(added if end > 0 else added[end:]).uncertain()


def _selected_by(table: Table, marks: Marks) -> Table:
    if table.grain is not None:
        return table.computed(marks) if marks else table
    uses = set()
    for use in of_kind(marks, Kind.SELECTION, Kind.CHOICE, Kind.STATISTIC):
        step = use.step
        if step.kind is Kind.STATISTIC and step.keys and Trait.COUNT not in step.traits:
            # Columns that are ranked by a statistic per category, as by information value.
            step = replace(step, kind=Kind.SELECTION)
        if step.kind is not Kind.STATISTIC:
            uses.add(Use(step, table.rows, step.site))
    return table.replace(marks=table.marks | uses) if uses else table


def columns(m: Machine, table: Table, key: Value) -> Table:
    """Columns by name."""
    marks = key.all_marks()
    if isinstance(key, SliceValue):
        return table if key.whole else table.uncertain()
    if not isinstance(key, Seq):
        if key.known_table():
            return _selected_by(table.uncertain(), marks)
        if table.grain is not None:
            table = for_column(table, key.text())
        picked = table.select([key.text()])
        if not (isinstance(key, Const) and key.known):
            picked.certainty = Certainty.NONE
        return _selected_by(picked, marks)
    names, certain = names_in(key)
    unnamed = [name for name in names if not is_known(name) and name not in table.columns]
    if len(unnamed) > 8:  # each would be compared with every column, to the same end
        names = [*(name for name in names if is_known(name) or name in table.columns), new_symbol()]
    others = next((item for item in key.items if isinstance(item, OtherColumns)), None)
    if table.grain is not None and len(names) == 1:
        table = for_column(table, names[0])
    if others is None:
        picked = table.select(names)
        if not names:
            guess = m.assume("a list of columns that cannot be seen may name any of them")
            picked = table.uncertain().with_caveats(guess)
        elif certain:  # a list that is spelled out overrides whatever ranked the columns before
            picked.marks = without_kind(picked.marks, Kind.SELECTION)
        else:
            picked.certainty = Certainty.NONE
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
    picked.certainty = table.certainty if whole else Certainty.NONE
    return _selected_by(picked, marks)


def for_column(summary: Table, name: str) -> Table:
    """Of a table of correlations, those with one column."""

    def named(mark: Mark) -> Mark:
        if not (isinstance(mark, Use) and mark.step.reads == EVERY_PAIR):
            return mark
        title = f"correlation with `{name}`" if is_known(name) else mark.step.name
        return mark._replace(step=replace(mark.step, name=title, reads=frozenset({name})))

    return summary.map(lambda column: column._replace(marks=frozenset(map(named, column.marks))))


def column_names(table: Table) -> Seq:
    selections = of_kind(table.all_marks(), Kind.SELECTION)
    names: list[Value] = [Const(name) for name in table.columns]
    if table.rest is not None or table.certainty is Certainty.NONE:
        excluded = table.dropped | frozenset(table.columns)
        names.append(OtherColumns(excluded, all_of_them=table.certainty is Certainty.ALL))
    return Seq(names, exact=table.certainty > Certainty.NONE, marks=selections)


def dropped(table: Table, key: Value) -> Table:
    names, certain = names_in(key)
    if isinstance(key, Seq) and any(isinstance(item, OtherColumns) for item in key.items):
        return _selected_by(table.uncertain(), key.all_marks())
    # Of a list whose items may be absent, the usual reason is a check that the column exists.
    result = table.drop(names)
    return _selected_by(result if certain else result.uncertain(), key.all_marks())


def renamed(table: Table, key: Value) -> Table:
    """All columns named anew, in order."""
    names, certain = names_in(key)
    if table.grain and isinstance(key, Seq):
        old = [column for name, column in table.columns.items() if name not in table.grain]
        new = [name for name in names if name not in table.grain]
        if certain and table.rest is None and len(old) == len(new):
            return table.replace(columns=dict(zip(new, old, strict=True)))
        values = merge_columns(c for name, c in table.columns.items() if name not in table.grain)
        if table.rest:
            values = merge_columns([values, table.rest])
        keys = {name: Column(bases=frozenset({name})) for name in names if name in table.grain}
        return table.replace(
            columns=dict.fromkeys(names, values) | keys, rest=None if certain else values
        )
    if not (isinstance(key, Seq) and certain):
        unchanged = isinstance(key, Seq) and table.columns.keys() <= set(names)
        return table if unchanged else _renamed_somehow(table)
    if table.rest is None and (set(names) == table.columns.keys()):
        return table
    table.mention(names)
    if table.rest is None and len(names) == len(table.columns) and table.certainty is Certainty.ALL:
        return table.replace(columns=dict(zip(names, table.columns.values(), strict=True)))
    merged = table.merged()
    fresh = {
        name: table.columns.get(name) or Column(merged.marks, frozenset({name}), merged.form)
        for name in names
    }
    return table.replace(columns=fresh, rest=None, dropped=frozenset())


def _renamed_somehow(table: Table) -> Table:
    """The columns keep their marks, but may now answer to any name."""
    if not (table.columns or table.dropped or any(s.mentioned for s in table.rows.sources)):
        return table
    merged = table.merged()
    rest = Column(merged.marks, frozenset({new_symbol()}), merged.form)
    return table.replace(rest=table.rest or rest).uncertain()


def dummies(table: Table, names: Value | None) -> Table:
    """One-hot columns in place of the columns `names`, or of those that hold categories."""
    if table.name:
        return table.only(table.name + new_symbol(), table.merged().computed())
    if names:
        listed = names_in(names)[0]
        return table.drop(listed).assign(
            {name + new_symbol(): table.column(name) for name in listed}
        )
    return table.replace(dropped=table.dropped | {DUMMIES})
