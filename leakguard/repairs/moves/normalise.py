"""Rewrites that change no result, and bring a step into a form that can be moved."""

from __future__ import annotations

import ast
import re

from leakguard.repairs import syntax
from leakguard.repairs.analysis import columns, estimators, sinks, values
from leakguard.repairs.analysis.scope import Unit, VariableScope
from leakguard.repairs.analysis.tables import summarised
from leakguard.repairs.patch import Patch

_AS_CLASSES = {
    "scale": "StandardScaler",
    "minmax_scale": "MinMaxScaler",
    "maxabs_scale": "MaxAbsScaler",
    "robust_scale": "RobustScaler",
}


def normalised(step: Unit) -> Unit:
    for rewrite in (
        _function,
        _inline,
        _chained_in_place,
        _loop,
        _alias,
        _copy,
        _new_column,
        _unwrap,
    ):
        patch = Patch(step.scope.script)
        if replaced := rewrite(step, patch):  # the statement in whose place the step then is
            module = VariableScope(patch.apply(), None, None)
            step = module.unit_at(patch.moved(patch.script.start(replaced.node)))
    return step


def _function(step: Unit, patch: Patch) -> Unit | None:
    """`scale(X)` is `StandardScaler().fit_transform(X)`, which can be applied to other rows."""
    for call in step.calls:
        module, _, name = patch.script.dotted(call.func).rpartition(".")
        if module == "sklearn.preprocessing" and name in _AS_CLASSES and _is_table(call, step):
            scaler = patch.imported(f"{module}.{_AS_CLASSES[name]}", step.node)
            patch.replace(call.func, f"{scaler}().fit_transform")
            return step
    return None


def _inline(step: Unit, patch: Patch) -> Unit | None:
    """A transform within the arguments of a split, or of folds, gets a statement of its own."""
    script = patch.script
    owners = sorted(step.bound | step.mutated) if ".fit(" in step.text else []
    readers = [it for name in owners for it in step.scope.readers(name, step, ended_by=syntax.FITS)]
    for unit in (it for it in [step, *readers] if "transform(" in it.text and it.index == it.last):
        split = sinks.split_in(unit)
        arrays = split.args if split else [folds.features for folds in sinks.folds_in(unit)]
        for rows in (it for it in arrays if syntax.method(it) in ("transform", "fit_transform")):
            if any(isinstance(node, syntax.BINDERS) for node in unit.nodes):
                continue
            patch.trailer(unit.node)  # it must have its lines to itself
            name, start = patch.fresh("prepared"), script.start(unit.node)
            line = f"{name} = {script.code(rows)}\n{script.indent(unit.node)}"
            # Taking in the first character puts the new line in the old statement's place.
            patch.splice(start, start + 1, line + script.text[start])
            patch.replace(rows, name)
            return step
    return None


def _is_table(call: ast.Call, step: Unit) -> bool:
    """The functions take one column too, and the classes do not."""
    if len(call.args) != 1 or call.keywords:
        return False
    node = syntax.unconverted(values.settled(syntax.unconverted(call.args[0]), step)[0])
    if isinstance(node, ast.Subscript):
        chosen = node.slice.elts[-1] if isinstance(node.slice, ast.Tuple) else node.slice
        return isinstance(values.settled(chosen, step)[0], ast.List | ast.Slice)
    return syntax.method(node) in ("drop", "select_dtypes") or (
        isinstance(call.args[0], ast.Name) and call.args[0].id.startswith("X")
    )


def _loop(step: Unit, patch: Patch) -> Unit | None:
    """A loop that treats listed columns one by one becomes one statement for all of them."""
    loop = step.loops[-1] if step.loops else None
    if not (loop and isinstance(loop.node, ast.For) and isinstance(loop.node.target, ast.Name)):
        return None
    script, node, variable = patch.script, loop.node, loop.node.target.id
    if node.body != [step.node] or node.orelse or not syntax.assignment(step.node):
        return None
    if not values.columns(node.iter, loop) or not _by_column(step):
        return None
    if "#" in "".join(script.lines[node.lineno - 1 : step.node.lineno - 1]):
        return None
    if any(reader is not step for reader in step.scope.readers(variable, loop)):
        return None
    for name in (it for it in step.names if it.id == variable):
        index = step.parents[name]
        listed = isinstance(index, ast.List) and len(index.elts) == 1
        if not isinstance(step.parents[index] if listed else index, ast.Subscript):
            return None
        patch.replace(index if isinstance(index, ast.List) else name, script.code(node.iter))
    patch.splice(script.start(node), script.start(step.node), "")
    return loop


def _by_column(step: Unit) -> bool:
    """Whether each call treats a frame as it treats each of its columns."""
    for call in step.calls:
        if syntax.method(call) == "fit_transform":
            owner = estimators.fitted_object(call)
            name = owner.id if isinstance(owner, ast.Name) else ""
            if not estimators.class_name(owner, step).endswith("Scaler") or (
                name and step.scope.readers(name, step, ended_by=syntax.FITS)
            ):
                return False
        elif not re.fullmatch(r"fillna|mean|median|std|min|max|\w+Scaler", syntax.called(call)) or (
            syntax.called(call) != "fillna" and call.args
        ):
            return False
    return True


def _chained_in_place(step: Unit, patch: Patch) -> Unit | None:
    """`frame["a"].fillna(value, inplace=True)` is meant as an assignment to the column."""
    call = step.node.value if isinstance(step.node, ast.Expr) else None
    column = syntax.receiver(call)
    if not (isinstance(call, ast.Call) and syntax.in_place(call)):
        return None
    if not isinstance(column, ast.Subscript | ast.Attribute) or not isinstance(
        column.value, ast.Name
    ):
        return None
    if len(syntax.arguments(call)) < 2 or (not call.args and call.keywords[0].arg == "inplace"):
        return None
    script = patch.script
    target = script.code(column)
    if isinstance(column, ast.Attribute):
        target = f"{column.value.id}[{script.literal(column.attr)}]"
    patch.replace(column, f"{target} = {script.code(column)}")
    patch.drop_keyword(call, "inplace")
    return step


def _unwrap(step: Unit, patch: Patch) -> Unit | None:
    """`X = frame[...].values` waits until after the split, so that the columns keep their names."""
    if not (written := _written_column(step)):
        return None
    scope, script = step.scope, patch.script
    moved = values.columns(written[0].slice, step)
    for unit in (it for it in scope.touching(written[1].id) if it.index > step.index):
        for target, value in syntax.assigned_pairs(unit.node):
            frame = syntax.converted(value)
            ending = script.text[script.end(frame) : script.end(value)] if frame else ""
            if not (
                frame and ending in (".values", ".to_numpy()") and isinstance(target, ast.Name)
            ):
                continue
            if not syntax.same(columns.carried(frame, moved, unit), written[1]):
                continue
            readers = scope.readers(target.id, unit)
            split = sinks.split_in(readers[0]) if len(readers) == 1 else None
            parts = sinks.parts_of(readers[0], split) if split else []
            if not (split and parts and syntax.same(split.args[0], target)):
                return None
            uses = [it for it in syntax.names(split) if it.id == target.id]
            if len(uses) > 1 or scope.binding(target.id, readers[0]) is not unit:
                return None
            patch.splice(script.end(frame), script.end(value), "")
            names = [script.code(part) for part in parts[:2]]
            patch.insert_after(readers[0].node, [f"{it} = {it}{ending}" for it in names])
            return step
    return None


def _written_column(step: Unit) -> tuple[ast.Subscript, ast.Name] | None:
    match syntax.assignment(step.node):
        case (ast.Subscript(value=ast.Name() as frame) as target, _):
            return target, frame
    return None


def _inputs(step: Unit) -> list[ast.expr]:
    """What the statement's fit or statistics learn from."""
    fits = [it.args[0] for it in step.calls if syntax.method(it) in syntax.FITS and it.args]
    subjects = (summarised(node) for node in step.nodes if isinstance(node, ast.expr))
    return [syntax.unconverted(it) for it in fits or filter(None, subjects)]


def _alias(step: Unit, patch: Patch) -> Unit | None:
    """A variable that only stands for a column of the frame that is written is spelled out."""
    if not (written := _written_column(step)):
        return None
    for name in _inputs(step):
        source = step.scope.source(name, step)
        if not source or not isinstance(column := syntax.unconverted(source[0]), ast.Subscript):
            continue
        variables = syntax.identifiers(source[0]) | syntax.identifiers(name)
        if syntax.same(column.value, written[1]) and step.scope.stable(variables, source[1], step):
            for use in (it for it in step.names if syntax.same(it, name)):
                patch.rename(use, patch.script.code(source[0]))
            return step
    return None


def _copy(step: Unit, patch: Patch) -> Unit | None:
    """In `copy[a] = f(frame[a])`, an unchanged copy serves as well as its original."""
    written = _written_column(step)
    source = written and step.scope.source(written[1], step)
    if not (written and source and syntax.method(source[0]) == "copy"):
        return None
    original = syntax.receiver(source[0])
    uses = [name for name in step.names if syntax.same(name, original)]
    if not uses or not step.scope.stable([uses[0].id, written[1].id], source[1], step):
        return None
    for use in uses:
        patch.rename(use, written[1].id)
    return step


def _new_column(step: Unit, patch: Patch) -> Unit | None:
    """`frame["b"] = f(frame["a"])` first copies the column, which is then changed in place."""
    if not (written := _written_column(step)):
        return None
    target, frame = written
    new = syntax.constant(target.slice)
    reads = [
        node
        for node in step.nodes
        if isinstance(node, ast.Subscript) and node is not target and syntax.same(node.value, frame)
    ]
    constants = [
        it for read in reads for it in ast.walk(read.slice) if isinstance(it, ast.Constant)
    ]
    old = {constant.value for constant in constants}
    complete = len(constants) == len(reads) == sum(it.id == frame.id for it in step.names) - 1
    if not (isinstance(new, str) and complete and len(old) == 1) or new in old:
        return None
    for owner in step.mutated - {frame.id}:  # it would now remember another column's name
        if step.scope.readers(owner, step, ended_by=syntax.FITS):
            return None
    script = patch.script
    copy = f"{script.code(target)} = {frame.id}[{script.code(constants[0])}]"
    patch.insert_before(step.node, [copy])
    for constant in constants:
        patch.replace(constant, script.code(target.slice))
    return step
