"""Features and labels that travel as one object: a DMatrix, a Pool, a data set or its loader."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import Self

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.rows import RowSet
from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, SAMPLES, Call, Const, Machine, Value
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.combining import rowless_values
from leakguard.interpreter.tables.frames import Frame

LABEL_KEYS = ("labels", "label", "targets", "target", "y", "masks", "mask")


class Batch(Dict):
    """Tensors by name. One that the code has not named is among the features."""

    def __init__(self, features: Table, entries: Iterable[tuple[str, Table]]) -> None:
        super().__init__((name, Frame(table)) for name, table in entries)
        self.features = features

    def find(self, key: Value) -> Value | None:
        if self.key(key) in self.store:
            return super().find(key)
        return self.store.get("labels") if key.text() in LABEL_KEYS else Frame(self.features)

    def method(self, call: Call) -> Value:
        return self if call.name in ("to", "cuda") else super().method(call)

    def table(self, m: Machine) -> Table:
        return self.features


class Bundle(Value):
    def __init__(
        self,
        features: Table,
        labels: Table | None,
        between: Sequence[Table] = (),
        keys: Sequence[str] = (),
    ) -> None:
        """A batch gives `between` after the features. One of those may be the real labels.

        With `keys`, a batch is a dictionary of those parts.
        """
        self.features, self.labels, self.between, self.keys = features, labels, between, keys
        self.made = tick()

    def map(self, change: Callable[[Table], Table]) -> Self:
        changed = copy(self)
        changed.features, changed.labels = (
            change(self.features),
            self.labels and change(self.labels),
        )
        changed.between, changed.symbol = [change(table) for table in self.between], ""
        return changed

    def samples(self, m: Machine) -> Bundle:
        return self

    def table(self, m: Machine) -> Table:
        return self.samples(m).features

    def parts(self) -> Sequence[Value]:
        return (Frame(self.features),)

    def narrowed(self, rows: RowSet) -> Self:
        return self.map(lambda table: table.narrowed(table.rows.at(rows)))

    def rows_at(self, m: Machine, key: Value) -> Self:
        picked = filtering.pick(m, self.features, key)
        part = self.narrowed(picked.rows)
        part.features = picked
        return part

    def batch(self, m: Machine) -> Value:
        features = self.table(m)
        tables = [features, *self.between, *filter(None, [self.labels])]
        if self.keys:
            return Batch(features, zip(self.keys, tables, strict=False))
        return Seq(map(Frame, tables), fixed=True) if self.labels else Frame(features)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return [self.batch(m)], False

    def item(self, m: Machine, key: Value) -> Value:
        if isinstance(key, Const | Number):
            now = tick()
            return self.map(lambda table: table.replace(row_scope=now)).batch(m)
        return self.rows_at(m, key).batch(m)

    def attribute(self, m: Machine, name: str) -> Value:
        handler = m.libraries.attribute(type(self), name)
        return handler(self, m) if handler else Unknown()

    def method(self, call: Call) -> Value:
        if handler := call.m.libraries.method(type(self), call.name):
            return handler(self, call)
        if call.name == "get_label":
            return Frame(self.labels) if self.labels else Unknown()
        if call.name == "create_valid":
            return bundle_of(call.m, call.arg(0, "data"), call.given(1, "label")) or Unknown()
        if call.name in ("subset", "slice"):
            return self.rows_at(call.m, call.arg(0, "used_indices", "rindex") or Unknown())
        return self


def with_own_columns(table: Table) -> Table:
    """Other values of the same rows, such as the images that a table's paths name."""
    rest = Column(bases=frozenset({new_symbol()}))
    return table.replace(columns={}, rest=rest, array=True, row_scope=0, dialect="").uncertain()


def labelled(table: Table) -> Bundle:
    return Bundle(with_own_columns(table), with_own_columns(table).collapsed())


def bundle_of(m: Machine, value: Value | None, labels: Value | None = None) -> Bundle | None:
    """Whatever a library accepts as features, with or without labels."""
    if value is None:
        return None
    table = value.known_table()
    if table and table.dialect and (read := m.libraries.attribute(Frame, SAMPLES, table.dialect)):
        value = read(Frame(table), m)
    if isinstance(samples := value.samples(m), Bundle):
        return samples
    if isinstance(value, Seq) and not value.exact and labels is None and value.items:
        batch = value.items[0]  # of a generator
        value = batch if isinstance(batch, Seq) and batch.fixed else value
    if isinstance(value, Seq) and value.fixed and len(value.items) >= 2 and labels is None:
        value, labels = value.items[:2]
    features = value.table(m)
    answers = labels and labels.table(m)
    return features and Bundle(
        features.replace(row_scope=False), answers and answers.replace(row_scope=False)
    )


def bundle_of_parts(m: Machine, parts: Sequence[Value]) -> Bundle | None:
    """The parts of each sample: features first, and most often the labels last."""
    data = bundle_of(m, parts[0], parts[-1] if len(parts) > 1 else NONE) if parts else None
    between = [part.table(m) or rowless_values(NO_MARKS) for part in parts[1:-1]]
    return data and Bundle(data.features, data.labels, [t.replace(row_scope=0) for t in between])
