"""The stretch of time whose events a column was computed from, kept as a mark on the column."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from leakguard.evidence import names
from leakguard.interpreter.domain.marks import Marks, of_kind
from leakguard.interpreter.domain.rows import By, Cut, RowSet, Source, is_implied
from leakguard.interpreter.domain.symbols import is_known, known_end
from leakguard.interpreter.domain.table import IS_MISSING, Column, Form
from leakguard.interpreter.domain.times import COLUMN, LAST, Time, spells_time, time_in
from leakguard.model.events import Kind, Step

AS_OF = ("as of",)  # the axis of a cut that tells apart the same entities at different cutoffs


class Via(Enum):
    AGGREGATE = auto()
    JOIN = auto()
    CONDITION = auto()  # a comparison of times within each row


class Limits(NamedTuple):
    """Conditions on times. Each is a sum that is negative in the rows that pass."""

    conditions: frozenset[Time] = frozenset()
    unclear: bool = False  # some other filter may bound the times too

    def plus(self, other: Limits) -> Limits:
        return Limits(self.conditions | other.conditions, self.unclear or other.unclear)


class EventWindow(NamedTuple):
    via: Via
    limits: Limits
    sources: tuple[Source, ...] = ()  # of the events
    joined: bool = False  # the events stood beside other rows, which have times of their own
    weights: frozenset[Time] = frozenset()  # conditions inside the values, which may be negated
    column: str = ""  # one mark for each column, so that a label's is told from a feature's


@dataclass(eq=False, slots=True, kw_only=True)
class WindowStep(Step):
    window: EventWindow


def file_words(source: Source) -> tuple[str, ...]:
    return names.words(known_end(source.name).rpartition("/")[2])


def lists_events(source: Source) -> bool:
    """Whether a table is named for single events, as `orders` is."""
    return names.names_an_occasion(" ".join(file_words(source)))


def window_steps(marks: Marks) -> list[WindowStep]:
    if not marks:
        return []
    steps = {use.step for use in of_kind(marks, Kind.EVENT_WINDOW)}
    return sorted((s for s in steps if isinstance(s, WindowStep)), key=lambda step: step.serial)


def negative_when(operator: str, difference: Time) -> Time:
    return difference if "<" in operator else difference.scaled(-1)


def condition_of(cut: Cut) -> Time | None:
    """The condition on times that a cut stands for, if it is one."""
    if cut.by is not By.VALUE or cut.operator[0] not in "<>":
        return None
    if isinstance(cut.axis, Time):
        return negative_when(cut.operator, cut.axis)
    bound = time_in(cut.bound) if isinstance(cut.bound, str) else None
    if bound is None or not isinstance(cut.axis, str):
        return None
    text = str(cut.bound)
    if is_known(text) or spells_time(text) or names.may_concern_time(cut.axis):
        return negative_when(cut.operator, Time.unknown(COLUMN, cut.axis).minus(bound))
    return None


def limits_of(rows: RowSet, columns: Mapping[str, Column]) -> Limits:
    """What the cuts of some rows say about their times. `columns` shows what is computed."""
    conditions = frozenset(filter(None, map(condition_of, rows.cuts)))
    unclear = any(
        _may_bound_time(cut, rows, columns)
        for _, cuts in rows.paths
        for cut in cuts
        if cut not in rows.cuts or not _understood(cut, rows)
    )
    return Limits(conditions, unclear or any(source.opaque for source in rows.sources))


def _understood(cut: Cut, rows: RowSet) -> bool:
    return is_implied(cut, rows.cuts) or condition_of(cut) is not None


def _may_bound_time(cut: Cut, rows: RowSet, columns: Mapping[str, Column]) -> bool:
    def timely(part: Hashable) -> bool:
        if isinstance(part, Cut):
            return _may_bound_time(part, rows, columns)
        if isinstance(part, frozenset):
            return any(map(timely, part))
        if not isinstance(part, str) or not is_known(part) or names.may_concern_time(part):
            return True
        if column := columns.get(part):
            derived = column.bases - {part}
            raw = all(is_known(base) and not names.may_concern_time(base) for base in derived)
            tested = any(s.window.via is not Via.JOIN for s in window_steps(column.marks))
            return column.form is Form.TIMES or not raw or tested
        return not any(part in source.mentioned for source in rows.sources)

    match cut.axis:
        case ("mask", frozenset() as bases, _) if bases:
            return timely(frozenset(base.removesuffix(IS_MISSING) for base in bases))
        case ("gaps", _) | ("as of",) | ("matched", _):
            return False
        case _ if cut.by is not By.VALUE:
            return cut.by not in (By.CHANCE, By.FOLD)
        case ("&" | "|", parts) | ("about", parts, _):
            return timely(parts)
        case (one, other) if not isinstance(cut.axis, Time):
            return timely(one) or timely(other)
    return timely(cut.axis) or condition_of(cut) is not None


class Bounds(NamedTuple):
    """When the events of a window may have happened."""

    starts: list[Time]
    ends: list[Time]
    columns: list[str]  # those that are bounded
    unclear: bool


def bounds_of(conditions: Iterable[Time], row_times: frozenset[str], *, joined: bool) -> Bounds:
    """Solve each condition for the events' time. `row_times` are the columns that are not it."""
    found = Bounds([], [], [], unclear=False)
    for condition in sorted(conditions):
        columns, lasts = condition.factors(COLUMN), condition.factors(LAST)
        own = [name for name in columns if name not in row_times or not (joined or lasts)]
        if len(own) > 1:
            own = [name for name in own if name not in row_times]
        if len(lasts) == 1 and not own:
            # Whether the last event lies before some time depends on all that comes after it.
            found.starts.append(condition.solved_for(LAST, min(lasts)))
        elif lasts or len(own) > 1 or (not own and len(columns) > 1):
            found = found._replace(unclear=True)
        elif own and not names.names_a_beginning(own[0]):
            side = found.ends if columns[own[0]] > 0 else found.starts
            side.append(condition.solved_for(COLUMN, own[0]))
            found.columns.append(own[0])
    return found
