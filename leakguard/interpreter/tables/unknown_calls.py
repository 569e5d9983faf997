"""What a call does to rows if nothing is known of its function."""

from __future__ import annotations

from leakguard.evidence.names import suggests_modelling, words
from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import RowHints, Table
from leakguard.interpreter.domain.unknowns import Origin, Unknown, through_unknown
from leakguard.interpreter.domain.values import Call, Const, Machine, Value, constant
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables.frames import Frame
from leakguard.interpreter.tables.windows import entity_in
from leakguard.model.roles import MODELS, Role


def unknown_call(call: Call, marks: Marks, name: str | None, receiver: Value | None) -> Value:
    """Rows and marks pass through, but which rows and columns come out is no longer certain."""
    m, name = call.m, name or _method_name(call, receiver)
    for value in call.values():
        value.hand_out(m)
    may_evaluate = not m.libraries.is_exhaustive(name)
    if may_evaluate and (scored := scoring.unknown_use(call, name)):
        return scored
    marks |= call.marks()
    table = next(filter(None, (value.row_table() for value in call.values())), None)
    if may_evaluate and _evaluates(call, receiver, given_rows=table is not None):
        reason = f"`{name}` is not known, and seems to train or score a model"
        m.gap(reason, call.site, name, evaluates=True)
    if may_evaluate and call.args and "split" in words(call.name) and call.name != "split":
        m.gap(f"`{name}` is not known, and seems to split rows", call.site, name, splits=True)
    if table is not None:
        table = _per_entity(call, table)
        return UnknownResult(through_unknown(call, table, marks, name), call, name)
    result = Unknown(marks)
    result.origin = receiver.origin if isinstance(receiver, Unknown) else None
    stored = not may_evaluate and all(map(_holds_no_data, call.values()))
    result.origin = result.origin or Origin(call.site, name, is_stored=stored)
    result.one_sample = tick() if m.loop_starts else 0
    result.from_file = m.libraries.reads_one_sample(call.name) or any(
        isinstance(value, Unknown) and value.from_file for value in (receiver, *call.args)
    )
    return result


def _per_entity(call: Call, table: Table) -> Table:
    """A function that is told which column names the entity may leave one row for each."""
    texts = [text for value in call.values() if isinstance(text := constant(value), str)]
    entity = entity_in(texts)
    return table.replace(hints=RowHints(unique=(entity,))) if entity else table


def _method_name(call: Call, receiver: Value | None) -> str:
    if isinstance(receiver, Estimator) and receiver.unknown_class:
        return f"{receiver.unknown_class}.{call.name}"
    return f"{call.subject}.{call.name}" if call.subject else call.name or "a function"


def _evaluates(call: Call, receiver: Value | None, *, given_rows: bool) -> bool:
    """Whether the call has data in reach, and is named for training or gets an untrained model."""
    held = receiver.parameters().values() if isinstance(receiver, Estimator) else ()
    has_rows = given_rows or any(value.row_table() for value in held) or isinstance(receiver, Frame)
    if suggests_modelling(call.name):
        return has_rows or receiver is not None or any(isinstance(v, Unknown) for v in call.args)
    return has_rows and any(
        isinstance(value, Estimator) and value.role in _TRAINABLE and value.train is None
        for value in call.values()
    )


_TRAINABLE = (*MODELS, Role.PIPELINE, Role.SEARCH)


class UnknownResult(Frame):
    """Unpacked into a result for each table that went in, or two, each comes from its own."""

    def __init__(self, table: Table, call: Call, name: str) -> None:
        super().__init__(table)
        self.given = [own for value in call.args if (own := value.row_table())]
        self.call, self.function = call, name

    def unpack(self, m: Machine, count: int) -> list[Value]:
        if len(self.given) < 2 or count not in (len(self.given), 2 * len(self.given)):
            return super().unpack(m, count)
        return [
            Frame(through_unknown(self.call, table, table.all_marks(), self.function))
            for table in self.given
            for _ in range(count // len(self.given))
        ]


def _holds_no_data(value: Value) -> bool:
    """A path, an open file or a setting, or what was only read from one."""
    if isinstance(value, Unknown):
        return bool(value.origin and value.origin.is_stored)
    return not isinstance(value, Seq) or all(isinstance(item, Const) for item in value.items)
