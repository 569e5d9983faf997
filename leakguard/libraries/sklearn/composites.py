"""Pipelines, unions and column transformers: each call is handed on to their parts."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import TRAINED, Estimator
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.table import SOME_TYPES, Certainty, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    SliceValue,
    Value,
    constant,
)
from leakguard.interpreter.python.objects import Function
from leakguard.interpreter.tables import combining, projection
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.protocol import COMPOSITES, SAMPLERS, clone
from leakguard.libraries.sklearn.state import FITTED_PARTS
from leakguard.model.roles import Role


def _entries(estimator: Estimator) -> list[tuple[Value, ...]]:
    """Each part as (name, estimator) or, for a column transformer, (name, estimator, columns)."""
    if estimator.name.startswith("make_"):
        given = [value for key, value in estimator.parameters().items() if key.isdigit()]
        return [
            (Const(_own_name(part)), *(part.items if isinstance(part, Seq) else (part,)))
            for part in given
        ]
    parts = estimator.parameter(0, "steps", "transformers", "transformer_list")
    if not isinstance(parts, Seq):
        return [(NONE, Unknown())]
    entries = [part.items if isinstance(part, Seq) else (NONE, part) for part in parts.items]
    return [entry for entry in entries if len(entry) > 1]


def _own_name(part: Value) -> str:
    return part.name.lower() if isinstance(part, Estimator) else ""


def _is_sampler(part: Value) -> bool:
    return all(isinstance(each, Estimator) and each.role in SAMPLERS for each in options_of(part))


def _through(part: Value, call: Call, data: Value, labels: Value, *, fitting: bool) -> Value:
    if isinstance(part, Const):
        return data
    forwarded = (
        call.forwarded("fit_transform", data, labels)
        if fitting
        else call.forwarded("transform", data)
    )
    result = part.method(forwarded)
    given, table = data.known_table(), result.known_table()
    if table is None or table.grain is not None:
        return data
    # Whatever a transformer does inside, it gives a row for each row.
    return (
        Frame(table.replace(rows=given.rows, marks=table.marks | given.marks)) if given else result
    )


def _pipeline(pipeline: Estimator, call: Call) -> Value:
    m = call.m
    steps = [entry[1] for entry in _entries(pipeline)]
    if not steps or pipeline in m.stack:
        return pipeline if call.name == "fit" else Unknown()
    m.stack.append(pipeline)
    try:
        return _run_steps(pipeline, steps, call)
    finally:
        m.stack.pop()


def _run_steps(pipeline: Estimator, steps: list[Value], call: Call) -> Value:
    fitting = call.name.startswith("fit")
    data, labels = call.arg(0, "X") or NONE, call.arg(1, "y") or NONE
    for step in steps[:-1]:
        if not _is_sampler(step):
            data = _through(step, call, data, labels, fitting=fitting)
        elif fitting:
            data, labels = step.method(call.forwarded("fit_resample", data, labels)).unpack(
                call.m, 2
            )
    last = steps[-1]
    if isinstance(last, Const):
        return pipeline if call.name == "fit" else data
    tuned = [value for key, value in pipeline.parameters().items() if "__" in key or "\0" in key]
    marks = pipeline.marks.union(*(value.all_marks() for value in tuned))
    takes_labels = fitting or call.name == "score"
    forwarded = call.forwarded(call.name, data, *([labels] if takes_labels else []))
    forwarded.kwargs = {
        key.rpartition("__")[2]: value for key, value in call.kwargs.items() if "__" in key
    }
    result = last.marked(marks).method(forwarded)
    if isinstance(last, Estimator):
        TRAINED.put(call.m, pipeline, last.train)
    return pipeline if call.name == "fit" else result


def _union(union: Estimator, call: Call) -> Value:
    m, table = call.m, call.table(0, "X")
    if table is None or union in m.stack or ("transform" not in call.name and call.name != "fit"):
        return union if call.name == "fit" else Unknown()
    fitting = call.name.startswith("fit")
    labels = call.arg(1, "y") or NONE
    entries = _entries(union)
    remainder = union.parameter(None, "remainder")
    if fitting or not FITTED_PARTS.of(union):
        # The same transformer may stand in several entries, and each gets a copy.
        FITTED_PARTS.put(m, union, tuple(clone(entry[1]) for entry in entries))
    outputs: list[Table] = []
    rest = table
    m.stack.append(union)
    try:
        for entry, part in zip(entries, FITTED_PARTS.of(union), strict=False):
            given = table
            if len(entry) > 2:
                given, rest = _columns(m, table, entry[2]), projection.dropped(rest, entry[2])
            if constant(part) != "drop":
                outputs += filter(
                    None,
                    [_through(part, call, Frame(given), labels, fitting=fitting).known_table()],
                )
        if remainder and constant(remainder) != "drop":
            outputs += filter(
                None,
                [_through(remainder, call, Frame(rest), labels, fitting=fitting).known_table()],
            )
    finally:
        m.stack.pop()
    if call.name == "fit":
        return union
    result = combining.concat_columns(m, outputs) if outputs else table.uncertain()
    result = result.uncertain(Certainty.NAMED)
    if any(_by_type(entry[2]) for entry in entries if len(entry) > 2):
        # Selectors share out all the columns among the parts; none is left out by name.
        result = result.replace(dropped=table.dropped, certainty=table.certainty)
        if len(outputs) < 2:
            result.dropped |= {SOME_TYPES}
    return Frame(result.replace(array="frame output" not in union.store, rows=table.rows))


def _by_type(key: Value) -> bool:
    return isinstance(key, Function) or (
        isinstance(key, Estimator) and key.name == "make_column_selector"
    )


SPEC.function("sklearn", "make_column_selector")(lambda call: Estimator.made_by(call, None))


def _columns(m: Machine, table: Table, key: Value) -> Table:
    items = key.items if isinstance(key, Seq) else (key,)
    by_name = isinstance(key, Seq | Const) and not any(isinstance(constant(i), int) for i in items)
    return projection.columns(m, table, key) if by_name else table.uncertain()


COMPOSITES[Role.PIPELINE] = _pipeline
COMPOSITES[Role.UNION] = _union


@SPEC.attribute(Estimator, "named_steps named_transformers_")
def _named(estimator: Estimator, m: Machine) -> Value:
    entries = _entries(estimator)
    parts = FITTED_PARTS.of(estimator) or [entry[1] for entry in entries]
    return Dict((entry[0].text(), part) for entry, part in zip(entries, parts, strict=False))


@SPEC.attribute(Estimator, "estimators_")
def _members(ensemble: Estimator, m: Machine) -> Value:
    """The trees of a bag or a forest have learned from its rows, so it stands for each."""
    bagged = ensemble.name.startswith(("Bagging", "RandomForest", "ExtraTrees"))
    return Seq([ensemble], exact=False) if bagged else Unknown(ensemble.marks)


@SPEC.attribute(Estimator, "steps")
def _steps(estimator: Estimator, m: Machine) -> Value:
    listed = None if estimator.name.startswith("make_") else estimator.parameter(0, "steps")
    return listed or Seq(Seq(entry, fixed=True) for entry in _entries(estimator))


@SPEC.method(Estimator, "__getitem__")
def _step(estimator: Estimator, call: Call) -> Value:
    m, key = call.m, call.arg(0) or NONE
    if estimator.role is not Role.PIPELINE:
        return Unknown(estimator.marks | key.all_marks())
    if isinstance(constant(key), str):
        return _named(estimator, m).item(m, key)
    found = _steps(estimator, m).item(m, key)
    if isinstance(key, SliceValue):
        return Estimator("Pipeline", Role.PIPELINE, {"steps": found})
    return found.item(m, Const(1))
