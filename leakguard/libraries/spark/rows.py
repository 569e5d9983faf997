"""Spark: filtering, sampling, splitting and joining rows."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.journal import Mapped
from leakguard.interpreter.domain.rows import By, RowSet
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Form, Order, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    SliceValue,
    Value,
    constant,
)
from leakguard.interpreter.python.operators import unary
from leakguard.interpreter.tables import combining, elementwise, filtering, joins, masks
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.expressions import flattened
from leakguard.libraries.partitions import random_parts
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import SparkColumn, column_of
from leakguard.libraries.spark.frames import as_samples, gives_frame, spark_frame
from leakguard.libraries.spark.sql import sql_column
from leakguard.libraries.spark.windows import sorted_by
from leakguard.model.events import Use

# The test of the predictions that has left these rows. To count them is to score by hand.
TESTED = Mapped[RowSet, Table]()

gives_frame(
    "cache persist unpersist checkpoint localCheckpoint repartition repartitionByRange coalesce "
    "hint alias dropna sortWithinPartitions withWatermark"
)(lambda table, call: table)
gives_frame("orderBy sort")(lambda table, call: sorted_by(call, table, call.args))


@gives_frame("filter where")
def _filter(table: Table, call: Call) -> Table:
    m, condition = call.m, call.arg(0, "condition") or NONE
    if isinstance(condition, Const):
        condition = sql_column(call, condition.text())
    seen = condition.is_lazy or condition.known_table()
    mask = column_of(condition).compute(table).known_table() if seen else None
    if mask is None:
        return filtering.unknown_rows(m, table, condition)
    result = filtering.pick(m, table, Frame(mask)).with_caveats(*mask.caveats)
    earlier = TESTED.get(m, table.rows)
    if earlier or mask.merged().form in (Form.HITS, Form.CLASSES, Form.THRESHOLDED):
        both = masks.combined(m, earlier, "&", Frame(mask)) if earlier else mask
        TESTED.put(m, result.rows, both)
    return result


@gives_frame("limit offset")
def limit(table: Table, call: Call) -> Table:
    count = call.arg(0, "num", "n") or Const(1)
    lower, upper = (count, NONE) if call.name == "offset" else (NONE, count)
    if table.grain is not None:
        return table
    if table.hints.order is Order.UNKNOWN:
        return filtering.unknown_rows(call.m, table)
    if table.hints.order is Order.NEWEST_FIRST and call.name != "offset":
        lower, upper = unary(call.m, "-", count if isinstance(count, Const) else Number()), NONE
    return filtering.pick(call.m, table, SliceValue(lower, upper, NONE))


@gives_frame("distinct dropDuplicates drop_duplicates")
def _distinct(table: Table, call: Call) -> Table:
    keys = [column_of(key).name or "" for key in flattened(call.values()) if key is not NONE]
    result = filtering.distinct(table, keys or None)
    unique = set(result.hints.unique or ())
    # A window's statistic of an entity's own rows is now that entity's one row.
    own = {u for u in result.all_marks() if isinstance(u, Use) and unique.intersection(u.step.keys)}
    return result.map(lambda column: column._replace(marks=column.marks - own)) if own else result


@gives_frame("sample")
def _sample(table: Table, call: Call) -> Table:
    call.ignore_unread()
    first = call.constant(0, "withReplacement")
    fraction = call.constant(1 if isinstance(first, bool | None) else 0, "fraction")
    return filtering.draw(
        call.m, as_samples(table), call.site, size=None, fraction=fraction, replace=first is True
    )


@gives_frame("sampleBy")
def _sample_by(table: Table, call: Call) -> Table:
    column = column_of(call.arg(0, "col") or NONE).name or ""
    fractions, table = call.arg(1, "fractions"), as_samples(table)
    shares = fractions.store.values() if isinstance(fractions, Dict) else ()
    uneven = len({share.text() for share in shares}) > 1
    grouped = table.replace(group=(column,) if uneven else ())
    size = Unknown() if uneven else None
    drawn = filtering.sample(call.m, grouped, "`sampleBy`", call.site, replace=False, size=size)
    return drawn.replace(group=())


class RandomParts(Value):
    """What `randomSplit` gives if its weights cannot be seen: as many parts as are taken."""

    def __init__(self, table: Table, call: Call) -> None:
        self.whole, self.call = table, call
        self.parts_by_count: dict[int, list[Value]] = {}

    def unpack(self, m: Machine, count: int) -> list[Value]:
        if count not in self.parts_by_count:
            self.parts_by_count[count] = _random_parts(self.whole, self.call, [NONE] * count)
        return self.parts_by_count[count]

    def item(self, m: Machine, key: Value) -> Value:
        place = constant(key)
        return self.unpack(m, 2)[place] if place in (0, 1, -1) else Unknown()


@SPEC.method(Frame, "randomSplit")
def _random_split(frame: Frame, call: Call) -> Value:
    weights, table = call.arg(0, "weights"), as_samples(frame.now)
    if isinstance(weights, Seq) and weights.exact and weights.items:
        return Seq(_random_parts(table, call, list(weights.items)), fixed=True)
    return RandomParts(table, call)


def _random_parts(table: Table, call: Call, weights: list[Value]) -> list[Value]:
    return list(map(spark_frame, random_parts(call, table, weights, call.given(1, "seed"))))


@gives_frame("union unionAll unionByName")
def union(table: Table, call: Call) -> Table:
    other = call.table(0, "other")
    if other is None:
        return table
    if bool(table.grain) != bool(other.grain):
        table, other = as_samples(table), as_samples(other)
    return combining.concat_rows(call.m, [table, other], call.site)


SPEC.function("pyspark", "union unionAll unionByName")(
    lambda call: (call.arg(0) or NONE).method(call.forwarded(call.name, *call.args[1:]))
)


@gives_frame("subtract exceptAll")
def _subtract(table: Table, call: Call) -> Table:
    other = call.table(0, "other")
    return filtering.remove(call.m, as_samples(table), other.rows) if other else table


@gives_frame("intersect intersectAll")
def _intersect(table: Table, call: Call) -> Table:
    other = call.table(0, "other")
    return table.narrowed(table.rows.at(other.rows)) if other else table


@gives_frame("join crossJoin")
def _join(table: Table, call: Call) -> Table:
    m, other = call.m, call.table(0, "other")
    if other is None:
        return table
    keys, conditions = _keys_and_conditions(call.given(1, "on"))
    how = str(call.constant(2, "how", default="inner")).lower()
    same_source = not set(table.rows.sources).isdisjoint(other.rows.sources)
    drawn = [cut for cut in other.rows.cuts - table.rows.cuts if cut.by is By.CHANCE]
    if "anti" in how:
        return filtering.remove(m, table, other.rows)
    if "semi" in how or (how == "inner" and same_source and drawn and not other.grain):
        # Entities that were split fetch their own rows.
        table = table.narrowed(table.rows.at(other.rows)) if same_source else table
        if "semi" in how:
            return table
    if how.startswith("right") and elementwise.granularity(table) == elementwise.granularity(other):
        table, other = other, table
    if same_source and other.grain is None and other.rest and not all(map(is_known, keys)):
        reason = "which side of this join a column comes from cannot be told"
        table = table.with_caveats(m.gap(reason, call.site, mixes_columns=True))
    table = joins.join_on(m, table, other, keys, call.site)
    for condition in conditions:
        if condition.compares[1:2] == condition.compares[2:] != ():  # one name on both sides
            table = filtering.unknown_rows(m, table)
        else:
            table = _filter(table, call.forwarded("filter", condition))
    return table


def _keys_and_conditions(on: Value | None) -> tuple[list[str], list[SparkColumn]]:
    keys: list[str] = []
    conditions = []
    for item in flattened([on] if on else []):
        if not isinstance(item, SparkColumn):
            keys.append(item.text())
            continue
        for part in item.conjuncts or (item,):
            if part.compares[:1] == ("==",):
                keys += part.compares[1:]
            else:
                conditions.append(part)
    return list(dict.fromkeys(keys)), conditions
