"""Picking rows: by slice, mask, positions or chance."""

from __future__ import annotations

from leakguard.evidence.names import is_entity_name
from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, of_kind
from leakguard.interpreter.domain.rows import END, NOWHERE, By, Cut, RowSet, side, symbolic, union
from leakguard.interpreter.domain.state import CutSite, Place
from leakguard.interpreter.domain.symbols import is_known, tick
from leakguard.interpreter.domain.table import Certainty, Form, RowHints, Table
from leakguard.interpreter.domain.times import is_later
from leakguard.interpreter.domain.unknowns import Mask, Number
from leakguard.interpreter.domain.values import UNSET, Machine, SliceValue, Value, constant, is_none
from leakguard.interpreter.events.time_splits import note_made
from leakguard.interpreter.events.training import UNKNOWN_PICKS
from leakguard.interpreter.tables.masks import AMONG, test_of
from leakguard.model.events import Assumption, Basis, Evidence, Kind, Premise, Trait

_SMALLEST_PART = 50  # a smaller bound takes a few rows, and is no border between two files
_TRIM = 2  # dropping this few rows at an end aligns series; it holds nothing out


def cut(m: Machine, table: Table, name: str, *cuts: Cut, site: Place | None = None) -> Table:
    """Narrow a table, and remember where: the cut may turn out to be a split."""
    for each in cuts:
        m.cuts.setdefault(each, CutSite(name, site or m.here, table))
        note_made(m, each)
    return table.narrowed(_stacked_part(table.rows, cuts).cut(*cuts))


def _stacked_part(rows: RowSet, cuts: tuple[Cut, ...]) -> RowSet:
    """Of parts that were picked by their values and stacked, the same test picks one again."""
    if len(rows.paths) < 2 or len(cuts) != 1 or cuts[0].operator not in ("in", "=="):
        return rows
    alone = [RowSet([(source, frozenset(cuts))]) for source in rows.sources]
    kept = [p for p in rows.paths if any(RowSet([p]).overlaps(it) is not False for it in alone)]
    return RowSet(kept) if kept else rows


def unknown_rows(m: Machine, table: Table, key: Value | None = None, by: By = By.OPAQUE) -> Table:
    """Some of the rows; which, cannot be told."""
    unknown = side(by, key.text() if key else tick())
    UNKNOWN_PICKS.setdefault(m, unknown, m.here)
    return table.narrowed(table.rows.cut(unknown))


def pick(m: Machine, table: Table, key: Value) -> Table:
    if table.rows is NOWHERE or table.row_scope:
        return table
    if isinstance(key, SliceValue):
        if constant(key.step) == -1:
            table = table.replace(parts=()).with_hints(order=table.hints.order.reversed())
        elif constant(key.step) not in (None, 1):
            start = constant(key.lower) or 0
            every = Cut(
                By.OPAQUE,
                ("every", key.step.text()),
                "==",
                start if start is not UNSET else key.lower.text(),
            )
            return cut(m, table, "a slice", every)
        return table if key.whole else _slice(m, table, key)
    if isinstance(key, Mask):
        return cut(m, table, "a mask", key.cut)
    if isinstance(label := constant(key), str):  # a key of the index, or a period of it
        return cut(m, table, "the index", Cut(By.VALUE, ("index",), "==", label))
    if isinstance(key, Number) or isinstance(label, int):
        before = Cut(By.POSITION, ("position", table.rows), "<", key.text())
        if isinstance(key, Number) and before in m.cuts:  # the row that follows a growing window
            table = table.narrowed(table.rows.cut(before.opposite()))
        return table.one_row()
    index = key.known_table() or (key.table(m) if key.all_marks() or _holds_rows(key) else None)
    if index is None or index.rows is NOWHERE:
        return unknown_rows(m, table, key)
    column = index.merged()
    if column.test:
        return _mask(m, table, index)
    if index.row_scope and index.rows.cuts <= table.rows.cuts:
        return table.replace(row_scope=index.row_scope)
    if not index.rows.cuts and set(index.rows.sources).isdisjoint(table.rows.sources):
        # They may as well be names of columns.
        return unknown_rows(m, table, key, By.CALL).uncertain()
    if column.form is not Form.POSITIONS and index.rows == table.rows:
        return cut(m, table, "a mask", *test_of(m, index))
    picked = table.narrowed(table.rows.at(index.rows))
    for each in picked.rows.cuts - table.rows.cuts:
        if each in m.cuts and m.cuts[each].table.merged().form is Form.POSITIONS:
            m.cuts[each] = m.cuts[each]._replace(table=table)
    picked.row_scope = index.row_scope
    picked.marks |= index.marks if column.form is Form.POSITIONS else NO_MARKS
    return picked.with_hints(shuffled=True) if index.hints.shuffled else picked


def _holds_rows(key: Value) -> bool:
    return isinstance(key, Seq) and any(item.known_table() for item in key.items)


def _mask(m: Machine, table: Table, mask: Table) -> Table:
    column = mask.merged()
    result = table
    for each in column.test:
        if each.axis is not AMONG:
            result = cut(m, result, "a mask", each)
        elif isinstance(each.bound, RowSet):
            inside = each.operator == "in"
            result = (
                result.narrowed(result.rows.at(each.bound))
                if inside
                else remove(m, result, each.bound)
            )
    first = column.test[0]
    if any(each.axis is AMONG for each in column.test):
        note_made(m, result.rows)
    if first.operator == "==" and isinstance(first.bound, str) and not is_known(first.bound):
        result = result.replace(group=(str(first.axis),))  # one category after another, in a loop
    if limits := of_kind(column.marks - table.all_marks(), Kind.STATISTIC, Kind.TRANSFORMER):
        step = min((use.step for use in limits), key=lambda s: s.serial)
        marks = m.learn(Kind.ROW_FILTER, step.name, symbolic(step.rows))
        result = result.replace(marks=result.marks | m.applied(marks, result.rows))
    return result


def remove(m: Machine, table: Table, rows: RowSet) -> Table:
    """All but `rows`."""
    apart = [path for path in table.rows.paths if RowSet([path]).overlaps(rows) is False]
    if apart and len(apart) < len(table.rows.paths) and not rows.cuts - table.rows.cuts:
        return table.narrowed(RowSet(apart))
    extra = rows.cuts - table.rows.cuts
    if len(extra) == 1:
        return cut(m, table, "a mask", next(iter(extra)).opposite())
    if others := [part for part in table.parts if part.overlaps(rows) is False]:
        return table.narrowed(union(others))
    return table.narrowed(table.rows.cut(side(By.VALUE, extra or tick()).opposite()))


def _slice(m: Machine, table: Table, key: SliceValue) -> Table:
    guesses: list[Assumption] = []
    if parts := _stacked_parts(m, table, key, guesses):
        return table.narrowed(parts).with_caveats(*guesses)
    bounds = [(">=", key.lower), ("<", key.upper)]
    bounds = [(operator, bound) for operator, bound in bounds if not _trims(table, operator, bound)]
    by = By.CHANCE if table.hints.shuffled else By.POSITION
    axis = table.hints.permutation or "position", table.rows
    cuts = [Cut(by, axis, operator, _place(bound)) for operator, bound in bounds]
    if overlapping := as_overlapping_windows(m, table, key):
        return overlapping.narrowed(table.rows.cut(*cuts)).one_row().uncertain()
    counters = [bound.counter for _, bound in bounds if isinstance(bound, Number)]
    if len(counters) == 2 and all(counters):
        if max(counters) > 1:
            return table.narrowed(table.rows.cut(side(By.OPAQUE, key.lower.text())))  # a batch
        window = table.narrowed(table.rows.cut(*cuts)).one_row().uncertain()
        evidence = Evidence(Basis.CODE, "the rows are sliding windows", None, m.here)
        return window.with_hints(time=table.hints.time or evidence)
    if not is_none(key.lower) and constant(key.lower) != 0 and _trims(table, ">=", key.lower):
        table = _offset(table, key.lower.text())
    if not cuts:
        return table
    part = cut(m, table, "a slice", *cuts)
    one_class = class_of(table.rows)
    sized = isinstance(constant(key.upper), int) or isinstance(key.upper, Number)
    of_each_class = one_class and isinstance(one_class.bound, str) and not is_known(one_class.bound)
    if of_each_class and isinstance(key.upper, Number) and key.upper.share_of == table.rows:
        return part  # the same share of each class leaves their ratio alone
    if one_class and constant(key.lower) in (None, 0) and sized:
        reads = frozenset({str(one_class.axis)})
        marks = m.learn(Kind.UNDERSAMPLING, "the slice", table.rows, reads=reads)
        part.marks |= m.applied(marks, part.rows)
    return part


def as_overlapping_windows(m: Machine, table: Table, key: Value) -> Table | None:
    """`table`, if `key` is a slice that a loop moves on by less than its width."""
    if not (isinstance(key, SliceValue) and isinstance(key.lower, Number) and key.lower.stride):
        return None
    if not is_later(key.upper.text(), key.lower.text(), slack=key.lower.stride):
        return None
    evidence = Evidence(Basis.CODE, "the rows are windows that overlap", None, m.here)
    return table.with_hints(time=table.hints.time or evidence)


def _offset(table: Table, offset: str) -> Table:
    """Dropping the first rows of a series shifts it against the other series."""
    return table.map(
        lambda column: column._replace(bases=frozenset(f"{b}\0-{offset}\0" for b in column.bases))
    ).uncertain(Certainty.NAMED)


def _trims(table: Table, operator: str, bound: Value) -> bool:
    if isinstance(bound, Number):
        return operator == "<" and bound.sign > 0 and bound.rows == table.rows
    value = constant(bound)
    if not isinstance(value, int):
        return value is None
    return 0 <= value <= _TRIM if operator == ">=" else -_TRIM <= value < 0


def _place(bound: Value) -> object:
    value = constant(bound)
    if isinstance(value, int) and value < 0:
        return END + value
    if isinstance(bound, Number) and bound.sign < 0:
        return f"-{bound.text()}"
    return bound.text() if value is UNSET else value


def _stacked_parts(
    m: Machine, table: Table, key: SliceValue, guesses: list[Assumption]
) -> RowSet | None:
    """A stack that is cut where its parts meet gives them back."""
    parts = table.parts
    if len(parts) < 2 or table.hints.shuffled:
        return None

    def border(bound: Value, default: int) -> int | None:
        if is_none(bound):
            return default
        if isinstance(bound, Number) and bound.rows:
            for count in range(1, len(parts) + 1):
                counted = union(parts[:count] if bound.sign > 0 else parts[-count:])
                if set(counted.sources) == set(bound.rows.sources) and counted.overlaps(bound.rows):
                    return count if bound.sign > 0 else len(parts) - count
            return None
        value = constant(bound)
        if value == 0:
            return 0
        two_files = len(parts) == 2 and parts[0].sources != parts[1].sources
        literal = isinstance(value, int) and abs(value) > _SMALLEST_PART
        unseen = value is UNSET and not isinstance(bound, Number)
        if not (two_files and (literal or unseen)):
            return None
        guess = m.assume("the slice cuts the stacked tables where they meet")
        guesses.append(guess.granting(Premise.ROWS_APART | Premise.STEPS_APART))
        return 1

    start, end = border(key.lower, 0), border(key.upper, len(parts))
    if start is not None and end is None and isinstance(key.upper, Number) and start:
        end = start + 1
    if start == end == 1:
        end = 2
    if start is None or end is None or start >= end:
        return None
    return union(parts[start:end])


def class_of(rows: RowSet) -> Cut | None:
    """The cut that makes these rows one class, if the column that it goes by is the label."""
    classes = [c for c in rows.cuts if c.by is By.VALUE and c.operator in ("==", "!=")]
    named = [each for each in classes if isinstance(each.axis, str)]
    # A class is most often a number that is asked for, rather than a text that is left out.
    return min(
        named,
        key=lambda each: (each.operator != "==", isinstance(each.bound, str), str(each.axis)),
        default=None,
    )


def sample(
    m: Machine, table: Table, name: str, site: Place, *, replace: bool, size: Value | None
) -> Table:
    """Draw rows at random. Within one class, that rebalances the classes."""
    if table.grain is not None or table.rows is NOWHERE:
        return table
    one_class = class_of(table.rows)
    column = str(one_class.axis) if one_class else "".join(table.group[:1])
    common = one_class and (one_class.operator, one_class.bound) in (("==", 0), ("!=", 1))
    matched = isinstance(size, Number) and size.rows is not None and size.rows != table.rows
    reads = frozenset({column} if column else ())
    if replace and not (common and matched):
        traits = Trait.NONE if column else Trait.BOOTSTRAP
        drawn = table if column else cut(m, table, name, side(By.CHANCE, tick()), site=site)
        marks: Marks = m.learn(Kind.OVERSAMPLING, name, drawn.rows, site, traits, reads)
    else:
        drawn = cut(m, table, name, side(By.CHANCE, tick()), site=site)
        in_proportion = not one_class and size is None  # the same share of each group
        rebalances = column and not in_proportion
        marks = (
            m.learn(Kind.UNDERSAMPLING, name, table.rows, site, reads=reads)
            if rebalances
            else NO_MARKS
        )
    few_of_each = isinstance(count := constant(size), int) and count < _SMALLEST_PART
    if marks and column and not few_of_each:
        m.shows_imbalance("the classes are resampled", site, column)
    drawn = drawn.with_hints(shuffled=True)
    drawn.marks |= m.applied(marks, drawn.rows)
    return drawn


def shuffled(table: Table) -> Table:
    return table.replace(parts=()).with_hints(shuffled=True)


def draw(
    m: Machine, table: Table, site: Place, *, size: Value | None, fraction: object, replace: bool
) -> Table:
    """A random sample of a number or a fraction of the rows. All of them is a shuffle."""
    whole = fraction == 1 or (isinstance(size, Number) and size.rows == table.rows)
    if whole and not replace:
        return shuffled(table)
    return sample(m, table, "`sample`", site, replace=replace, size=size)


def distinct(table: Table, keys: list[str] | None) -> Table:
    """One row for each value of `keys`, or of all columns."""
    names = keys or ([*table.columns] if table.rest is None else [])
    entities = [name for name in names if is_known(name) and is_entity_name(name)]
    if table.name or (entities and (len(names) == 1 or not keys)):
        return table.replace(hints=RowHints(unique=tuple(entities[:1] or names)))
    return table.with_hints(distinct=True)
