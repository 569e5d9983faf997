"""LG201 and LG202: split by time, or by entity."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis import sinks, values
from leakguard.repairs.analysis.origins import origin_of
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.patch import Patch
from leakguard.repairs.script import Script, Unsafe, require

_MODULE = "sklearn.model_selection"
_RANDOM = ("random_state", "stratify")


def split_by_time(unit: Unit, call: ast.Call, column: str, sortable: bool) -> Script:
    """`sortable` says that the column's values sort by time as they are."""
    patch = Patch(unit.scope.script)
    arrays = _arrays(unit, call)
    origin = origin_of(arrays[0], column, unit)
    if not origin.is_sorted:
        require(origin.is_parsed or sortable, f"`{column}` may not sort by time")
        require(not isinstance(unit.node, ast.For), "the rows are not sorted by time")
        order = patch.fresh("by_time")
        times = f"{origin.frame}[{patch.script.literal(column)}]"
        kind = patch.script.literal("stable")
        patch.insert_before(unit.node, [f"{order} = {times}.to_numpy().argsort(kind={kind})"])
        for array in arrays:
            patch.replace(array, _take(patch, array, order, unit))
    if unit.scope.script.callee(call) == "train_test_split":
        for name in _RANDOM:
            patch.drop_keyword(call, name)
        patch.add_keyword(call, "shuffle", "False")
    else:
        require(
            unit.scope.script.callee(call) != "cross_val_predict",
            "the first rows would get no prediction",
        )
        require(not syntax.keyword(call, "groups"), "the call has groups")
        if isinstance(unit.node, ast.For):
            _require_no_out_of_fold_table(unit)
        _replace_folds(patch, unit, call, "TimeSeriesSplit")
    return patch.apply()


def split_by_entity(unit: Unit, call: ast.Call, column: str) -> Script:
    patch = Patch(unit.scope.script)
    arrays = _arrays(unit, call)
    groups = f"{origin_of(arrays[0], column, unit).frame}[{patch.script.literal(column)}]"
    if unit.scope.script.callee(call) == "train_test_split":
        _group_holdout(patch, unit, call, groups)
    else:
        _replace_folds(patch, unit, call, "GroupKFold")
        given = syntax.keyword(call, "groups")
        if not (given and repr(column) in values.description(given, unit, depth=1)):
            patch.add_keyword(call, "groups", groups)
    return patch.apply()


def _arrays(unit: Unit, call: ast.Call) -> list[ast.expr]:
    unit.scope.require_transparent()
    require(not syntax.unpacks(call), "the call's arguments are not in sight")
    if folds := next((it for it in sinks.folds_in(unit) if it.call is call), None):
        require(syntax.called(call) not in unit.scope.functions, "the folds are cut in a function")
        extra = {it.arg for it in call.keywords} & {"params", "fit_params", "sample_weight"}
        require(not extra, "the call passes more rows to the model")
        return [folds.features, *filter(None, [folds.labels])]
    by_splitter = syntax.method(call) == "split" and len(call.args) < 3
    known = by_splitter or unit.scope.script.callee(call) == "train_test_split"
    require(known and call.args, "the split is of a kind that is not repaired")
    return call.args


def _take(patch: Patch, array: ast.expr, rows: str, unit: Unit) -> str:
    container = values.container(array, unit)
    require(container, f"the type of `{patch.script.code(array)}` is not in sight")
    return f"{patch.script.code(array)}{'.iloc' if container == 'pandas' else ''}[{rows}]"


def _group_holdout(patch: Patch, unit: Unit, call: ast.Call, groups: str) -> None:
    script = patch.script
    parts = sinks.parts_of(unit, call) if sinks.split_in(unit) is call else []
    require(parts and "#" not in script.code(unit.node), "the split is not a plain assignment")
    options = {it.arg: it for it in call.keywords if it.arg not in ("stratify", "shuffle")}
    for name in ("test_size", "train_size"):
        size = (
            syntax.constant(values.settled(options[name].value, unit)[0])
            if name in options
            else 0.0
        )
        require(not isinstance(size, int), f"`{name}` would count entities instead of rows")
    given = [script.code(it) for it in options.values()]
    if not {"test_size", "train_size"} & set(options):
        given.insert(0, "test_size=0.25")  # the two have different defaults
    splitter, train, test = (patch.fresh(it) for it in ("splitter", "train_rows", "test_rows"))
    made = patch.imported(f"{_MODULE}.GroupShuffleSplit", unit.node)
    lines = [
        f"{splitter} = {made}(n_splits=1, {', '.join(given)})",
        f"{train}, {test} = next({splitter}.split({script.code(call.args[0])}, groups={groups}))",
    ]
    for number, array in enumerate(call.args):
        later = syntax.identifiers(ast.Tuple(call.args[number + 1 :]))
        targets = parts[2 * number : 2 * number + 2]
        require(not later & syntax.identifiers(ast.Tuple(targets)), "a part takes an array's name")
        require(
            not any(syntax.method(it) == "pop" for it in syntax.calls(array)), "it pops a column"
        )
        sides = ", ".join(_take(patch, array, rows, unit) for rows in (train, test))
        lines.append(f"{', '.join(map(script.code, targets))} = {sides}")
    lines[0] += patch.trailer(unit.node)
    patch.insert_before(unit.node, lines)
    patch.remove(unit.node)


def _replace_folds(patch: Patch, unit: Unit, call: ast.Call, kind: str) -> None:
    """Put the splitter in the place of `cv`, or of the one whose `split` is called."""
    folds = next((it for it in sinks.folds_in(unit) if it.call is call), None)
    holder, at = (folds.search if folds else None) or (call, unit)
    if at is not unit:
        fits = [
            found
            for name in at.bound
            for reader in at.scope.readers(name, at)
            for found in reader.calls
            if at.scope.script.callee(found) in sinks.CROSS_VALIDATIONS | {"fit"}
            and name in syntax.identifiers(found)
        ]
        require(at.scope is unit.scope and fits == [call], "the search is fitted elsewhere too")
    require(len(holder.args) < 4, "`cv` may be given by position")
    old = syntax.keyword(holder, "cv") if folds else syntax.receiver(call)
    made, source = values.settled(old, at) if old else (None, at)
    count: ast.expr | None = old
    if isinstance(made, ast.Call):
        require(syntax.called(made) in ("KFold", "StratifiedKFold"), "the folds are not k-fold")
        count = syntax.argument(made, 0, "n_splits")
        require(
            not count or at.scope.stable(syntax.identifiers(count), source, at), "`n_splits` varies"
        )
        if kind == "GroupKFold" and syntax.called(made) == "StratifiedKFold":
            kind = "StratifiedGroupKFold"
    elif made and not isinstance(syntax.constant(made), int):
        raise Unsafe("the folds are not in sight")
    own = (
        isinstance(old, ast.Name)
        and isinstance(made, ast.Call)
        and source is at.scope.binding(old.id, at)
        and at.scope.readers(old.id, source) == [at]
        and sum(name.id == old.id for name in at.names) == 1
    )
    splitter = patch.imported(f"{_MODULE}.{kind}", (source if own else at).node)
    new = f"{splitter}(n_splits={patch.script.code(count) if count else 5})"
    if own and made:
        patch.replace(made, new)
    elif old:
        patch.replace(old, new)
    else:
        patch.add_keyword(holder, "cv", new)


def _require_no_out_of_fold_table(loop: Unit) -> None:
    """Time folds never hold out the first rows, so a table filled fold by fold would have gaps."""
    for unit in loop.scope.units[loop.index + 1 : loop.last + 1]:
        target, _ = syntax.assignment(unit.node) or (getattr(unit.node, "target", None), None)
        filled = isinstance(target, ast.Subscript) and syntax.identifiers(target.slice) & loop.bound
        require(not filled, "the first rows would get no prediction")
