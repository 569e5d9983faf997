"""Undoing one arm of a branch, so that the other starts from the same state.

Copying the heap at each `if` would cost more than the analysis. Instead every change goes through
`put`, which remembers what it replaced while an arm is open.
"""

from __future__ import annotations

from typing import Any

from leakguard.interpreter.domain.symbols import tick

MISSING: Any = object()


class Store(dict[Any, Any]):
    """The changing part of a scope or an object."""

    __slots__ = ("born",)

    def __init__(self, *args: Any, **entries: Any) -> None:
        super().__init__(*args, **entries)
        self.born = tick()


Changes = dict[tuple[int, Any], tuple[Store, Any]]


class Journal:
    def __init__(self) -> None:
        self._arms: list[tuple[int, Changes]] = []

    def put(self, store: Store, key: Any, value: Any) -> None:
        if self._arms:
            opened, replaced = self._arms[-1]
            if store.born < opened:
                replaced.setdefault((id(store), key), (store, store.get(key, MISSING)))
        _set(store, key, value)

    def open(self) -> None:
        self._arms.append((tick(), {}))

    def undo(self) -> Changes:
        """Close the innermost arm, restore what it replaced, and give what it had put there."""
        made = {}
        for place, (store, old) in self._arms.pop()[1].items():
            made[place] = store, store.get(place[1], MISSING)
            _set(store, place[1], old)
        return made


def _set(store: Store, key: Any, value: Any) -> None:
    if value is MISSING:
        store.pop(key, None)
    else:
        store[key] = value
