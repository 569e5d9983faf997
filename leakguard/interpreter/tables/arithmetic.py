"""Operators on tables."""

from __future__ import annotations

from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.values import Machine, Value
from leakguard.interpreter.tables import masks
from leakguard.interpreter.tables.elementwise import combine, predicts, unsigned
from leakguard.model.events import Prediction


def operate(
    m: Machine, table: Table, operator: str, other: Value | None, *, swapped: bool
) -> Table:
    if other is None:
        return masks.negated(m, table) if operator in ("~", "not") else table.computed()
    if operator in masks.SWAPPED:
        return masks.compared(m, table, masks.SWAPPED[operator] if swapped else operator, other)
    if operator in ("&", "|"):
        return masks.combined(m, table, operator, other)
    origin = other.known_table()
    result = combine(m, table, other)
    if result.grain is not None:
        return result
    if origin and origin.grain is None and _measures_error(operator, table, origin):
        return result.computed(form=Form.RESIDUALS)
    forms = [side.merged().form for side in (table, origin) if side]
    if operator == "**" or (operator == "*" and forms == [Form.RESIDUALS] * 2):
        return unsigned(result)
    for form in (Form.ERRORS, Form.RESIDUALS):
        if form in forms:
            return result.computed(form=form)
    if result.merged().form in (Form.CLASSES, Form.THRESHOLDED) and (origin or operator != "*"):
        return result.computed(form=Form.PLAIN)  # votes add up to a score
    return result


def _measures_error(operator: str, one: Table, other: Table) -> bool:
    if operator not in ("-", "/") or predicts(one) == predicts(other):
        return False
    predicted, truth = (one, other) if predicts(one) else (other, one)
    labels = [mark.train.label for mark in predicted.merged().marks if isinstance(mark, Prediction)]
    return operator == "-" or any(
        label & truth.identity() or truth.name is None or not any(map(is_known, label))
        for label in labels
    )
