"""Split by time, or by entity.

Some variable must have the column, with the very rows that are split. No other split may rely on
cutting the rows in the same way, and times must be known to sort as times.
"""

from __future__ import annotations

from leakguard.interpreter.domain.table import Form
from leakguard.interpreter.domain.values import constant
from leakguard.interpreter.trace.layouts import Container, RowLayout
from leakguard.interpreter.trace.timeline import Moment, Observation
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Evidence, Quality
from leakguard.model.findings import Fix
from leakguard.model.requests import Resplit
from leakguard.model.roles import Role
from leakguard.repairs.chains import is_stable
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.positions import rows_of
from leakguard.repairs.program import Program, assigned_parts, estimators_in
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking

_MODULE = "sklearn.model_selection"


def resplit(program: Program, request: Resplit) -> Fix:
    """A split by time settles both findings, so each gets that one repair."""
    evidence = known(request.time or request.entities, "the column is not known")
    column = known(evidence.column, "the column is not known")
    runs = program.runs_at(request.split.site)
    call, patch = runs[0], Patch(runs[0].outline)
    require(
        len({it.scope for it in runs}) == 1,
        "the split is in a function that is called several times",
    )
    tables = _tables(call)
    if call.name in ("train_test_split", "split"):
        program.require_no_twin(call)
    frame, layout = _frame_with(program, column, tables[0], Moment.before(call))
    values = f"{frame}[{patch.literal(column, call.statement)}]"
    if request.time:
        require(
            _sorts_in_time(layout, evidence), f"`{column}` may be text that does not sort by time"
        )
        if not _is_sorted(layout, column):
            _sort(program, patch, call, tables, values)
        _by_time(program, patch, call)
        return patch.fix(f"Hold out the latest rows by `{column}`")
    # Rows without an id become one group, since a splitter refuses gaps.
    groups = values if Quality.NO_GAPS in evidence.quality else f"{values}.factorize()[0]"
    if call.name == "train_test_split":
        _group_holdout(program, patch, call, tables, groups)
    else:
        require(
            not call.argument(2 if call.name == "split" else None, "groups"), "the call has groups"
        )
        _replace_folds(program, patch, call, "GroupKFold")
        patch.set_keywords(call.node, groups=groups)
    return patch.fix(f"Keep the rows of each `{column}` on one side")


def _tables(call: Observation) -> list[Observation]:
    require(not call.unpacks, "the call's arguments are not in sight")
    require(
        not call.argument(None, "params", "fit_params", "sample_weight"),
        "the call passes more rows to the model",
    )
    if call.name == "train_test_split":
        return call.positional
    searches = call.name == "fit" and call.receiver and estimators_in(call.receiver.value)[:1]
    known_kind = (
        call.does(Behaviour.CROSS_VALIDATES)
        or call.name == "split"
        or (searches and searches[0].role is Role.SEARCH)
    )
    require(known_kind, "the split is of a kind that is not repaired")
    first = int(call.does(Behaviour.CROSS_VALIDATES))
    features = known(call.argument(first, "X"), "the call's arguments are not in sight")
    return [features, *filter(None, [call.argument(first + 1, "y")])]


def _frame_with(
    program: Program, column: str, features: Observation, moment: Moment
) -> tuple[str, RowLayout]:
    order = program.layout(features).order
    for name in program.timeline.variables(moment.scope):
        held = moment.variable(name)
        table = program.timeline.table_at(held, moment.time) if held and held.has_rows else None
        if held and table and table.name is None and table.has(column):
            layout = program.layout(held, moment.time)
            if (
                layout.order == order
                and layout.container is Container.PANDAS
                and _keeps_columns(layout)
            ):
                return name, layout
    raise Unsafe(f"no frame with `{column}` has the rows that are split")


def _keeps_columns(layout: RowLayout) -> bool:
    """Whether nothing has been done to all columns that could have taken one away."""
    return all(it.columns is not None or it.by.does(Behaviour.FILLS) for it in layout.history)


def _sorts_in_time(layout: RowLayout, evidence: Evidence) -> bool:
    if rewrites := layout.rewrites([evidence.column or ""]):
        last = rewrites[-1].by
        value = last.of(getattr(last.statement, "value", None))
        return bool(
            value
            and value.does(Behaviour.PARSES_TIMES)
            and value.table
            and value.table.merged().form is Form.TIMES
        )
    return Quality.SORTS_IN_TIME in evidence.quality


def _is_sorted(layout: RowLayout, column: str) -> bool:
    sort = layout.order.base.made_by
    if not sort or sort.name != "sort_values" or layout.order.picks:
        return False
    by = sort.argument(0, "by")
    keys = [constant(it) for it in getattr(by.value, "items", [by.value])] if by else []
    plain = not sort.argument(None, "ascending", "key")
    return (
        plain
        and keys[:1] == [column]
        and all(it.by.time < sort.time for it in layout.rewrites([column]))
    )


def _sort(
    program: Program, patch: Patch, call: Observation, tables: list[Observation], times: str
) -> None:
    require(call.name not in ("split", "cross_val_predict"), "the rows are not sorted by time")
    order, kind = patch.fresh("by_time"), patch.literal("stable", call.statement)
    patch.insert_before(call.statement, f"{order} = {times}.to_numpy().argsort(kind={kind})")
    for table in tables:
        patch.replace(table.node, rows_of(program, patch, table, order))


def _by_time(program: Program, patch: Patch, call: Observation) -> None:
    if call.name == "train_test_split":
        patch.set_keywords(call.node, random_state=None, stratify=None, shuffle="False")
        return
    require(not call.argument(2 if call.name == "split" else None, "groups"), "the call has groups")
    # Time folds never hold out the first rows, so a table that is filled fold by fold has gaps.
    keys = {it.id for it in walking.targets(call.statement)}
    targets = [
        target
        for it in call.outline.within(call.statement)[1:]
        for target in getattr(it, "targets", [getattr(it, "target", None)])
    ]
    filled = any(
        getattr(part, "id", "") in keys
        for it in targets
        if isinstance(it, ir.Subscript)
        for part in walking.walk(it.index)
    )
    require(
        not filled and call.name != "cross_val_predict", "the first rows would get no prediction"
    )
    _replace_folds(program, patch, call, "TimeSeriesSplit")


def _group_holdout(
    program: Program, patch: Patch, call: Observation, tables: list[Observation], groups: str
) -> None:
    statement = call.statement
    parts = assigned_parts(call, 2 * len(tables))
    require("#" not in patch.code(call.node), "the call may hold comments, which would be lost")
    options = {
        name: it
        for name in ("test_size", "train_size", "random_state")
        if (it := call.argument(None, name))
    }
    for name in options.keys() - {"random_state"}:
        require(
            isinstance(constant(options[name].value), float),
            f"`{name}` may count entities instead of rows",
        )
    given = [f"{name}={patch.code(it.node)}" for name, it in options.items()]
    if not options.keys() - {"random_state"}:
        given.insert(0, "test_size=0.25")  # the two have different defaults
    splitter, train, test = map(patch.fresh, ("splitter", "train_rows", "test_rows"))
    made = patch.imported(f"{_MODULE}.GroupShuffleSplit", statement)
    lines = [
        f"{splitter} = {made}(n_splits=1, {', '.join(given)})",
        f"{train}, {test} = next({splitter}.split({patch.code(tables[0].node)}, groups={groups}))",
    ]
    bound: set[str] = set()
    for place, table in enumerate(tables):
        nodes = list(walking.walk(table.node))
        require(
            bound.isdisjoint(getattr(it, "id", "") for it in nodes), "a part takes a table's name"
        )
        require(
            not any(it and it.does(Behaviour.IN_PLACE) for it in map(table.of, nodes)),
            "a table is changed as it is split",
        )
        names = parts[2 * place : 2 * place + 2]
        bound.update(names)
        sides = (rows_of(program, patch, table, it) for it in (train, test))
        lines.append(f"{', '.join(names)} = {', '.join(sides)}")
    patch.replace_statement(statement, *lines)


def _replace_folds(program: Program, patch: Patch, call: Observation, kind: str) -> None:
    """Put the splitter in the place of `cv`, or of the one whose `split` is called."""
    holder = call.receiver.settled() if call.name == "fit" and call.receiver else call
    if holder is not call:
        fits = {program.timeline[it].node for it in program.timeline.changes(holder.value)}
        require(holder.dotted and fits == {call.node}, "the search is fitted elsewhere too")
    require(len(holder.positional) < 4, "`cv` may be given by position")
    old = call.receiver if call.name == "split" else holder.argument(None, "cv")
    made, count = old and old.settled(), old
    if made and isinstance(made.node, ir.CallExpr):
        require(made.name in ("KFold", "StratifiedKFold"), "the folds are not k-fold")
        count = made.argument(0, "n_splits")
        require(not count or is_stable(count, Moment.before(holder)), "`n_splits` varies")
        if kind == "GroupKFold" and made.name == "StratifiedKFold":
            kind = "StratifiedGroupKFold"
    elif old:
        require(isinstance(constant(old.value), int), "the folds are not in sight")
    if old and made and made.dotted and old.definition() == made:
        own = program.readers(old.variable, made, made.statement) == [old.node]
        old = made if own else old
    splitter = patch.imported(f"{_MODULE}.{kind}", (old or holder).statement)
    new = f"{splitter}(n_splits={patch.code(count.node) if count else 5})"
    if old:
        patch.replace(old.node, new)
    else:
        patch.set_keywords(holder.node, cv=new)
