"""What a user's class gets from the library class that it extends."""

from __future__ import annotations

from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import selections_in
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import ANY_NAME, NONE, Call, Value, marks_of
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Instance
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.metrics import metric_call
from leakguard.model.events import Metric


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
    for base in bases:
        if role := base.role(m):
            own = instance.attributes.setdefault("\0base", Estimator(instance.cls.name, role, {}))
            result = own.marked(instance.marks).method(call) if name != "__init__" else NONE
            return (
                instance if isinstance(result, Estimator) and result.store is own.store else result
            )
    return NONE if name == "__init__" else call.unknown()
