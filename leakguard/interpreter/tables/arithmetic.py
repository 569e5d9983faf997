"""Operators on tables."""

from __future__ import annotations

from leakguard.interpreter.domain.marks import predictions_in
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.values import Machine, Value
from leakguard.interpreter.events import scoring, training
from leakguard.interpreter.tables import filtering, masks, timing, windows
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
    sides = m.frame(table), other
    time = timing.computed_time(operator, *sides[:: -1 if swapped else 1])
    if time and not predicts(result):
        return timing.with_time(result, time)
    if result.grain is not None:
        return result
    if origin:
        result = windows.own_row_taken_off(result, operator, table, origin)
    if origin and origin.grain is None and _measures_error(m, operator, table, origin):
        return result.computed(form=Form.RESIDUALS)
    if origin and table.merged().form is Form.POSITIONS:
        return filtering.unknown_rows(m, result)  # these are the positions of other rows
    forms = [side.merged().form for side in (table, origin) if side]
    if operator == "**" and origin:
        return result.computed(form=Form.PLAIN)
    if operator == "*" and origin and forms == [Form.RESIDUALS] * 2:
        same = predictions_in(table.merged().marks) == predictions_in(origin.merged().marks)
        return unsigned(result) if same else result.computed(form=Form.PLAIN)
    if operator == "**":
        return unsigned(result)
    if operator == "/" and swapped and origin is None and forms == [Form.ERRORS]:
        return result.computed(form=Form.PLAIN)  # the inverse of an error is a weight
    if operator in ("+", "-") and origin and origin.grain is None and forms[0] is not forms[1]:
        return result.computed(form=Form.PLAIN)  # an error plus something else is no error
    for form in (Form.ERRORS, Form.RESIDUALS):
        if form in forms:
            return result.computed(form=form)
    if result.merged().form in (Form.CLASSES, Form.THRESHOLDED) and (origin or operator != "*"):
        return result.computed(form=Form.PLAIN)  # votes add up to a score
    return result


def _measures_error(m: Machine, operator: str, one: Table, other: Table) -> bool:
    if operator not in ("-", "/") or predicts(one) == predicts(other):
        return False
    predicted, truth = (one, other) if predicts(one) else (other, one)
    predictions = predictions_in(predicted.merged().marks)
    if all(_is_no_label(m, truth, prediction) for prediction in predictions):
        return False
    return operator == "-" or any(scoring.is_label_of(p.train, truth) for p in predictions)


def _is_no_label(m: Machine, table: Table, prediction: Prediction) -> bool:
    """On training rows, the distance to the model's input or to another column is a result."""
    train = prediction.train
    if prediction.rows.overlaps(train.rows) is not True:
        return False
    if table.merged().bases == training.INPUT_COLUMNS.get(m, train):
        return True
    return not scoring.is_label_of(train, table)
