"""LG106: apply to the held-out rows the statistic of the training rows."""

from __future__ import annotations

import ast

from leakguard.fixes import pairs, syntax, values
from leakguard.fixes.patch import Patch
from leakguard.fixes.replay import name_statistic
from leakguard.fixes.script import Script, Unsafe, require
from leakguard.fixes.tables import summarised
from leakguard.fixes.unit import Unit

_COUNTS = frozenset({"count", "size", "nunique"})
_CENTRES = frozenset({"mean", "median"})
_REACH = 200  # how many statements back the training side's twin is looked for


def reuse_training_statistic(step: Unit, use: Unit) -> Script:
    """`step` computes the statistic, and `use` applies it."""
    patch = Patch(step.scope.script)
    steps = [step]
    if use.scope is not step.scope and use.scope.owner:  # each call has the same fault
        frames = {name.id for it in _statistics(step) if (name := syntax.base(summarised(it)))}
        steps = [
            unit
            for unit in step.scope.units
            if use.scope.owner.name in unit.text
            and any(frames & syntax.identifiers(it) for it in _statistics(unit))
        ]
    for unit in steps:
        if twin := _training_twin(unit):
            _share(patch, twin, unit)
        else:
            _fill_from_training_frame(patch, unit, use)
    return patch.apply()


def _statistics(unit: Unit) -> list[ast.expr]:
    found: list[ast.expr] = []
    for node in unit.nodes:  # outermost first
        if isinstance(node, ast.expr) and summarised(node):
            found += [] if any(node in ast.walk(outer) for outer in found) else [node]
    return found


def _training_twin(unit: Unit) -> Unit | None:
    """The statement that does the same to the training rows."""
    scope, called = unit.scope, {syntax.called(call) for call in unit.calls}
    for earlier in reversed(scope.units[max(unit.index - _REACH, 0) : unit.index]):
        similar = type(earlier.node) is type(unit.node) and all(it in earlier.text for it in called)
        if similar and (sides := pairs.mirrors(earlier.node, unit.node, unit)):
            shared = unit.loaded - set(sides) - unit.mutated
            usable = earlier.dominates(unit) and scope.stable(shared, earlier, unit)
            require(usable, "the training statistic may be of other columns")
            return earlier
    return None


def _share(patch: Patch, training: Unit, unit: Unit) -> None:
    """Each statistic is taken before the training rows change, since a z-score changes it too."""
    named: dict[str, str] = {}
    for statistic, twin in zip(_statistics(training), _statistics(unit), strict=True):
        require(set(syntax.names(statistic)) <= set(training.names), "it is within a lambda")
        code = patch.script.code(statistic)
        if code not in named:
            named[code] = name_statistic(patch, statistic, training)
        patch.replace(statistic, named[code])
        patch.replace(twin, named[code])
    lines = [f"{name} = {code}" for code, name in named.items()]
    for call, twin_call in zip(training.calls, unit.calls, strict=True):
        lines += _share_table(patch, call, twin_call, training)
    require(lines, "the statistic is of a kind that is not repaired")
    patch.insert_before(training.node, lines)


def _share_table(patch: Patch, training: ast.Call, held_out: ast.Call, at: Unit) -> list[str]:
    """A value for each category. One that the training rows lack counts 0, or is as all of them."""
    table, twin = _by_category(training, at), _by_category(held_out, at)
    if not (table and twin):
        return []
    code, _, fallback = table
    name = patch.fresh("train_counts" if fallback == "0" else "train_groups")
    lines = [f"{name} = {code}"]
    if fallback != "0":
        overall = patch.fresh("train_overall")
        lines, fallback = [*lines, f"{overall} = {fallback}"], overall
    patch.replace(held_out, f"{twin[1]}.map({name}).astype(float).fillna({fallback})")
    return lines


def _by_category(call: ast.Call, at: Unit) -> tuple[str, str, str] | None:
    """Code for the table that the call looks values up in, for its keys, and for a fallback."""
    code = at.scope.script.code
    match call:
        case ast.Call(func=ast.Attribute(attr="map", value=keys), args=[counts], keywords=[]):
            if syntax.method(counts) == "value_counts" and syntax.same(
                syntax.receiver(counts), keys
            ):
                return code(counts), code(keys), "0"
        case ast.Call(
            func=ast.Attribute(
                attr="transform",
                value=ast.Subscript(
                    value=ast.Call(func=ast.Attribute(attr="groupby"), args=[by], keywords=[]),
                    slice=ast.Constant() as column,
                ) as grouped,
            ),
            args=[ast.Constant(value=str(kind))],
            keywords=[],
        ) if kind in _COUNTS | _CENTRES:
            frame = syntax.receiver(grouped.value)
            key = by.elts[0] if isinstance(by, ast.List) and len(by.elts) == 1 else by
            if isinstance(frame, ast.Name) and isinstance(key, ast.Constant):
                fallback = "0" if kind in _COUNTS else f"{frame.id}[{code(column)}].{kind}()"
                return f"{code(grouped)}.{kind}()", f"{frame.id}[{code(key)}]", fallback
    return None


def _fill_from_training_frame(patch: Patch, unit: Unit, use: Unit) -> None:
    statistics = _statistics(unit)
    fills = [given for it in use.calls if syntax.method(it) == "fillna" for given in it.args]
    filled = [(use.scope.source(it, use) or (it, use))[0] for it in fills]
    if not statistics or not all(statistic in filled for statistic in statistics):
        raise Unsafe("the training rows get no matching statement")
    for statistic in statistics:
        if not (frame := syntax.base(summarised(statistic))):
            raise Unsafe("the statistic is not of one frame")
        train = _training_frame(frame.id, statistic, unit)
        for name in (it for it in syntax.names(statistic) if it.id == frame.id):
            patch.rename(name, train)


def _training_frame(test: str, statistic: ast.expr, unit: Unit) -> str:
    """The training side of a frame, if the summarised column has had the same history on both."""
    scope = unit.scope
    found = [
        name
        for name in pairs.candidates(test, unit)
        if pairs.are_sides(name, test, unit)
        and (scope.binding(name, unit) or name in scope.parameters)
    ]
    found = list(filter(pairs.says_train, found)) or found
    require(len(found) == 1, "the training frame is not in sight")
    chosen: set[object] = {it.value for it in ast.walk(statistic) if isinstance(it, ast.Constant)}
    chosen |= {it.attr for it in ast.walk(statistic) if isinstance(it, ast.Attribute)} - {
        syntax.called(call) for call in syntax.calls(statistic)
    }

    def history(name: str) -> list[list[object]]:
        changes = [
            it
            for it in scope.touching(name)
            if it.index < unit.index and it.changes(name) and it.reads(name)
        ]
        return [
            pairs.renamed(it.node, {test: found[0]})
            for it in changes
            if _may_concern(it, name, chosen)
        ]

    require(history(found[0]) == history(test), "the two frames were prepared differently")
    return found[0]


def _may_concern(unit: Unit, frame: str, chosen: set[object]) -> bool:
    """Whether a change to a frame may be one to the chosen columns, or to unknown ones."""
    target, value = syntax.assignment(unit.node) or (None, getattr(unit.node, "value", None))
    changed = None
    if isinstance(target, ast.Subscript):
        changed = values.columns(target.slice, unit)
    elif isinstance(value, ast.Call) and syntax.method(value) == "drop":
        dropped = values.dropped_columns(value, unit)
        return dropped is None or not chosen.isdisjoint(dropped)
    elif syntax.in_place(value) and isinstance(column := syntax.receiver(value), ast.Subscript):
        changed = values.columns(column.slice, unit)
    return changed is None or not chosen or not chosen.isdisjoint(changed)
