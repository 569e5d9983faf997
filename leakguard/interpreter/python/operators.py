"""Arithmetic, comparison and logic on anything but tables, which bring their own."""

from __future__ import annotations

import operator as python
import os
import re
from collections.abc import Callable
from typing import Any

from leakguard.interpreter.domain.containers import Dict, OtherColumns, Seq, names_in
from leakguard.interpreter.domain.marks import selections_in
from leakguard.interpreter.domain.merging import Alternatives
from leakguard.interpreter.domain.symbols import LONGEST_TEXT, is_known, may_equal
from leakguard.interpreter.domain.times import Time, time_in
from leakguard.interpreter.domain.unknowns import Mask, Number, Unknown
from leakguard.interpreter.domain.values import (
    UNSET,
    Const,
    Machine,
    Value,
    constant,
    is_none,
    marks_of,
)
from leakguard.interpreter.events import reporting
from leakguard.interpreter.python.objects import Class, Instance
from leakguard.interpreter.tables import masks, timing
from leakguard.interpreter.tables.frames import Frame
from leakguard.interpreter.tables.masks import COMPARISONS

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": python.add,
    "-": python.sub,
    "*": python.mul,
    "/": python.truediv,
    "//": python.floordiv,
    "%": python.mod,
}
_PERCENT_FIELD = re.compile(r"%(?:\((\w+)\))?[-+ #0-9.]*[sdfrig]")


def _own(m: Machine, operator: str, left: Value, right: Value) -> Value | None:
    if isinstance(left, Alternatives) and not right.known_table():
        left = left.options[0] if isinstance(left.options[0], Seq) else left
    for one, other, swapped in ((left, right, False), (right, left, True)):
        target = one.became if isinstance(one, Unknown) and one.became else one
        if result := target.operator(m, operator, other, swapped):
            return result
    return None


def binary(m: Machine, operator: str, left: Value, right: Value) -> Value:
    if time := timing.lone_time(operator, left, right):
        return time
    if _is_text(left) or _is_text(right):
        tables = left.known_table() or right.known_table()
        if not (tables or left.is_lazy or right.is_lazy) or (operator == "%" and _is_text(left)):
            reporting.report(m, [left, right])
            return _text(operator, left, right)
    listed = isinstance(left, Seq) or isinstance(right, Seq)
    if listed and (result := _sequences(operator, left, right)):
        return result
    if result := _own(m, operator, left, right):
        return result
    if isinstance(left, Dict) and isinstance(right, Dict):
        return Dict((left.store | right.store).items(), exact=left.exact and right.exact)
    marks = marks_of((left, right))
    a, b = constant(left), constant(right)
    if isinstance(a, int | float) and isinstance(b, int | float):
        small = abs(a) < 1e15 and abs(b) < 1e15 and (b or operator in "+-*")
        if operator in _ARITHMETIC and small:
            return Const(_ARITHMETIC[operator](a, b)).marked(marks)
        return Number(marks)
    numbers = [value for value in (left, right) if isinstance(value, Number)]
    if numbers or (operator == "*" and -1 in (a, b)):
        counter = max((number.counter for number in numbers), default=0)
        if counter and operator in ("*", "/", "//"):
            counter = 2
        sign = _sign(left) * _sign(right) if operator in ("*", "/", "//") else _sign(left)
        result = Number(marks, sign=sign, counter=counter)
        if operator in ("*", "/", "//") and len(numbers) == 1:
            result.share_of = numbers[0].rows or numbers[0].share_of
        if operator in ("+", "-") and type(b) is int and (start := time_in(left.text())):
            result.symbol = start.plus(Time(b if operator == "+" else -b)).text()  # for a gap
        return result
    unseen = [value for value in (left, right) if isinstance(value, Unknown) and not value.marks]
    if unseen and marks and unseen[0].table(m):
        return _own(m, operator, left, right) or Unknown(marks)
    if len(unseen) == 1 and not marks:
        return Unknown() if a is UNSET and b is UNSET else unseen[0].altered()
    return Unknown(marks)


def _sign(value: Value) -> int:
    if isinstance(value, Number):
        return value.sign
    number = constant(value)
    return -1 if isinstance(number, int | float) and number < 0 else 1


def _is_text(value: Value) -> bool:
    first = value.options[0] if isinstance(value, Alternatives) else value
    return isinstance(first, Const) and isinstance(first.value, str)


def _text(operator: str, left: Value, right: Value) -> Value:
    if operator == "+":
        text = left.text() + right.text()
    elif operator == "/":
        text = os.path.join(left.text(), right.text())
    elif operator == "%":
        fields = iter(right.items if isinstance(right, Seq) else [right])
        named = right.store if isinstance(right, Dict) else {}

        def fill(field: re.Match[str]) -> str:
            value: Value = named.get(field[1], Value()) if field[1] else next(fields, Value())
            return value.text()

        text = _PERCENT_FIELD.sub(fill, left.text())
    else:
        return Unknown()
    marks = marks_of(value for value in (left, right) if not value.known_table())
    return Const(text).marked(marks) if len(text) < LONGEST_TEXT else Unknown()


def _sequences(operator: str, left: Value, right: Value) -> Value | None:
    texts = any(isinstance(s, Seq) and s.items and _is_text(s.items[0]) for s in (left, right))
    if not texts and any(side.row_table() for side in (left, right)):
        return None
    if not isinstance(left, Seq):
        assert isinstance(right, Seq)
        if operator in ("+", "|"):
            return Seq([left, *right.items], exact=False).marked(right.contents.marks)
        return right.like(right.items, exact=False) if operator == "*" else None
    if operator in ("+", "|"):
        if isinstance(right, Seq):
            joined = left.like([*left.items, *right.items], exact=right.contents.exact)
            return joined.marked(right.contents.marks | right.marks)
        return left.like([*left.items, right], exact=False)
    if operator == "-":
        kept, certain = left.without(right)
        return left.like(kept, exact=certain).marked(right.all_marks())
    if operator == "*":
        copies = 2 if any(item.known_table() for item in left.items) else 1
        return left.like(left.items * copies, exact=False)
    return left.like(left.items, exact=False).marked(right.all_marks())


def update(m: Machine, operator: str, current: Value, value: Value) -> Value:
    """`+=` changes a list or a frame in place, and `|=` a dictionary."""
    if isinstance(current, Dict) and isinstance(value, Dict) and value.exact and operator == "|":
        for key, entry in value.store.items():
            m.put(current.store, key, entry)
        return current
    result = binary(m, operator, current, value)
    if isinstance(current, Seq) and isinstance(result, Seq) and not current.fixed:
        current.change(m, result.items, exact=result.contents.exact)
        return current
    if isinstance(current, Const) and m.loop_starts and not isinstance(current.value, str):
        return result if result.known_table() else Number(result.all_marks(), counter=2)
    if isinstance(current, Frame) and (table := result.known_table()) and current.now.grain is None:
        current.change(m, table)
        return current
    return result


def unary(m: Machine, operator: str, value: Value) -> Value:
    if operator == "not" and (truth := value.truth()) is not None:
        return Const(not truth)
    target = value.became if isinstance(value, Unknown) and value.became else value
    if result := target.operator(m, operator, None, False):
        return result
    if operator != "-":
        return Unknown(value.all_marks())
    if isinstance(value, Const) and (time := timing.lone_time("*", value, Const(-1))):
        return time
    if isinstance(number := constant(value), int | float):
        return Const(-number).marked(value.marks)
    if isinstance(value, Number):
        return Number(value.marks, rows=value.rows, sign=-value.sign, counter=value.counter)
    return Number(value.all_marks(), sign=-1)


def compare(m: Machine, operator: str, left: Value, right: Value) -> Value:
    if operator in ("is", "is not"):
        same = _identical(left, right)
        return Unknown() if same is None else Const(same is (operator == "is"))
    if operator == "is a":
        if isinstance(left, Instance) and isinstance(right, Class):
            return Const(right in left.cls.ancestry)
        return Unknown()
    if operator in ("in", "not in"):
        if (row := left.known_table()) and (row.row_scope or row.grain) and right.known_table():
            among = masks.membership(m, row, right)
            return Frame(among if operator == "in" else masks.negated(m, among))
        found = _contains(right, left, keep_if_absent=operator == "not in")
        if found is None:
            return Unknown(selections_in(right.all_marks()))
        return Const(found is (operator == "in"))
    if isinstance(left, OtherColumns) and operator == "!=":
        return compare(m, "not in", left, Seq([right]))
    if isinstance(left, Alternatives) and all(isinstance(o, Const) for o in (*left.options, right)):
        answers = {constant(compare(m, operator, option, right)) for option in left.options}
        if len(answers) == 1 and UNSET not in answers:
            return Const(answers.pop())
    if isinstance(left, Unknown) and left.parent:
        left.table(m)
    if result := _own(m, operator, left, right):
        return result
    marks = marks_of((left, right))
    a, b = constant(left), constant(right)
    if a is not UNSET and b is not UNSET and not marks:
        numbers = isinstance(a, int | float) and isinstance(b, int | float)
        if operator in ("==", "!=") or numbers:
            return Const(COMPARISONS[operator](a, b))
    if operator in ("==", "!=") and (is_none(left) or is_none(right)):
        return compare(m, "is" if operator == "==" else "is not", left, right)
    return Unknown(marks) if marks else Mask(marks)


def _identical(left: Value, right: Value) -> bool | None:
    if isinstance(left, Const) and isinstance(right, Const):
        return type(left.value) is type(right.value) and left.value == right.value
    other = right if is_none(left) else left if is_none(right) else None
    if other is None or (isinstance(other, Unknown) and not other.became and not other.marks):
        return None
    if isinstance(other, Alternatives) and any(
        isinstance(o, Const | Unknown) for o in other.options
    ):
        return None
    return False


def _contains(container: Value, wanted: Value, *, keep_if_absent: bool) -> bool | None:
    if isinstance(wanted, OtherColumns):
        if not keep_if_absent or not isinstance(container, Seq | Dict):
            return None
        # The filter keeps the unnamed columns but for these, so that is what it now stands for.
        names, certain = names_in(container)
        wanted.excluded |= frozenset(names)
        wanted.all_of_them = wanted.all_of_them and certain
        wanted.marks |= container.all_marks()
        return False
    if not isinstance(wanted, Const):
        return None
    text = wanted.text()
    if isinstance(container, Const) and isinstance(container.value, str):
        return text in container.value or (False if container.known and wanted.known else None)
    if not isinstance(container, Seq | Dict) or not is_known(text):
        return None
    names, certain = names_in(container)
    if text in names:
        sure = isinstance(container, Dict) or container.contents.exact
        return True if sure or keep_if_absent else None
    if isinstance(container, Dict):
        return False if container.complete and not container.default else None
    return False if certain and not any(may_equal(text, name) for name in names) else None
