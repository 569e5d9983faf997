"""Assigning to names, attributes, items and patterns."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Machine, Value
from leakguard.interpreter.events.reporting import note_name
from leakguard.interpreter.python import conditions
from leakguard.interpreter.python.imports import Library
from leakguard.model.events import Split
from leakguard.syntax import ir


def assign(m: Machine, target: ir.Expr, value: Value) -> None:
    if isinstance(target, ir.Name):
        assign_name(m, target.id, value)
    elif isinstance(target, ir.Subscript):
        holder, key = m.evaluate(target.value), m.evaluate(target.index)
        holder.set_item(m, key, value)
        if isinstance(holder, Library):  # its items are known only by name
            conditions.forget(m, holder.item(m, key))
    elif isinstance(target, ir.Attribute):
        note_name(m, target.name, value)
        m.evaluate(target.value).set_attribute(m, target.name, value)
    elif isinstance(target, ir.Sequence):
        for part, item in zip(target.items, _unpack(m, target, value), strict=True):
            assign(m, part.value if isinstance(part, ir.Starred) else part, item)
    if m.recording.complete:
        m.recording.writes.add(len(m.recording.entries))
        m.recording.entries.append((target, value, value.known_table(), m.scope))


def assign_name(m: Machine, name: str, value: Value) -> None:
    if isinstance(value, Unknown) and not value.name:
        value.name = name
    note_name(m, name, value)
    scope = m.scope
    m.put(scope.outer.get(name, scope).names, name, value.marked(m.control) if m.control else value)


def _unpack(m: Machine, target: ir.Sequence, value: Value) -> list[Value]:
    count = len(target.items)
    star = next((i for i, part in enumerate(target.items) if isinstance(part, ir.Starred)), None)
    if star is None or not (isinstance(value, Seq) and value.exact):
        return value.unpack(m, count)
    items = list(value.items)
    if len(items) < count - 1:
        return value.unpack(m, count)
    end = len(items) - (count - 1 - star)
    return [*items[:star], Seq(items[star:end]), *items[end:]]


def name_sides(split: Split, here: Place, target: ir.Expr) -> None:
    """Remember what the user calls the two sides, so that a remedy can say it."""
    match target:
        case ir.Sequence(items=[ir.Name(id=train), ir.Name(id=test), *_]) if (
            isinstance(split.site, Place) and split.site.around is here.around and not split.folds
        ):
            split.names = train, test
