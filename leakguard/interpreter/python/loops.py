"""How many times a loop's body is run: once for each known item, or once for them all."""

from __future__ import annotations

from collections.abc import Generator, Iterator

from leakguard.interpreter.domain.containers import OtherColumns, Seq
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.rows import Cut
from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import Const, Machine, Scope, Value, constant, marks_of
from leakguard.syntax import ir, walking

_MOST_REPEATS = 48
COUNTING = Interned[int, bool]()  # by the start of a loop, whether it only counts its rounds
_CARRIED = Interned[int, tuple[Scope, dict[str, Value]]]()
_ARM_AROUND = Interned[int, Cut | None]()


def rounds(m: Machine, source: Value) -> Generator[Value, None, None]:
    elements, exact = source.elements(m)
    every_column = any(isinstance(element, OtherColumns) for element in elements)
    if len(elements) > 1 and (every_column or m.repeats * len(elements) > _MOST_REPEATS):
        m.assume("one round of this loop stands for all")
        elements, exact = _representatives(elements), False
    elif every_column:
        elements = [_any_of(elements)]
    return repeat(m, elements, exact=exact)


def repeat(m: Machine, elements: list[Value], *, exact: bool) -> Generator[Value, None, None]:
    outer, starts = m.repeats, m.loop_starts  # an error may swap the list before this ends
    m.repeats *= max(len(elements), 1)
    if not exact:
        starts.append(tick())
        COUNTING.setdefault(m, starts[-1], all(isinstance(it, Number) for it in elements))
        _ARM_AROUND.setdefault(m, starts[-1], m.arm)
    try:
        yield from elements
    finally:
        m.repeats = outer
        if not exact:
            starts.pop()


def note_carried(m: Machine, loop: ir.For | ir.While) -> None:
    """The one round that stands for all starts with constants that later rounds do not have."""
    names = m.scope.names
    carried = {name: names[name] for name in _assigned_in(loop) if type(names.get(name)) is Const}
    _CARRIED.setdefault(m, m.loop_starts[-1], (m.scope, carried))


def _assigned_in(statement: ir.Statement) -> Iterator[str]:
    if isinstance(statement, ir.Assign | ir.Update):
        yield from (name.id for name in walking.targets(statement))
    elif not isinstance(statement, ir.FunctionDef | ir.ClassDef):
        for block in walking.blocks(statement):
            yield from (name for inner in block for name in _assigned_in(inner))


def in_any_round(m: Machine, test: ir.Expr) -> Value:
    """A condition, with what the loops around it change from round to round left unknown."""
    names, first_values = m.scope.names, {}
    for start in m.loop_starts:
        scope, carried = _CARRIED.get(m, start) or (None, {})
        if scope is m.scope:
            first_values.update({k: value for k, value in carried.items() if names.get(k) is value})
    names.update({name: Unknown(value.marks) for name, value in first_values.items()})
    try:
        return m.evaluate(test)
    finally:
        names.update(first_values)


def runs_each_round(m: Machine) -> bool:
    """Whether the innermost loop only counts, and no condition inside it guards this code."""
    start = m.loop_starts[-1]
    return bool(COUNTING.get(m, start)) and _ARM_AROUND.get(m, start) == m.arm


def _representatives(elements: list[Value]) -> list[Value]:
    """Tables keep a round each, since a train and a test frame are often changed in one loop."""
    if len(elements) <= 4 and all(element.known_table() for element in elements):
        return elements
    return [_any_of(elements)]


def _any_of(elements: list[Value]) -> Value:
    if all(
        isinstance(element, OtherColumns) or isinstance(constant(element), str)
        for element in elements
    ):
        return Const(new_symbol()).marked(marks_of(elements))
    if all(isinstance(element, Const | OtherColumns | Unknown) for element in elements):
        return Unknown(marks_of(elements))
    tuples = [element for element in elements if isinstance(element, Seq) and element.fixed]
    if len(tuples) == len(elements) and len({len(each.items) for each in tuples}) == 1:
        places = zip(*(each.items for each in tuples), strict=True)
        return Seq((_any_of(list(place)) for place in places), fixed=True)
    return join(elements)
