"""What a user's class gets from the library class that it extends."""

from __future__ import annotations

from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Field
from leakguard.interpreter.domain.marks import selections_in
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import ANY_NAME, NONE, Call, Machine, Value, marks_of
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Instance
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.metrics import metric_call
from leakguard.model.events import Metric

_BASE = "\0base"
# The user's instance that an estimator is part of. In a tuple, it is left out of copies.
INSTANCE = Field[tuple[Instance, ...]](())


@SPEC.method(Instance, ANY_NAME)
def _inherited(instance: Instance, call: Call) -> Value:
    """What a user's class gets from a mixin, or from the estimator that it extends."""
    m, name = call.m, call.name
    bases = [base for base in instance.cls.foreign if isinstance(base, Library)]
    selects = any(base.name == "SelectorMixin" for base in bases)
    if selects and name == "transform":
        return (call.arg(0, "X") or NONE).marked(
            selections_in(marks_of(instance.attributes.values()))
        )
    if name == "fit_transform" and (selects or instance.has("transform")):
        if instance.has("fit"):
            instance.method(call.forwarded("fit", *call.args, **call.kwargs))
        return instance.method(call.forwarded("transform", call.arg(0, "X") or NONE))
    if name == "set_params":
        for key, value in call.kwargs.items():
            instance.set_attribute(m, key, value)
        return instance
    if name == "set_output":
        return instance
    if name == "score" and instance.has("predict") and len(call.args) == 2:
        predicted = instance.method(call.forwarded("predict", call.args[0]))
        classifies = any("Classifier" in base.name for base in bases)
        metric = Metric.ACCURACY if classifies else Metric.OTHER
        return Unknown(metric_call(call.forwarded("`score`", call.args[1], predicted), metric))
    if name == "__init__":
        library_part(m, instance, call)
        return NONE
    own = library_part(m, instance)
    if own is None:
        return call.unknown()
    result = own.marked(instance.marks).method(call)
    same = (
        isinstance(result, Estimator) and isinstance(own, Estimator) and result.store is own.store
    )
    return instance if same else result


def library_part(m: Machine, instance: Instance, arguments: Call | None = None) -> Value | None:
    """What the library class that an instance extends stands for, if that class is known."""
    for base in instance.cls.foreign:
        if _BASE in instance.attributes:
            break
        if not isinstance(base, Library):
            continue
        given = arguments or instance.made_by
        if role := base.role(m):
            instance.attributes[_BASE] = Estimator(instance.cls.name, role, {})
        elif given and (build := m.libraries.function(f"{base.dotted}()")):
            instance.attributes[_BASE] = build(
                given.forwarded(base.name, *given.args, **given.kwargs)
            )
    own: Value | None = instance.attributes.get(_BASE)
    if isinstance(own, Estimator):
        own.store[INSTANCE] = (instance,)
    return own
