"""Give held-out rows what the training rows learned, in place of a fit of their own.

The training side must have a twin of the step: the same estimator fitted on the same columns, or
columns with the same history to take the statistic from.
"""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.table import Certainty, Table
from leakguard.interpreter.trace.layouts import Rewrite
from leakguard.interpreter.trace.timeline import Moment, Observation, identity
from leakguard.libraries.sklearn.behaviours import CLASS_OF_FUNCTION
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Kind, Rows, Split, Step, Train
from leakguard.model.findings import Fix
from leakguard.model.requests import ReuseTrainingFit
from leakguard.repairs import statistics
from leakguard.repairs.chains import fitted_object, name_for
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.program import Program, estimators_in, is_known_to, place_of
from leakguard.repairs.rewrite import Patch
from leakguard.repairs.statistics import Statistic
from leakguard.syntax import ir, walking


def reuse_training_fit(program: Program, asked: Sequence[ReuseTrainingFit]) -> Fix:
    step, training = asked[0].use.step, asked[0].training
    patch = Patch(program.timeline.outline(place_of(step.site).module))
    if step.kind is Kind.STATISTIC:
        for statistic in statistics.find(program, [it.use for it in asked]):
            _reuse_statistic(program, patch, statistic, _rows(training))
        return patch.fix("Apply the statistic of the training rows")
    for request in {place_of(it.use.step.site).call: it for it in asked}.values():
        _reuse_object(program, patch, request.use.step, request.training)
    return patch.fix("Apply the object that was fitted on the training rows")


def _shape(seen: Observation, node: ir.Expr) -> list[object]:
    """Equal for expressions that do the same to whichever tables they name."""
    shape: list[object] = []
    for part in walking.walk(node):
        found = seen.of(part) or seen.next(part)
        if isinstance(part, ir.Name):
            by_value = found and isinstance(found.value, Estimator)
            shape.append("" if found and (found.table or by_value) else part.id)
        elif isinstance(part, ir.Constant):
            shape.append(part.value)
        else:
            name = str(getattr(part, "name", "")).removeprefix("fit_")
            shape.append((type(part), name, getattr(part, "operator", "")))
    return shape


def _is_training(seen: Observation | None, training: Rows, held_out: Rows) -> bool:
    table = seen.table if seen and seen.has_rows else None
    return bool(table and table.rows.overlaps(training) and table.rows.overlaps(held_out) is False)


def _reuse_object(program: Program, patch: Patch, step: Step, training: Train | Split) -> None:
    runs = program.runs_at(step.site)
    twin, *others = (_twin_fit(program, run, training) for run in runs)
    fit, outline = runs[0], runs[0].outline
    require(all(it.node is twin.node for it in others), "the training side has several fits")
    require(twin.outline is outline, "the training side is fitted in another file")
    shared = not fit.dotted and identity(fitted_object(fit).value) == identity(
        fitted_object(twin).value
    )
    unconditional = (
        shared and twin.scope is not fit.scope and not [*outline.around(twin.statement)][1:]
    )
    surely = unconditional or outline.dominates(twin.statement, fit.statement)
    require(
        surely or (twin.statement is fit.statement and shared),
        "the training side may not be fitted",
    )
    features = patch.code(fit.arguments[0].node)
    if fit.dotted:
        program.require_free_range(step, fit.name)
        require(not (fit.table and fit.table.name), "a single column would need reshaping")
        made = patch.imported(CLASS_OF_FUNCTION[fit.dotted], twin.statement)
        name = patch.fresh(name_for(made))
        patch.insert_before(twin.statement, f"{name} = {made}()")
        patch.replace(twin.node, f"{name}.fit_transform({patch.code(twin.arguments[0].node)})")
        patch.replace(fit.node, f"{name}.transform({features})")
        return
    owner = fitted_object(fit)
    program.require_reusable(owner.value, same_columns=True)
    program.require_free_range(step, *(it.name for it in estimators_in(owner.value)))
    name = patch.operand(owner.node) if shared else _first_object(program, patch, fit, twin)
    alone = isinstance(fit.statement, ir.Evaluate) and fit.statement.value is fit.node
    if fit.does(Behaviour.APPLIES):
        patch.replace(fit.node, f"{name}.{fit.name.removeprefix('fit_')}({features})")
    elif alone and name != patch.operand(owner.node):
        patch.replace_statement(fit.statement, f"{patch.code(owner.node)} = {name}")
    elif alone or [it.id for it in walking.targets(fit.statement)] == [name]:
        patch.remove(fit.statement)
    else:
        patch.replace(fit.node, name)


def _first_object(program: Program, patch: Patch, fit: Observation, twin: Observation) -> str:
    """Code for the object that `twin` fitted, where `fit` has one of its own."""
    owner, first = fitted_object(fit), fitted_object(twin)
    if owner.variable and program.readers(owner.variable, fit, fit.statement):
        refitted = program.timeline.changes(owner.value)[-1] > fit.time
        require(not (fit.does(Behaviour.APPLIES) or refitted), f"`{owner.variable}` is used again")
    require(owner.variable or owner.dotted, "the object is not in sight")
    if isinstance(first.node, ir.CallExpr):
        name = patch.fresh(name_for(estimators_in(first.value)[0].name))
        patch.insert_before(twin.statement, f"{name} = {patch.code(first.node)}")
        patch.replace(first.node, name)
        return name
    name = first.variable
    rebound = fit.outline.rebindings(name, twin.statement, fit.statement)
    if name and rebound and name == owner.variable:  # a new object under the same name
        require(len(rebound) == 1 and owner.definition(), f"`{name}` is replaced on the way")
        patch.remove(rebound[0])
    else:
        require(name and not rebound, "the training side's object is replaced on the way")
    return name


def _twin_fit(program: Program, fit: Observation, training: Train | Split) -> Observation:
    given = fit.argument(0)
    table = known(given and given.table, "the fit's arguments are not in sight")
    plain = fit.dotted in CLASS_OF_FUNCTION and len(fit.arguments) == 1
    require(plain or (fit.receiver and fit.does(Behaviour.FITS)), f"`{fit.name}` keeps no fit")
    others = program.calls[fit.name] if plain else program.calls_that(Behaviour.FITS)
    owner = None if plain else fitted_object(fit).value
    own = program.timeline.changed(owner, 0, fit.time) if owner else []
    for twin in sorted(own[-1:] or others, key=lambda it: -it.time):
        source = twin.argument(0) if twin.time < fit.time else None
        if not (source and source.table and _is_training(source, _rows(training), table.rows)):
            continue
        first = fitted_object(twin).value if owner and twin.receiver else None
        alike = _settings(owner) == _settings(first)
        if alike and _same_columns(source.table, table, training.label):
            refitted = first and program.timeline.changed(first, twin.time + 1, fit.time)
            require(not refitted, "the training side's object is fitted again on the way")
            fits = [place_of(use.step.site).call for use in training.lineage]
            reached = isinstance(training, Split) or twin.node in fits
            require(reached, "the model's training rows are prepared by something else")
            return twin
    raise Unsafe("no fit of the same columns on the training rows comes just before it")


def _rows(training: Train | Split) -> Rows:
    return training.rows if isinstance(training, Train) else training.train


def _settings(value: object) -> object:
    if not isinstance(value, Estimator):
        return None
    return value.name, {
        key: _settings(it) or getattr(it, "value", None) for key, it in value.parameters().items()
    }


def _same_columns(training: Table, held_out: Table, label: frozenset[str]) -> bool:
    if training.rest is None or held_out.rest is None:
        return training.rest is held_out.rest and list(training.columns) == list(held_out.columns)
    if training.rows.sources == held_out.rows.sources:
        return training.dropped == held_out.dropped
    # A file to predict on lacks the label, and either may still have its ids.
    return training.dropped - label == held_out.dropped - label and not any(
        training.has(name) and training.certainty is Certainty.ALL for name in label
    )


def _reuse_statistic(program: Program, patch: Patch, statistic: Statistic, rows: Rows) -> None:
    table = statistic.table
    frame = known(table.of(walking.root(table.node)), "the table is not in sight")
    require(frame.variable and frame.has_rows, "the statistic is not taken of a variable")
    mentions = [it for it in walking.walk(table.node) if getattr(it, "id", "") == frame.variable]
    written = [walking.root(it) for it in getattr(table.statement, "targets", ())]
    names = _training_variables(program, statistic, frame, rows, outside=False)
    if names := names or _module_variables(program, patch, statistic, frame, rows):
        name = names[0]
        circular = any(getattr(it, "id", "") == name for it in written)
        require(not circular, f"the held-out rows' statistic is meant for `{name}`")
        source = patch.operand(table.node, dict.fromkeys(mentions, name))
        statistics.take_from(program, patch, statistic, source)
        return
    twin = _twin_statistic(program, statistic, rows)
    if statistic.step.keys:
        name = patch.fresh(f"train_{frame.variable}")
        taken_of = known(twin.subject, "the table is not in sight")
        patch.insert_before(twin.statement, f"{name} = {patch.operand(taken_of.node)}.copy()")
        statistics.take_from(program, patch, statistic, name)
    else:
        name = patch.fresh(f"train_{statistic.name}")
        patch.insert_before(twin.statement, f"{name} = {patch.code(twin.node)}")
        patch.replace(twin.node, name)
        patch.replace(statistic.call.node, name)


def _training_variables(
    program: Program, statistic: Statistic, frame: Observation, rows: Rows, *, outside: bool
) -> list[str]:
    """Those that can stand in for the held-out frame each time that the statistic is taken.

    With `outside`, they are the module's, and are read from the function that takes it.
    """
    timeline, outline = program.timeline, frame.outline
    scope, function = frame.scope.top if outside else frame.scope, outline.owner[frame.statement]
    names = sorted(timeline.variables(scope), key=lambda it: -len(timeline.uses(scope, it)))
    names = [it for it in names if not (outside and outline.bindings.get((function, it)))]
    for own in timeline.runs(frame.node):
        moment = Moment.before_call_of(own) if outside else Moment.before(own)
        held = {name: moment.variable(name) for name in names if moment and name != frame.variable}
        names = [
            n for n, it in held.items() if it and _can_stand_in(program, statistic, it, own, rows)
        ]
    return names


def _module_variables(
    program: Program, patch: Patch, statistic: Statistic, frame: Observation, rows: Rows
) -> list[str]:
    """A function may come to read one only if every use of it is a call that was followed."""
    outline, function = frame.outline, frame.outline.owner[frame.statement]
    if not isinstance(function, ir.FunctionDef) or outline.owner[function] or function.decorators:
        return []
    names = _training_variables(program, statistic, frame, rows, outside=True)
    for use in program.readers(function.name, frame, function) if names else ():
        called = getattr(outline.parent.get(use), "function", None) is use
        require(called and program.timeline.runs(use), f"`{use.id}` is also used out of sight")
        patch.changed_variables.add(function.name)
    return names


def _can_stand_in(
    program: Program, statistic: Statistic, other: Observation, own: Observation, rows: Rows
) -> bool:
    if identity(other.value) == identity(own.value):
        return _is_training(own, rows, statistic.step.rows)
    table = program.timeline.table_at(other, own.time) if other.has_rows else None
    summarised = own.next(statistic.table.node)
    if not (table and own.table and summarised and summarised.table):
        return False
    parts = [own.next(it) for it in walking.walk(statistic.table.node)]
    filters = [it.table.name for it in parts if it and it.table and it.table.name]
    columns: list[str] | None = [*summarised.table.columns, *filters]
    if statistic.grouping:
        columns = sorted({*statistic.step.reads, *statistic.step.keys})
    elif summarised.table.rest:
        columns = None
    if columns is None:
        alike = _same_columns(table, own.table, frozenset())
    else:
        certain = table.certainty >= min(own.table.certainty, Certainty.NAMED)
        alike = (
            certain and all(map(table.has, columns)) and bool(table.name) == bool(own.table.name)
        )
    whole = rows.within(table.rows)  # a part, such as one class, has other statistics
    if not (alike and whole and table.rows.overlaps(statistic.step.rows) is False):
        return False
    mine, theirs = program.layout(own), program.layout(other, own.time)
    histories = [_history(statistic, it.rewrites(columns)) for it in (mine, theirs)]
    return mine.container is theirs.container and histories[0] == histories[1]


def _history(statistic: Statistic, rewrites: list[Rewrite]) -> list[object]:
    """Filling gaps with a central value leaves the next one much as it was, so it is left out."""
    history: list[object] = []
    for _, by in rewrites:
        node = getattr(by.statement, "value", by.node) if by.time in by.timeline.writes else by.node
        parts = [it for it in map(by.of, walking.walk(node)) if it]
        calls = [it for it in parts if isinstance(it.node, ir.CallExpr | ir.Binary)]
        kinds = Behaviour.FILLS, Behaviour.CENTRAL
        plain = all(it.does(kinds[0] | kinds[1] | Behaviour.KEEPS_VALUES) for it in calls)
        fills = plain and all(any(it.does(kind) for it in calls) for kind in kinds)
        if not (fills and is_known_to(statistic.name, Behaviour.CENTRAL)):
            history.append(_shape(by, node))
    return history


def _twin_statistic(program: Program, statistic: Statistic, rows: Rows) -> Observation:
    """The same call on the training rows, from before they were changed."""
    call, outline = statistic.call, statistic.call.outline

    def state(seen: Observation, subject: Observation) -> object:
        table = subject.table
        columns = list(table.columns) if table and not table.rest else None
        rewrites = program.layout(subject).rewrites(columns)
        return _shape(seen, seen.node), _history(statistic, rewrites)

    for twin in reversed(program.calls[call.name]):
        theirs, own = twin.subject, call.subject
        if (
            (theirs and own and theirs.table and own.table and twin.scope is call.scope)
            and _is_training(theirs, rows, statistic.step.rows)
            and outline.dominates(twin.statement, call.statement)
            and not outline.loops_between(twin.statement, call.statement)
            and _same_columns(theirs.table, own.table, frozenset())
            and state(twin, theirs) == state(call, own)
        ):
            return twin
    raise Unsafe("no variable holds the training rows in the same state")
