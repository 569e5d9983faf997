"""Finding the sets of rows that contain some given rows, without trying every one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from leakguard.model.events import Rows

Item = TypeVar("Item")


def _index_keys(rows: Rows) -> Iterable[Hashable]:
    """What all rows within these have in common with them, where a front end can say."""
    return getattr(rows, "index_keys", ())


class ContainmentIndex(Generic[Item]):
    def __init__(self, entries: Iterable[tuple[Rows, Item]]) -> None:
        self._items: dict[Rows, list[Item]] = defaultdict(list)
        for rows, item in entries:
            self._items[rows].append(item)
        self._place = {rows: place for place, rows in enumerate(self._items)}
        shared = Counter(sign for rows in self._items for sign in _index_keys(rows))
        self._by_rarest_key: dict[Hashable, list[Rows]] = defaultdict(list)
        for rows in self._items:
            self._by_rarest_key[
                min(_index_keys(rows), key=shared.__getitem__, default=None)
            ].append(rows)

    def around(self, rows: Rows) -> list[list[Item]]:
        """The items of each set that contains `rows`, in the order in which they were given."""
        filed = [
            other
            for sign in (None, *_index_keys(rows))
            for other in self._by_rarest_key.get(sign, ())
        ]
        return [
            self._items[other]
            for other in sorted(filed, key=self._place.__getitem__)
            if rows.within(other)
        ]
