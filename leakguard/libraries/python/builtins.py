"""Built-in functions, and the parts of the standard library that carry values around."""

from __future__ import annotations

from copy import copy

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import LEARNED, Estimator
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value
from leakguard.interpreter.python.branches import NO_RETURN
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Bound, Class, Function, Instance, Super
from leakguard.interpreter.tables import aggregation, elementwise
from leakguard.interpreter.tables.aggregation import ROW_COUNT
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python import SPEC
from leakguard.model.roles import Role


def first(call: Call) -> Value:
    return call.arg(0) or NONE


def length_of(table: Table) -> Number:
    if table.row_scope or table.rows is NOWHERE:
        return Number()
    number = Number(rows=table.rows)
    number.counted_in = table
    return number


@SPEC.function("builtins", "print input type id hash repr issubclass hasattr callable dir")
def _inspect(call: Call) -> Value:
    subject = first(call)
    if call.name == "hasattr" and isinstance(subject, Instance) and len(call.args) == 2:
        return Const(True) if subject.has(call.args[1].text()) else Unknown()
    if call.name == "hasattr" and isinstance(subject, Estimator) and _has_learned(subject, call):
        return Const(True)
    return Unknown()


def _has_learned(step: Estimator, call: Call) -> bool:
    """A model has only some of the learned attributes, but a transformer is asked for its own."""
    name = call.constant(1)
    fitted = step.role is Role.TRANSFORMER and LEARNED.of(step) is not None
    return fitted and isinstance(name, str) and name.endswith("_")


@SPEC.function("builtins", "isinstance")
def _isinstance(call: Call) -> Value:
    value, wanted = first(call), call.arg(1) or NONE
    types = wanted.items if isinstance(wanted, Seq) else (wanted,)
    if isinstance(value, Instance) and all(isinstance(each, Class) for each in types):
        return Const(any(each in value.cls.ancestry for each in types))
    names = {each.name if isinstance(each, Library) else "" for each in types}
    if isinstance(value, Dict) and names <= {"dict", "list", "tuple", "str"}:
        return Const("dict" in names)
    if isinstance(value, Const) and names <= {"dict", "list", "tuple"}:
        return Const(False)
    return Unknown()


@SPEC.function("builtins", "len")
def _len(call: Call) -> Value:
    value = first(call)
    if isinstance(value, Seq) and value.exact and value.items:
        return Const(len(value.items))
    if isinstance(value, Dict) and value.complete and value.store:
        return Const(len(value.keys()))
    holder = value if isinstance(value, Seq) else value.samples(call.m)
    table = value.known_table() or (holder and holder.table(call.m))
    if table and table.group and not table.row_scope:
        return Frame(aggregation.reduce(call.m, table.collapsed(), ROW_COUNT))
    if table and table.row_scope:
        return Frame(table.collapsed())
    return length_of(table) if table else Number()


@SPEC.function("builtins", "int float round abs bool")
@SPEC.function("math", "floor ceil sqrt log log1p log10 exp fabs")
def _number(call: Call) -> Value:
    value = first(call)
    if table := value.known_table():
        rounds = call.name == "round" and len(call.args) == 1 and table.merged().form is Form.SCORES
        table = elementwise.unsigned(table) if call.name in ("abs", "fabs") else table
        return Frame(table.computed(form=Form.THRESHOLDED if rounds else None))
    if isinstance(value, Const) and isinstance(value.value, float) and call.name == "int":
        return Const(int(value.value)) if abs(value.value) < 1e15 else Number()
    return (
        value
        if call.name in ("int", "float", "bool") or isinstance(value, Number)
        else Unknown(value.all_marks())
    )


@SPEC.function("builtins", "str")
@SPEC.function("os", "fspath")
def _str(call: Call) -> Value:
    value = first(call)
    table = value.known_table()
    if table and table.grain is None and not table.row_scope:
        return Unknown()  # the printed form of many rows is no data
    return value if table else Const(value.text()).marked(value.all_marks())


@SPEC.function("collections", "namedtuple")
def _namedtuple(call: Call) -> Value:
    spec = call.arg(1) or NONE
    names = (
        [item.text() for item in spec.items]
        if isinstance(spec, Seq)
        else spec.text().replace(",", " ").split()
    )
    return Class(first(call).text(), [], Store(), names)


@SPEC.function("builtins", "vars")
@SPEC.function("dataclasses", "asdict")
def _vars(call: Call) -> Value:
    value = first(call)
    if not isinstance(value, Instance):
        return value
    names = dict.fromkeys([*value.cls.fields, *value.attributes])
    return Dict((name, value.attribute(call.m, name)) for name in names)


@SPEC.function("dataclasses pydantic attrs attr", "field Field")
def _field(call: Call) -> Value:
    if factory := call.given(None, "default_factory", "factory"):
        return factory.invoke(call.forwarded(""))
    return call.arg(0, "default") or Unknown()


@SPEC.function("dataclasses", "replace")
def _replace(call: Call) -> Value:
    twin = _copy(call)
    if isinstance(twin, Instance):
        twin.attributes.update(call.kwargs)
    return twin


@SPEC.function("builtins", "getattr")
def _getattr(call: Call) -> Value:
    name = call.constant(1)
    if isinstance(name, str):
        return first(call).attribute(call.m, name)
    return Unknown(call.marks())


@SPEC.function("builtins", "setattr")
def _setattr(call: Call) -> Value:
    if len(call.args) == 3:
        first(call).set_attribute(call.m, call.args[1].text(), call.args[2])
    return NONE


@SPEC.function("builtins", "super")
def _super(call: Call) -> Value:
    owner = call.m.scope.owner
    if owner and isinstance(owner[1], Class):
        return Super(owner[0], Instance(owner[1]))
    return Super(owner[0], owner[1]) if owner and isinstance(owner[1], Instance) else Unknown()


@SPEC.function("builtins", "staticmethod@ classmethod@ property@")
@SPEC.function("functools", "cached_property@")
@SPEC.function("zenml", "step@")
def _binding(call: Call) -> Value:
    if isinstance(method := first(call), Function):
        method.binding = call.name.removesuffix("method").removeprefix("cached_")
    return NONE


@SPEC.function("contextlib", "contextmanager@ asynccontextmanager@")
def _context_manager(call: Call) -> Value:
    if isinstance(generator := first(call), Function):
        for layer in generator.layers():
            layer.is_context = True
    return NONE


@SPEC.function("contextlib", "nullcontext")
@SPEC.function("functools", "update_wrapper")
def _itself(call: Call) -> Value:
    return first(call)


SPEC.function("functools", "wraps")(lambda call: Library("functools.update_wrapper"))


@SPEC.function("builtins", "exit quit SystemExit")
@SPEC.function("sys", "exit")
@SPEC.function("os", "_exit")
def _exit(call: Call) -> Value:
    return NO_RETURN


@SPEC.function("functools", "partial")
def _partial(call: Call) -> Value:
    return Bound(first(call), call.args[1:], call.kwargs)


@SPEC.function("copy", "copy deepcopy")
def _copy(call: Call) -> Value:
    return snapshot(first(call))


def snapshot(value: Value, depth: int = 0) -> Value:
    """A copy that later changes to the original do not reach."""
    if depth > 4:
        return value
    if table := value.known_table():
        return Frame(table)
    if isinstance(value, Seq):
        return value.like(snapshot(item, depth + 1) for item in value.items)
    twin = copy(value)
    if isinstance(twin, Estimator | Dict):
        twin.store = Store(_snapshots(twin.store, depth))
    elif isinstance(twin, Instance):
        twin.attributes = Store(_snapshots(twin.attributes, depth))
    else:
        return value.copied(lambda part: snapshot(part, depth + 1))
    return twin


def _snapshots(store: Store, depth: int) -> dict[object, object]:
    return {k: snapshot(v, depth + 1) if isinstance(v, Value) else v for k, v in store.items()}


@SPEC.function("joblib", "delayed")
@SPEC.function("typing", "cast")
def _transparent(call: Call) -> Value:
    return call.args[-1] if call.args else NONE


@SPEC.function("joblib", "Parallel")
def _parallel(call: Call) -> Value:
    return Library("builtins.list")


@SPEC.function("random", "shuffle")
@SPEC.function("numpy", "random.shuffle")
def _shuffle(call: Call) -> Value:
    if isinstance(frame := first(call), Frame):
        frame.change(call.m, frame.now.with_hints(shuffled=True))
    elif isinstance(frame, Seq) and all(isinstance(item, Const) for item in frame.items):
        frame.change(call.m, frame.items, exact=False)
    return NONE


SPEC.function("enum", "auto")(lambda call: Const(tick()))
