"""Joining tables by key."""

from __future__ import annotations

from leakguard.evidence.names import names_an_occasion, says_id, words
from leakguard.interpreter.domain.marks import NO_MARKS, lineage, of_kind
from leakguard.interpreter.domain.rows import NOWHERE, RowSet
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.values import Machine
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables import aggregation, elementwise, filtering, timing, windows
from leakguard.interpreter.tables.combining import widened
from leakguard.model.events import Assumption, Basis, Evidence, Kind, Premise, Trait


def _joined(m: Machine, left: Table, right: Table, keys: list[str], *, one_to_many: bool) -> Table:
    """A join. The result has the rows of the side with the finer grain."""
    apart = set(left.rows.sources).isdisjoint(right.rows.sources) and left.rows is not NOWHERE
    finer = elementwise.granularity(right) > elementwise.granularity(left)
    if one_to_many or (finer and not apart and not _is_lookup_for(left, right, keys)):
        left, right = right, left
    left.mention(keys)
    same_rows = left.hints.unique is not None and set(left.hints.unique) == set(right.grain or "?")
    # Entities that were joined to their events get the aggregate of those events back.
    fanned_out = not right.hints.joined <= left.hints.joined
    same_rows |= fanned_out and bool(windows.entity_in(right.grain or ()))
    entity = windows.entity_in(keys)
    if same_rows and left.grain is None:
        right = aggregation.as_own_rows(right)
    elif len(keys) == 1 and keys[0] in (right.grain or ()) and _may_be_unique(keys[0], left, right):
        left = left.with_caveats(_assume_unique(m, right, keys[0]))
    if len(keys) > 1 and not apart and right.grain is None and right.rest is None:
        # Joined to itself by several keys, of which one was moved on, a table gets its lags.
        by_period = {use for use in lineage(right.all_marks()) if set(use.step.keys) & set(keys)}
        right = right.map(lambda c: Column(c.marks - by_period, frozenset({new_symbol()})))
    if apart and keys:
        right = _fitted_for(m, right, left)
    result = widened(m, left, right, frozenset(keys))
    if apart and right.grain is None:
        result = result.with_hints(joined=left.hints.joined.union(right.rows.sources))
    events = left.grain is None and right.grain is None and left.hints.unique is None
    sides = (left, right) if right.hints.unique != (entity,) else (right,)
    onto = one_to_many or any(entity and _describes_entities(t, entity) for t in sides)
    if entity and apart and events and onto and not result.hints.entities:
        text = f"events are merged onto entities by `{entity}`"
        result = result.with_hints(entities=Evidence(Basis.CODE, text, entity, m.here))
    if right.grain and not apart and left.grain is None and not right.marks:
        grouped = windows.per_entity(
            result.replace(group=right.grain), "an aggregate is merged back", m.here
        )
        result = grouped.replace(group=result.group)
    return result


def _is_lookup_for(summary: Table, other: Table, keys: list[str]) -> bool:
    """Distinct rows that are joined by only some of a summary's keys describe those keys."""
    distinct = other.hints.distinct or other.hints.unique is not None
    return distinct and bool(keys) and set(keys) < set(summary.grain or ())


def _may_be_unique(key: str, table: Table, summary: Table) -> bool:
    """An id may well be unique if it names one event, or if a join brought in what is summed up."""
    if not (is_known(key) and says_id(key)):
        return False
    if names_an_occasion(key) or not summary.hints.joined <= table.hints.joined:
        return True
    steps = (use.step for use in of_kind(summary.all_marks(), Kind.STATISTIC))
    summed = {name for step in steps if key in step.keys for name in step.reads - {*step.keys}}
    return bool(summary.hints.joined and summed) and not any(map(table.has, summed))


def _assume_unique(m: Machine, summary: Table, key: str) -> Assumption:
    for use in of_kind(summary.all_marks(), Kind.STATISTIC):
        if key in use.step.keys:
            use.step.traits |= Trait.BY_UNIQUE_ID
    return m.assume(f"no two rows share a `{key}`", m.here).granting(Premise.STEPS_APART)


def _fitted_for(m: Machine, lookup: Table, table: Table) -> Table:
    """A transformer that was fitted on a whole lookup table has seen the values of every row."""
    sources = table.rows.sources
    if len(sources) != 1 or sources[0].side or sources[0].opaque or lookup.rows.cuts:
        return lookup
    rows = RowSet.of(sources[0])
    moved = {
        use: m.applied(m.learn(step.kind, step.name, rows, step.site, reads=step.reads), table.rows)
        for use in lineage(of_kind(lookup.all_marks(), Kind.TRANSFORMER))
        if (step := use.step).rows == lookup.rows and isinstance(step.site, Place)
    }
    if not moved:
        return lookup
    return lookup.map(
        lambda column: column.plus(NO_MARKS.union(*(moved[u] for u in moved if u in column.marks)))
    )


def _describes_entities(table: Table, key: str) -> bool:
    """Whether the file is named for the entity, as `customers.csv` is for `customer_id`."""
    noun = words(key)[-2:][0]
    named = [words(source.name.rpartition("/")[2]) for source in table.rows.sources]
    plain = {"csv", "parquet", "info", "data", "details", "master", "dim", *words(key)}
    return table.grain is None and any(
        (noun in name or f"{noun}s" in name) and set(name) <= plain | {f"{noun}s"} for name in named
    )


def join_on(
    m: Machine,
    left: Table,
    right: Table,
    keys: list[str],
    site: Place,
    *,
    anti: bool = False,
    one_to_many: bool = False,
    as_of: str | None = None,
    forward: bool = False,
) -> Table:
    """`as_of` names a join to the nearest time, which `forward` lets lie in the future."""
    if anti:
        return filtering.remove(m, left, right.rows)
    if forward:
        right = windows.looking_ahead(m, right, f"a forward `{as_of}`", site)
    left, right = scoring.aligned(left, right), scoring.aligned(right, left)
    keys = keys or [*(right.grain or ())]
    events = left.hints.events
    if right.grain is None and not as_of and timing.ignores_time(left, right, keys):
        events = tuple(dict.fromkeys((*events, right.rows, *right.hints.events)))
        right = timing.as_joined(m, right, keys, site)
    table = _joined(m, left, right, keys, one_to_many=one_to_many).with_hints(events=events)
    table = timing.dated(m, table, right.all_marks())
    return windows.in_time(table, f"the rows are joined by `{as_of}`", site) if as_of else table
