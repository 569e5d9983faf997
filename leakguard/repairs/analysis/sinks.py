"""The statements at which prepared rows are parted, and those that only display them."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from leakguard.model.roles import Role
from leakguard.repairs import syntax
from leakguard.repairs.analysis import values
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.analysis.tables import summarised

CROSS_VALIDATIONS = frozenset(
    {"cross_val_score", "cross_validate", "cross_val_predict", "learning_curve"}
)
REACHES_THE_MODEL = frozenset({"params", "fit_params", "return_estimator"})
_PARTING = re.compile(r"cross_val|SearchCV|train_test_split|Fold\(|Split\(")
_MODEL_METHODS = frozenset({"fit", "predict", "predict_proba", "score"})
_NO_ROWS = re.compile(r"\.(?:columns|shape)(?:\[.*\]|\.\w+\(\))?$")


class FoldsCall(NamedTuple):
    """A call that cuts folds: `cross_val_*`, a function around it, or a search's `fit`."""

    unit: Unit
    call: ast.Call
    model: ast.expr | None
    features: ast.expr
    labels: ast.expr | None
    search: tuple[ast.Call, Unit] | None = None


def folds_in(unit: Unit) -> list[FoldsCall]:
    found = (_folds(call, unit) for call in unit.calls if not syntax.unpacks(call))
    return list(filter(None, found))


def _folds(call: ast.Call, unit: Unit) -> FoldsCall | None:
    owner, search = syntax.receiver(call), None
    if syntax.method(call) == "fit" and owner:
        search = values.constructor(owner, unit)
        if not search or values.role(*search) is not Role.SEARCH:
            return None
        given = [syntax.argument(search[0], 0, "estimator"), *_given(call, "X", "y")]
    elif unit.scope.script.callee(call) in CROSS_VALIDATIONS:
        given = _given(call, "estimator", "X", "y")
    else:
        given = _through_function(call, unit)
    model, features, labels = given or [None] * 3
    return FoldsCall(unit, call, model, features, labels, search) if features else None


def _given(call: ast.Call, *parameters: str) -> list[ast.expr | None]:
    return [syntax.argument(call, position, name) for position, name in enumerate(parameters)]


def _through_function(call: ast.Call, unit: Unit) -> list[ast.expr | None]:
    """The model, rows and labels that a function of this file hands to `cross_val_*` alone."""
    function = unit.scope.functions.get(call.func.id) if isinstance(call.func, ast.Name) else None
    if not function or "cross_val" not in unit.scope.script.code(function):
        return []
    inner = [it for it in syntax.calls(function) if syntax.called(it) in CROSS_VALIDATIONS]
    if len(inner) != 1 or function.decorator_list or syntax.unpacks(inner[0]):
        return []
    if REACHES_THE_MODEL.intersection(it.arg for it in inner[0].keywords):
        return []
    parameters = [it.arg for it in (*function.args.posonlyargs, *function.args.args)]
    handed = [getattr(it, "id", "") for it in _given(inner[0], "estimator", "X", "y")]
    uses = [name.id for name in syntax.names(function)]
    if not all(name in parameters and uses.count(name) == 1 for name in handed):
        return []
    arguments = dict(zip(parameters, _given(call, *parameters), strict=True))
    return [arguments[name] for name in handed]


def split_in(unit: Unit) -> ast.Call | None:
    """The call of `train_test_split` whose result the statement unpacks or returns."""
    value = getattr(unit.node, "value", None)
    if not isinstance(value, ast.Call) or unit.scope.script.callee(value) != "train_test_split":
        return None
    if "train_test_split" in unit.scope.functions or any(
        isinstance(given, ast.Starred) for given in value.args
    ):
        return None
    return value if isinstance(unit.node, ast.Return) or parts_of(unit, value) else None


def parts_of(unit: Unit, split: ast.Call) -> list[ast.expr]:
    match syntax.assignment(unit.node):
        case (ast.Tuple(elts=parts) | ast.List(elts=parts), _) if len(parts) == 2 * len(split.args):
            return parts if all(isinstance(it, ast.Name | ast.Attribute) for it in parts) else []
    return []


class SplitStatement(NamedTuple):
    """`target = frame[rows]`, one side of a split that is written by hand."""

    unit: Unit
    target: ast.Name
    subscript: ast.Subscript
    frame: ast.Name


def cuts_in(unit: Unit) -> list[SplitStatement]:
    found = []
    for target, value in syntax.assigned_pairs(unit.node):
        if isinstance(target, ast.Name) and isinstance(value, ast.Subscript):
            frame = value.value
            if isinstance(frame, ast.Attribute) and frame.attr == "iloc":
                frame = frame.value
            if isinstance(frame, ast.Name) and side_of(value.slice, unit) is not None:
                found.append(SplitStatement(unit, target, value, frame))
    return found


def side_of(rows: ast.expr, unit: Unit) -> tuple[int, str] | None:
    """0 for the first side or 1 for the other, and what the two sides have in common."""
    if (ends := slice_of(rows, unit)) and bool(ends.lower) != bool(ends.upper):
        return int(bool(ends.lower)), ast.unparse(ends.lower or ends.upper or ends)
    if (mask := mask_of(rows)) and re.search(rf"\[~{mask}\]", unit.scope.script.text):
        return int(isinstance(rows, ast.UnaryOp)), f"~{mask}"
    loop = unit.scope.binding(rows.id, unit) if isinstance(rows, ast.Name) else None
    if not (loop and isinstance(loop.node, ast.For)):
        return None
    if not any(syntax.method(call) == "split" for call in loop.calls):
        return None
    for node in ast.walk(loop.node.target):
        if isinstance(node, ast.Tuple) and [type(it) for it in node.elts] == [ast.Name] * 2:
            for side, name in enumerate(node.elts):
                if syntax.same(name, rows):
                    return side, str(loop.index)
    return None


def slice_of(rows: ast.expr, unit: Unit) -> ast.Slice | None:
    """A slice of rows in its shortest form: `[0:n, :]` is `[:n]`, and `X[n:len(X)]` is `X[n:]`."""
    frame = getattr(unit.parents.get(rows), "value", None)
    if isinstance(rows, ast.Tuple) and len(rows.elts) == 2 and syntax.is_whole(rows.elts[1]):
        rows = rows.elts[0]
    if not isinstance(rows, ast.Slice) or rows.step:
        return None
    upper = rows.upper
    if isinstance(upper, ast.Call) and syntax.called(upper) == "len" and upper.args:
        upper = None if syntax.same(upper.args[0], frame) else upper
    return ast.Slice(None if syntax.constant(rows.lower) == 0 else rows.lower, upper)


def mask_of(rows: ast.expr) -> str | None:
    match rows:
        case ast.Name(id=name) | ast.UnaryOp(op=ast.Invert(), operand=ast.Name(id=name)):
            return name
    return None


def parted_later(origin: Unit, names: list[str]) -> list[Unit]:
    """The statements that may split these rows, or anything computed from them."""
    found = []
    for unit in _downstream(origin, names):
        own = (unit.scope.functions.get(syntax.called(call)) for call in unit.calls)
        if (
            folds_in(unit)
            or any(_splits(call, unit) for call in unit.calls)
            or any(
                function and _PARTING.search(unit.scope.script.code(function)) for function in own
            )
        ):
            found.append(unit)
    return found


def _downstream(origin: Unit, names: list[str]) -> list[Unit]:
    """The units that read these rows, or others computed from them."""
    found: dict[Unit, None] = {}
    pending = [(name, origin) for name in names]
    while pending:
        for unit in origin.scope.readers(*pending.pop()):
            if unit not in found:
                found[unit] = None
                pending += [(name, unit) for name in _rows_made_by(unit) - origin.scope.shared]
    return sorted(found, key=lambda unit: unit.index)


def _rows_made_by(unit: Unit) -> set[str]:
    """A model, a fitted object, a statistic and a list of columns hold no rows."""
    value = getattr(unit.node, "value", None)
    if any(syntax.method(call) in _MODEL_METHODS for call in unit.calls) or (
        isinstance(value, ast.expr) and (summarised(value) or _NO_ROWS.search(ast.unparse(value)))
    ):
        return set()
    fits = (syntax.base(call) for call in unit.calls if syntax.method(call) in syntax.FITS)
    return unit.bound | (unit.mutated - {name.id for name in fits if name})


def _splits(call: ast.Call, unit: Unit) -> bool:
    by_splitter = syntax.method(call) == "split" and call.args
    return unit.scope.script.callee(call) == "train_test_split" or bool(
        by_splitter and not isinstance(call.args[0], ast.Constant)
    )
