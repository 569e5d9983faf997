"""Undoing one arm of a branch, so that the other starts from the same state.

Copying the heap at each `if` would cost more than the analysis. Instead every change goes through
`put`, which remembers what it replaced while an arm is open.
"""

from __future__ import annotations

from typing import Any, Generic, Protocol, TypeVar

from leakguard.interpreter.domain.symbols import tick

MISSING: Any = object()
K = TypeVar("K")
V = TypeVar("V")


class Store(dict[Any, Any]):
    """The changing part of a scope or an object."""

    __slots__ = ("born",)

    def __init__(self, entries: Any = None, /, **named: Any) -> None:
        if entries:  # every frame, list and call makes one, and `super()` would double the cost
            self.update(entries)
        if named:
            self.update(named)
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


class Stateful(Protocol):
    store: Store


class Run(Stateful, Protocol):
    """What the typed slots need of a run of the interpreter."""

    journal: Journal
    interned: dict[object, Any]


class Field(Generic[V]):
    """A typed slot in an object's store. What one arm of a branch puts there, no other sees."""

    def __init__(self, default: V) -> None:
        self.default = default

    def of(self, owner: Stateful) -> V:
        value: V = owner.store.get(self, self.default)
        return value

    def put(self, run: Run, owner: Stateful, value: V) -> None:
        run.journal.put(owner.store, self, value)


class Mapped(Generic[K, V]):
    """A typed mapping in a run's own store, journalled in the same way."""

    def get(self, run: Run, key: K) -> V | None:
        value: V | None = run.store.get((self, key))
        return value

    def put(self, run: Run, key: K, value: V) -> None:
        run.journal.put(run.store, (self, key), value)


class Interned(Generic[K, V]):
    """One object for each key. An entry never changes, so all arms can share it."""

    def get(self, run: Run, key: K) -> V | None:
        value: V | None = run.interned.get((self, key))
        return value

    def setdefault(self, run: Run, key: K, value: V) -> V:
        found: V = run.interned.setdefault((self, key), value)
        return found
