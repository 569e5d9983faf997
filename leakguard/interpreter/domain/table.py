"""What is known about a frame, an array or a column: its rows, and what each column depends on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from enum import Enum, IntEnum, auto
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple, final

from leakguard.interpreter.domain.marks import (
    NO_MARKS,
    Mark,
    Marks,
    pooled_predictions,
    without_kind,
)
from leakguard.interpreter.domain.rows import NOWHERE, Cut, RowSet, Source, symbolic
from leakguard.interpreter.domain.symbols import (
    is_blank,
    is_known,
    may_equal,
    moves_of,
    new_symbol,
    tick,
)
from leakguard.interpreter.domain.times import Time
from leakguard.model.events import (
    Assumption,
    Caveats,
    Evidence,
    Gap,
    Kind,
    Prediction,
    Score,
    Trait,
    Use,
)

EVERY_COLUMN = frozenset({"\0*\0"})  # what a step reads when it is taken of each unnamed column
EVERY_PAIR = frozenset({"\0**\0"})  # what correlations read until one column's are picked
DUMMIES = "\0dummies\0"  # among the dropped, it stands for columns that dummies have replaced
SOME_TYPES = "\0types\0"  # among the dropped, it stands for columns that their type has left out
IS_MISSING = "\0missing\0"  # ends the name of a raw column of which only the gaps are read
_MOST_UNNAMED = 48
_MARKS = attrgetter("marks")


class Form(Enum):
    PLAIN = auto()
    CLASSES = auto()  # predicted classes
    SCORES = auto()  # predicted probabilities or margins
    THRESHOLDED = auto()  # classes cut from scores by the program
    HITS = auto()  # whether each prediction is right
    RESIDUALS = auto()  # errors with their signs, whose mean is no score
    ERRORS = auto()  # how far each prediction is off
    RECODED = auto()  # several of its raw values may have become one
    NOISE = auto()
    POSITIONS = auto()
    TIMES = auto()


class Certainty(IntEnum):
    """Which of a table's columns are certainly in it, and not just possibly."""

    NONE = 0
    NAMED = 1
    ALL = 2


class Column(NamedTuple):
    marks: Marks = NO_MARKS
    bases: frozenset[str] = frozenset()  # the raw columns of the same row that it is computed from
    form: Form = Form.PLAIN
    test: tuple[Cut, ...] = ()  # as a mask, the rows that it keeps; the first cut says it all
    flags: tuple[tuple[RowSet, object], ...] = ()  # the rows in which it is a known constant
    time: Time | None = None  # how it follows from other times

    def plus(self, marks: Marks) -> Column:
        return Column(self.marks | marks, self.bases, self.form, self.test, self.flags, self.time)

    def computed(self, marks: Marks = NO_MARKS, form: Form | None = None) -> Column:
        return Column(self.marks | marks, self.bases, form or self.form)


def merge_columns(columns: Iterable[Column]) -> Column:
    """One column that depends on all of these."""
    given = [*columns]
    if len(given) < 2:
        return given[0] if given else Column()
    marks, bases, forms, *_ = zip(*given, strict=True)
    form = forms[0] if forms.count(forms[0]) == len(forms) else Form.PLAIN
    return Column(NO_MARKS.union(*set(marks)), frozenset().union(*bases), form)


class Order(Enum):
    """How the rows stand in time."""

    AS_GIVEN = auto()  # taken to be oldest first
    OLDEST_FIRST = auto()
    NEWEST_FIRST = auto()
    UNKNOWN = auto()

    def reversed(self) -> Order:
        """A file is often reversed because it starts with the newest row, so that shows nothing."""
        for pair in ((Order.AS_GIVEN, Order.UNKNOWN), (Order.OLDEST_FIRST, Order.NEWEST_FIRST)):
            if self in pair:
                return pair[self is pair[0]]
        return self


class FileShare(Enum):
    """How much of an image, a scan or a recording one row is."""

    WHOLE = auto()
    PIECE = auto()
    VERSIONS = auto()  # several, each computed from the whole, one below another


class RowHints(NamedTuple):
    """What the code has shown about a table's rows."""

    time: Evidence | None = None
    entities: Evidence | None = None
    shuffled: bool = False
    permutation: Hashable = None  # tells apart the shuffles that are known to differ
    order: Order = Order.AS_GIVEN
    sorted_by_raw: str | None = None  # the column, as it was read, that the rows are sorted by
    time_index: bool = False
    joined: frozenset[Source] = frozenset()  # the other sources whose rows were joined to these
    distinct: bool = False  # its duplicate rows were dropped
    of_file: FileShare | None = None
    events: tuple[RowSet, ...] = ()  # rows that were joined to these with no regard to time
    unique: tuple[str, ...] | None = None  # it has one row for each value of these columns

    def plus(self, other: RowHints) -> RowHints:
        if other is self or other.unique != self.unique or not (other.time or other.entities):
            return self
        time, entities = self.time or other.time, self.entities or other.entities
        return self._replace(time=time, entities=entities)


_NO_HINTS = RowHints()
_MOST_PATHS_INTERSECTED = 2
_MOST_MARKS_APART = 64  # cutting and stacking a column again and again splinters its predictions


@final
class Table:
    """Never changed once built: `replace` gives a changed copy."""

    __slots__ = (
        "array",
        "caveats",
        "certainty",
        "columns",
        "dialect",
        "dropped",
        "grain",
        "group",
        "hints",
        "marks",
        "parts",
        "rest",
        "row_scope",
        "rows",
        "unnamed",
    )

    def __init__(
        self,
        rows: RowSet,
        columns: Mapping[str, Column],
        rest: Column | None = None,
        grain: tuple[str, ...] | None = None,
    ) -> None:
        self.rows = rows
        self.columns = columns
        self.unnamed = _unknown_names(columns)
        self.rest = rest  # stands for the columns that the code has not named
        self.dropped: frozenset[str] = frozenset()  # names that are not among those
        self.certainty = Certainty.ALL
        self.marks = NO_MARKS  # steps that changed which rows or columns it has
        self.grain = grain  # set for an aggregate: its group keys, or () for one over all rows
        self.group: tuple[str, ...] = ()  # the group keys, inside a grouped operation
        # While iterating over rows, the tick at which that began. An aggregate here is per row.
        self.row_scope = 0
        self.parts: tuple[RowSet, ...] = ()  # what it was stacked from, in order
        self.array = False  # `table[key]` picks rows, not a column
        self.hints = _NO_HINTS
        self.caveats: Caveats = frozenset()  # the gaps and assumptions on the way to it
        self.dialect = ""  # the library whose methods it has, if that is known

    @staticmethod
    def of(source: Source) -> Table:
        return Table(RowSet.of(source), {}, Column(bases=frozenset({new_symbol()})))

    def replace(self, **changes: object) -> Table:
        copy = Table.__new__(Table)
        copy.rows, copy.columns, copy.rest = self.rows, self.columns, self.rest
        copy.dropped, copy.certainty, copy.marks = self.dropped, self.certainty, self.marks
        copy.grain, copy.group, copy.row_scope = self.grain, self.group, self.row_scope
        copy.parts, copy.hints, copy.array = self.parts, self.hints, self.array
        copy.unnamed, copy.dialect, copy.caveats = self.unnamed, self.dialect, self.caveats
        for name, value in changes.items():
            setattr(copy, name, value)
        if "columns" in changes and "unnamed" not in changes:
            copy.unnamed = _unknown_names(copy.columns)
        if len(copy.unnamed) > _MOST_UNNAMED:
            return copy.replace(columns=_compacted(copy.columns, copy.unnamed))
        return copy

    @property
    def name(self) -> str | None:
        """The name of its column, if it has just one."""
        return next(iter(self.columns)) if len(self.columns) == 1 and self.rest is None else None

    def has(self, name: str) -> bool:
        return name in self.columns or (self.rest is not None and name not in self.dropped)

    def every_column(self) -> list[Column]:
        return [*self.columns.values(), self.rest] if self.rest else [*self.columns.values()]

    def merged(self) -> Column:
        return merge_columns(self.every_column())

    def all_marks(self) -> Marks:
        marks = self.marks | self.rest.marks if self.rest else self.marks
        return marks.union(*set(map(_MARKS, self.columns.values())))

    def mention(self, names: Iterable[str]) -> None:
        for name in names:
            if is_known(name) and name not in self.columns:
                for source, _ in self.rows.paths:
                    source.mentioned[name] = None

    def column(self, name: str) -> Column:
        own = self.columns.get(name)
        if own is None:
            if self.rest is not None:  # otherwise it cannot be a column of the source
                self.mention([name])
            own = self._unnamed(name)
        elif not is_known(name):
            return own
        others = self.unnamed if is_known(name) else self.columns
        if not others:
            return own
        maybe = [self.columns[other].marks for other in others if may_equal(name, other)]
        if not any(maybe):
            return own
        listed = is_known(name) or is_blank(name)
        return own.plus(
            _possible_marks(tuple(maybe), listed, is_known(name) and name in self.columns)
        )

    def _unnamed(self, name: str) -> Column:
        bases = frozenset({name})
        if self.rest is not None:
            marks = frozenset(_reading(mark, bases) for mark in self.rest.marks)
            bases = frozenset(name + moves_of(base) for base in self.rest.bases) or bases
            return Column(marks, bases, self.rest.form)
        if self.name and self.name == name + moves_of(self.name):
            return self.columns[self.name]
        # An encoder's or an aggregation's output is named after its input.
        akin = [column for other, column in self.columns.items() if other and other in name]
        found = merge_columns(akin or self.columns.values() if len(self.columns) < 2 else akin)
        return Column(found.marks, bases, found.form)

    def only(self, name: str, column: Column) -> Table:
        return self.replace(
            columns={name: column}, rest=None, dropped=frozenset(), certainty=Certainty.ALL
        )

    def select(self, names: Iterable[str]) -> Table:
        columns = {name: self.column(name) for name in names}
        return self.replace(
            columns=columns, rest=None, dropped=frozenset(), certainty=Certainty.ALL
        )

    def drop(self, names: Iterable[str]) -> Table:
        gone = frozenset(names)
        self.mention(sorted(gone))
        exact = all(is_known(name) for name in gone)
        return self.replace(
            columns={name: column for name, column in self.columns.items() if name not in gone},
            dropped=self.dropped | gone,
            certainty=self.certainty if exact else Certainty.NONE,
        )

    def assign(self, columns: Mapping[str, Column]) -> Table:
        unnamed = self.unnamed + _unknown_names(
            name for name in columns if name not in self.columns
        )
        return self.replace(columns={**self.columns, **columns}, unnamed=unnamed)

    def map(self, change: Callable[[Column], Column]) -> Table:
        columns = {name: change(column) for name, column in self.columns.items()}
        return self.replace(
            columns=columns, rest=self.rest and change(self.rest), unnamed=self.unnamed
        )

    def computed(self, marks: Marks = NO_MARKS, form: Form | None = None) -> Table:
        """Each column replaced by a function of itself, and of what `marks` stand for."""
        return self.map(lambda column: column.computed(marks, form))

    def collapsed(self) -> Table:
        """One value for each row, computed from all of its columns."""
        if self.name is not None:
            return self
        column = self.merged().computed()
        return self.only(new_symbol(), column._replace(bases=frozenset({new_symbol()})))

    def one_row(self) -> Table:
        return self if self.row_scope or self.grain is not None else self.replace(row_scope=tick())

    def uncertain(self, at_most: Certainty = Certainty.NONE) -> Table:
        return self if self.certainty <= at_most else self.replace(certainty=at_most)

    def with_caveats(self, *caveats: Gap | Assumption) -> Table:
        return self.replace(caveats=self.caveats.union(caveats)) if caveats else self

    def with_hints(self, **hints: Any) -> Table:
        return self.replace(hints=self.hints._replace(**hints))

    def narrowed(self, rows: RowSet) -> Table:
        """Just `rows`, without what was only put into other rows."""
        narrow: dict[Marks, Marks] = {NO_MARKS: NO_MARKS}
        parts: dict[Prediction, Prediction] = {}

        def narrow_column(column: Column) -> Column:
            marks = column.marks
            if marks not in narrow:
                narrow[marks] = _marks_in(marks, rows, parts)
            if not column.test and narrow[marks] is marks:
                return column
            return Column(narrow[marks], column.bases, column.form, (), column.flags, column.time)

        table = self.map(narrow_column)
        table.rows, table.marks = rows, _marks_in(self.marks, rows, parts)
        table.parts = tuple(part for part in self.parts if part.overlaps(rows) is not False)
        return table

    def identity(self) -> frozenset[str]:
        """The names by which a statistic of this column, and a label, recognise each other."""
        bases = self.merged().bases
        names = frozenset(self.columns) - {""} if self.rest is None else frozenset()
        return names | bases if len(bases) == 1 else names


def _unknown_names(columns: Iterable[str]) -> tuple[str, ...]:
    return tuple([name for name in columns if "\0" in name])


def _compacted(columns: Mapping[str, Column], unnamed: tuple[str, ...]) -> Mapping[str, Column]:
    """Columns of unknown name multiply in loops; the older ones become one."""
    older = dict.fromkeys(unnamed[: -_MOST_UNNAMED // 2])
    name = new_symbol()
    merged = Column(merge_columns(columns[own] for own in older).marks, frozenset({name}))
    return {name: merged} | {own: column for own, column in columns.items() if own not in older}


def _marks_in(marks: Marks, rows: RowSet, parts: dict[Prediction, Prediction]) -> Marks:
    """Columns share the narrowed `parts` of predictions, or these would multiply with each cut."""
    kept: list[Mark] = []
    changed = len(marks) > _MOST_MARKS_APART
    for mark in pooled_predictions(marks) if changed else marks:
        if isinstance(mark, Score) or mark.rows is NOWHERE:
            kept.append(mark)
        elif rows.is_apart_from(symbolic(mark.rows)):
            changed = True
        elif isinstance(mark, Prediction) and (
            mark in parts or not rows.covers(symbolic(mark.rows))
        ):
            changed = True
            if mark not in parts:
                parts[mark] = replace(mark, rows=_part_in(symbolic(mark.rows), rows))
            kept.append(parts[mark])
        else:
            kept.append(mark)
    return frozenset(kept) if changed else marks


def _part_in(predicted: RowSet, rows: RowSet) -> RowSet:
    """Intersecting two unions multiplies their paths, so large ones share only common cuts."""
    if min(len(predicted.paths), len(rows.paths)) > _MOST_PATHS_INTERSECTED:
        return predicted.cut(*rows.cuts)
    return rows.at(predicted)


def _reading(mark: Mark, column: frozenset[str]) -> Mark:
    """A step that was taken of every column, as it stands in the one that is now named."""
    if not isinstance(mark, Use) or mark.step.reads != EVERY_COLUMN:
        return mark
    step = mark.step
    if mark.rows is not NOWHERE and Trait.GROUPED not in step.traits:
        return mark  # it stays within its own column, so it cannot carry the label into another
    name = step.name
    if step.kind is Kind.STATISTIC and is_known(only := min(column)):
        statistic, by, keys = name.partition(" by ")
        name = f"{statistic} of `{only}`{by}{keys}"
    named = replace(step, name=name, reads=column)
    return Use(named, mark.rows, mark.site)


def overlay(tables: list[Table], rows: RowSet) -> Table:
    """Tables with like columns, laid over each other: stacked, or left by two arms of a branch."""
    first = tables[0]
    columns: dict[str, Column] = {}
    for table in tables:
        columns.update(table.columns)
    differing = {
        name
        for table in tables
        for name, column in columns.items()
        if table.columns.get(name, None if name in table.dropped else table.rest) is not column
    }
    for name in differing:
        present = [table.columns.get(name) or table.rest for table in tables if table.has(name)]
        own = [table.columns[name] for table in tables if name in table.columns]
        columns[name] = merge_columns(own)._replace(
            marks=merge_columns(filter(None, present)).marks,
            flags=tuple(dict.fromkeys(flag for column in own for flag in column.flags)),
        )
    rests = [table.rest for table in tables if table.rest]
    hints = first.hints
    for table in tables[1:]:
        hints = hints.plus(table.hints)
    return first.replace(
        rows=rows,
        columns=columns,
        rest=merge_columns(rests)._replace(bases=rests[0].bases) if rests else None,
        dropped=frozenset().union(*(table.dropped for table in tables)),
        certainty=min([table.certainty for table in tables]),
        marks=NO_MARKS.union(*(table.marks for table in tables)),
        hints=hints,
        caveats=first.caveats.union(*(table.caveats for table in tables)),
    )


@lru_cache(maxsize=16)  # a list of names asks the same of one table many times
def _possible_marks(candidates: tuple[Marks, ...], listed: bool, present: bool) -> Marks:
    """What a column gets from the columns of unknown name that it may be."""
    marks = NO_MARKS.union(*candidates)
    if listed:  # a list of features seldom names a model's output
        marks = frozenset([mark for mark in marks if not isinstance(mark, Prediction)])
    # Counts of events are joined on beside a column that is there already.
    return without_kind(marks, Kind.EVENT_WINDOW) if present else marks
