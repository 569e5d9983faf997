"""The tables that were seen lately, and how a new one is recognised among them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from weakref import WeakSet

import numpy as np

from leakguard.runtime import matching
from leakguard.runtime.cells import Array, Cells, column_sums, row_keys
from leakguard.runtime.rows import UNKNOWN, Numbering, Rows, locate, translated
from leakguard.runtime.tables import Table

_FRESH = 12  # so many of the latest tables are left as they are
_THRIFTY_CELLS = 500_000
MAX_TABLES = 64
MAX_CELLS = 24_000_000


class Store:
    def __init__(self, *, one_layout: bool = False) -> None:
        """`one_layout` promises that all tables have the same columns, which saves a search."""
        self._by_value = matching.by_whole_rows if one_layout else matching.by_value
        self.numbering = Numbering()
        self.own: list[Table] = []  # the latest last
        self.shared: list[list[Table]] = []  # those of the fixtures that a test uses
        self._alive: WeakSet[Table] = WeakSet()

    def recent(self) -> Iterator[Table]:
        for tables in (self.own, *self.shared):
            yield from tables[::-1]

    def see(self, cells: Cells, label: Cells | None = None, ids: Array | None = None) -> Table:
        """The table for data that the program passes, with all that is known of its origin."""
        table = Table(cells, label)
        for known in self.recent():
            if known.equals(table) and (ids is None or np.array_equal(ids, known.ids)):
                return self._again(known, table)
        found = self.identify(table, ids)
        self.number(table, found)
        self._reunite(table)
        if any(any(known.columns) for known in self.recent()):
            self.inherit(table, 0.9 * np.count_nonzero(found != UNKNOWN))
        return self.keep(table)

    def derive(self, cells: Cells, ids: Array, label: Cells | None = None) -> Table:
        """A table whose rows are known, such as a transform's result. It is not yet kept."""
        table = Table(cells, label)
        self.number(table, ids)
        return table

    def part(self, table: Table, rows: Array) -> Table:
        label = table.label and table.label.take(rows)
        part = self.derive(table.cells.take(rows), table.ids[rows], label)
        part.columns, part.shape_lineage = list(table.columns), table.shape_lineage
        return self.keep(part)

    def keep(self, table: Table) -> Table:
        if table in self.own:
            self.own.remove(table)
        self.own.append(table)
        cells = sum(kept.cells.bits.size for kept in self.own)
        if cells > _THRIFTY_CELLS and len(self.own) > _FRESH:
            cells -= self._thin_out(self.own[-_FRESH - 1])
        while len(self.own) > MAX_TABLES or (cells > MAX_CELLS and len(self.own) > 2):
            # Parts are cut from the largest tables, so of the oldest few the smallest goes.
            oldest = min(self.own[: 1 + len(self.own) // 8], key=lambda old: old.size)
            self.own.remove(oldest)
            cells -= oldest.cells.bits.size
        return table

    def number(self, table: Table, ids: Array) -> None:
        if (missing := int(np.count_nonzero(ids == UNKNOWN))) == len(ids):
            ids = self.numbering.fresh(missing)
        elif missing:
            ids = ids.copy()
            ids[ids == UNKNOWN] = self.numbering.fresh(missing)
        table.ids, table.rows = ids, self.numbering.rows(ids)
        self._alive.add(table)

    def identify(self, table: Table, given: Array | None = None, *, merge: bool = True) -> Array:
        """The numbers of the table's rows, where they have been seen before."""
        ids = np.full(table.size, UNKNOWN) if given is None else given.copy()
        found = Rows(ids[ids != UNKNOWN])
        waiting, wholes = list(self.recent()), self._holding(found)
        for match in (matching.in_same_order, self._by_value):
            for known in list(waiting):
                related = known.rows.overlaps(found)
                complete = len(found) == table.size
                if known.rows.within(found) or (complete and (related or not merge)):
                    continue
                # Another part of the same whole has other rows, however like these they look.
                if complete and any(map(known.rows.within, wholes)):
                    continue
                if (positions := match(table, known)) is not None:
                    waiting.remove(known)
                    self._adopt(ids, known, positions, merge and not related)
                    found = Rows(ids[ids != UNKNOWN])
                    wholes = self._holding(found)
        if not len(found) and (digest := table.label_digest):
            twin = next((known for known in waiting if known.label_digest == digest), None)
            return twin.ids if twin else ids
        return ids

    def inherit(self, table: Table, needed: float = 0) -> None:
        """A column has the past of the known columns that agree with it on the rows they share.

        They must account for `needed` rows, since a filled column is the raw one in most rows.
        """
        origins: dict[int, list[tuple[Table, int]]] = defaultdict(list)
        for known in self.recent():
            shared = known.rows.count_shared(table.rows)
            if known is table or shared < min(8, table.size, known.size):
                continue
            if any(known.columns) or known.rows == table.rows:
                for here, there in _origins(table, known).items():
                    # Of two steps with the same result, the later one is taken to be the origin.
                    if not any(known.rows.overlaps(other.rows) for other, _ in origins[here]):
                        origins[here].append((known, there))
        for here, found in origins.items():
            if sum(known.rows.count_shared(table.rows) for known, _ in found) >= needed:
                table.add([here], (item for known, at in found for item in known.columns[at]))

    def _thin_out(self, old: Table) -> int:
        """Drop what can be worked out again, and say how many cells that was."""
        for cached in ("value_index", "keys"):
            vars(old).pop(cached, None)
        for whole in self.own if old.rich.any() and not any(old.columns) else ():
            plain = whole is not old and not any(whole.columns) and old.rows.within(whole.rows)
            if plain and len(old.same_columns(whole)) == len(old.columns):
                self.own.remove(old)
                return int(old.cells.bits.size)
        return 0

    def _holding(self, rows: Rows) -> set[Rows]:
        return {known.rows for known in self.recent() if len(rows) and rows.within(known.rows)}

    def _again(self, known: Table, new: Table) -> Table:
        if new.label and (not known.label or not np.array_equal(new.label.bits, known.label.bits)):
            known.label = new.label
            vars(known).pop("label_digest", None)
            known.examined.discard("label")
            known.compared = known.label_leak = None
        if new.cells.names:
            known.cells = new.cells
        return self.keep(known) if known in self.own else known

    def _adopt(self, ids: Array, known: Table, positions: Array, merge: bool) -> None:
        matched = positions != UNKNOWN
        theirs = known.ids[positions]
        both = matched & (ids != UNKNOWN)
        new = matched & ~both
        if (ids != UNKNOWN).any():
            new &= ~np.isin(theirs, ids)
        ids[new] = theirs[new]
        if merge and np.count_nonzero(both) >= max(8, 0.9 * np.count_nonzero(matched)):
            self._merge(theirs[both], ids[both])
        if known in self.own:
            self.keep(known)

    def _merge(self, old: Array, new: Array) -> None:
        """Some columns of these rows were first seen apart, and numbered on their own."""
        affected = Rows(old)
        for table in self._alive:
            if table.rows.overlaps(affected):
                table.ids = translated(table.ids, old, new)
        self.numbering.renumber(old, new)

    def _reunite(self, table: Table) -> None:
        """Where rows repeat too often to be told apart, two parts still add up to their whole."""
        recent = list(self.recent())
        sizes = {known.size for known in recent}
        for sibling in (known for known in recent if known.size + table.size in sizes):
            if len(sibling.columns) != len(table.columns) or sibling.source:
                continue
            wholes = [known for known in recent if known.size == sibling.size + table.size]
            if any(sibling.rows.within(w.rows) and table.rows.within(w.rows) for w in wholes):
                return
            if sibling.rows.overlaps(table.rows):
                continue
            both = np.hstack([sibling.cells.bits, table.cells.bits])
            sums = column_sums(both)
            for whole in wholes:
                pairs = _equal_sums(sums, column_sums(whole.cells.bits))
                pairs = pairs[:, np.ptp(both[pairs[0]], axis=1) > 0]
                if pairs.size and self._join(sibling, table, whole, both, pairs):
                    return
            return  # only the latest table of the right size can be the other part

    def _join(self, first: Table, second: Table, whole: Table, both: Array, pairs: Array) -> bool:
        ids = np.append(first.ids, second.ids)
        loose = locate(ids, whole.ids) == UNKNOWN
        free = np.flatnonzero(locate(whole.ids, ids) == UNKNOWN)
        keys, whole_keys = row_keys(both[pairs[0]]), row_keys(whole.cells.bits[pairs[1]])
        positions = matching.pair_up(keys[loose], whole_keys[free])
        if (positions == UNKNOWN).any():
            return False
        self._merge(ids[loose], whole.ids[free[positions]])
        self.inherit(first)
        return True


def _origins(table: Table, known: Table) -> dict[int, int]:
    same = table.same_columns(known)
    if same and known.source:  # in these rows the step may have changed nothing
        for here, there in table.same_columns(known.source).items():
            if here in same and known.columns[same[here]] != known.source.columns[there]:
                del same[here]
    # The columns of a large table that were not followed are taken to be like those that were.
    followed = len(known.columns)
    if len(same) == followed < known.cells.width and table.has_layout_of(known):
        return dict.fromkeys(range(len(table.columns)), 0) | same
    if known.source and len(same) == followed == 1 and table.lagged:  # windows over one series
        return dict.fromkeys(np.flatnonzero(table.rich).tolist(), 0)
    return same


def _equal_sums(sums: Array, others: Array) -> Array:
    """The columns, here and there, with one set of values. Flags may share theirs by chance."""
    if np.array_equal(sums, others):
        return np.tile(np.arange(len(sums)), (2, 1))
    places = {total: column for column, total in enumerate(others.tolist())}
    unique = Counter(others.tolist())
    pairs = [(c, places[total]) for c, total in enumerate(sums.tolist()) if unique[total] == 1]
    return np.array(pairs, int).reshape(-1, 2).T
