"""Keep recent tables, and recognise the rows and columns of a new one among them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from weakref import WeakSet

import numpy as np

from leakguard.runtime.fingerprints import matching
from leakguard.runtime.fingerprints.hashing import Array, Fingerprints, column_sums, row_keys
from leakguard.runtime.fingerprints.rows import UNKNOWN, RowBitset, RowNumbering, locate, translated
from leakguard.runtime.fingerprints.tables import TrackedTable

_KEPT_INTACT = 12  # the latest tables, which are never compacted
_COMPACT_ABOVE_CELLS = 500_000
MAX_TABLES = 64
MAX_CELLS = 24_000_000


class TableStore:
    def __init__(self, *, one_layout: bool = False) -> None:
        """`one_layout` promises that all tables have the same columns, which saves a search."""
        self._by_value = matching.by_whole_rows if one_layout else matching.by_value
        self.numbering = RowNumbering()
        self.own: list[TrackedTable] = []  # the latest last
        self.shared: list[list[TrackedTable]] = []  # those of the fixtures that a test uses
        self._alive: WeakSet[TrackedTable] = WeakSet()

    def recent(self) -> Iterator[TrackedTable]:
        for tables in (self.own, *self.shared):
            yield from tables[::-1]

    def see(
        self,
        fingerprints: Fingerprints,
        label: Fingerprints | None = None,
        ids: Array | None = None,
    ) -> TrackedTable:
        """The table for data that the program passes, with all that is known of its origin."""
        table = TrackedTable(fingerprints, label)
        for known in self.recent():
            if known.equals(table) and (ids is None or np.array_equal(ids, known.ids)):
                return self._again(known, table)
        found = self.identify(table, ids)
        self.number(table, found)
        self._match_complement(table)
        if any(any(known.columns) for known in self.recent()):
            self.inherit(table, 0.9 * np.count_nonzero(found != UNKNOWN))
        return self.keep(table)

    def derive(
        self, fingerprints: Fingerprints, ids: Array, label: Fingerprints | None = None
    ) -> TrackedTable:
        """A table whose rows are known, such as a transform's result. It is not yet kept."""
        table = TrackedTable(fingerprints, label)
        self.number(table, ids)
        return table

    def part(self, table: TrackedTable, rows: Array) -> TrackedTable:
        label = table.label and table.label.take(rows)
        part = self.derive(table.fingerprints.take(rows), table.ids[rows], label)
        part.columns, part.shape_lineage = list(table.columns), table.shape_lineage
        return self.keep(part)

    def keep(self, table: TrackedTable) -> TrackedTable:
        if table in self.own:
            self.own.remove(table)
        self.own.append(table)
        total = sum(kept.fingerprints.bits.size for kept in self.own)
        if total > _COMPACT_ABOVE_CELLS and len(self.own) > _KEPT_INTACT:
            total -= self._compact(self.own[-_KEPT_INTACT - 1])
        while len(self.own) > MAX_TABLES or (total > MAX_CELLS and len(self.own) > 2):
            # Evict the smallest of the oldest few, since later splits come from large tables.
            oldest = min(self.own[: 1 + len(self.own) // 8], key=lambda old: old.size)
            self.own.remove(oldest)
            total -= oldest.fingerprints.bits.size
        return table

    def number(self, table: TrackedTable, ids: Array) -> None:
        if (missing := int(np.count_nonzero(ids == UNKNOWN))) == len(ids):
            ids = self.numbering.fresh(missing)
        elif missing:
            ids = ids.copy()
            ids[ids == UNKNOWN] = self.numbering.fresh(missing)
        table.ids, table.rows = ids, self.numbering.rows(ids)
        self._alive.add(table)

    def identify(
        self, table: TrackedTable, given: Array | None = None, *, merge: bool = True
    ) -> Array:
        """The numbers of the table's rows, where they have been seen before."""
        ids = np.full(table.size, UNKNOWN) if given is None else given.copy()
        found = RowBitset(ids[ids != UNKNOWN])
        waiting, wholes = list(self.recent()), self._holding(found)
        for match in (matching.in_same_order, self._by_value):
            for known in list(waiting):
                related = known.rows.overlaps(found)
                complete = len(found) == table.size
                if known.rows.within(found) or (complete and (related or not merge)):
                    continue
                # Two parts of one table have different rows, even if their values are equal.
                if complete and any(map(known.rows.within, wholes)):
                    continue
                if (positions := match(table, known)) is not None:
                    waiting.remove(known)
                    self._adopt(ids, known, positions, merge and not related)
                    found = RowBitset(ids[ids != UNKNOWN])
                    wholes = self._holding(found)
        if not len(found) and (digest := table.label_digest):
            twin = next((known for known in waiting if known.label_digest == digest), None)
            return twin.ids if twin else ids
        return ids

    def inherit(self, table: TrackedTable, needed: float = 0) -> None:
        """Give each column the lineage of the known columns that equal it on shared rows.

        They must account for `needed` rows, since a filled column is the raw one in most rows.
        """
        origins: dict[int, list[tuple[TrackedTable, int]]] = defaultdict(list)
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

    def _compact(self, old: TrackedTable) -> int:
        """Drop what can be recomputed. Returns the number of cells freed."""
        for cached in ("value_index", "keys"):
            vars(old).pop(cached, None)
        for whole in self.own if old.distinctive.any() and not any(old.columns) else ():
            plain = whole is not old and not any(whole.columns) and old.rows.within(whole.rows)
            if plain and len(old.same_columns(whole)) == len(old.columns):
                self.own.remove(old)
                return int(old.fingerprints.bits.size)
        return 0

    def _holding(self, rows: RowBitset) -> set[RowBitset]:
        return {known.rows for known in self.recent() if len(rows) and rows.within(known.rows)}

    def _again(self, known: TrackedTable, new: TrackedTable) -> TrackedTable:
        if new.label and (not known.label or not np.array_equal(new.label.bits, known.label.bits)):
            known.label = new.label
            vars(known).pop("label_digest", None)
            known.checks_done.discard("label")
            known.compared = known.label_leak = None
        if new.fingerprints.names:
            known.fingerprints = new.fingerprints
        return self.keep(known) if known in self.own else known

    def _adopt(self, ids: Array, known: TrackedTable, positions: Array, merge: bool) -> None:
        matched = positions != UNKNOWN
        theirs = known.ids[positions]
        both = matched & (ids != UNKNOWN)
        new = matched & ~both
        if (ids != UNKNOWN).any():
            new &= ~np.isin(theirs, ids)
        ids[new] = theirs[new]
        if merge and np.count_nonzero(both) >= max(8, 0.9 * np.count_nonzero(matched)):
            self.merge(theirs[both], ids[both])
        if known in self.own:
            self.keep(known)

    def merge(self, old: Array, new: Array) -> None:
        """Renumber rows that were first seen as separate tables and proved to be the same."""
        affected = RowBitset(old)
        for table in self._alive:
            if table.rows.overlaps(affected):
                table.ids = translated(table.ids, old, new)
        self.numbering.renumber(old, new)

    def _match_complement(self, table: TrackedTable) -> None:
        """Match two tables whose union is a known table, when rows repeat too often to identify."""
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
            both = np.hstack([sibling.fingerprints.bits, table.fingerprints.bits])
            sums = column_sums(both)
            for whole in wholes:
                pairs = _equal_sums(sums, column_sums(whole.fingerprints.bits))
                pairs = pairs[:, np.ptp(both[pairs[0]], axis=1) > 0]
                if pairs.size and self._join(sibling, table, whole, both, pairs):
                    return
            return  # only the latest table of the right size can be the other part

    def _join(
        self,
        first: TrackedTable,
        second: TrackedTable,
        whole: TrackedTable,
        both: Array,
        pairs: Array,
    ) -> bool:
        ids = np.append(first.ids, second.ids)
        loose = locate(ids, whole.ids) == UNKNOWN
        free = np.flatnonzero(locate(whole.ids, ids) == UNKNOWN)
        keys, whole_keys = row_keys(both[pairs[0]]), row_keys(whole.fingerprints.bits[pairs[1]])
        if _is_in_proportion(keys[first.size :], whole_keys):
            return False
        positions = matching.pair_up(keys[loose], whole_keys[free])
        if (positions == UNKNOWN).any():
            return False
        self.merge(ids[loose], whole.ids[free[positions]])
        self.inherit(first)
        return True


def _origins(table: TrackedTable, known: TrackedTable) -> dict[int, int]:
    same = table.same_columns(known)
    if same and known.source:  # in these rows the step may have changed nothing
        for here, there in table.same_columns(known.source).items():
            if here in same and known.columns[same[here]] != known.source.columns[there]:
                del same[here]
    # The columns of a large table that were not followed are taken to be like those that were.
    followed = len(known.columns)
    if len(same) == followed < known.fingerprints.width and table.has_layout_of(known):
        return dict.fromkeys(range(len(table.columns)), 0) | same
    if known.source and len(same) == followed == 1 and table.lagged:  # windows over one series
        return dict.fromkeys(np.flatnonzero(table.distinctive).tolist(), 0)
    return same


def _is_in_proportion(part: Array, whole: Array) -> bool:
    """Whether each key has the same share of both, so that other rows would fit just as well.

    That holds for the columns that describe an entity, in every period of a panel.
    """
    own, counts = (np.unique(keys, return_counts=True)[1] for keys in (part, whole))
    return np.array_equal(own * len(whole), counts * len(part))


def _equal_sums(sums: Array, others: Array) -> Array:
    """The columns, here and there, with one set of values. Flags may share theirs by chance."""
    if np.array_equal(sums, others):
        return np.tile(np.arange(len(sums)), (2, 1))
    places = {total: column for column, total in enumerate(others.tolist())}
    unique = Counter(others.tolist())
    pairs = [(c, places[total]) for c, total in enumerate(sums.tolist()) if unique[total] == 1]
    return np.array(pairs, int).reshape(-1, 2).T
