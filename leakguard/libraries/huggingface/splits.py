"""Named splits, and the text that picks from them, such as "train[:80%]+test"."""

from __future__ import annotations

import re
from collections.abc import Callable

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, SliceValue, Value
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.combining import concat_rows

DIALECT = "datasets"
_PART = re.compile(r"\s*([^\[\]]+?)\s*(?:\[([^:\]]*):([^:\]]*)\])?\s*")
_ROWS_IN_A_PERCENT = 10**6  # so that a share lies past any number of rows that is written out


class Splits(Dict):
    """Data sets by name. Of one that is downloaded, only the code says which splits it has."""

    def __init__(self, entries: dict[str, Value], make: Callable[[str], Value] | None = None):
        super().__init__(entries.items(), exact=make is None)
        self.make = make

    def find(self, key: Value) -> Value | None:
        if self.make and self.key(key) not in self.store:
            self.store[self.key(key)] = self.make(key.text())
        return super().find(key)

    def item(self, m: Machine, key: Value) -> Value:
        """Splits that a loop stored under names out of sight still differ from each other."""
        found = super().item(m, key)
        table = None if self.key(key) in self.store else found.known_table()
        return found.with_table(filtering.unknown_rows(m, table, key)) if table else found

    def attribute(self, m: Machine, name: str) -> Value:
        return Unknown()

    def method(self, call: Call) -> Value:
        """A data set's method is called on each split."""
        if handler := call.m.libraries.method(Splits, call.name, DIALECT):
            return handler(self, call)
        if call.m.libraries.method(Dict, call.name):
            return super().method(call)
        make = self.make
        changed = {name: part.method(call) for name, part in self.store.items()}
        return Splits(changed, make and (lambda name: make(name).method(call)))


def picked(m: Machine, splits: Splits, split: Value, wrap: Callable[[Table], Value]) -> Value:
    """What a `split` argument asks for: one data set, or a list or a dictionary of them."""
    if isinstance(split, Seq):
        return split.like(
            picked(m, splits, item, wrap) for item in split.items if item is not split
        )
    if isinstance(split, Dict):
        return Splits({str(k): picked(m, splits, v, wrap) for k, v in split.store.items()})
    text = "train+validation+test" if split.text() == "all" and splits.make else split.text()
    tables = []
    for part in text.split("+"):
        found = _PART.fullmatch(part)
        table = splits.item(m, Const(found[1] if found else Unknown().text())).table(m)
        if table and found and (found[2] or found[3]):
            table = filtering.pick(m, table, SliceValue(_bound(found[2]), _bound(found[3]), NONE))
        tables += [table] if table else []
    return wrap(concat_rows(m, tables)) if tables else Unknown()


def _bound(text: str) -> Value:
    number = re.fullmatch(r"(-?\d{1,12})(%?)", text.strip())
    if number is None:
        return NONE if not text.strip() else Unknown() if is_known(text) else Const(text)
    if not number[2]:
        return Const(int(number[1]))
    share = int(number[1])
    return Const((share if share >= 0 else 100 + share) * _ROWS_IN_A_PERCENT)
