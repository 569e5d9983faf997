"""Features and labels that travel as one object: a DMatrix, a Pool, a data set or its loader."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, SliceValue, Value
from leakguard.interpreter.python.objects import Instance
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.combining import rowless_values
from leakguard.interpreter.tables.frames import Frame


class Bundle(Value):
    def __init__(
        self, features: Table, labels: Table | None, between: Sequence[Table] = ()
    ) -> None:
        """A batch gives `between` after the features. One of those may be the real labels."""
        self.features, self.labels, self.between = features, labels, between

    def map(self, change: Callable[[Table], Table]) -> Bundle:
        between = [change(table) for table in self.between]
        return Bundle(change(self.features), self.labels and change(self.labels), between)

    def table(self, m: Machine) -> Table:
        return self.features

    def rows_at(self, m: Machine, key: Value) -> Bundle:
        return self.map(lambda table: filtering.pick(m, table, key))

    def _batch(self) -> Value:
        if self.labels is None:
            return Frame(self.features)
        return Seq(map(Frame, (self.features, *self.between, self.labels)), fixed=True)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return [self._batch()], False

    def item(self, m: Machine, key: Value) -> Value:
        return self._batch()

    def attribute(self, m: Machine, name: str) -> Value:
        return self if name == "dataset" else Unknown()

    def method(self, call: Call) -> Value:
        if call.name == "get_label":
            return Frame(self.labels) if self.labels else Unknown()
        if call.name == "create_valid":
            return bundle_of(call.m, call.arg(0, "data"), call.given(1, "label")) or Unknown()
        if call.name in ("subset", "slice"):
            return self.rows_at(call.m, call.arg(0, "used_indices", "rindex") or Unknown())
        if call.name in ("take", "skip"):
            count = call.arg(0) or Const(0)
            lower, upper = (NONE, count) if call.name == "take" else (count, NONE)
            return self.rows_at(call.m, SliceValue(lower, upper, NONE))
        return self


def bundle_of(m: Machine, value: Value | None, labels: Value | None = None) -> Bundle | None:
    """Whatever a library accepts as features, with or without labels."""
    if value is None or isinstance(value, Bundle):
        return value
    if isinstance(value, Instance) and value.has("__getitem__"):
        (value,), _ = value.elements(m)
        if not isinstance(value, Seq):
            table = value.table(m)
            return table and Bundle(table.replace(row_scope=False), None)
        return bundle_of_parts(m, value.items)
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
