"""How the two sides of a split by time lie to each other."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from leakguard.evidence import names
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.rows import END, By, Cut, RowSet, is_implied
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Order
from leakguard.interpreter.domain.times import MOMENT, Time, time_in
from leakguard.interpreter.domain.values import Machine
from leakguard.interpreter.events.event_windows import AS_OF, condition_of

SNAPSHOT_COLUMNS = Interned[str, bool]()  # the columns that the program has set to one cutoff
SPACING = Interned[str, Time]()  # between the dates of a range, by the symbol that stands for each
_YEARS = range(1900, 2100)
_MADE_IN = Interned[Hashable, tuple[Place, ...]]()


class Border(NamedTuple):
    """From the end of the training side to the start of the held-out side."""

    gap: Time  # its days are rows, if `by` is `POSITION`
    by: By
    column: str = ""
    open: bool = False  # one side leaves out the rows at its bound
    site: Place | None = None  # the statement that makes the held-out side


def note_made(m: Machine, key: Hashable) -> None:
    """Remember the statement that makes a cut or some rows, and the calls that led to it."""
    _MADE_IN.setdefault(m, key, (*m.callers, m.here))


def maker_of(m: Machine, own: Hashable, other: Hashable) -> Place | None:
    """The outermost statement that has a part in making `own` but not `other`."""
    places, others = _MADE_IN.get(m, own) or (), _MADE_IN.get(m, other) or ()
    return next((place for place in places if place not in others), places[-1] if places else None)


def _position(bound: Hashable) -> Time | None:
    if isinstance(bound, int | float):
        return (
            Time.unknown(MOMENT, "end").plus(Time(bound - END)) if bound > END / 2 else Time(bound)
        )
    return time_in(str(bound).removeprefix("-"))


def _gap(end: Cut, start: Cut) -> Time | None:
    if end.bound == start.bound:
        return Time()
    if end.by is By.VALUE:
        one, other = (time_in(str(cut.bound)) for cut in (end, start))
        return other.minus(one) if one and other else None
    one, other = _position(end.bound), _position(start.bound)
    return other.minus(one) if one and other else None


def _sided(cuts: Iterable[Cut], operator: str) -> list[Cut]:
    return sorted((cut for cut in cuts if cut.operator[0] == operator), key=repr)


def _orders_time(cut: Cut) -> bool:
    named = isinstance(cut.axis, str) and names.may_hold_times(cut.axis)
    return cut.by is By.POSITION or (
        isinstance(cut.axis, str) and (named or bool(condition_of(cut)))
    )


def border(m: Machine, train: RowSet, test: RowSet) -> Border | None:
    """None unless the held-out rows follow the training rows, and nothing else sets them apart."""
    cutoffs = [[c for _, cuts in r.paths for c in cuts if c.axis == AS_OF] for r in (train, test)]
    if all(cutoffs) and set(cutoffs[0]).isdisjoint(cutoffs[1]):
        gaps = [(_gap(end, start), end, start) for end in cutoffs[0] for start in cutoffs[1]]
        known = [(gap, end, start) for gap, end, start in gaps if gap and not gap.terms]
        if len(known) < len(gaps):
            return None
        least, end, start = min(known, key=lambda each: each[0].in_days or 0)
        return Border(least, By.VALUE, site=maker_of(m, test, train) or maker_of(m, start, end))
    own, theirs = train.cuts - test.cuts, test.cuts - train.cuts
    ends = [*_sided(own, "<"), *_sided(own, "=")]
    starts = [*_sided(theirs, ">"), *_sided(theirs, "=")]
    pairs = [(e, s) for e in ends for s in starts if e[:2] == s[:2] and _orders_time_at(e, s)]
    if len(pairs) != 1:
        return None
    end, start = pairs[0]
    if any(
        cut[:2] != end[:2] and not is_implied(cut, train.cuts | test.cuts) for cut in own | theirs
    ):
        return None  # this may purge the rows near the border
    if len(_sided(own, "<")) > 1 or len(_sided(theirs, ">")) > 1 or not (gap := _gap(end, start)):
        return None
    is_open = end.operator == "<" or start.operator == ">"
    column = end.axis if isinstance(end.axis, str) else ""
    return Border(gap, end.by, column, is_open, maker_of(m, start, end))


def _orders_time_at(*cuts: Cut) -> bool:
    return any(_orders_time(cut._replace(operator="<")) for cut in cuts)


def reversed_cut(train: RowSet, test: RowSet, order: Order) -> tuple[Cut, Cut] | None:
    """The cuts of both sides, if all training rows are later than the held-out ones."""
    own, theirs = train.cuts - test.cuts, test.cuts - train.cuts
    for operators in ("><", "<>"):
        for one in _sided(own, operators[0]):
            for other in _sided(theirs, operators[1]):
                apart = RowSet([(s, frozenset({one})) for s in train.sources]).overlaps(
                    RowSet([(s, frozenset({other})) for s in train.sources])
                )
                if one[:2] == other[:2] and apart is False and _is_later(one, other, order):
                    return one, other
    return None


def _is_later(one: Cut, other: Cut, order: Order) -> bool:
    if one.by is By.POSITION:
        if not _borders(one, other):
            return False
        return order is (Order.OLDEST_FIRST if ">" in one.operator else Order.NEWEST_FIRST)
    column = one.axis if isinstance(one.axis, str) and is_known(one.axis) else ""
    event = names.names_a_moment(column) and not names.describes_entity(column)
    by_year = isinstance(one.bound, int) and one.bound in _YEARS
    return ">" in one.operator and event and (by_year or bool(condition_of(one)))


def _borders(one: Cut, other: Cut) -> bool:
    """Two positions with unrelated bounds may lie either way round."""
    gap = _gap(one, other)
    return gap is not None and not gap.terms
