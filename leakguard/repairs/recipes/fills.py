"""LG106: fill the held-out rows' gaps with a statistic that is taken from the training frame."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis import pairs, values
from leakguard.repairs.analysis.columns import Columns
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.analysis.tables import is_column_attribute, summarised
from leakguard.repairs.patch import Patch
from leakguard.repairs.script import Unsafe, require

_CENTRES = frozenset({"mean", "median", "mode"})  # filling gaps with one leaves it as it was
_PICKS_ROWS = frozenset({"dropna", "drop_duplicates", "reset_index", "sort_values", "copy"})


def use_training_frame(
    patch: Patch, statistics: list[ast.expr], unit: Unit, use: Unit, twin: Unit | None
) -> None:
    """`unit` computes the statistics and `use` fills; `twin` has filled the training frame."""
    filled = [(use.scope.source(it, use) or (it, use))[0] for it in _fill_values(use)]
    if not statistics or not all(statistic in filled for statistic in statistics):
        raise Unsafe("the training rows get no matching statement")
    for statistic in statistics:
        subject = summarised(statistic)
        if not (subject and (frame := syntax.base(subject))):
            raise Unsafe("the statistic is not of one frame")
        require(frame in unit.names, "it is within a lambda")
        chosen = _columns_of(subject, unit)
        loop = unit.scope.binding(frame.id, unit)
        if twin or loop in unit.loops:
            centred = any(syntax.called(it) in _CENTRES for it in syntax.calls(statistic))
            require(centred, "the training rows' gaps are filled already")
        if loop and loop in unit.loops:
            train = _training_frame_of_loop(loop, frame.id, chosen, use)
        else:
            train = _training_frame(frame.id, unit)
            _require_same_history(train, frame.id, chosen, unit, twin)
        for name in (it for it in syntax.names(statistic) if it.id == frame.id):
            patch.rename(name, train)


def _fill_values(unit: Unit) -> list[ast.expr]:
    found = [syntax.argument(it, 0, "value") for it in unit.calls if syntax.method(it) == "fillna"]
    for call in (it for it in unit.calls if syntax.method(it) == "replace" and len(it.args) == 2):
        found += [call.args[1]] if ast.unparse(call.args[0]).lower().endswith(".nan") else []
    match syntax.assignment(unit.node):
        case (ast.Subscript(slice=ast.Tuple(elts=[rows, _])), value):
            found += [value] if syntax.method(rows) in ("isna", "isnull") else []
    return list(filter(None, found))


def _training_frame(test: str, unit: Unit) -> str:
    scope = unit.scope
    found = [
        name
        for name in pairs.candidates(test, unit)
        if pairs.are_sides(name, test, unit)
        and (scope.binding(name, unit) or name in scope.parameters)
    ]
    found = list(filter(pairs.says_train, found)) or found
    require(len(found) == 1, "the training frame is not in sight")
    return found[0]


def _training_frame_of_loop(loop: Unit, frame: str, chosen: Columns, use: Unit) -> str:
    """In `for frame in [train, test]`, every pass can read `train`, if no other line alters it."""
    scope = loop.scope
    if not (isinstance(loop.node, ast.For) and isinstance(loop.node.target, ast.Name)):
        raise Unsafe("the training frame is not in sight")
    listed, made = values.settled(loop.node.iter, loop)
    items = listed.elts if isinstance(listed, ast.List | ast.Tuple) else []
    names = [it.id for it in items if isinstance(it, ast.Name)]
    training = [name for name in names if not pairs.is_held_out(name, made)]
    known = len(training) == 1 and len(names) == len(items) > 1 and made.scope is scope
    require(known, "the training frame is not in sight")
    (train,) = training
    since = scope.units[made.index : loop.last + 1]
    require(not any(it.binds(train) for it in since), f"`{train}` is no longer the listed frame")
    for unit in scope.units[loop.index + 1 : loop.last + 1]:
        for name in (it for it in (frame, train) if unit is not use and unit.changes(it)):
            require(not _may_concern(unit, chosen), f"the loop changes `{name}` in other ways")
    for test in (name for name in names if name != train):
        _require_same_history(train, test, chosen, loop, None)
    return train


def _require_same_history(
    train: str, test: str, chosen: Columns, unit: Unit, twin: Unit | None
) -> None:
    def history(name: str) -> list[list[object]]:
        return [
            pairs.renamed(it.node, {test: train})
            for it in unit.scope.touching(name)
            if it.index < unit.index and it is not twin and it.changes(name) and it.reads(name)
            if _may_concern(it, chosen)
        ]

    require(history(train) == history(test), "the two frames were prepared differently")


def _columns_of(node: ast.expr | None, unit: Unit) -> Columns:
    match node:
        case ast.Subscript(value=ast.Attribute(attr="loc"), slice=ast.Tuple(elts=[_, chosen])):
            return values.columns(chosen, unit)
        case ast.Subscript(value=ast.Name(), slice=chosen):
            return values.columns(chosen, unit)
        case ast.Attribute(value=ast.Name(), attr=name) if is_column_attribute(name):
            return frozenset([name])
    return None


def _may_concern(unit: Unit, chosen: Columns) -> bool:
    """Whether a change to a frame may be one to the values of the chosen columns."""
    target, value = syntax.assignment(unit.node) or (None, getattr(unit.node, "value", None))
    owner = syntax.receiver(value)
    if isinstance(target, ast.Subscript | ast.Attribute):
        changed = _columns_of(target, unit)
    elif not (isinstance(value, ast.Call) and owner):
        return True
    elif syntax.in_place(value) and not isinstance(owner, ast.Name):
        changed = _columns_of(owner, unit)
    elif not isinstance(owner, ast.Name):
        return True
    elif syntax.method(value) in _PICKS_ROWS:
        return False
    else:
        changed = values.dropped_columns(value, unit) if syntax.method(value) == "drop" else None
    return changed is None or chosen is None or not chosen.isdisjoint(changed)
